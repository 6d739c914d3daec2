"""This module works out what an installed TensorFlow needs, from its build information and the matrix."""

from dataclasses import dataclass, replace

from packaging.version import Version

from tfenv.diagnose.build_info import BuildInfo
from tfenv.diagnose.installation import Installation
from tfenv.install.installed_packages import Distribution
from tfenv.matrix import load_matrix
from tfenv.matrix.distributions import always_has_cuda
from tfenv.matrix.records import Cap, Release
from tfenv.matrix.versions import series_of
from tfenv.platforms import current_platform
from tfenv.target import Target


@dataclass(frozen=True)
class TensorFlowNeeds:
    """The CUDA, the cuDNN and the limits on other packages that an installed TensorFlow needs."""

    tensorflow: Version | None = None  # None if it is not installed
    release: Release | None = None  # None if the matrix does not know it
    cuda: Version | None = None  # None for a build with no CUDA
    cudnn: Version | None = None
    is_official_build: bool = False  # built as the matrix says, unlike conda's builds or a user's own
    caps: tuple[Cap, ...] = ()  # the limits that it needs and does not declare


def find_tensorflow_needs(installation: Installation, tensorflow: Distribution | None) -> TensorFlowNeeds:
    """Return what this TensorFlow needs.

    An official build needs the versions in the matrix. Any other build needs those that it states itself.
    """
    if tensorflow is None:
        return TensorFlowNeeds()
    matrix = load_matrix()
    build = installation.build
    version = Version(tensorflow.version.base_version)
    release = matrix.release_of(version)
    is_official = _is_official_build(tensorflow, build, release)
    caps = matrix.caps_for(version) if is_official else ()
    needs = TensorFlowNeeds(tensorflow=version, release=release, is_official_build=is_official, caps=caps)
    if not _is_built_with_cuda(tensorflow, build, release):
        return needs

    tested = release or matrix.releases[-1]
    cuda, cudnn = tested.cuda, tested.cudnn
    if build.cuda and not is_official:
        cuda = series_of(build.cuda)
    if build.cudnn and not is_official:
        cudnn = build.cudnn
    return replace(needs, cuda=cuda, cudnn=cudnn)


def infer_gpu_target(installation: Installation, needs: TensorFlowNeeds) -> Target | None:
    """Describe an environment as if tfenv had planned it, for the checks and the wiring that take a target.

    The result is None if the environment has no TensorFlow that is built with CUDA.
    """
    if installation.tensorflow is None or needs.tensorflow is None or needs.cuda is None:
        return None
    return Target(
        tensorflow=needs.tensorflow,
        distribution=installation.tensorflow.name,
        python=series_of(installation.version),
        device="gpu",
        backend="conda" if installation.conda else "pip",
        platform=current_platform(),
        cuda=needs.cuda,
        cudnn=needs.cudnn,
    )


def _is_official_build(tensorflow: Distribution, build: BuildInfo, release: Release | None) -> bool:
    if release is None or tensorflow.installer == "conda":
        return False
    if build.cuda is None or release.cuda is None:
        return True
    # Some builds state only the major version of their CUDA.
    stated = build.cuda.release
    return release.cuda.release[: len(stated)] == stated[:2]


def _is_built_with_cuda(tensorflow: Distribution, build: BuildInfo, release: Release | None) -> bool:
    if build.has_cuda is not None:
        return build.has_cuda
    if release is None or current_platform() not in release.gpu_platforms:
        return False
    return tensorflow.name == release.gpu_distribution or always_has_cuda(tensorflow.name)
