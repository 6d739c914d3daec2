"""This module writes a plan's warnings: what may go wrong, although the plan was accepted."""

from collections.abc import Iterator

from tfenv.host.model import Host
from tfenv.host.visible import visible_gpus
from tfenv.matrix import Matrix
from tfenv.plan.advice.other_releases import nearest_series_without
from tfenv.plan.advice.several_cards import held_back_warning
from tfenv.plan.candidate import Candidate
from tfenv.plan.hardware.checks import other_builds_advice
from tfenv.plan.hardware.driver import driver_supports_compiler, driver_warnings
from tfenv.plan.hardware.model import NCCL_HAS_NO_CODE
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.target import Target


def write_warnings(
    candidate: Candidate, target: Target, checked: CheckedRequest, matrix: Matrix
) -> list[str]:
    """Return the warnings for the plan, in the order in which the user sees them."""
    warnings: list[str] = []
    if checked.request.device != "cpu":
        warnings += driver_warnings(checked.machine)
    warnings += _release_warnings(candidate, checked.machine, matrix)
    warnings += _hardware_warnings(candidate, checked, matrix)
    warnings += _gpu_stack_warnings(candidate, checked.machine, matrix)
    for limit in matrix.limits:
        if limit.applies_to(target.tensorflow, target.platform, target.device):
            warnings.append(limit.warning)
    warnings += candidate.packages.warnings
    return warnings


def _release_warnings(candidate: Candidate, machine: Host, matrix: Matrix) -> Iterator[str]:
    """Warn of a release that is untested, or that has no build for the machine's GPU."""
    subject = f"TensorFlow {candidate.tensorflow}"
    if candidate.tensorflow in matrix.unlisted:
        yield f"{subject} is untested: it is newer than this tfenv. The plan uses what its package lists."
    elif candidate.release.untested:
        yield f"{subject} is untested with tfenv. The plan is based on {candidate.release.source}."

    if candidate.why_not_gpu:
        sentences = [f"{candidate.why_not_gpu}, so this is a CPU environment."]
        sentences += other_builds_advice(candidate.tensorflow, machine, matrix)
        yield " ".join(sentences)


def _hardware_warnings(candidate: Candidate, checked: CheckedRequest, matrix: Matrix) -> Iterator[str]:
    """Warn of the candidate's problems on the machine, and of cards that hold the choice back."""
    for problem in candidate.problems:
        if problem.minor:
            continue  # it is among the reasons
        warning = problem.as_warning()
        if problem.id == NCCL_HAS_NO_CODE:
            series = nearest_series_without(problem, candidate.tensorflow, checked, matrix)
            if series:
                warning += f" To avoid this problem, use `--tf {series}`."
        yield warning

    held_back = held_back_warning(candidate, checked, matrix)
    if held_back:
        yield held_back


def _gpu_stack_warnings(candidate: Candidate, machine: Host, matrix: Matrix) -> Iterator[str]:
    """Warn of what would keep a GPU environment from using the GPU in full."""
    stack = candidate.stack
    if stack is None:
        return
    if machine.gpus and not visible_gpus(machine):
        yield (
            f"CUDA_VISIBLE_DEVICES={machine.visible_devices!r} hides every card, so TensorFlow will use "
            "the CPU until you unset it. This plan is for all the cards."
        )
    if candidate.release.needs_driver and not machine.driver:
        yield f"Without an NVIDIA driver, you cannot import the GPU build of {candidate.release.series}."
    if stack.warning:
        yield stack.warning
    if stack.compiler and not driver_supports_compiler(stack, machine, matrix):
        yield (
            "tfenv cannot install ptxas, the program that TensorFlow's XLA compiler uses. "
            f"The oldest available ptxas needs a driver that supports CUDA {stack.compiler_cuda}."
        )
