"""This module says what a list of packages holds of CUDA and JAX. It needs no network."""

from collections.abc import Collection, Iterable

from tfenv.lock.model import PlatformLock
from tfenv.matrix.cuda_packages import advice_without_cuda, cuda_generation
from tfenv.matrix.frameworks import load_frameworks
from tfenv.progress import format_size
from tfenv.target import Target
from tfenv.util.requirement_lines import parse_requirement_name

# Before 0.4.30, JAX requires its compiled half only through an extra.
JAXLIB_LINES = ("jaxlib", "jax[cpu]")


def group_by_cuda_generation(
    names: Iterable[str], target: Target, *, ignored: Iterable[str]
) -> dict[int, list[str]]:
    """Group package names by CUDA's major version. The target's own comes first, even if it is empty.

    `ignored` is for the stack's own wheels: CUDA 10 borrows a ptxas from CUDA 11, but none of its libraries.
    """
    groups: dict[int, list[str]] = {}
    if target.cuda:
        groups[target.cuda.major] = []
    for name in sorted(set(names) - set(ignored)):
        generation = cuda_generation(name)
        if generation:
            groups.setdefault(generation, []).append(name)
    return groups


def lacks_jaxlib(names: Collection[str], target: Target, user_lines: Iterable[str]) -> bool:
    """Tell whether these packages hold a JAX that someone wants, and that cannot be imported."""
    if "jax" not in names or "jaxlib" in names:
        return False
    if "jax" in map(parse_requirement_name, user_lines):
        return True
    # One series of TensorFlow requires JAX for an optional converter, and runs without it.
    return "jax" not in load_frameworks().tensorflow_requires(target.tensorflow)


def cpu_download_warning(platform_lock: PlatformLock) -> str | None:
    """Say how much CUDA a CPU environment would download, and how to avoid that."""
    cuda_packages = [package for package in platform_lock.python_packages if cuda_generation(package.name)]
    if platform_lock.target.device != "cpu" or not cuda_packages:
        return None
    advice_by_name = {}
    for package in platform_lock.python_packages:
        advice = advice_without_cuda(package.name)
        if advice:
            advice_by_name[package.name] = advice
    culprits = " and ".join(advice_by_name) or "your packages"
    size = format_size(sum(package.size or 0 for package in cuda_packages))
    platform = platform_lock.target.platform
    warning = f"TensorFlow will use the CPU on {platform}, but {size} of CUDA comes with {culprits}."
    return " ".join([warning, *advice_by_name.values()])
