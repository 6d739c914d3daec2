"""What a list of locked packages holds of CUDA and JAX. Nothing here needs the network."""

from collections.abc import Iterable

from tfenv.lock.model import PlatformLock
from tfenv.matrix.cuda_packages import advice_without_cuda, cuda_generation
from tfenv.matrix.frameworks import load_frameworks
from tfenv.progress import format_size
from tfenv.target import Target
from tfenv.util.requirement_lines import line_name


def cuda_generations(names: Iterable[str], target: Target, ignored: Iterable[str]) -> dict[int, list[str]]:
    """Group packages by CUDA generation. The target's own generation comes first, even if it has none.

    `ignored` is for the stack's own wheels: CUDA 10 borrows a ptxas from CUDA 11, but none of its libraries.
    """
    groups: dict[int, list[str]] = {target.cuda.major: []} if target.cuda else {}
    for name in sorted(set(names) - set(ignored)):
        if generation := cuda_generation(name):
            groups.setdefault(generation, []).append(name)
    return groups


def lacks_jaxlib(names: Iterable[str], target: Target, asked: Iterable[str]) -> bool:
    """Tell whether these packages hold a JAX that someone wants, and that cannot be imported."""
    names = set(names)
    if "jax" not in names or "jaxlib" in names:
        return False
    # One series of TensorFlow requires JAX for an optional converter, and does without it.
    is_tensorflows_own = "jax" in load_frameworks().tensorflow_requires(target.tensorflow)
    return not is_tensorflows_own or "jax" in map(line_name, asked)


def cpu_download_warning(locked: PlatformLock) -> str | None:
    """Say how much CUDA a CPU environment would download, and how to avoid that."""
    cuda = [package for package in locked.python_packages if cuda_generation(package.name)]
    if locked.target.device != "cpu" or not cuda:
        return None
    advice = {one.name: text for one in locked.python_packages if (text := advice_without_cuda(one.name))}
    subject = f" with {' and '.join(advice)}" if advice else " with your packages"
    size = format_size(sum(package.size or 0 for package in cuda))
    opening = f"TensorFlow will use the CPU on {locked.target.platform}, but {size} of CUDA comes{subject}."
    return " ".join((opening, *advice.values()))
