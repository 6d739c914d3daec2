"""This module says what keeps a package from a newer version, and how the user can get past that."""

from collections.abc import Sequence

from packaging.version import InvalidVersion, Version

from tfenv.lock.model import Lock
from tfenv.matrix import load_matrix
from tfenv.matrix.versions import parse_version_range, series_of
from tfenv.request import Request
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import parse_conda_name, parse_requirement_name, split_requirement
from tfenv.util.spellings import LATEST
from tfenv.workflows.steps.listed_packages import (
    ListedPackage,
    find_dependents,
    find_locked,
    list_requested,
    names_tensorflow,
)
from tfenv.workflows.steps.lock_changes import list_targets

_FAR_FUTURE = Version("99999999")  # a range that allows this has no upper limit


def explain_what_holds(
    name: str,
    request: Request,
    old_locks: Sequence[Lock],
    new_locks: Sequence[Lock],
    *,
    label: str,
    environment: Environment | None = None,
    upgrade_command: Sequence[str] = ("tfenv", "upgrade"),
    pins_were_tried: bool = False,
) -> str | None:
    """Say why an upgrade of this package went no further. Return None if it moved and nothing limits it.

    `label` is what messages call the place where the request is written. With `pins_were_tried`, an exact
    pin is already at the newest version that fits, so it is not the reason.
    """
    if names_tensorflow(name):
        return _explain_tensorflow(request, new_locks, label, upgrade_command)
    listed = [package for package in list_requested(request) if package.name == name]
    if any(package.kind == "folder" for package in listed):
        return f"{name} is a local folder, so you always have its newest code."
    versions = _find_versions(name, new_locks)
    if not versions:
        return None

    has_moved = versions != _find_versions(name, old_locks)
    for package in filter(has_upper_limit, listed):
        if pins_were_tried and is_exact_pin(package):
            continue
        command = quote_command([*upgrade_command, spell_past_limit(package, new_locks)])
        return f"{name} is limited by `{package.line}` in {label}. To go past that, run `{command}`."
    if has_moved:
        return None
    return f"{name} stays at {versions[-1]}. {_find_other_reason(name, request, new_locks, environment)}"


def spell_past_limit(package: ListedPackage, locks: Sequence[Lock]) -> str:
    """Return what to give `tfenv upgrade` so that a listed package goes past its limit."""
    versions = _find_versions(package.name, locks)
    if is_exact_pin(package) or not versions:
        return package.name
    return f"{package.name}>{versions[-1]}"


def has_upper_limit(package: ListedPackage) -> bool:
    """Tell whether a listed package forbids all versions from some point on."""
    return package.kind != "folder" and _limits_upwards(package.line)


def is_exact_pin(package: ListedPackage) -> bool:
    """Tell whether a listed Python package allows only one version, as `pandas==1.5.0` does."""
    versions = split_requirement(package.line).versions
    is_one_version = versions.startswith("==") and "*" not in versions and "," not in versions
    return package.kind == "python" and is_one_version


def find_oldest_version(name: str, locks: Sequence[Lock]) -> str | None:
    """Return the oldest version that any platform has of a package. All of them can install it."""
    versions = _find_versions(name, locks)
    return versions[0] if versions else None


def _explain_tensorflow(
    request: Request, locks: Sequence[Lock], label: str, upgrade_command: Sequence[str]
) -> str:
    version = max(target.tensorflow for target in list_targets(locks))
    later_series = [
        release.series for release in load_matrix().releases if release.series > series_of(version)
    ]
    command = quote_command([*upgrade_command, "--tf", str(min(later_series, default=LATEST))])
    if request.tensorflow in (None, LATEST):
        reason = f"TensorFlow is at {version}."
    else:
        reason = f"TensorFlow is at {version}, because {label} asks for {request.tensorflow}."
    return f"{reason} To move to another release, name it, as in `{command}`."


def _find_other_reason(
    name: str, request: Request, locks: Sequence[Lock], environment: Environment | None
) -> str:
    """Name the limit that TensorFlow or another package sets, if one is known."""
    target, *_ = list_targets(locks)
    constraints = [line for lock in locks for part in lock.platforms for line in part.constraints]
    # The exact pins only repeat what was locked. The other constraints are tfenv's known limits.
    for line in constraints:
        if parse_requirement_name(line) == name and "<" in line:
            return f"TensorFlow {series_of(target.tensorflow)} needs `{line}`."
    for dependent in find_dependents(name, locks, environment):
        if _limits_upwards(dependent.requirement):
            return f"{dependent.name} needs `{dependent.requirement}`."
    if request.as_of:
        return f"Only versions from {request.as_of} or earlier are allowed, by `as-of`."
    return (
        f"That is the newest version that fits TensorFlow {series_of(target.tensorflow)}, "
        f"Python {target.python} and your other packages."
    )


def _limits_upwards(line: str) -> bool:
    """Tell whether a requirement or a conda spec has an upper limit."""
    parts = split_requirement(line)
    is_conda_spelling = parts.name == line  # such as `ffmpeg 4.4.*`
    text = line.lower().partition(parse_conda_name(line))[2] if is_conda_spelling else parts.versions
    allowed = parse_version_range(text)
    return allowed is not None and _FAR_FUTURE not in allowed


def _find_versions(name: str, locks: Sequence[Lock]) -> list[str]:
    """Return the versions that the platforms have of a package, oldest first."""
    versions = {package.version for package in find_locked(name, locks)}
    try:
        return sorted(versions, key=Version)
    except InvalidVersion:  # conda allows versions such as `9e`
        return sorted(versions)
