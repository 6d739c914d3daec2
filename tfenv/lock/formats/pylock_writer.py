"""This module writes `pylock.toml` (PEP 751).

`packaging.pylock` builds the document, and tomlkit lays it out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import tomlkit
from packaging import pylock
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from tomlkit.items import AoT, Array, Item, Table

from tfenv.lock.formats.pylock_markers import Scope, marker_for
from tfenv.lock.formats.record import platform_to_record, record_format, request_to_record
from tfenv.lock.model import DIRECT, Lock, Package, PlatformLock, sort_packages
from tfenv.platforms import get_platform
from tfenv.request import DEFAULT_GROUP
from tfenv.target import Target


def render_pylock(lock: Lock) -> str:
    targets = [platform_lock.target for platform_lock in lock.platforms]
    markers = _markers_by_package(lock)
    content = pylock.Pylock(
        lock_version=Version("1.0"),
        created_by="tfenv",
        requires_python=_python_range(targets),
        packages=[_standard_entry(package) for package in markers],
    ).to_dict()

    # The markers go in as text, since packaging would respell them. `marker_for` says why that matters.
    entries = []
    for entry, marker in zip(content["packages"], markers.values(), strict=True):
        entries.append({"name": entry["name"], "version": entry["version"], "marker": marker} | entry)

    document = tomlkit.document()
    for key in ("lock-version", "created-by", "requires-python"):
        document[key] = content[key]
    document["environments"] = _toml_value([_environment_marker(target) for target in targets])
    group_names = _group_names(lock)
    if group_names:
        document["dependency-groups"] = _toml_value(group_names)
    if DEFAULT_GROUP in group_names:
        document["default-groups"] = [DEFAULT_GROUP]
    document["tool"] = {"tfenv": _tool_table(lock)}
    # The packages come last, so that a file that is cut off always loses one, and is refused.
    document["packages"] = _toml_tables(entries) if entries else []
    return tomlkit.dumps(document)


def _group_names(lock: Lock) -> list[str]:
    names = {group.name for group in lock.request.groups}
    for platform_lock in lock.platforms:
        names.update(platform_lock.group_names)
    return sorted(names)


def _markers_by_package(lock: Lock) -> dict[Package, str]:
    """Return each Python package once, in the file's order, with its marker, which may be empty."""
    platforms: dict[Package, list[str]] = {}
    for platform_lock in lock.platforms:
        for package in platform_lock.python_packages:
            platforms.setdefault(package, []).append(platform_lock.target.platform)
    markers = {}
    for package in sorted(platforms, key=lambda package: (package.qualified_name, platforms[package])):
        is_everywhere = len(platforms[package]) == len(lock.platforms)
        limited_to = () if is_everywhere else tuple(platforms[package])
        markers[package] = marker_for(Scope(limited_to, package.groups))
    return markers


def _python_range(targets: Sequence[Target]) -> SpecifierSet:
    oldest = min(target.python for target in targets)
    newest = max(target.python for target in targets)
    return SpecifierSet(f">={oldest},<{newest.major}.{newest.minor + 1}")


def _environment_marker(target: Target) -> str:
    return f"{get_platform(target.platform).marker} and python_version == '{target.python}'"


def _standard_entry(package: Package) -> pylock.Package:
    entry = pylock.Package(name=canonicalize_name(package.name), version=Version(package.version))
    url, size, hashes = package.url, package.size, {"sha256": package.sha256}
    subdirectory = package.subdirectory or None
    if package.kind == "git":
        vcs = pylock.PackageVcs(type="git", url=url, commit_id=package.commit, subdirectory=subdirectory)
        return replace(entry, vcs=vcs)
    if package.index == DIRECT:
        archive = pylock.PackageArchive(url=url, size=size, hashes=hashes, subdirectory=subdirectory)
        return replace(entry, archive=archive)
    entry = replace(entry, index=package.index or None)
    if package.kind == "wheel":
        return replace(entry, wheels=[pylock.PackageWheel(url=url, size=size, hashes=hashes)])
    return replace(entry, sdist=pylock.PackageSdist(url=url, size=size, hashes=hashes))


def _tool_table(lock: Lock) -> Table:
    table = tomlkit.table()
    table["format"] = record_format(lock)
    table["request"] = _toml_table(request_to_record(lock.request))
    table["platforms"] = _toml_tables([_platform_record(platform_lock) for platform_lock in lock.platforms])
    return table


def _platform_record(platform_lock: PlatformLock) -> dict[str, Any]:
    base_python = [_conda_entry(package) for package in sort_packages(platform_lock.conda_packages)]
    return {**platform_to_record(platform_lock), "base-python": base_python}


def _conda_entry(package: Package) -> dict[str, Any]:
    return {
        "name": package.name,
        "version": package.version,
        "url": package.url,
        "index": package.index,
        "size": package.size,
        "sha256": package.sha256,
        "md5": package.md5,
        "depends": list(package.depends),
    }


def _toml_tables(rows: Sequence[Mapping[str, Any]]) -> AoT:
    """Return an array of tables, which the file shows as `[[name]]` sections."""
    tables = tomlkit.aot()
    for row in rows:
        tables.append(_toml_table(row))
    return tables


def _toml_table(values: Mapping[str, Any]) -> Table:
    table = tomlkit.table()
    for key, value in _without_empty(values).items():
        table[key] = _toml_value(value)
    return table


def _toml_value(value: Any) -> Item:
    """Give each item of a longer list a line of its own, so that a diff shows which one changed."""
    item = _inline(value)
    if isinstance(item, Array) and len(item) > 1:
        item.multiline(True)
    return item


def _inline(value: Any) -> Item:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        for key, item in _without_empty(value).items():
            table[key] = _inline(item)
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(_inline(item) for item in value)
        return array
    scalar: Item = tomlkit.item(value)
    return scalar


def _without_empty(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, "", [])}
