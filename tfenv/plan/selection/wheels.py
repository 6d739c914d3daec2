"""This module picks the wheels of one patch of TensorFlow for a platform and a device."""

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.distributions import PLAIN_DISTRIBUTION
from tfenv.matrix.records import Release, WheelSet
from tfenv.matrix.versions import allows_series, comma_separated, series_of
from tfenv.plan.hardware.checks import other_builds_advice
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.rejection import PlanningStep, Rejection
from tfenv.platforms import WSL_PLATFORM, system_of
from tfenv.request import Device

WSL_STEPS = """To use the GPU through WSL2 (Linux inside Windows):
1. Install NVIDIA's driver on Windows. Do not install a driver inside Linux.
2. In PowerShell as administrator, run `wsl --install`, and restart.
3. In Ubuntu, run `sudo apt update && sudo apt install pipx && pipx ensurepath`.
4. In a new Ubuntu terminal, run `pipx install .` in tfenv's folder.
5. There, run `tfenv create --tf {series} --device gpu`."""

# Old releases have wheels for it, but the matrix does not list them.
_PYTHON_2 = Version("2.7")


def select_wheels(
    release: Release, patch: Version, device: Device, machine: Host, matrix: Matrix
) -> WheelSet:
    """Return the wheels of the distribution that suits the device, or raise Rejection."""
    available = [wheels for wheels in matrix.wheels_of(patch) if machine.platform in wheels.platforms]
    for_gpu = [wheels for wheels in available if wheels.distribution == release.gpu_distribution]
    for_cpu = [wheels for wheels in available if not _is_only_for_gpu(wheels, release)]

    # On a Mac the CPU's distribution serves the GPU too, through a plug-in.
    suitable = for_cpu if device == "cpu" else for_gpu + for_cpu
    if not suitable:
        raise _no_wheel_rejection(patch, machine.platform, matrix)
    if device == "gpu" and not matrix.has_gpu_build(patch, machine.platform):
        raise _no_gpu_build_rejection(patch, machine, matrix)
    return suitable[0]


def allowed_pythons(wheels: WheelSet, checked: CheckedRequest, matrix: Matrix) -> list[Version]:
    """Return the Pythons that have a wheel and that the request allows, oldest first, or raise Rejection."""
    oldest_supported = matrix.defaults.oldest_python
    built_for = wheels.platforms[checked.platform].pythons
    supported = [python for python in built_for if python >= oldest_supported]
    allowed = [python for python in supported if allows_series(checked.python, python)]
    if allowed:
        return allowed

    requested = checked.request.python
    is_too_old_for_tfenv = any(allows_series(checked.python, python) for python in (*built_for, _PYTHON_2))
    if is_too_old_for_tfenv:
        raise Rejection(
            PlanningStep.PYTHON,
            f"tfenv cannot build an environment with Python {requested or built_for[-1]}",
            f"tfenv needs Python {oldest_supported} or newer to install and test an environment. "
            f"TensorFlow {wheels.version} supports Python {comma_separated(supported)}.",
        )
    raise Rejection(
        PlanningStep.PYTHON,
        f"TensorFlow {wheels.version} does not support Python {requested}",
        f"It supports Python {comma_separated(supported)}.",
    )


def _is_only_for_gpu(wheels: WheelSet, release: Release) -> bool:
    """Tell whether these wheels are a separate GPU distribution, such as `tensorflow-gpu`."""
    return wheels.distribution == release.gpu_distribution and wheels.distribution != PLAIN_DISTRIBUTION


def _no_wheel_rejection(patch: Version, platform: str, matrix: Matrix) -> Rejection:
    with_wheels = [version for version in matrix.versions if matrix.pythons(version, platform)]
    context = ""
    if with_wheels:
        context = f"That platform has TensorFlow {with_wheels[0]} to {with_wheels[-1]}."
    return Rejection(PlanningStep.PLATFORM, f"TensorFlow {patch} is not available for {platform}", context)


def _no_gpu_build_rejection(patch: Version, machine: Host, matrix: Matrix) -> Rejection:
    series = series_of(patch)
    is_windows = system_of(machine.platform) == "win"
    place = "native Windows" if is_windows else machine.platform

    context = _describe_last_gpu_build(machine.platform, matrix)
    if is_windows and matrix.has_gpu_build(patch, WSL_PLATFORM):
        context += " " + WSL_STEPS.format(series=series)
    for advice in other_builds_advice(patch, machine, matrix):
        context += f"\n{advice}"
    return Rejection(PlanningStep.GPU_BUILD, f"TensorFlow {series} has no GPU build for {place}", context)


def _describe_last_gpu_build(platform: str, matrix: Matrix) -> str:
    for version in reversed(matrix.versions):
        if matrix.has_gpu_build(version, platform):
            return f"The last release with a GPU build there is {series_of(version)}."
    return "No release has a GPU build there."
