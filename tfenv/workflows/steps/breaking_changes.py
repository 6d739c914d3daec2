"""This module warns of what breaks between two TensorFlow releases, from `recipes/breaking-changes.toml`."""

from collections.abc import Iterable, Mapping

from packaging.version import Version

from tfenv.matrix.data_files import read_shipped
from tfenv.matrix.versions import series_of
from tfenv.progress import Progress
from tfenv.target import Target


def warn_of_breaking_changes(
    old_targets: Iterable[Target], new_targets: Iterable[Target], progress: Progress
) -> None:
    """Warn once of each known break between a platform's old TensorFlow and its new one."""
    old_by_platform = {target.platform: target for target in old_targets}
    warnings = []
    for new in new_targets:
        if new.platform in old_by_platform:
            warnings += describe_breaking_changes(old_by_platform[new.platform], new)
    for warning in dict.fromkeys(warnings):
        progress.warn(warning)


def describe_breaking_changes(old: Target, new: Target) -> list[str]:
    """Return a warning for each known break on the way from one target to another, in either direction."""
    warnings = []
    for change in read_shipped("recipes/breaking-changes.toml")["change"]:
        if not _lies_between(change, old.tensorflow, new.tensorflow):
            continue
        if "gpu_on" in change and (old.platform, old.device) != (change["gpu_on"], "gpu"):
            continue
        direction = "upgrade" if new.tensorflow > old.tensorflow else "downgrade"
        if direction in change:
            warnings.append(change[direction])
    return warnings


def _lies_between(change: Mapping[str, str], first: Version, second: Version) -> bool:
    older, newer = sorted([series_of(first), series_of(second)])
    if "until" in change and newer >= Version(change["until"]):
        return False
    return older < Version(change["since"]) <= newer
