"""This module decides what is wrong with a machine's NVIDIA driver, if anything.

It works from the three readings that `standalone/read_host.py` describes: `system`, `nvml` and `cuda`.
"""

from tfenv.host.model import DriverProblem, Host
from tfenv.standalone.read_host import Reading

# The status codes of NVML's `nvmlInit` and of CUDA's `cuInit`.
SUCCESS = 0
NVML_VERSION_MISMATCH = 18
_NVML_DRIVER_NOT_LOADED = 9
_CUDA_STUB_LIBRARY = 34  # a toolkit's stand-in for the driver, which is meant only for linking
_CUDA_NO_DEVICE = 100
_CUDA_VERSION_MISMATCHES = (803, 804)


def describe_reader_failure(exit_code: int | None, timeout: float) -> str | None:
    """Say how the process that asked the driver failed, or return None. With no exit code, it hung."""
    if exit_code is None:
        return f"the NVIDIA driver did not answer in {timeout:g} s"
    if exit_code != 0:
        return f"the program that checks the NVIDIA driver crashed with exit code {exit_code}"
    return None


def find_driver_problem(
    host: Host, *, system: Reading, nvml: Reading, cuda: Reading, reader_failure: str | None
) -> DriverProblem | None:
    """Return the driver's problem, or None if the driver works or the machine has no card that needs one."""
    mismatch = _describe_version_mismatch(system, nvml, cuda)
    if mismatch:
        return DriverProblem("driver-library-mismatch", mismatch)
    if reader_failure:
        return DriverProblem("driver-unresponsive", reader_failure)
    if _driver_works(host, system, nvml, cuda):
        return None

    cuda_failure = _describe_cuda_failure(cuda, host.driver_library)
    loads_windows_driver = "/wsl/" in (host.driver_library or "")
    if host.wsl and system.get("wsl_driver") and not loads_windows_driver:
        return DriverProblem("wsl-libcuda-missing", f"Windows has an NVIDIA driver, but {cuda_failure}")
    if not host.gpus:
        return None

    evidence = f"{host.gpus[0].name} is present, but {cuda_failure}"
    if host.container and not nvml.get("gpus"):
        return DriverProblem("container-no-gpu", evidence)
    if _driver_is_missing(host, nvml, cuda):
        return DriverProblem("driver-missing", evidence)
    return DriverProblem("driver-error", evidence)


def _describe_version_mismatch(system: Reading, nvml: Reading, cuda: Reading) -> str | None:
    """Return the evidence that the driver's libraries and its kernel module differ in version, if any.

    That happens between an upgrade of the driver and the next reboot.
    """
    if nvml.get("code") == NVML_VERSION_MISMATCH:
        evidence = f"NVML: {nvml['error']}"
        if system.get("kernel_module"):
            evidence += f"; the loaded kernel module is {system['kernel_module']}"
        return evidence
    if cuda.get("code") in _CUDA_VERSION_MISMATCHES:
        return f"cuInit returned {cuda['code']} ({cuda['error']})"
    return None


def _driver_works(host: Host, system: Reading, nvml: Reading, cuda: Reading) -> bool:
    if cuda.get("code") == SUCCESS:
        return True
    if not nvml.get("gpus"):
        return False
    # If neither library was found, nvidia-smi listed the cards: the driver is in an unusual place.
    only_smi_answered = not system.get("libcuda") and not system.get("nvml")
    cards_are_hidden = cuda.get("code") == _CUDA_NO_DEVICE and host.visible_devices is not None
    return only_smi_answered or cards_are_hidden


def _driver_is_missing(host: Host, nvml: Reading, cuda: Reading) -> bool:
    has_no_real_library = cuda.get("code") in (None, _CUDA_STUB_LIBRARY)
    has_no_kernel_module = nvml.get("code") == _NVML_DRIVER_NOT_LOADED or host.driver is None
    return has_no_real_library or has_no_kernel_module


def _describe_cuda_failure(cuda: Reading, library_path: str | None) -> str:
    if not cuda:
        return "the system cannot find the driver's CUDA library"
    if cuda.get("code") is None:  # the library was found, but could not be loaded
        return str(cuda["error"])
    return f"cuInit returned {cuda['code']} ({cuda['error']}) from {library_path}"
