"""What the TensorFlow that is installed needs, by its own build record and by the matrix."""

import re
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from tfenv.diagnose.installed import Distribution, Installation
from tfenv.matrix import load_matrix
from tfenv.matrix.records import Cap, Release, series_of
from tfenv.platforms import current_platform, system_of
from tfenv.standalone.probe.binaries import is_cut_off
from tfenv.target import Target
from tfenv.wiring.libraries import stack_libraries

_NVIDIA_RUNTIME = re.compile(r"nvidia-(cudnn|cuda-runtime)-cu\d+")
_ONLY_BRINGS_CUDA = ("nvidia-", "tensorflow", "tf-", "cuda-")


@dataclass(frozen=True)
class Stack:
    tensorflow: Version | None = None
    release: Release | None = None  # None if the matrix does not know it
    cuda: Version | None = None  # None for a build with no CUDA
    cudnn: Version | None = None
    official: bool = False  # built as the matrix says, unlike conda's builds or a user's own
    caps: tuple[Cap, ...] = ()


def stack_of(installation: Installation, tensorflow: Distribution | None) -> Stack:
    if tensorflow is None:
        return Stack()
    matrix, build = load_matrix(), installation.build
    version = Version(tensorflow.version.base_version)
    release = matrix.release_of(version)
    same_cuda = not (build.cuda and release and release.cuda) or _agree(build.cuda, release.cuda)
    official = release is not None and same_cuda and tensorflow.read("INSTALLER").strip() != "conda"
    caps = matrix.caps_for(version) if official else ()
    has_cuda = build.has_cuda
    if has_cuda is None and release:
        names = (release.gpu_distribution, "tensorflow-gpu")
        has_cuda = tensorflow.name in names and current_platform() in release.gpu_platforms
    if not has_cuda:
        return Stack(version, release, official=official, caps=caps)
    tested = release or matrix.releases[-1]
    cuda = tested.cuda if official or not build.cuda else series_of(build.cuda)
    cudnn = tested.cudnn if official or not build.cudnn else build.cudnn
    return Stack(version, release, cuda, cudnn, official, caps)


def _agree(stated: Version | None, tested: Version | None) -> bool:
    """Some builds state only the major version."""
    return bool(stated and tested and tested.release[: len(stated.release)] == stated.release[:2])


def gpu_target(installation: Installation, stack: Stack) -> Target | None:
    """The environment as if tfenv had planned it, for the checks and the wiring that take a plan."""
    if installation.tensorflow is None or stack.tensorflow is None or stack.cuda is None:
        return None
    return Target(
        tensorflow=stack.tensorflow,
        distribution=installation.tensorflow.name,
        python=series_of(installation.version),
        device="gpu",
        backend="conda" if installation.conda else "pip",
        platform=current_platform(),
        cuda=stack.cuda,
        cudnn=stack.cudnn,
    )


def library_folders(installation: Installation) -> list[Path]:
    """Where conda and NVIDIA's wheels put libraries in this environment."""
    windows = system_of(current_platform()) == "win"
    conda = [installation.prefix / ("Library/bin" if windows else "lib")] if installation.conda else []
    sites = [
        folder
        for folder in installation.search_path
        if installation.kind == "system" or installation.holds(folder)
    ]
    return conda + [
        path for site in sites for path in sorted(site.glob("nvidia/*/bin" if windows else "nvidia/*/lib"))
    ]


def cut_off_files(installation: Installation, stack: Stack) -> list[Path]:
    names = [
        library.name for library in stack_libraries(stack.cuda, stack.cudnn, system_of(current_platform()))
    ]
    files = (folder / name for folder in library_folders(installation) for name in names)
    return [file for file in files if is_cut_off(str(file))]


def holds_cuda(installation: Installation, stack: Stack) -> bool:
    """Whether someone put CUDA here for this TensorFlow. What PyTorch or JAX brought along does not count."""
    libraries = stack_libraries(stack.cuda, stack.cudnn, system_of(current_platform()))
    names = [library.name for library in libraries if library.component in ("cudart", "cudnn")]
    files = [folder / name for folder in library_folders(installation) for name in names]
    if not (held := [file for file in files if file.is_file()]):
        return False
    if any("nvidia" not in file.parts[-4:] for file in held):
        return not any("torch" in name for name in installation.conda)
    others = (it for it in installation.distributions if not it.name.startswith(_ONLY_BRINGS_CUDA))
    return not any(
        _NVIDIA_RUNTIME.search(line)
        for it in others
        for line in it.read("METADATA").splitlines()
        if line.startswith("Requires-Dist") and "extra ==" not in line
    )
