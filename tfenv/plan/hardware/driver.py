"""This module checks whether a machine's NVIDIA driver suits its cards, a CUDA stack, and a wheel's PTX.

A driver runs the machine code of any CUDA of its own major version, which NVIDIA calls minor-version
compatibility. To compile a CUDA's PTX, it must be at least as new as the driver that came with that CUDA.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.records import CudaStack
from tfenv.matrix.versions import parse_plain_version
from tfenv.plan.hardware.model import GpuBuild, HardwareProblem, describe_card
from tfenv.platforms import system_of

# A branch of the driver covers several major versions: Windows' 475 is still branch 470.
_BRANCH_WIDTH = 10


@dataclass(frozen=True)
class _UnmetNeed:
    """One reason why the driver is too old."""

    needed_driver: str | None  # the oldest that meets the need, if the matrix knows one
    reason: str = ""
    refuses_lock: bool = True


def driver_problems(build: GpuBuild, host: Host, matrix: Matrix) -> Iterator[HardwareProblem]:
    """Yield the problems that this build and the host's cards have with the host's driver."""
    if _is_driver_unknown(host):
        return
    unmet_needs = [
        *_check_cuda(build, host, matrix),
        *_check_ptx(build, host, matrix),
        *_check_new_cards(host, matrix),
    ]
    if unmet_needs:
        yield _driver_too_old(build, unmet_needs, host)
    elif not _driver_supports(build.cuda, host, matrix, ptx=True):
        matching_driver = _oldest_driver(build.cuda, host, matrix, ptx=True)
        yield HardwareProblem(
            "driver-older-than-cuda",
            f"CUDA {build.cuda} came with driver {matching_driver}, but {_describe_driver(host)}",
            "It should still work, because NVIDIA lets a driver run a slightly newer CUDA. "
            "If TensorFlow's XLA compiler fails, upgrade the driver.",
            fatal=False,
        )
    yield from _check_dropped_cards(host, matrix)


def driver_warnings(host: Host) -> tuple[str, ...]:
    """Return a warning if the host's driver does not work at all."""
    if host.driver_problem is None:
        return ()
    evidence = host.driver_problem.evidence.rstrip(".")
    warning = (
        f"THE NVIDIA DRIVER IS NOT WORKING: {evidence}. You cannot train on the GPU until it works. "
        "tfenv never changes a driver. Run `tfenv doctor` to see what to do."
    )
    return (warning,)


def driver_supports_compiler(stack: CudaStack, host: Host, matrix: Matrix) -> bool:
    """Tell whether the driver can load what the stack's ptxas writes. A later major version's is too new."""
    return stack.compiler_cuda is None or _driver_supports(stack.compiler_cuda, host, matrix, ptx=False)


def _driver_too_old(build: GpuBuild, unmet_needs: list[_UnmetNeed], host: Host) -> HardwareProblem:
    """Join the unmet needs into one problem, which names the newest driver that any of them needs."""
    greatest = max(unmet_needs, key=lambda need: Version(need.needed_driver or "0"))
    needed = "a newer NVIDIA driver"
    if greatest.needed_driver:
        needed = f"NVIDIA driver {greatest.needed_driver} or newer"
    context = greatest.reason
    if host.wsl:
        context += " WSL2 uses the driver of Windows. Do not install a driver inside Linux."
    return HardwareProblem(
        "driver-too-old",
        f"{build.name} with CUDA {build.cuda} needs {needed}, but {_describe_driver(host)}",
        context.strip(),
        needed_driver=greatest.needed_driver,
        refuses_lock=any(need.refuses_lock for need in unmet_needs),
    )


def _check_cuda(build: GpuBuild, host: Host, matrix: Matrix) -> Iterator[_UnmetNeed]:
    """Report a driver that cannot run the stack's CUDA at all."""
    if not _driver_supports(build.cuda, host, matrix, ptx=False):
        yield _UnmetNeed(_oldest_driver(build.cuda, host, matrix, ptx=False))


