"""This module reads where a conda package will put its files, from the lists that rattler follows.

Those lists need not agree with the archive's members, so safe unpacking says nothing about them.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfenv.cache.entries import CacheEntry
from tfenv.errors import TfenvError


@dataclass(frozen=True)
class CondaContents:
    """The names that a conda package gives, exactly as it spells them. None of them has been checked."""

    paths: list[str]  # its files, links and empty folders
    entry_points: list[str]  # the names of the programs that the installer writes for it
    record_name: str  # the name of its file in `conda-meta`
    is_noarch_python: bool  # such a package suits any Python, so the installer moves its files
    site_packages: str | None  # where the modules of those packages go; only a Python can give this


def read_conda_contents(entry: CacheEntry) -> CondaContents:
    """Read the `info` folder of an unpacked conda package."""
    info = entry.unpacked_folder / "info"
    try:
        index = json.loads((info / "index.json").read_bytes())
        site_packages = index.get("python_site_packages_path")
        return CondaContents(
            paths=_read_paths(info),
            entry_points=_read_entry_points(info),
            record_name=f"{index['name']}-{index['version']}-{index['build']}.json",
            is_noarch_python=index.get("noarch") == "python",
            site_packages=str(site_packages) if site_packages else None,
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise TfenvError(
            f"{entry.package.filename} is not a conda package: its info folder is missing or damaged",
            context=f"{type(error).__name__}: {error}",
            hint=f"Choose another version of {entry.package.name}.",
        ) from error


def _read_paths(info: Path) -> list[str]:
    document = _read_optional_json(info / "paths.json")
    if document is not None:
        return [str(row["_path"]) for row in document["paths"]]
    # Packages from before 2017 have only this list.
    return [line for line in (info / "files").read_text(encoding="utf-8").split("\n") if line]


def _read_entry_points(info: Path) -> list[str]:
    document = _read_optional_json(info / "link.json") or {}
    lines = document.get("noarch", {}).get("entry_points") or ()
    return [line.partition("=")[0].strip() for line in lines]  # a line is `tool = module:function`


def _read_optional_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
