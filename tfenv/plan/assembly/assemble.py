"""This module lists the packages and constraints of a plan."""

from datetime import date

from packaging.version import Version

from tfenv.matrix import Matrix
from tfenv.matrix.versions import parse_plain_version
from tfenv.plan.assembly.reasons import explain_wheel_size, write_reasons
from tfenv.plan.assembly.warnings import write_warnings
from tfenv.plan.candidate import Candidate
from tfenv.plan.hardware.driver import driver_supports_compiler
from tfenv.plan.hardware.system import os_version, requested_os
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.model import Plan
from tfenv.target import Target
from tfenv.util.requirement_lines import parse_requirement_name


def assemble_plan(candidate: Candidate, checked: CheckedRequest, matrix: Matrix) -> Plan:
    """Return the plan that installs this candidate."""
    target = _make_target(candidate, checked, matrix)
    option = candidate.option
    caps = matrix.caps_for(target.tensorflow, tools=True)
    gpu_wheels = _list_gpu_wheels(candidate, checked, matrix)

    conda_specs = [_python_spec(target.python, checked)]
    requirements = [f"{target.distribution}=={target.tensorflow}", *gpu_wheels]
    requirements += [cap.name for cap in caps if cap.install]
    if target.backend == "conda":
        conda_specs.append("pip")
        conda_specs += [cap.line for cap in caps if cap.conda]
        if candidate.stack:
            conda_specs += candidate.stack.conda
    else:
        requirements.append("pip")

    cap_lines = [cap.line for cap in caps]
    cap_lines += candidate.packages.caps
    cap_lines += option.framework_caps

    always_current = list(matrix.defaults.always_current)
    always_current += [cap.name for cap in caps if cap.current]
    always_current += [parse_requirement_name(line) for line in gpu_wheels]

    reasons = write_reasons(candidate, target, checked, matrix)
    wheel_size = explain_wheel_size(candidate, target, matrix)
    return Plan(
        target=target,
        conda_specs=tuple(conda_specs),
        requirements=tuple(requirements),
        caps=tuple(dict.fromkeys(cap_lines)),
        packages=tuple(candidate.packages.lines),
        era=_choose_era(target.tensorflow, checked.request.as_of, matrix),
        always_current=tuple(always_current),
        reasons=tuple(reason.text for reason in reasons),
        warnings=tuple(write_warnings(candidate, target, checked, matrix)),
        frameworks=option.framework_builds,
        framework_reasons=option.framework_reasons if option.framework_builds else (),
        minor_reasons=tuple(reason.text for reason in reasons if reason.is_minor),
        prefer_date=checked.request.effective_prefer_date,
        small_wheel_reason=wheel_size.reason if wheel_size.is_small else "",
    )


def _make_target(candidate: Candidate, checked: CheckedRequest, matrix: Matrix) -> Target:
    stack = candidate.stack
    return Target(
        tensorflow=candidate.tensorflow,
        distribution=candidate.wheels.distribution,
        python=candidate.python,
        device="gpu" if stack else "cpu",
        backend=candidate.backend,
        platform=checked.platform,
        cuda=stack.cuda if stack else None,
        cudnn=stack.cudnn if stack else None,
        min_os=_choose_min_os(candidate, checked, matrix),
    )


def _choose_min_os(candidate: Candidate, checked: CheckedRequest, matrix: Matrix) -> Version | None:
    """Return the glibc or macOS that the packages are chosen for. Windows has none."""
    os_versions = matrix.system(checked.platform)
    if os_versions is None:
        return None
    min_os = os_version(checked.machine) or os_versions.default_os
    if checked.portable and requested_os(checked.request, checked.platform) is None:
        min_os = min(min_os, os_versions.default_os)
    min_os = max(min_os, os_versions.oldest_os)
    if candidate.min_os:
        min_os = max(min_os, candidate.min_os)
    return Version(f"{min_os.major}.{min_os.minor}")


def _list_gpu_wheels(candidate: Candidate, checked: CheckedRequest, matrix: Matrix) -> list[str]:
    stack = candidate.stack
    if stack is None:
        return []
    lines = list(stack.pip)
    if stack.compiler and driver_supports_compiler(stack, checked.machine, matrix):
        lines.append(stack.compiler)
    return lines


def _python_spec(python: Version, checked: CheckedRequest) -> str:
    """Return conda's spec for this series of Python, or for the one patch that the user named."""
    requested_patch = parse_plain_version(checked.request.python or "", parts=(3,))
    return f"python {requested_patch or python}.*"


def _choose_era(tensorflow: Version, as_of: date | None, matrix: Matrix) -> date | None:
    """Return the day whose versions TensorFlow's dependencies prefer, or None for today's."""
    if tensorflow in matrix.unlisted:
        return None
    era = matrix.era(tensorflow)
    return min(era, as_of) if as_of else era
