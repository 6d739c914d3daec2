"""This module writes a plan's reasons. Each names one choice, and says who or what decided it."""

from typing import NamedTuple

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.distributions import PLAIN_DISTRIBUTION, explain_large_wheel
from tfenv.matrix.records import CudaStack
from tfenv.matrix.versions import comma_separated, parse_plain_version
from tfenv.plan.candidate import Candidate
from tfenv.plan.hardware.model import describe_card
from tfenv.plan.hardware.system import describe_os
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.model import Origins
from tfenv.request import Request
from tfenv.target import SMALL_DISTRIBUTION, Target
from tfenv.util.requirement_lines import parse_requirement_name
from tfenv.util.spellings import LATEST


class Reason(NamedTuple):
    """The explanation of one choice."""

    text: str
    is_minor: bool = False  # few users care about this choice, so a short summary can leave it out


class WheelSize(NamedTuple):
    """The choice between the two wheels that can run on the CPU."""

    is_small: bool
    reason: str = ""


def write_reasons(
    candidate: Candidate, target: Target, checked: CheckedRequest, matrix: Matrix
) -> list[Reason]:
    """Return the reasons for the plan, in the order in which the user sees them."""
    request, origins = checked.request, checked.origins
    reasons = [Reason(_explain_release(candidate, request, origins))]
    if target.distribution != PLAIN_DISTRIBUTION:
        text = f"{target.distribution}: the name of the package that holds this build of TensorFlow."
        reasons.append(Reason(text, is_minor=True))
    reasons.append(Reason(_explain_python(target, checked, matrix)))

    if candidate.stack:
        reasons.append(Reason(_explain_gpu(candidate.stack, checked.machine)))
        reasons.append(Reason(_explain_stack(candidate, candidate.stack, matrix)))
    else:
        reasons.append(Reason(_explain_cpu(candidate, request, origins)))
    wheel_size = explain_wheel_size(candidate, target, matrix)
    if wheel_size.reason:
        reasons.append(Reason(wheel_size.reason, is_minor=True))
    if request.effective_prefer_date:
        text = (
            f"Packages get their versions of {request.prefer_date}, or the first later one that fits: "
            f"{origins.prefer_date}."
        )
        reasons.append(Reason(text))
    reasons += [Reason(text, is_minor=True) for text in _explain_details(candidate, target, checked, matrix)]
    reasons += [Reason(text) for text in (*candidate.packages.reasons, *candidate.option.framework_reasons)]

    os_versions = matrix.system(target.platform)
    if os_versions and target.min_os and target.min_os != os_versions.default_os:
        text = f"The packages are chosen to run on {describe_os(target.platform, target.min_os)} or newer."
        reasons.append(Reason(text, is_minor=True))
    return reasons


def explain_wheel_size(candidate: Candidate, target: Target, matrix: Matrix) -> WheelSize:
    """Say whether a target gets the wheel that has no GPU code. There is no reason if there is no choice."""
    has_small_wheel = matrix.has_small_wheel(target.tensorflow, target.platform, target.python)
    if target.device != "cpu" or not has_small_wheel:
        return WheelSize(is_small=False)
    reason_for_large = explain_large_wheel(map(parse_requirement_name, candidate.packages.lines))
    if reason_for_large:
        return WheelSize(is_small=False, reason=reason_for_large)
    reason = (
        f"The {SMALL_DISTRIBUTION} wheel: it has no code for a GPU, so the download is much smaller. "
        f"pip lists it as {target.distribution}."
    )
    return WheelSize(is_small=True, reason=reason)


def _explain_details(
    candidate: Candidate, target: Target, checked: CheckedRequest, matrix: Matrix
) -> list[str]:
    """Explain the back end, the age of the dependencies, and the limits on their versions."""
    tensorflow, as_of = target.tensorflow, checked.request.as_of
    details = [problem.as_warning() for problem in candidate.problems if problem.minor]
    details.append(_explain_backend(target, checked, matrix))
    if as_of:
        details.append(f"No package newer than {as_of}: {checked.origins.as_of}.")
    elif tensorflow not in matrix.unlisted:
        series = candidate.release.series
        # The era of a new release may not have ended yet, so this names the day of the release instead.
        details.append(
            f"The packages that TensorFlow needs: tfenv prefers versions at most {matrix.defaults.era_days} "
            f"days newer than the latest {series} release, which is from {matrix.last_upload(tensorflow)}."
        )
    details += [f"{cap.line}. {cap.reason}" for cap in matrix.caps_for(tensorflow, tools=True)]
    return details


