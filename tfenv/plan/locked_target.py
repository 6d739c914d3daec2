"""Checks the target of an existing lock against the machine that is about to install it."""

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.plan.card_checks import NCCL_PROBLEM
from tfenv.plan.hardware import driver_warnings, target_problems
from tfenv.plan.suggestions import fix_for_target
from tfenv.target import Target


def check_target(
    target: Target, host: Host, matrix: Matrix, *, allow_unsupported: bool = False
) -> tuple[str, ...]:
    """Check a lock's stack against this machine. Return the warnings, or refuse the lock."""
    problems = target_problems(target, host, matrix)
    refusal = next((problem for problem in problems if problem.fatal and problem.refuses_lock), None)
    if refusal and not allow_unsupported:
        fix = fix_for_target(target, refusal, host, matrix)
        hint = f"{fix} To install the lock all the same, add `--allow-unsupported`.".strip()
        raise BadRequest(refusal.message, context=refusal.context, hint=hint)
    warnings = list(driver_warnings(host))
    for problem in problems:
        if problem.fatal or problem.id == NCCL_PROBLEM:
            warnings.append(f"{problem.as_warning()} {fix_for_target(target, problem, host, matrix)}".strip())
        elif not problem.minor:
            warnings.append(problem.as_warning())
    return tuple(warnings)
