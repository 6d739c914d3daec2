"""This module reads `pylock.toml` (PEP 751).

`packaging.pylock` checks the standard keys. tfenv's record and the base Python are in `[tool.tfenv]`.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from packaging import pylock

from tfenv.lock.formats.fields import (
    DamagedLock,
    ForeignLock,
    check_format_version,
    read_field,
    read_lines,
    read_optional_field,
)
from tfenv.lock.formats.package_checks import check_package
from tfenv.lock.formats.pylock_markers import Scope, scope_of
from tfenv.lock.formats.record import (
    NEWEST_RECORD_FORMAT,
    check_group_name,
    platform_from_record,
    request_from_record,
)
from tfenv.lock.model import DIRECT, Lock, Package, archive_kind

_Download = pylock.PackageArchive | pylock.PackageSdist | pylock.PackageWheel


def parse_pylock(document: dict[str, Any], *, lenient: bool = False) -> Lock:
    """Turn a parsed TOML document into a lock, or raise one of the errors in `fields`.

    With `lenient`, a Python package that cannot be read is left out, and nothing is counted.
    """
    record = _read_tool_table(document)
    platform_records = read_field(record, "platforms", list, "`tool.tfenv`")
    names = [
        read_field(platform_record, "platform", str, "a platform's record")
        for platform_record in platform_records
    ]
    read_python_packages = _salvage_python_packages if lenient else _read_python_packages
    python_packages = read_python_packages(document, names)
    platforms = []
    for name, platform_record in zip(names, platform_records, strict=True):
        entries = read_field(platform_record, "base-python", list, f"the record for {name}", default=[])
        base_python = [_read_conda_package(entry) for entry in entries]
        packages = base_python + python_packages[name]
        platforms.append(platform_from_record(platform_record, "pip", packages, lenient=lenient))
    request = request_from_record(read_field(record, "request", dict, "`tool.tfenv`"))
    return Lock(request, tuple(platforms))


def _read_tool_table(document: dict[str, Any]) -> dict[str, Any]:
    """Return `[tool.tfenv]`, once it is clear that tfenv wrote the file in a format that it reads."""
    if "lock-version" not in document:
        raise ForeignLock
    check_format_version(document["lock-version"], supported=1, label="lock-version")
    tools = read_field(document, "tool", dict, "the file", default={})
    record = read_field(tools, "tfenv", dict, "`tool`", default={})
    if not record:
        raise ForeignLock
    check_format_version(record.get("format"), supported=NEWEST_RECORD_FORMAT, label="tfenv format")
    return record


def _read_python_packages(document: dict[str, Any], platforms: Sequence[str]) -> dict[str, list[Package]]:
    """Return the packages of each platform."""
    packages: dict[str, list[Package]] = {name: [] for name in platforms}
    content = _validate(document)
    group_names = {*(content.dependency_groups or ()), *(content.default_groups or ())}
    whole_lock = Scope(tuple(platforms), tuple(map(check_group_name, group_names)))
    for entry in content.packages:
        package = _convert_entry(entry)
        check_package(package)
        scope = scope_of(entry.marker, whole_lock) if entry.marker else Scope(whole_lock.platforms)
        if scope is None:
            raise DamagedLock(f"the marker of {entry.name} is not one that tfenv writes")
        for name in set(scope.platforms):
            packages[name].append(replace(package, groups=scope.groups))
    return packages


def _salvage_python_packages(document: dict[str, Any], platforms: Sequence[str]) -> dict[str, list[Package]]:
    """Read each entry as if it were the only one in the file."""
    packages: dict[str, list[Package]] = {name: [] for name in platforms}
    for entry in read_field(document, "packages", list, "the file", default=[]):
        with suppress(DamagedLock):
            for name, found in _read_python_packages({**document, "packages": [entry]}, platforms).items():
                packages[name] += found
    return packages


def _validate(document: dict[str, Any]) -> pylock.Pylock:
    entries = read_field(document, "packages", list, "the file", default=[])
    standard = {
        **document,
        "lock-version": "1.0",  # a later 1.x reads the same, but packaging would print a warning
        "packages": [_with_standard_sdist_name(entry) for entry in entries],
    }
    try:
        return pylock.Pylock.from_dict(standard)
    except pylock.PylockValidationError as error:
        raise DamagedLock(str(error)) from None


def _with_standard_sdist_name(entry: Any) -> dict[str, Any]:
    """Give an entry's source archive the name that packaging expects.

    Old releases have files such as `name-1.0.tar.bz2`, which it would refuse. tfenv uses only the address.
    """
    name = read_field(entry, "name", str, "a package")
    version = read_field(entry, "version", str, f"the package {name}")
    if not isinstance(entry.get("sdist"), dict):
        return dict(entry)
    return {**entry, "sdist": {**entry["sdist"], "name": f"{name}-{version}.tar.gz"}}


def _convert_entry(entry: pylock.Package) -> Package:
    where = f"the package {entry.name}"
    file = _only_file(entry)
    if file.url is None:
        raise DamagedLock(f"{where} has no `url`")
    if isinstance(file, pylock.PackageVcs):
        return Package(
            "git",
            entry.name,
            str(entry.version),
            file.url,
            commit=file.commit_id.lower(),
            subdirectory=file.subdirectory or "",
        )
    if isinstance(file, pylock.PackageArchive):
        index, subdirectory = DIRECT, file.subdirectory
    else:
        index, subdirectory = entry.index or "", None
    return Package(
        archive_kind(file.url),
        entry.name,
        str(entry.version),
        file.url,
        sha256=read_field(file.hashes, "sha256", str, where).lower(),
        size=file.size,
        index=index,
        subdirectory=subdirectory or "",
    )


def _only_file(entry: pylock.Package) -> _Download | pylock.PackageVcs:
    """Return an entry's file. The standard allows a choice of several, but tfenv locks exactly one."""
    candidates = [entry.vcs, entry.archive, entry.sdist, *(entry.wheels or ())]
    files = [file for file in candidates if file is not None]
    if len(files) != 1:
        raise DamagedLock(f"the package {entry.name} has {len(files)} files, and should have one")
    return files[0]


def _read_conda_package(entry: Any) -> Package:
    where = "a conda package"
    package = Package(
        "conda",
        name=read_field(entry, "name", str, where),
        version=read_field(entry, "version", str, where),
        url=read_field(entry, "url", str, where),
        sha256=read_field(entry, "sha256", str, where).lower(),
        size=read_optional_field(entry, "size", int, where),
        md5=read_field(entry, "md5", str, where, default="").lower(),
        depends=read_lines(entry, "depends", where),
        index=read_field(entry, "index", str, where, default=""),
    )
    check_package(package)
    return package