def _check_ptx(build: GpuBuild, host: Host, matrix: Matrix) -> Iterator[_UnmetNeed]:
    """Report each card that needs PTX from the wheel which the driver is too old to compile."""
    if build.code is None:
        return
    for kernels in build.code.needed_on_one_card:
        cards = [
            gpu for gpu in host.gpus if gpu.capability and not kernels.has_machine_code_for(gpu.capability)
        ]
        if not cards:
            continue
        cuda = _cuda_of_ptx(kernels.ptx_version, build, matrix)
        if _driver_supports(cuda, host, matrix, ptx=True):
            continue
        for gpu in cards:
            yield _UnmetNeed(
                _oldest_driver(cuda, host, matrix, ptx=True),
                f"The driver must compile TensorFlow's GPU code for {describe_card(gpu)}. An older driver "
                "cannot read that code (PTX).",
                # Earlier versions of tfenv checked only the C++ kernels, and their locks must still install.
                refuses_lock=kernels is build.code.cpp,
            )


def _cuda_of_ptx(ptx_version: Version | None, build: GpuBuild, matrix: Matrix) -> Version:
    """Return the CUDA whose driver can compile this version of PTX."""
    if ptx_version:
        cuda = matrix.cuda_for_ptx(ptx_version)
        if cuda:
            return cuda
    return build.release.cuda or build.cuda  # PTX is never newer than the CUDA that built it


def _check_new_cards(host: Host, matrix: Matrix) -> Iterator[_UnmetNeed]:
    """Report each card that came out after the driver."""
    driver = _driver_version(host)
    if driver is None:
        return
    for gpu in host.gpus:
        family = matrix.family_of(gpu.capability) if gpu.capability else None
        if family is None:
            continue
        first_driver = _oldest_driver(family.first_cuda, host, matrix, ptx=True)
        # Only the branch counts: a new card's first driver can come out just before its CUDA.
        if first_driver and driver.major < Version(first_driver).major:
            reason = f"Older drivers do not support {describe_card(gpu)}."
            yield _UnmetNeed(first_driver, reason)


def _check_dropped_cards(host: Host, matrix: Matrix) -> Iterator[HardwareProblem]:
    """Report each card that the driver no longer supports."""
    driver = _driver_version(host)
    if driver is None:
        return
    for gpu in host.gpus:
        family = matrix.family_of(gpu.capability) if gpu.capability else None
        if family and family.last_driver and driver.major >= family.last_driver + _BRANCH_WIDTH:
            yield HardwareProblem(
                "driver-too-new",
                f"Driver {host.driver} does not support {describe_card(gpu)}",
                f"The last driver series for {family.name} cards is {family.last_driver}.",
                needed_driver=str(family.last_driver),
            )


def _driver_supports(cuda: Version, host: Host, matrix: Matrix, *, ptx: bool) -> bool:
    """Tell whether the driver runs this CUDA's machine code or, with `ptx`, compiles its PTX.

    An unknown driver passes.
    """
    oldest = _oldest_driver(cuda, host, matrix, ptx=ptx)
    driver = _driver_version(host)
    if oldest and driver:
        # Compare only as many parts as were given, so that "470" stands for the whole branch.
        given_parts = len(driver.release)
        return driver.release >= Version(oldest).release[:given_parts]
    if host.driver_cuda is None:
        return True

    # Fall back on the newest CUDA that the driver says it runs.
    has_minor_version_compatibility = oldest != _oldest_driver(cuda, host, matrix, ptx=True)
    if has_minor_version_compatibility:
        return host.driver_cuda.major >= cuda.major
    return host.driver_cuda >= cuda


def _oldest_driver(cuda: Version, host: Host, matrix: Matrix, *, ptx: bool) -> str | None:
    """Return the oldest driver that runs this CUDA's machine code or, with `ptx`, compiles its PTX."""
    uses_windows_driver = host.wsl or system_of(host.platform) == "win"
    drivers = matrix.driver_for(cuda, windows=uses_windows_driver)
    if drivers is None:
        return None
    for_machine_code, for_ptx = drivers
    return for_ptx if ptx else for_machine_code


def _is_driver_unknown(host: Host) -> bool:
    return not host.driver and host.driver_cuda is None


def _driver_version(host: Host) -> Version | None:
    return parse_plain_version(host.driver or "", parts=(1, 2, 3, 4))


def _describe_driver(host: Host) -> str:
    if host.driver:
        return f"the driver is {host.driver}"
    return f"the driver supports only up to CUDA {host.driver_cuda}"
