"""This module checks the target of an existing lock against the machine that is about to install it."""

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.plan.advice.other_releases import fix_for_target
from tfenv.plan.hardware.checks import target_problems
from tfenv.plan.hardware.driver import driver_warnings
from tfenv.plan.hardware.model import NCCL_HAS_NO_CODE
from tfenv.target import Target


def review_target(
    target: Target, host: Host, matrix: Matrix, *, allow_unsupported: bool = False
) -> tuple[str, ...]:
    """Raise BadRequest if a lock's target cannot run on this host. Otherwise return any warnings."""
    problems = target_problems(target, host, matrix)
    for problem in problems:
        if problem.fatal and problem.refuses_lock and not allow_unsupported:
            fix = fix_for_target(target, problem, host, matrix)
            hint = f"{fix} To install the lock anyway, add `--allow-unsupported`.".strip()
            raise BadRequest(problem.message, context=problem.context, hint=hint)

    warnings = list(driver_warnings(host))
    for problem in problems:
        if problem.fatal or problem.id == NCCL_HAS_NO_CODE:
            fix = fix_for_target(target, problem, host, matrix)
            warnings.append(f"{problem.as_warning()} {fix}".strip())
        elif not problem.minor:
            warnings.append(problem.as_warning())
    return tuple(warnings)
