"""This module keeps a conda lock from holding a Python package twice: from the channel, and as a wheel.

conda's pip brings setuptools and others that TensorFlow needs too. The version that uv chose wins. It comes
from the channel where that has it, so that conda sees a whole environment, and otherwise as a wheel.
"""

from collections.abc import Mapping, Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfenv.lock.model import Package
from tfenv.lock.solving.conda import solve_conda
from tfenv.network.settings import NetworkSettings
from tfenv.plan.model import Plan
from tfenv.util.requirement_lines import parse_requirement_name


def remove_duplicates(
    plan: Plan,
    conda_packages: Sequence[Package],
    python_packages: Mapping[str, Package],
    settings: NetworkSettings,
) -> list[Package]:
    """Join the results of the two solvers, with each Python package once."""
    mismatches = _find_mismatches(plan, conda_packages, python_packages)
    if mismatches:
        conda_packages = solve_conda(plan, settings, kept=conda_packages, preferred_versions=mismatches)
        mismatches = _find_mismatches(plan, conda_packages, python_packages)
    from_conda = [package for package in conda_packages if canonicalize_name(package.name) not in mismatches]
    supplied = python_distributions(from_conda)
    from_index = [package for name, package in python_packages.items() if name not in supplied]
    return from_conda + from_index


def python_distributions(conda_packages: Sequence[Package]) -> dict[str, Package]:
    """Return the conda packages that install into site-packages, by normalised name."""
    distributions: dict[str, Package] = {}
    for package in conda_packages:
        dependency_names = [spec.partition(" ")[0] for spec in package.depends]
        if "python" in dependency_names:
            distributions[canonicalize_name(package.name)] = package
    return distributions


def _find_mismatches(
    plan: Plan, conda_packages: Sequence[Package], python_packages: Mapping[str, Package]
) -> dict[str, str]:
    """Return uv's version of each package that conda has in a version that will not do."""
    mismatches = {}
    for name, from_conda in python_distributions(conda_packages).items():
        if name in python_packages and not _can_stand_in(from_conda, python_packages[name], plan):
            mismatches[name] = python_packages[name].version
    return mismatches


def _can_stand_in(from_conda: Package, from_index: Package, plan: Plan) -> bool:
    if from_conda.name != "pip":
        return from_conda.version == from_index.version
    # Other tools install the lock's wheels with conda's pip, so keep it in any version that the plan allows.
    all_lines = (*plan.requirements, *plan.caps, *plan.packages)
    pip_requirements = [Requirement(line) for line in all_lines if parse_requirement_name(line) == "pip"]
    return all(requirement.specifier.contains(from_conda.version) for requirement in pip_requirements)
