"""This module writes `conda-lock.yml`, version 1, through conda-lock's own model, which checks it.

Importing this module takes about a second, so get at it only through `conda_import`.
"""

import hashlib
import json
from collections.abc import Sequence

import yaml
from conda_lock.lockfile.v1.models import DependencySource, HashModel, LockedDependency, Lockfile, LockMeta
from conda_lock.models.channel import Channel

from tfenv.errors import TfenvError
from tfenv.lock.formats.conda_categories import MAIN_CATEGORY, categories_of, count_entries
from tfenv.lock.formats.record import platform_to_record, record_format, request_to_record
from tfenv.lock.model import Lock, Package, PlatformLock, sort_packages
from tfenv.network.settings import CONDA_CHANNEL


def render_conda_lock(lock: Lock) -> str:
    try:
        lockfile = _build_lockfile(lock)
    except ValueError as error:  # pydantic's ValidationError is one
        raise TfenvError(
            "conda-lock does not accept this lock", context=str(error), hint="Run `tfenv lock --force`."
        ) from error
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)  # the C one is faster, where PyYAML has it
    return yaml.dump(lockfile.dict_for_output(), Dumper=dumper, sort_keys=False)


def _build_lockfile(lock: Lock) -> Lockfile:
    all_entries = []
    content_hashes = {}
    for platform_lock in lock.platforms:
        platform = platform_lock.target.platform
        entries = []
        for package in sort_packages(platform_lock.packages):
            entries += [_build_entry(package, platform, category) for category in categories_of(package)]
        content_hashes[platform] = _content_hash(entries)
        all_entries += entries
    metadata = LockMeta(
        content_hash=content_hashes,
        channels=[Channel.from_string(CONDA_CHANNEL)],
        platforms=list(lock.platform_names),
        sources=["tfenv.toml"],  # micromamba refuses an empty list; no install opens the file
        custom_metadata=_custom_metadata(lock),
    )
    return Lockfile(metadata=metadata, package=all_entries)


def _build_entry(package: Package, platform: str, category: str) -> LockedDependency:
    url = f"git+{package.url}@{package.commit}" if package.kind == "git" else package.url
    dependencies = {}
    for spec in package.depends:
        name, _, versions = spec.partition(" ")
        dependencies[name] = versions
    return LockedDependency(
        name=package.name,
        version=package.version,
        manager="conda" if package.kind == "conda" else "pip",
        platform=platform,
        dependencies=dependencies,
        url=url,
        # conda-lock itself puts a git commit under `sha256`.
        hash=HashModel(md5=package.md5 or None, sha256=package.sha256 or package.commit),
        source=_build_source(package, url),
        category=category,
        optional=category != MAIN_CATEGORY,
    )


def _build_source(package: Package, url: str) -> DependencySource | None:
    """Return the address that `conda-lock install` hands to pip, where the file's own is not enough."""
    if package.subdirectory:
        return DependencySource(type="url", url=f"{url}#subdirectory={package.subdirectory}")
    if package.kind == "git":
        return DependencySource(type="url", url=url)
    return None


def _content_hash(entries: Sequence[LockedDependency]) -> str:
    content = [entry.model_dump(exclude_none=True) for entry in entries]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _custom_metadata(lock: Lock) -> dict[str, str]:
    """Return tfenv's record. The format allows only text here, so each part is JSON."""
    metadata = {
        "tfenv.format": str(record_format(lock)),
        "tfenv.request": json.dumps(request_to_record(lock.request)),
    }
    for platform_lock in lock.platforms:
        metadata[f"tfenv.{platform_lock.target.platform}"] = json.dumps(_platform_record(platform_lock))
    return metadata


def _platform_record(platform_lock: PlatformLock) -> dict[str, object]:
    """Return a platform's record, with each package's index and size, which the format has no keys for."""
    indexes: dict[str, list[str]] = {}
    sizes = {}
    for package in sort_packages(platform_lock.packages):
        if package.index:
            indexes.setdefault(package.index, []).append(package.qualified_name)
        if package.size is not None:
            sizes[package.qualified_name] = package.size
    record = {**platform_to_record(platform_lock), "indexes": indexes, "sizes": sizes}
    if platform_lock.group_names:
        record["entries"] = count_entries(platform_lock)
    return record
