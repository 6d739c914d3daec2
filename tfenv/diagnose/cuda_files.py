"""This module looks for the CUDA and cuDNN files inside an environment."""

import re
from collections.abc import Sequence
from pathlib import Path

from tfenv.diagnose.installation import Installation
from tfenv.diagnose.tensorflow_needs import TensorFlowNeeds
from tfenv.install.installed_packages import Distribution
from tfenv.platforms import current_platform, system_of
from tfenv.standalone.probe.binaries import is_cut_off
from tfenv.wiring.libraries import stack_libraries

_RUNTIME_WHEEL = re.compile(r"nvidia-(cudnn|cuda-runtime)-cu\d+")  # such as nvidia-cudnn-cu12
# A package whose name starts like this is part of TensorFlow or of CUDA, and so is no other framework.
_TENSORFLOW_OR_CUDA_PREFIXES = ("nvidia-", "tensorflow", "tf-", "cuda-")


def library_folders(installation: Installation) -> list[Path]:
    """Return the folders of this environment in which conda and NVIDIA's wheels put libraries."""
    if system_of(current_platform()) == "win":
        conda_folder, wheel_folders = "Library/bin", "nvidia/*/bin"
    else:
        conda_folder, wheel_folders = "lib", "nvidia/*/lib"
    folders = []
    if installation.conda:
        folders.append(installation.prefix / conda_folder)
    for site in installation.search_path:
        if installation.kind == "system" or installation.contains(site):
            folders += sorted(site.glob(wheel_folders))
    return folders


def find_cut_off_libraries(installation: Installation, needs: TensorFlowNeeds) -> list[Path]:
    """Return the needed libraries whose files are shorter than their headers say."""
    libraries = stack_libraries(needs.cuda, needs.cudnn, system_of(current_platform()))
    paths = _possible_paths(installation, [library.name for library in libraries])
    return [path for path in paths if is_cut_off(str(path))]


def has_own_cuda(installation: Installation, needs: TensorFlowNeeds) -> bool:
    """Tell whether someone put CUDA here for this TensorFlow. What PyTorch or JAX brought does not count."""
    libraries = stack_libraries(needs.cuda, needs.cudnn, system_of(current_platform()))
    names = [library.name for library in libraries if library.component in ("cudart", "cudnn")]
    files = [path for path in _possible_paths(installation, names) if path.is_file()]
    if not files:
        return False
    if all(_is_from_wheel(file) for file in files):
        return not any(_is_other_cuda_user(distribution) for distribution in installation.distributions)
    return not any("torch" in name for name in installation.conda)


def _possible_paths(installation: Installation, names: Sequence[str]) -> list[Path]:
    paths = []
    for folder in library_folders(installation):
        paths += [folder / name for name in names]
    return paths


def _is_from_wheel(library: Path) -> bool:
    """Tell a path such as `nvidia/cudnn/lib/libcudnn.so.8` from one of conda's."""
    return "nvidia" in library.parts[-4:]


def _is_other_cuda_user(distribution: Distribution) -> bool:
    """Tell whether this is a package such as PyTorch, which always requires NVIDIA's wheels."""
    if distribution.name.startswith(_TENSORFLOW_OR_CUDA_PREFIXES):
        return False
    return any(
        _RUNTIME_WHEEL.search(line) and "extra ==" not in line for line in distribution.requirement_lines
    )
