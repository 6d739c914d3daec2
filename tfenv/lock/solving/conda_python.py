"""This module looks at the conda packages that are Python packages too, such as gdal and NumPy."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, is_normalized_name
from packaging.version import InvalidVersion, Version

from tfenv.lock.conda_specs import CondaSpec, match_conda_spec, to_specifier
from tfenv.lock.model import Package
from tfenv.lock.solving.stand_ins import StandIn
from tfenv.matrix.data_files import read_shipped
from tfenv.plan.model import Plan
from tfenv.util.requirement_lines import parse_requirement_name

_NAMES_RECIPE = "recipes/imports.toml"


class WheelNeed(NamedTuple):
    """The versions of a wheel that a conda package can work with."""

    needed_by: str
    name: str  # the wheel's
    versions: SpecifierSet

    @property
    def line(self) -> str:
        return f"{self.name}{self.versions}"

    def is_met_by(self, wheels: Mapping[str, Package]) -> bool:
        return self.name not in wheels or self.versions.contains(wheels[self.name].version, prereleases=True)


def wheel_name(conda_name: str) -> str:
    """Return the name that a conda package has as a wheel, such as `matplotlib` for `matplotlib-base`."""
    name = canonicalize_name(conda_name)
    return str(read_shipped(_NAMES_RECIPE)["conda"]["names"].get(name, name))


def is_python_package(package: Package) -> bool:
    """Tell whether a conda package installs into site-packages."""
    return any(spec.partition(" ")[0] == "python" for spec in package.depends)


def python_distributions(conda_packages: Iterable[Package]) -> dict[str, Package]:
    """Return the conda packages that pip could have installed too, by their names as wheels."""
    distributions = {}
    for package in conda_packages:
        name = wheel_name(package.name)
        if is_python_package(package) and is_normalized_name(name) and _is_version(package.version):
            distributions[name] = package
    return distributions


def make_stand_ins(
    specs: Sequence[CondaSpec], conda_packages: Sequence[Package], plan: Plan
) -> list[StandIn]:
    """Return the Python packages that the user asked conda for. A wheel that needs one then gets conda's.

    What TensorFlow itself needs is always left to uv, so that uv and pip can install it from the lock.
    """
    left_to_uv = set(read_shipped(_NAMES_RECIPE)["tensorflow"]["dependencies"])
    left_to_uv.update(map(parse_requirement_name, plan.requirements))
    asked_names = {wheel_name(spec.name) for spec in specs} - left_to_uv
    distributions = python_distributions(conda_packages)
    return [
        StandIn(name, Version(distributions[name].version))
        for name in sorted(asked_names & distributions.keys())
    ]


def list_wheel_needs(
    specs: Sequence[CondaSpec], conda_packages: Sequence[Package], wheels: Mapping[str, Package]
) -> list[WheelNeed]:
    """Return what the conda side needs of the packages that uv has chosen too."""
    shared = {
        name: package for name, package in python_distributions(conda_packages).items() if name in wheels
    }
    wishes = [("Your list of conda packages", spec) for spec in specs]
    for package in conda_packages:
        if is_python_package(package) and wheel_name(package.name) in shared:
            continue  # its wheel has told uv what it needs
        dependencies = map(match_conda_spec, package.depends)
        needed_by = f"The conda package {package.name} {package.version}"
        wishes += [(needed_by, spec) for spec in dependencies if spec]

    python_names = {package.name for package in conda_packages if is_python_package(package)}
    needs = []
    for needed_by, spec in wishes:
        name = wheel_name(spec.name)
        if spec.versions and spec.name in python_names and name in shared:
            versions = to_specifier(spec.versions)
            if versions is None:
                versions = SpecifierSet(f"=={shared[name].version}")
            needs.append(WheelNeed(needed_by, name, versions))
    return needs


def _is_version(text: str) -> bool:
    try:
        Version(text)
    except InvalidVersion:  # conda allows more, such as `2023c.1`
        return False
    return True
