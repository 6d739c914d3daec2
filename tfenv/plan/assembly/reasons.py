"""This module writes a plan's reasons: one sentence for each choice, which says who or what decided it."""

from typing import NamedTuple

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.distributions import PLAIN_DISTRIBUTION
from tfenv.matrix.records import CudaStack
from tfenv.matrix.versions import comma_separated, parse_plain_version
from tfenv.plan.candidate import Candidate
from tfenv.plan.hardware.model import describe_card
from tfenv.plan.hardware.system import os_name
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.spellings import LATEST


class Reason(NamedTuple):
    """The explanation of one choice."""

    text: str
    is_minor: bool = False  # few users care about this choice, so a short summary can leave it out


def write_reasons(
    candidate: Candidate, target: Target, checked: CheckedRequest, matrix: Matrix
) -> list[Reason]:
    """Return the reasons for the plan, in the order in which the user sees them."""
    request = checked.request
    reasons = [Reason(_explain_release(candidate, request))]
    if target.distribution != PLAIN_DISTRIBUTION:
        reasons.append(
            Reason(f"{target.distribution}: the distribution that holds this build.", is_minor=True)
        )
    reasons.append(Reason(_explain_python(target, request, matrix)))

    if candidate.stack:
        reasons.append(Reason(_explain_gpu(candidate.stack, checked.machine)))
        reasons.append(Reason(_explain_stack(candidate, candidate.stack, matrix)))
    else:
        reasons.append(Reason(_explain_cpu(candidate, request)))
    reasons += [Reason(text, is_minor=True) for text in _explain_details(candidate, target, request, matrix)]
    reasons += [Reason(text) for text in (*candidate.packages.reasons, *candidate.option.framework_reasons)]

    os_versions = matrix.system(target.platform)
    if os_versions and target.min_os != os_versions.default_os:
        reasons.append(
            Reason(f"Packages for {os_name(target.platform)} {target.min_os} and later.", is_minor=True)
        )
    return reasons


def _explain_details(candidate: Candidate, target: Target, request: Request, matrix: Matrix) -> list[str]:
    """Explain the back end, the age of the dependencies, and the limits on their versions."""
    tensorflow = target.tensorflow
    details = [problem.as_warning() for problem in candidate.problems if problem.minor]
    details.append(_explain_backend(target, request, matrix))
    if request.as_of:
        details.append(f"Every package as on {request.as_of}: you asked for it.")
    elif tensorflow not in matrix.unlisted:
        era = matrix.era(tensorflow)
        details.append(f"TensorFlow's dependencies as on {era}, soon after the series' last patch.")
    details += [f"{cap.line}. {cap.reason}" for cap in matrix.caps_for(tensorflow, tools=True)]
    return details


def _explain_release(candidate: Candidate, request: Request) -> str:
    requested = (request.tensorflow or "").strip().lower()
    if requested.lstrip("v=") == str(candidate.tensorflow):
        return f"TensorFlow {candidate.tensorflow}: you asked for it."

    if not requested or requested == LATEST:
        reason = "the newest release"
    elif parse_plain_version(requested, parts=(2,)):  # a series, such as 2.8
        reason = f"the newest patch of {candidate.release.series}"
    else:
        reason = f"the newest release in {requested}"
    if candidate.why_not_newest:
        reason += f" that fits ({candidate.why_not_newest})"
    return f"TensorFlow {candidate.tensorflow}: {reason}."


def _explain_python(target: Target, request: Request, matrix: Matrix) -> str:
    names_one_version = parse_plain_version(request.python or "", parts=(2, 3)) is not None
    if names_one_version:
        return f"Python {target.python}: you asked for it."
    newest_with_wheel = matrix.pythons(target.tensorflow, target.platform)[-1]
    if target.python == newest_with_wheel:
        return f"Python {target.python}: the newest that has a wheel."
    return f"Python {target.python}: the newest that has a wheel and suits the rest of the request."


def _explain_cpu(candidate: Candidate, request: Request) -> str:
    if request.device == "cpu":
        return "CPU: you asked for it."
    if candidate.why_not_gpu:
        return "CPU: there is no GPU build to use."
    return "CPU: no NVIDIA GPU was found or named. `--device gpu` builds a GPU environment all the same."


def _explain_gpu(stack: CudaStack, machine: Host) -> str:
    if stack.cuda is None:
        return "GPU: Apple silicon has one, which TensorFlow reaches through Metal."

    descriptions = [describe_card(gpu) if gpu.capability else gpu.name for gpu in machine.gpus]
    cards = comma_separated(dict.fromkeys(descriptions))
    reason = f"GPU: for {cards}" if cards else "GPU: no card is known, so none was checked"
    if machine.selected_gpus:
        reason += ", which CUDA_VISIBLE_DEVICES selects"
    if machine.driver:
        reason += f", with driver {machine.driver}"
    reason += "."
    if machine.wsl:
        reason += " WSL2 uses the Windows driver: install none inside Linux."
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
    reason = f"{libraries}, in place of the tested {tested}: {stack.reason}."
    if candidate.why_not_preferred_stack:
        reason += f" {candidate.why_not_preferred_stack.message}."
    return reason


def _explain_backend(target: Target, request: Request, matrix: Matrix) -> str:
    default = matrix.default_backend(target.tensorflow, target.platform)
    if request.backend:
        reason = "you asked for it"
    elif target.backend == default.backend:
        reason = default.reason
    else:
        reason = f"{default.backend} has no stack that suits this machine"
    return f"The {target.backend} back end: {reason}."
