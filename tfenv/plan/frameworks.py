"""Finds the builds of PyTorch and JAX that the user's packages ask for, and says why one cannot work."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.cuda_packages import stack_component
from tfenv.matrix.frameworks import TITLES, FrameworkBuild, load_frameworks
from tfenv.matrix.records import Release, series_of
from tfenv.matrix.versions import listed, overlap
from tfenv.plan.packages import Wish
from tfenv.util.markers import marker_holds


@dataclass(frozen=True)
class FrameworkRequest:
    """Everything that the user's packages ask of one framework."""

    name: str
    line: str  # the first of the user's lines that asks for it
    extras: frozenset[str]  # those that choose a CUDA, such as `cuda12`
    builds: tuple[FrameworkBuild, ...]  # those that the lines allow, newest first

    @property
    def title(self) -> str:
        return TITLES[self.name]


def framework_requests(
    packages: Iterable[Wish], platform: str, python: Version, as_of: date | None
) -> list[FrameworkRequest]:
    """Return what these packages ask of PyTorch and of JAX's builds for CUDA, in that order."""
    packages = [wish for wish in packages if marker_holds(wish.marker.lstrip("; "), platform, python)]
    requests = []
    for name in TITLES if packages else ():
        own = [wish for wish in packages if wish.name == name]
        # A package that is held to an older version may need an older framework. Only locking can tell.
        dependents = [
            wish
            for wish in packages
            if load_frameworks().dependents.get(wish.name) == name and wish.specifier == SpecifierSet()
        ]
        if not (own or dependents) or any(map(_names_own_build, own)):
            continue
        versions = SpecifierSet(",".join(str(wish.specifier) for wish in own))
        extras = frozenset(extra for wish in own for extra in _cuda_extras(wish))
        known = load_frameworks().builds_of(name)
        if known[0].extras and not extras:
            continue  # plain JAX runs on the CPU
        builds = tuple(
            build
            for build in known
            if build.version in versions
            and extras <= set(build.extras)
            and build.uploaded <= (as_of or date.max)
        )
        requests.append(FrameworkRequest(name, (*own, *dependents)[0].line, extras, builds))
    return requests


def python_conflict(build: FrameworkBuild, tensorflow: Version, pythons: Sequence[Version]) -> str | None:
    """Say why this build and this TensorFlow cannot be installed together, whatever their CUDA."""
    if not set(pythons) & set(build.pythons):
        return f"{build} has no wheel for Python {listed(pythons)}"
    for name, allowed in load_frameworks().tensorflow_requires(tensorflow).items():
        needed = build.requires.get(name)
        if needed is not None and not overlap(needed, allowed):
            return f"{build} needs {name}{needed}, and TensorFlow {tensorflow} needs {name}{allowed}"
    return None


def cuda_conflict(build: FrameworkBuild, release: Release) -> str | None:
    """Say why this TensorFlow cannot load the CUDA and cuDNN that the build needs."""
    assert release.cuda is not None
    assert release.cudnn is not None
    subject = f"TensorFlow {release.series}"
    if build.cuda != release.cuda.major:
        return f"{build} needs CUDA {build.cuda}, and {subject} needs CUDA {release.cuda.major}"
    for name, versions in build.nvidia.items():
        if stack_component(name) == "cudnn":
            cudnn = series_of(oldest_in(versions))
            accepted = SpecifierSet(f">={release.cudnn},<{release.cudnn.major + 1}")
            if cudnn.major != release.cudnn.major or not overlap(versions, accepted):
                needed = f"cuDNN {release.cudnn} or a later {release.cudnn.major}.x"
                return f"{build} needs cuDNN {cudnn}, and {subject} needs {needed}"
    return None


def oldest_in(versions: SpecifierSet) -> Version:
    """Return the lower bound of a range from the matrix, which is always a release that exists."""
    return next(Version(part.version) for part in versions if part.operator in ("==", ">="))


def _names_own_build(wish: Wish) -> bool:
    """An address, or a version such as 2.5.1+cpu, names a build that the matrix does not describe."""
    return wish.specifier is None or "+" in str(wish.specifier)


def _cuda_extras(wish: Wish) -> list[str]:
    extras = wish.extras.strip("[]").lower().replace("_", "-").split(",")
    return [extra for extra in extras if extra.startswith("cuda")]