def _explain_release(candidate: Candidate, request: Request, origins: Origins) -> str:
    if origins.series:
        return f"TensorFlow {candidate.tensorflow}: {origins.series}."
    requested = request.tensorflow or LATEST
    if requested.lstrip("=") == str(candidate.tensorflow):
        return f"TensorFlow {candidate.tensorflow}: {origins.tensorflow}."

    if requested == LATEST:
        reason = "the newest release"
    elif parse_plain_version(requested, parts=(1, 2)):  # a series, such as 2.8
        reason = f"the newest {requested}.x release"
    else:
        reason = f"the newest release in the range {requested}"
    if request.as_of:
        reason += f" up to {request.as_of}"
    if candidate.why_not_newest:
        reason += f" that fits. {candidate.why_not_newest}"
    return f"TensorFlow {candidate.tensorflow}: {reason}."


def _explain_python(target: Target, checked: CheckedRequest, matrix: Matrix) -> str:
    requested = checked.request.python or ""
    if parse_plain_version(requested, parts=(2, 3)):
        return f"Python {target.python}: {checked.origins.python}."
    newest_with_wheel = matrix.pythons(target.tensorflow, target.platform)[-1]
    if target.python == newest_with_wheel:
        return f"Python {target.python}: the newest that this TensorFlow supports."
    in_range = f" in the range {requested}" if requested else ""
    return (
        f"Python {target.python}: the newest{in_range} that this TensorFlow and the other packages support."
    )


def _explain_cpu(candidate: Candidate, request: Request, origins: Origins) -> str:
    if request.device == "cpu":
        return f"CPU: {origins.device}."
    if candidate.why_not_gpu:
        return "CPU: this TensorFlow cannot use the GPU here."
    return "CPU: tfenv found no NVIDIA GPU. To build for a GPU anyway, use `--device gpu`."


def _explain_gpu(stack: CudaStack, machine: Host) -> str:
    if stack.cuda is None:
        return "GPU: a Mac with an Apple chip has one. TensorFlow uses it through Apple's Metal plug-in."

    descriptions = [describe_card(gpu) if gpu.capability else gpu.name for gpu in machine.gpus]
    cards = comma_separated(dict.fromkeys(descriptions))
    reason = f"GPU: for {cards}" if cards else "GPU: for an NVIDIA card"
    if machine.selected_gpus:
        reason += ", which CUDA_VISIBLE_DEVICES selects"
    if machine.driver:
        reason += f", with driver {machine.driver}"
    reason += "."
    if not cards:
        reason += " tfenv does not know which card, so it could not check that the card fits."
    if machine.wsl:
        reason += " WSL2 uses the driver of Windows. Do not install a driver inside Linux."
    return reason


def _explain_stack(candidate: Candidate, stack: CudaStack, matrix: Matrix) -> str:
    if stack.cuda is None:
        return f"{comma_separated(stack.pip)}: {stack.reason}."

    release = candidate.release
    libraries = f"CUDA {stack.cuda} and cuDNN {stack.cudnn}"
    if candidate.tensorflow in matrix.unlisted:
        return f"{libraries}: {stack.reason}."
    if stack.cuda == release.cuda and stack.cudnn == release.cudnn:
        return f"{libraries}: what TensorFlow {release.series} was built and tested with."

    tested = f"CUDA {release.cuda} and cuDNN {release.cudnn}"
    reason = f"{libraries}, instead of the tested {tested}: {stack.reason}."
    if candidate.why_not_preferred_stack:
        reason += f" {candidate.why_not_preferred_stack.message}."
    return reason


def _explain_backend(target: Target, checked: CheckedRequest, matrix: Matrix) -> str:
    default = matrix.default_backend(target.tensorflow, target.platform)
    if checked.request.backend:
        reason = checked.origins.backend
    elif target.backend == default.backend:
        reason = default.reason
    else:
        reason = f"{default.backend} has no CUDA packages that fit this machine"
    return f"A {target.backend} environment: {reason}."
