"""This module says in plain words why one of the user's conda packages cannot be locked."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from tfenv.errors import BadRequest
from tfenv.lock.conda_specs import CondaSpec, is_cuda_package
from tfenv.lock.model import Package
from tfenv.lock.solving.conda import NoCondaSolution, find_dependencies, plan_has_conda_cuda
from tfenv.lock.solving.conda_python import WheelNeed, wheel_name
from tfenv.lock.solving.newer_system import describe_os_obstacle, find_os_for_conda
from tfenv.matrix.distributions import tensorflow_distributions
from tfenv.network.settings import CONDA_CHANNEL
from tfenv.plan.model import Plan
from tfenv.platforms import get_platform
from tfenv.target import Target

_Solver = Callable[[Sequence[CondaSpec], Plan], list[Package]]  # raises NoCondaSolution

_MOST_TRIALS = 4  # each is another run of the solver
_LINES_SHOWN = 8
_LINE_WIDTH = 160


def explain_conda_conflict(
    failure: NoCondaSolution, specs: Sequence[CondaSpec], plan: Plan, solve: _Solver, *, is_team_lock: bool
) -> BadRequest:
    """Find the package that does not fit. Any version that the hint names has been tried with `solve`."""
    suspects = [spec for spec in specs if _mentions(failure.context, spec.name)]
    if not suspects:
        return failure
    context = _shorten(failure.context)
    for spec in suspects[:_MOST_TRIALS]:
        alone = failure if list(specs) == [spec] else _try(solve, spec, plan)
        if isinstance(alone, NoCondaSolution):
            return _explain_one(spec, alone, plan, solve, is_team_lock=is_team_lock)
    return BadRequest(
        f"The conda packages {', '.join(map(str, suspects))} do not fit together on {plan.target.platform}",
        context=context,
        hint="Allow more versions of them, or leave one out.",
    )


def refuse_second_copies(specs: Sequence[CondaSpec], packages: Sequence[Package], plan: Plan) -> None:
    """Raise BadRequest if a user's package brings conda's TensorFlow, or a CUDA beside the planned one."""
    has_cuda_from_wheels = plan.target.cuda and not plan_has_conda_cuda(plan)
    for spec in specs:
        for name in sorted(find_dependencies(spec.name, packages)):
            if name in tensorflow_distributions():
                what = "TensorFlow"
            elif has_cuda_from_wheels and is_cuda_package(name) and name != "cuda-version":
                what = "CUDA"
            else:
                continue
            raise BadRequest(
                f"The conda package {spec.name} would bring a second {what} (the conda package {name})",
                hint=_use_wheel_hint(spec),
            )


def wheel_conflict_error(need: WheelNeed, wheel: Package, plan: Plan) -> BadRequest:
    """Return the error for a conda package that cannot share a Python package with the wheels."""
    return BadRequest(
        f"{need.needed_by} needs {need.line}, which does not fit TensorFlow {plan.target.tensorflow} "
        "and your Python packages",
        context=f"They get {wheel.name} {wheel.version}, and an environment can hold only one {wheel.name}.",
        hint="Allow other versions of the conda package, or choose another TensorFlow.",
    )


def _explain_one(
    spec: CondaSpec, failure: NoCondaSolution, plan: Plan, solve: _Solver, *, is_team_lock: bool
) -> BadRequest:
    def solve_for(other_target: Target) -> list[Package] | None:
        answer = _try(solve, spec, replace(plan, target=other_target))
        return None if isinstance(answer, NoCondaSolution) else answer

    target = plan.target
    needed_os = find_os_for_conda(target, failure.context, solve_for)
    if needed_os:
        message, hint = describe_os_obstacle(f"The conda package {spec}", needed_os, plan)
        return BadRequest(message, context=_shorten(failure.context), hint=hint)

    any_version = _try(solve, CondaSpec(spec.name), plan) if spec.versions else failure
    setup = f"TensorFlow {target.tensorflow} with Python {target.python}"
    if plan_has_conda_cuda(plan):
        setup += f" and CUDA {target.cuda}"
    misfit = f"The conda package {spec} does not fit {setup} ({target.platform})"

    if not isinstance(any_version, NoCondaSolution):
        (version,) = (package.version for package in any_version if package.name == spec.name)
        if _has_no_candidates(failure, spec.name):
            misfit = f"{CONDA_CHANNEL} has no {spec} for {target.platform}"
        hint = f"The newest that fits is {version}: ask for `{spec.name}={version}` or `{spec.name}`."
        return BadRequest(misfit, hint=hint)

    if _has_no_candidates(any_version, spec.name):
        hint = "Check the spelling: conda's name may differ from pip's. A mirror may have only some packages."
        if is_team_lock:
            system = get_platform(target.platform).marker_values["sys_platform"]
            hint += f" If only your other platforms have it, write `{spec.name}; sys_platform != '{system}'`."
        return BadRequest(
            f"{CONDA_CHANNEL} has no package named {spec.name} for {target.platform}", hint=hint
        )

    if "__cuda" in any_version.context and not plan_has_conda_cuda(plan):
        return BadRequest(
            f"The conda package {spec.name} needs CUDA from conda, and this environment has none",
            hint=_use_wheel_hint(spec),
        )
    hint = "Choose another Python or a newer TensorFlow, or leave the package out."
    return BadRequest(misfit, context=_shorten(any_version.context), hint=hint)


def _use_wheel_hint(spec: CondaSpec) -> str:
    return f"Add {wheel_name(spec.name)} as a Python package instead, if there is one of that name."


def _try(solve: _Solver, spec: CondaSpec, plan: Plan) -> list[Package] | NoCondaSolution:
    try:
        return solve([spec], plan)
    except NoCondaSolution as failure:
        return failure


def _mentions(output: str, name: str) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", output) is not None


def _has_no_candidates(failure: NoCondaSolution, name: str) -> bool:
    return re.search(rf"No candidates were found for {re.escape(name)}(?![\w-])", failure.context) is not None


def _shorten(output: str) -> str:
    """Cut rattler's explanation down to a few lines. It lists every build that it has tried."""
    lines = output.removeprefix("Cannot solve the request because of:").strip().splitlines()
    shown = [
        line if len(line) <= _LINE_WIDTH else f"{line[:_LINE_WIDTH]}..." for line in lines[:_LINES_SHOWN]
    ]
    if len(lines) > _LINES_SHOWN:
        shown.append("...")
    return "conda's solver says: " + "\n".join(shown)
