"""`pylock.toml` (PEP 751). tfenv's record and the base Python are in its `[tool.tfenv]` table."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from tfenv.lock.model import DIRECT, Lock, Package
from tfenv.lock.record import (
    FORMAT,
    Damaged,
    Foreign,
    check_format,
    checked,
    field,
    identity,
    in_order,
    kind_of_archive,
    platform_record,
    read_platform,
    read_request,
    request_record,
    texts,
)

MARKERS = {
    "linux-64": "sys_platform == 'linux' and platform_machine == 'x86_64'",
    "linux-aarch64": "sys_platform == 'linux' and platform_machine == 'aarch64'",
    "osx-64": "sys_platform == 'darwin' and platform_machine == 'x86_64'",
    "osx-arm64": "sys_platform == 'darwin' and platform_machine == 'arm64'",
    "win-64": "sys_platform == 'win32' and platform_machine == 'AMD64'",
}


def render(lock: Lock) -> str:
    return "\n".join(_sections(lock))


def parse(document: dict[str, Any]) -> Lock:
    if "lock-version" not in document:
        raise Foreign
    check_format(document["lock-version"], 1, "lock-version")
    record = field(field(document, "tool", dict, "the file", {}), "tfenv", dict, "`tool`", {})
    if not record:
        raise Foreign
    check_format(record.get("format"), FORMAT, "tfenv format")
    entries = field(document, "packages", list, "the file", [])
    packages = [(_package(entry), _platforms_of(entry)) for entry in entries]
    platforms = []
    for part in field(record, "platforms", list, "`tool.tfenv`"):
        name = field(part, "platform", str, "a platform's record")
        base = map(_conda_package, field(part, "base-python", list, f"the record for {name}", []))
        own = (package for package, places in packages if name in places)
        platforms.append(read_platform(part, "pip", [*base, *own]))
    return Lock(read_request(field(record, "request", dict, "`tool.tfenv`")), tuple(platforms))


def _sections(lock: Lock) -> Iterator[str]:
    targets = [locked.target for locked in lock.platforms]
    oldest, newest = min(target.python for target in targets), max(target.python for target in targets)
    top = {
        "lock-version": "1.0",
        "created-by": "tfenv",
        "requires-python": f">={oldest},<{newest.major}.{newest.minor + 1}",
        "environments": [f"{MARKERS[one.platform]} and python_version == '{one.python}'" for one in targets],
    }
    yield _section("", top)
    yield _section("[tool.tfenv]", {"format": FORMAT})
    yield _section("[tool.tfenv.request]", request_record(lock.request))
    places: dict[Package, list[str]] = {}
    for locked in lock.platforms:
        base = [_conda_entry(package) for package in in_order(locked.conda_packages)]
        yield _section("[[tool.tfenv.platforms]]", {**platform_record(locked), "base-python": base})
        for package in locked.python_packages:
            places.setdefault(package, []).append(locked.target.platform)
    # Last, so that a file that is cut off always loses a package.
    for package in sorted(places, key=lambda one: (identity(one), places[one])):
        marker = " or ".join(f"({MARKERS[platform]})" for platform in places[package])
        yield _section(
            "[[packages]]", _entry(package, "" if len(places[package]) == len(targets) else marker)
        )


def _entry(package: Package, marker: str) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": package.name, "version": package.version, "marker": marker}
    file = {"url": package.url, "size": package.size, "hashes": {"sha256": package.sha256}}
    if package.kind == "git":
        vcs = {"type": "git", "url": package.url, "commit-id": package.commit}
        return {**entry, "vcs": {**vcs, "subdirectory": package.subdirectory}}
    if package.index == DIRECT:
        return {**entry, "archive": {**file, "subdirectory": package.subdirectory}}
    return {
        **entry,
        "index": package.index,
        **({"wheels": [file]} if package.kind == "wheel" else {"sdist": file}),
    }


def _conda_entry(package: Package) -> dict[str, Any]:
    keys = ("name", "version", "url", "index", "size", "sha256", "md5")
    return {**{key: getattr(package, key) for key in keys}, "depends": list(package.depends)}


def _section(header: str, table: Mapping[str, Any]) -> str:
    lines = [header] if header else []
    for key, value in _present(table):
        if isinstance(value, list) and len(value) > 1:
            lines += [f"{key} = [", *(f"    {_value(item)}," for item in value), "]"]
        else:
            lines.append(f"{key} = {_value(value)}")
    return "\n".join(lines) + "\n"


def _present(table: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(key, value) for key, value in table.items() if value not in (None, "", [])]


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(item)}" for key, item in _present(value)) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    # JSON's strings, whole numbers and truth values are TOML's too, but for this one character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _platforms_of(entry: Any) -> list[str]:
    marker = field(entry, "marker", str, "a package", "")
    if not marker:
        return list(MARKERS)
    platforms = [platform for platform, clause in MARKERS.items() if f"({clause})" in marker.split(" or ")]
    if len(platforms) != len(marker.split(" or ")):
        raise Damaged(f"the marker of {entry['name']} is not one that tfenv writes")
    return platforms


def _package(entry: Any) -> Package:
    name = field(entry, "name", str, "a package")
    where = f"the package {name}"
    version = field(entry, "version", str, where)
    files = [entry[key] for key in ("vcs", "archive", "sdist") if key in entry]
    files += field(entry, "wheels", list, where, [])
    if len(files) != 1:
        raise Damaged(f"{where} has {len(files)} files, and should have one")
    url, folder = field(files[0], "url", str, where), field(files[0], "subdirectory", str, where, "")
    if "vcs" in entry:
        commit = field(files[0], "commit-id", str, where).lower()
        return checked(Package("git", name, version, url, commit=commit, subdirectory=folder))
    return checked(
        Package(
            kind_of_archive(url),
            name,
            version,
            url,
            sha256=field(field(files[0], "hashes", dict, where), "sha256", str, where).lower(),
            size=_size(files[0], where),
            index=DIRECT if "archive" in entry else field(entry, "index", str, where, ""),
            subdirectory=folder,
        )
    )


def _conda_package(entry: Any) -> Package:
    where = "a package of the base Python"
    name, version, url, sha256 = (
        field(entry, key, str, where) for key in ("name", "version", "url", "sha256")
    )
    return checked(
        Package(
            "conda",
            name,
            version,
            url,
            sha256=sha256.lower(),
            size=_size(entry, where),
            md5=field(entry, "md5", str, where, "").lower(),
            depends=texts(entry, "depends", where),
            index=field(entry, "index", str, where, ""),
        )
    )


def _size(table: Any, where: str) -> int | None:
    return field(table, "size", int, where) if "size" in table else None
