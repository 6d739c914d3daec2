"""This module finds the builds of PyTorch and JAX that the user's packages ask for."""

from dataclasses import dataclass
from datetime import date

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.frameworks import FRAMEWORK_TITLES, FrameworkBuild, load_frameworks
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.inputs.requirements import UserRequirement


@dataclass(frozen=True)
class FrameworkRequest:
    """Everything that the user's packages ask of one framework."""

    name: str
    line: str  # the first of the user's lines that asks for it
    cuda_extras: frozenset[str]  # the extras that choose a CUDA, such as `cuda12`
    builds: tuple[FrameworkBuild, ...]  # those that the lines allow, newest first

    @property
    def title(self) -> str:
        """The name that people know the framework by, such as PyTorch."""
        return FRAMEWORK_TITLES[self.name]


def find_framework_requests(checked: CheckedRequest, python: Version) -> list[FrameworkRequest]:
    """Return what the user's packages ask of PyTorch and of JAX's builds for CUDA, in that order."""
    packages = [package for package in checked.packages if package.applies_to(checked.platform, python)]
    if not packages:
        return []  # most plans end here, and never read the frameworks' data
    requests = []
    for name in FRAMEWORK_TITLES:
        request = _find_request(name, packages, checked.request.as_of)
        if request:
            requests.append(request)
    return requests


def _find_request(name: str, packages: list[UserRequirement], as_of: date | None) -> FrameworkRequest | None:
    """Return what these packages ask of one framework, or None if the planner has nothing to choose."""
    direct = [package for package in packages if package.name == name]
    indirect = [package for package in packages if _is_known_to_require(package, name)]
    requesting = direct + indirect
    if not requesting or any(_names_custom_build(package) for package in direct):
        return None

    known_builds = load_frameworks().builds_of(name)
    cuda_extras = _collect_cuda_extras(direct)
    needs_extra_for_cuda = bool(known_builds[0].extras)
    if needs_extra_for_cuda and not cuda_extras:
        return None  # plain JAX runs on the CPU

    versions = SpecifierSet(",".join(str(package.specifier) for package in direct))
    last_day = as_of or date.max
    builds = []
    for build in known_builds:
        if build.version in versions and cuda_extras <= set(build.extras) and build.uploaded <= last_day:
            builds.append(build)
    return FrameworkRequest(name, line=requesting[0].line, cuda_extras=cuda_extras, builds=tuple(builds))


def _is_known_to_require(package: UserRequirement, framework: str) -> bool:
    """Tell whether this is a well-known package, such as ultralytics, that requires the framework."""
    # A package that is limited to an older version may need an older framework. Only locking can tell.
    allows_any_version = package.specifier == SpecifierSet()
    return allows_any_version and load_frameworks().dependents.get(package.name) == framework


def _names_custom_build(package: UserRequirement) -> bool:
    """Tell whether a URL, or a version such as 2.5.1+cpu, names a build that the matrix does not describe."""
    return package.specifier is None or "+" in str(package.specifier)


def _collect_cuda_extras(packages: list[UserRequirement]) -> frozenset[str]:
    extras: set[str] = set()
    for package in packages:
        extras.update(extra.lower().replace("_", "-") for extra in package.extras)
    return frozenset(extra for extra in extras if extra.startswith("cuda"))
