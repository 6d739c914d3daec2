"""This module finds a release of TensorFlow that avoids a hardware problem, and says how to switch to it."""

from dataclasses import replace

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.versions import nearest_first, series_of
from tfenv.plan.hardware.model import HardwareProblem
from tfenv.plan.hardware.system import os_flag, os_version
from tfenv.plan.inputs.checked_request import CheckedRequest, check_request
from tfenv.plan.rejection import Rejection
from tfenv.plan.selection.search import can_plan, select_candidate
from tfenv.request import Request
from tfenv.target import Target


def series_nearest_first(version: Version, matrix: Matrix) -> list[Version]:
    """Return every series of TensorFlow, sorted by its distance from this version."""
    known_series = [series_of(patch) for patch in matrix.versions]
    return nearest_first(known_series, series_of(version))


def nearest_series_without(
    problem: HardwareProblem, version: Version, checked: CheckedRequest, matrix: Matrix
) -> Version | None:
    """Return the series nearest to this version that suits the rest of the request and avoids the problem."""
    for series in series_nearest_first(version, matrix):
        request = replace(checked.request, tensorflow=str(series), allow_unsupported=False)
        try:
            candidate = select_candidate(replace(checked, request=request), matrix)
        except Rejection:
            continue
        if not any(other.id == problem.id for other in candidate.problems):
            return series
    return None


def fix_for_target(target: Target, problem: HardwareProblem, host: Host, matrix: Matrix) -> str:
    """Name the commands that replace a lock or an environment which has this problem on this machine."""
    checked = check_request(Request(device=target.device), host, matrix)
    other_series = nearest_series_without(problem, target.tensorflow, checked, matrix)

    working_commands = []
    if other_series:
        working_commands.append(f"`tfenv create --tf {other_series}`")
    if problem.fatal and target.device == "gpu":
        same_series = str(series_of(target.tensorflow))
        if can_plan(Request(tensorflow=same_series, device="cpu"), host, matrix):
            working_commands.append(f"`tfenv create --tf {same_series} --device cpu`")

    sentences = []
    if problem.needed_driver:
        sentences.append(f"Install NVIDIA driver {problem.needed_driver}, or use another TensorFlow.")
    if working_commands:
        sentences.append(
            f"For an environment that works here without the lock, run {' or '.join(working_commands)}."
        )
    if other_series:
        command = _write_lock_command(other_series, target, checked.machine)
        sentences.append(
            f"To update the lock, run `{command}` with the other options that it was made with. "
            "In a project, also put these values in the project file."
        )
    return " ".join(sentences)


def _write_lock_command(series: Version, target: Target, machine: Host) -> str:
    """Return a `tfenv lock` command whose flags describe the machine, because it does not detect one."""
    words = [f"tfenv lock --tf {series}"]
    if target.device == "cpu":
        words.append("--device cpu")
    if target.cuda:
        capabilities = dict.fromkeys(gpu.capability for gpu in machine.gpus if gpu.capability)
        words += [f"--gpu {capability}" for capability in capabilities]
    own_os = os_version(machine)
    if own_os and target.min_os and own_os < target.min_os:
        words.append(os_flag(target.platform, own_os))
    return " ".join(words)
