"""This module keeps a lock from holding a Python package twice: from the channel, and as a wheel.

conda's pip brings setuptools, and gdal brings NumPy, which TensorFlow needs too. The version that uv chose
wins. In a conda lock it comes from the channel where that has it, so that conda sees a whole environment, and
otherwise as a wheel. In a pylock it is always the wheel, so that uv and pip can install it.
"""

from collections.abc import Mapping, Sequence

from packaging.requirements import Requirement

from tfenv.lock.conda_specs import CondaSpec
from tfenv.lock.model import Package
from tfenv.lock.solving.conda import solve_conda
from tfenv.lock.solving.conda_python import is_python_package, python_distributions, wheel_name
from tfenv.network.settings import NetworkSettings
from tfenv.plan.model import Plan
from tfenv.util.requirement_lines import parse_requirement_name


def remove_duplicates(
    plan: Plan,
    user_specs: Sequence[CondaSpec],
    conda_packages: Sequence[Package],
    python_packages: Mapping[str, Package],
    settings: NetworkSettings,
) -> list[Package]:
    """Join the results of the two solvers, with each Python package once."""
    if plan.target.backend == "pip":
        if user_specs:
            conda_packages = _without(conda_packages, python_packages)
        return [*conda_packages, *python_packages.values()]

    mismatches = _find_mismatches(plan, conda_packages, python_packages)
    if mismatches:
        conda_packages = solve_conda(
            plan,
            settings,
            user_specs=_hold_versions(user_specs, conda_packages, mismatches),
            kept=conda_packages,
            preferred_versions={
                package.name: python_packages[name].version for name, package in mismatches.items()
            },
        )
        mismatches = _find_mismatches(plan, conda_packages, python_packages)
    from_conda = _without(conda_packages, mismatches)
    supplied = python_distributions(from_conda)
    from_index = [package for name, package in python_packages.items() if name not in supplied]
    return from_conda + from_index


def _without(conda_packages: Sequence[Package], wheel_names: Mapping[str, object]) -> list[Package]:
    return [
        package
        for package in conda_packages
        if not (is_python_package(package) and wheel_name(package.name) in wheel_names)
    ]


def _hold_versions(
    specs: Sequence[CondaSpec], conda_packages: Sequence[Package], mismatches: Mapping[str, Package]
) -> list[CondaSpec]:
    """Fix the user's packages at their versions, or rattler could take an old gdal to get an old NumPy."""
    versions = {package.name: package.version for package in conda_packages}
    held = []
    for spec in specs:
        may_move = wheel_name(spec.name) in mismatches
        held.append(spec if may_move else spec._replace(versions=f"=={versions[spec.name]}"))
    return held


def _find_mismatches(
    plan: Plan, conda_packages: Sequence[Package], python_packages: Mapping[str, Package]
) -> dict[str, Package]:
    """Return, by their names as wheels, the packages that conda has in another version than uv chose."""
    mismatches = {}
    for name, from_conda in python_distributions(conda_packages).items():
        if name in python_packages and not _can_stand_in(from_conda, python_packages[name], plan):
            mismatches[name] = from_conda
    return mismatches


def _can_stand_in(from_conda: Package, from_index: Package, plan: Plan) -> bool:
    if from_conda.name != "pip":
        return from_conda.version == from_index.version
    # Other tools install the lock's wheels with conda's pip, so keep it in any version that the plan allows.
    all_lines = (*plan.requirements, *plan.caps, *plan.packages)
    pip_requirements = [Requirement(line) for line in all_lines if parse_requirement_name(line) == "pip"]
    return all(requirement.specifier.contains(from_conda.version) for requirement in pip_requirements)
