"""This module reads `conda-lock.yml`, version 1.

It does without conda-lock, whose import would add about a second to every `create --lock` and `verify`.
conda-lock refuses keys that it does not know, so tfenv's record is JSON text under `custom_metadata`.
"""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tfenv.lock.formats.conda_categories import MAIN_CATEGORY, count_entries, merge_categories
from tfenv.lock.formats.fields import (
    DamagedLock,
    ForeignLock,
    check_format_version,
    read_field,
    read_lines,
    read_optional_field,
)
from tfenv.lock.formats.package_checks import check_package
from tfenv.lock.formats.record import NEWEST_RECORD_FORMAT, platform_from_record, request_from_record
from tfenv.lock.model import Lock, Package, PlatformLock, archive_kind

_GIT_ADDRESS = re.compile(r"git\+(?P<url>[^#]*)@(?P<commit>[^@#]*)")


def parse_conda_lock(document: Any, *, lenient: bool = False) -> Lock:
    """Turn a YAML document whose scalars are all text into a lock, or raise one of the errors in `fields`.

    With `lenient`, an entry that cannot be read is left out, and nothing is counted.
    """
    if not isinstance(document, dict) or "metadata" not in document:
        raise ForeignLock
    check_format_version(document.get("version"), supported=1, label="conda-lock version")
    metadata = read_field(document, "metadata", dict, "the file")
    custom_metadata = read_field(metadata, "custom_metadata", dict, "the metadata", default={})
    if "tfenv.format" not in custom_metadata:
        raise ForeignLock
    check_format_version(
        custom_metadata["tfenv.format"], supported=NEWEST_RECORD_FORMAT, label="tfenv format"
    )

    entries = read_field(document, "package", list, "the file")
    platforms = []
    for name in read_lines(metadata, "platforms", "the metadata"):
        record = _read_json(custom_metadata, f"tfenv.{name}")
        read_platform = _salvage_platform if lenient else _read_platform
        platforms.append(read_platform(name, record, entries))
    if not lenient and sum(map(count_entries, platforms)) != len(entries):
        raise DamagedLock("its packages and its list of platforms disagree")
    request = request_from_record(_read_json(custom_metadata, "tfenv.request"))
    return Lock(request, tuple(platforms))


def _read_json(custom_metadata: dict[str, Any], key: str) -> Any:
    try:
        return json.loads(read_field(custom_metadata, key, str, "the metadata"))
    except (ValueError, RecursionError):
        raise DamagedLock(f"`{key}` is not valid JSON") from None


def _read_platform(name: str, record: Any, entries: list[Any]) -> PlatformLock:
    packages = []
    for entry in entries:
        if read_field(entry, "platform", str, "a package") == name:
            package = _with_size_and_index(_read_package(entry), record)
            check_package(package)
            packages.append((package, _read_category(entry, package.name)))
    platform_lock = platform_from_record(record, "conda", merge_categories(packages), lenient=False)
    # A file that is cut off between two entries of one package still has the right number of packages.
    if read_field(record, "entries", int, "the record", default=len(packages)) != len(packages):
        raise DamagedLock(f"a package for {name} has lost one of its groups")
    if platform_lock.target.platform != name:
        raise DamagedLock(f"the record for {name} is about another platform")
    return platform_lock


def _salvage_platform(name: str, record: Any, entries: list[Any]) -> PlatformLock:
    categories: dict[Package, set[str]] = {}
    for entry in entries:
        with suppress(DamagedLock):
            if read_field(entry, "platform", str, "a package") == name:
                package = _with_size_and_index(_read_package(entry), record)
                check_package(package)
                categories.setdefault(package, set()).add(_read_category(entry, package.name))
    packages = []
    for package, names in categories.items():
        kept_names = {MAIN_CATEGORY} if MAIN_CATEGORY in names else names
        packages += merge_categories((package, category) for category in kept_names)
    return platform_from_record(record, "conda", packages, lenient=True)


def _read_package(entry: Any) -> Package:
    name = read_field(entry, "name", str, "a package")
    where = f"the package {name}"
    url = read_field(entry, "url", str, where)
    hashes = read_field(entry, "hash", dict, where)
    manager = read_field(entry, "manager", str, where)
    if manager not in ("conda", "pip"):
        raise DamagedLock(f"the entry of {name} is incomplete")
    package = Package(
        "conda" if manager == "conda" else archive_kind(url),
        name,
        read_field(entry, "version", str, where),
        url,
        sha256=read_field(hashes, "sha256", str, where).lower(),
        md5=read_field(hashes, "md5", str, where, default="").lower(),
        depends=_read_dependencies(entry, where),
        subdirectory=_read_subdirectory(entry, where),
    )
    if manager == "conda" and not package.md5:  # conda-lock requires it
        raise DamagedLock(f"{where} has no `md5`")
    git = _GIT_ADDRESS.fullmatch(url)
    if manager == "pip" and git:
        return replace(package, kind="git", url=git["url"], commit=git["commit"].lower(), sha256="")
    return package


def _read_category(entry: Any, name: str) -> str:
    where = f"the package {name}"
    category = read_field(entry, "category", str, where, default=MAIN_CATEGORY)
    expected = "false" if category == MAIN_CATEGORY else "true"
    # `optional` is an entry's last key, so a file that is cut off inside an entry fails here.
    if read_field(entry, "optional", str, where).lower() != expected:
        raise DamagedLock(f"the entry of {name} is incomplete")
    return category


def _read_dependencies(entry: Any, where: str) -> tuple[str, ...]:
    dependencies = read_field(entry, "dependencies", dict, where, default={})
    specs = []
    for name in dependencies:
        versions = read_field(dependencies, name, str, where)
        specs.append(f"{name} {versions}".strip())
    return tuple(specs)


def _read_subdirectory(entry: Any, where: str) -> str:
    source = read_field(entry, "source", dict, where, default={})
    url = read_field(source, "url", str, where, default="")
    _address, _, subdirectory = url.partition("#subdirectory=")
    return subdirectory


def _with_size_and_index(package: Package, record: Any) -> Package:
    """Add the two fields that the format has no key for, and that the platform's record holds."""
    sizes = read_field(record, "sizes", dict, "the record", default={})
    indexes = read_field(record, "indexes", dict, "the record", default={})
    size = read_optional_field(sizes, package.qualified_name, int, "the sizes")
    for index in indexes:
        if package.qualified_name in read_field(indexes, index, list, "the record"):
            return replace(package, size=size, index=index)
    return replace(package, size=size)
