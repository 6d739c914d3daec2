"""`conda-lock.yml`, version 1.

conda-lock refuses keys that it does not know, so tfenv's record is JSON text under `custom_metadata`.
The tests check the output against conda-lock's own reader and writer, whose import is too slow to use here.
"""

import hashlib
import json
import re
from dataclasses import replace
from typing import Any

import yaml

from tfenv.lock.model import Lock, Package, PlatformLock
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
from tfenv.network.settings import CHANNEL

_GIT_ADDRESS = re.compile(r"git\+(?P<url>[^#]*)@(?P<commit>[^@#]*)")


def render(lock: Lock) -> str:
    entries = {
        locked.target.platform: [_entry(one, locked.target.platform) for one in in_order(locked.packages)]
        for locked in lock.platforms
    }
    document = {
        "version": 1,
        "metadata": {
            "content_hash": {
                platform: hashlib.sha256(json.dumps(listed).encode()).hexdigest()
                for platform, listed in entries.items()
            },
            "channels": [{"url": CHANNEL, "used_env_vars": []}],
            "platforms": list(entries),
            "sources": ["tfenv.toml"],  # micromamba refuses an empty list; no install opens the file
            "custom_metadata": {
                "tfenv.format": str(FORMAT),
                "tfenv.request": json.dumps(request_record(lock.request)),
                **{f"tfenv.{locked.target.platform}": _record(locked) for locked in lock.platforms},
            },
        },
        "package": [entry for listed in entries.values() for entry in listed],
    }
    return yaml.dump(document, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False)


def parse(document: Any) -> Lock:
    """Every scalar of the document is text."""
    if not isinstance(document, dict) or "metadata" not in document:
        raise Foreign
    check_format(document.get("version"), 1, "conda-lock version")
    metadata = field(document, "metadata", dict, "the file")
    custom = field(metadata, "custom_metadata", dict, "the metadata", {})
    if "tfenv.format" not in custom:
        raise Foreign
    check_format(custom["tfenv.format"], FORMAT, "tfenv format")
    entries = field(document, "package", list, "the file")
    platforms = []
    for platform in texts(metadata, "platforms", "the metadata"):
        record = _json(custom, f"tfenv.{platform}")
        own = [entry for entry in entries if field(entry, "platform", str, "a package") == platform]
        platforms.append(read_platform(record, "conda", [_package(entry, record) for entry in own]))
        if platforms[-1].target.platform != platform:
            raise Damaged(f"the record for {platform} is about another platform")
    if sum(len(locked.packages) for locked in platforms) != len(entries):
        raise Damaged("its packages and its list of platforms disagree")
    return Lock(read_request(_json(custom, "tfenv.request")), tuple(platforms))


def _record(locked: PlatformLock) -> str:
    """With what the format has no key for."""
    indexes: dict[str, list[str]] = {}
    for package in in_order(locked.packages):
        if package.index:
            indexes.setdefault(package.index, []).append(identity(package))
    sizes = {identity(one): one.size for one in in_order(locked.packages) if one.size is not None}
    return json.dumps({**platform_record(locked), "indexes": indexes, "sizes": sizes})


def _entry(package: Package, platform: str) -> dict[str, Any]:
    url = f"git+{package.url}@{package.commit}" if package.kind == "git" else package.url
    folder = f"#subdirectory={package.subdirectory}" if package.subdirectory else ""
    hashes = {"md5": package.md5, "sha256": package.sha256 or package.commit}
    return {
        "name": package.name,
        "version": package.version,
        "manager": "conda" if package.kind == "conda" else "pip",
        "platform": platform,
        "dependencies": dict(depend.partition(" ")[::2] for depend in package.depends),
        "url": url,
        "hash": {name: value for name, value in hashes.items() if value},
        **({"source": {"type": "url", "url": url + folder}} if folder or package.kind == "git" else {}),
        "category": "main",
        "optional": False,
    }


def _package(entry: Any, record: Any) -> Package:
    name = field(entry, "name", str, "a package")
    where = f"the package {name}"
    url, hashes = field(entry, "url", str, where), field(entry, "hash", dict, where)
    manager = field(entry, "manager", str, where)
    if manager not in ("conda", "pip") or field(entry, "optional", str, where).lower() != "false":
        raise Damaged(f"the entry of {name} is incomplete")
    source = field(field(entry, "source", dict, where, {}), "url", str, where, "")
    depends = field(entry, "dependencies", dict, where, {})
    package = Package(
        "conda" if manager == "conda" else kind_of_archive(url),
        name,
        field(entry, "version", str, where),
        url,
        sha256=field(hashes, "sha256", str, where).lower(),
        md5=field(hashes, "md5", str, where, "").lower(),
        depends=tuple(f"{key} {field(depends, key, str, where)}".strip() for key in depends),
        subdirectory=source.partition("#subdirectory=")[2],
    )
    if manager == "pip" and (git := _GIT_ADDRESS.fullmatch(url)):
        package = replace(package, kind="git", url=git["url"], commit=git["commit"].lower(), sha256="")
    key = identity(package)
    sizes, indexes = (field(record, part, dict, "the record", {}) for part in ("sizes", "indexes"))
    return checked(
        replace(
            package,
            size=field(sizes, key, int, "the sizes") if key in sizes else None,
            index=next((index for index in indexes if key in field(indexes, index, list, "the record")), ""),
        )
    )


def _json(custom: Any, key: str) -> Any:
    try:
        return json.loads(field(custom, key, str, "the metadata"))
    except (ValueError, RecursionError):
        raise Damaged(f"`{key}` is not valid JSON") from None
