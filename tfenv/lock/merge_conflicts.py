"""This module saves the versions from a lock that git could not merge, so that locking again keeps them.

Neither side of such a file is a whole lock, since git has already mixed in the other side's clean changes.
So each side is read leniently, and the result is fit only to be the `previous` lock of a solve.
"""

import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import TypeVar

from tfenv.errors import BadRequest
from tfenv.lock.formats.fields import DamagedLock, ForeignLock, NewerLock
from tfenv.lock.model import Lock, PlatformLock, is_newer_version, sort_packages
from tfenv.lock.staleness import describe_staleness
from tfenv.lock.storage import newer_format_error, parse_lock
from tfenv.request import Group, Request
from tfenv.util.requirement_lines import parse_conda_name, parse_requirement_name
from tfenv.util.text import read_text

Item = TypeVar("Item")

# With `merge.conflictStyle = diff3`, git also shows the text that both sides started from.
_MARKER = re.compile(r"(?P<kind>[<|=>])(?P=kind){6}(?: .*)?")
_SIDES_AFTER_MARKER = {"<": ("ours",), "|": (), "=": ("theirs",), ">": ("ours", "theirs")}


def read_conflicted_lock(path: Path, request: Request | None = None) -> list[Lock]:
    """Return what can be read of a file's two sides, which may be nothing. Never install or write these.

    Each side gets the packages that only the other has, and the newer of two versions. The side that is
    nearer to `request` comes first.
    """
    try:
        readings = [_read_side(text) for text in _split_sides(read_text(path))]
    except NewerLock as error:
        raise newer_format_error(path, error) from None
    sides = [side for side in readings if side and side.platforms]
    if request is not None:
        sides.sort(key=lambda side: len(describe_staleness(side, request)))
    return [_complete(side, sides) for side in sides]


def _split_sides(text: str) -> list[str]:
    """Return the text as it would be if one side won every conflict, for each side."""
    lines: dict[str, list[str]] = {"ours": [], "theirs": []}
    current = _SIDES_AFTER_MARKER[">"]
    for line in text.split("\n"):
        marker = _MARKER.fullmatch(line)
        if marker:
            current = _SIDES_AFTER_MARKER[marker["kind"]]
            continue
        for side in current:
            lines[side].append(line)
    return list(dict.fromkeys("\n".join(side_lines) for side_lines in lines.values()))


def _read_side(text: str) -> Lock | None:
    with tempfile.TemporaryDirectory(prefix="tfenv-") as scratch:
        path = Path(scratch, "side")
        path.write_text(text, encoding="utf-8")
        try:
            return parse_lock(path, text, lenient=True)
        except (BadRequest, DamagedLock, ForeignLock):
            return None


def _complete(side: Lock, all_sides: Sequence[Lock]) -> Lock:
    """Add to one side what the others have for the same TensorFlow and Python."""
    all_platforms = [platform_lock for lock in all_sides for platform_lock in lock.platforms]
    platforms = [_merge_platform(platform_lock, all_platforms) for platform_lock in side.platforms]
    platforms += [other for other in all_platforms if other.target.platform not in side.platform_names]
    request = reduce(_merge_requests, (lock.request for lock in all_sides), side.request)
    return Lock(request, tuple(platforms))


def _merge_requests(own: Request, other: Request) -> Request:
    """Add the packages that only the other side asks for. Outside a project, nothing else records them."""
    groups = {group.name: group.packages for group in own.groups}
    for group in other.groups:
        groups[group.name] = _add_missing(groups.get(group.name, ()), group.packages, parse_requirement_name)
    return replace(
        own,
        packages=_add_missing(own.packages, other.packages, parse_requirement_name),
        conda_packages=_add_missing(own.conda_packages, other.conda_packages, parse_conda_name),
        groups=tuple(Group(name, lines) for name, lines in groups.items()),
        local_packages=_add_missing(own.local_packages, other.local_packages, lambda local: local.path),
    )


def _add_missing(
    own: Sequence[Item], other: Sequence[Item], name_of: Callable[[Item], str]
) -> tuple[Item, ...]:
    known_names = set(map(name_of, own))
    return (*own, *(item for item in other if name_of(item) not in known_names))


def _merge_platform(own: PlatformLock, others: Sequence[PlatformLock]) -> PlatformLock:
    packages = {package.qualified_name: package for package in own.packages}
    local_packages = own.local_packages
    for other in others:
        if other.target.platform != own.target.platform:
            continue
        local_packages = _add_missing(local_packages, other.local_packages, lambda local: local.name)
        is_same_base = (
            other.target.tensorflow == own.target.tensorflow and other.target.python == own.target.python
        )
        for package in other.packages:
            known = packages.get(package.qualified_name)
            if known is None or (is_same_base and is_newer_version(package.version, known.version)):
                packages[package.qualified_name] = package
    return replace(own, packages=sort_packages(packages.values()), local_packages=local_packages)
