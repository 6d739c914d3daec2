"""This module finds the exact package changes that meet a repair's goals, with a dry run of uv."""

import re
from collections.abc import Sequence

from packaging.utils import canonicalize_name

from tfenv.diagnose.dependencies import find_dependents
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.tensorflow_needs import find_tensorflow_needs
from tfenv.diagnose.wording import join_first
from tfenv.install.installed_packages import Distribution
from tfenv.progress import Progress
from tfenv.repair.model import Fix, NoSmallFix, PackageChange, RepairGoals
from tfenv.repair.uv_pip import raise_if_failed, run_uv_pip
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import parse_requirement_name

# How many installed packages may change only because another did, for the fix to count as small.
MAX_SIDE_EFFECTS = 5

# A line of `uv pip install --dry-run`, such as ` - numpy==2.2.6` or ` + numpy==1.26.4`.
_DRY_RUN_LINE = re.compile(r"^ ([-+]) ([\w.-]+)==(\S+)", re.MULTILINE)


def resolve_fix(installation: Installation, goals: RepairGoals, progress: Progress, *, offline: bool) -> Fix:
    """Return the fix that meets the goals. Raise `NoSmallFix` if it would be unsafe or too large."""
    if installation.kind == "system" and (goals.touches_packages or goals.wiring):
        raise NoSmallFix(
            "This Python is not in an environment, and other programs may depend on its packages."
        )
    if not goals.touches_packages:
        return Fix(wiring=goals.wiring)

    with progress.step("Looking for the smallest fix"):
        changes = _resolve_package_changes(installation, goals, offline=offline)
    affected_names = [change.name for change in changes if change.old_version]
    _refuse_conda_packages(installation, goals, affected_names)
    _refuse_many_side_effects(goals, affected_names)
    return Fix(tuple(changes), goals.wiring)


def parse_dry_run(output: str) -> list[PackageChange]:
    """Return the changes that the output of `uv pip install --dry-run` lists, sorted by name."""
    old_versions: dict[str, str] = {}
    new_versions: dict[str, str] = {}
    for sign, name, version in _DRY_RUN_LINE.findall(output):
        versions = old_versions if sign == "-" else new_versions
        versions[canonicalize_name(name)] = version
    names = sorted({*old_versions, *new_versions})
    return [PackageChange(name, old_versions.get(name), new_versions.get(name)) for name in names]


def _resolve_package_changes(
    installation: Installation, goals: RepairGoals, *, offline: bool
) -> list[PackageChange]:
    removed = [package for package in goals.uninstall if package not in goals.reinstall]
    requirements = list(goals.requirements)
    arguments = ["--dry-run", "--constraints", "-"]
    for package in goals.reinstall:
        requirements.append(f"{package.name}=={package.version}")
        arguments += ["--reinstall-package", package.name]
    requirements += _dependent_requirements(installation, goals, removed)

    caps = find_tensorflow_needs(installation, _tensorflow_after_repair(installation, goals)).caps
    constraints = "\n".join(str(cap.requirement) for cap in caps)
    result = run_uv_pip(
        installation, "install", [*arguments, "--", *requirements], offline=offline, stdin=constraints
    )
    # Offline, uv says the same of a package that is merely missing from its cache.
    if result.returncode and "No solution found" in result.stderr and not offline:
        raise NoSmallFix(f"No versions work with all the installed packages:\n{result.stderr.strip()}")
    raise_if_failed(result)

    removals = [PackageChange(package.name, str(package.version), None) for package in removed]
    return removals + parse_dry_run(result.stderr)


def _tensorflow_after_repair(installation: Installation, goals: RepairGoals) -> Distribution | None:
    for tensorflow in installation.tensorflows:
        if tensorflow in goals.reinstall:
            return tensorflow
    return installation.tensorflow


def _dependent_requirements(
    installation: Installation, goals: RepairGoals, removed: Sequence[Distribution]
) -> list[str]:
    """Return a line for each package that depends on one that changes, so that uv keeps it working."""
    changing_names = [parse_requirement_name(line) for line in goals.requirements]
    lines = []
    for dependent in find_dependents(installation, changing_names):
        is_shadowed = dependent != installation.find(dependent.name)
        if dependent in removed or is_shadowed or not installation.contains(dependent.folder):
            continue
        if _is_too_large_to_change(installation, dependent) and dependent.name not in changing_names:
            lines.append(f"{dependent.name}=={dependent.version}")
        else:
            lines.append(dependent.name)  # uv keeps the installed version for as long as it fits
    return lines


def _is_too_large_to_change(installation: Installation, package: Distribution) -> bool:
    """Return whether the package is TensorFlow or, like PyTorch, brings NVIDIA's wheels with it."""
    if package in installation.tensorflows:
        return True
    requirements = package.requirements(installation.version)
    return any(requirement.name.startswith("nvidia-") for requirement in requirements)


def _refuse_conda_packages(
    installation: Installation, goals: RepairGoals, affected_names: Sequence[str]
) -> None:
    """Raise `NoSmallFix` if conda installed any of these packages, and suggest conda's own command."""
    conda_names = [name for name in affected_names if _was_installed_by_conda(installation, name)]
    if not conda_names:
        return
    reason = f"conda installed {join_first(conda_names)}, and pip must not overwrite conda's files."
    specs = [line for line in goals.requirements if parse_requirement_name(line) in conda_names]
    if specs:
        command = quote_command(["conda", "install", "--prefix", installation.prefix, *specs])
        reason += f" Try `{command}`."
    raise NoSmallFix(reason)


def _was_installed_by_conda(installation: Installation, name: str) -> bool:
    distribution = installation.find(name)
    return distribution is not None and distribution.installer == "conda"


def _refuse_many_side_effects(goals: RepairGoals, affected_names: Sequence[str]) -> None:
    """Raise `NoSmallFix` if too many of these packages change without the goals asking for it."""
    intended_names = {parse_requirement_name(line) for line in goals.requirements}
    intended_names.update(package.name for package in (*goals.reinstall, *goals.uninstall))
    side_effects = [name for name in affected_names if name not in intended_names]
    if len(side_effects) > MAX_SIDE_EFFECTS:
        raise NoSmallFix(f"The fix would also change {join_first(side_effects, MAX_SIDE_EFFECTS)}.")
