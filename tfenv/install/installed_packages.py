"""This module reads the packages that an environment holds, from the records of pip and conda.

None of the packages' code runs, and any Python's environment can be read. A damaged record never raises
an error: what cannot be read counts as absent. Listing opens no file, so it is quick; details are read
when they are asked for.
"""

import csv
import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

if TYPE_CHECKING:
    from importlib.metadata import PathDistribution

# Matches `numpy-1.26.4.dist-info`, `gast-0.3.3-py3.7.egg-info` and `lab.egg-info`.
_METADATA_NAME = re.compile(r"(?P<name>[^-]+)(-(?P<version>[^-]*)(-.*)?)?\.(dist|egg)-info")
# pip replaces the first letter of a folder that it is about to delete, as in `~umpy-1.26.4.dist-info`.
_PIP_LEFTOVER_MARK = "~"


@dataclass(frozen=True)
class Distribution:
    """A Python package that has a `.dist-info` or `.egg-info`, whichever tool installed it."""

    name: str  # canonical
    version_text: str  # taken from the name of `metadata_path`, so it may be empty or invalid
    metadata_path: Path  # its .dist-info or .egg-info

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @cached_property
    def version(self) -> Version:
        """The version, which is valid for every distribution that `distributions_in` returns."""
        return Version(self.version_text)

    @property
    def folder(self) -> Path:
        """The folder on `sys.path` that holds the package, usually `site-packages`."""
        return self.metadata_path.parent

    @property
    def installed_at(self) -> float:
        """The time at which the package was installed, or 0 if its metadata is gone."""
        try:
            return self.metadata_path.stat().st_mtime
        except OSError:
            return 0

    @property
    def installer(self) -> str:
        """The tool that installed the package, such as `pip` or `conda`. It is empty if none is named."""
        return self.read("INSTALLER").strip()

    @cached_property
    def requirement_lines(self) -> tuple[str, ...]:
        """The package's requirements as it states them, for every Python and every extra."""
        try:
            return tuple(_open_metadata(self.metadata_path).requires or ())
        except (OSError, ValueError):
            return ()

    def requirements(self, python: Version) -> list[Requirement]:
        """Return what the package needs on that Python, with no extras."""
        marker_values = {
            "extra": "",
            "python_version": f"{python.major}.{python.minor}",
            "python_full_version": str(python),
        }
        requirements = []
        for line in self.requirement_lines:
            try:
                requirement = Requirement(line)
                if requirement.marker is None or requirement.marker.evaluate(marker_values):
                    requirements.append(requirement)
            except (ValueError, KeyError):
                continue  # old packages have lines that today's grammar rejects
        return requirements

    def read(self, file_name: str) -> str:
        """Return the text of a metadata file, such as `RECORD`. It is empty if the file cannot be read."""
        return _read_text(self.metadata_path / file_name)

    def read_stated_version(self) -> str:
        """Return the version in the package's metadata, or else the one in its folder's name."""
        try:
            versions = _open_metadata(self.metadata_path).metadata.get_all("Version")
        except (OSError, ValueError):
            versions = None
        return versions[0].strip() if versions else self.version_text

    def read_direct_url(self) -> dict[str, Any]:
        """Return `direct_url.json`, which is empty for a package that came from an index."""
        return _read_json_object(self.metadata_path / "direct_url.json")

    def read_files(self) -> list[Path]:
        """Return the files that were installed with the package, whether or not they still exist."""
        # importlib.metadata's `files` raises on a damaged row, and from Python 3.12 it stats every file.
        if self.metadata_path.suffix == ".egg-info":
            names = self.read("installed-files.txt").splitlines()
            return [Path(os.path.normpath(self.metadata_path / name)) for name in names]
        try:
            names = [row[0] for row in csv.reader(self.read("RECORD").splitlines()) if row]
        except csv.Error:
            return []
        return [Path(os.path.normpath(self.folder / name)) for name in names]


def _open_metadata(path: Path) -> "PathDistribution":
    """Return the standard library's reader, made to accept any bytes and to skip the long description."""
    from importlib.metadata import PathDistribution  # it loads the email package, and listing needs neither

    class Reader(PathDistribution):
        def read_text(self, filename: str | os.PathLike[str]) -> str:
            text = _read_text(path / filename)
            if filename == "requires.txt":
                return text
            headers, _, _description = text.partition("\n\n")
            return headers

    return Reader(path)


@dataclass(frozen=True)
class CondaPackage:
    """A package that has a record in an environment's `conda-meta`."""

    name: str
    version: str
    build: str
    record: Path  # its JSON file in conda-meta

    def read_files(self) -> list[str] | None:
        """Return the package's files, or None if its record is damaged.

        The paths are relative to the environment, and have forward slashes.
        """
        record = _read_json_object(self.record)
        files = record.get("files", [])
        if not record or not isinstance(files, list):
            return None
        return [str(name).replace("\\", "/") for name in files]

    def read_path_entries(self) -> list[dict[str, Any]]:
        """Return what the record says about each file, such as its `_path`, size and hash."""
        paths_data = _read_json_object(self.record).get("paths_data")
        entries = paths_data.get("paths") if isinstance(paths_data, dict) else None
        return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def find_site_packages(prefix: Path) -> list[Path]:
    """Return the site-packages folders that an environment may have, whatever its Python and its system."""
    folders = [*prefix.glob("lib/python*/site-packages"), prefix / "Lib" / "site-packages"]
    # conda's Python 3.10 also has lib/python3.1, a link to the real folder.
    return [folder for folder in folders if not folder.parent.is_symlink()]


def distributions_in(folder: Path) -> list[Distribution]:
    """Return the valid distributions in one folder of `sys.path`, the most recently installed first.

    A name can occur twice, since an interrupted upgrade leaves the old record behind.
    """
    valid = [distribution for distribution in all_distributions_in(folder) if _is_valid(distribution)]
    return sorted(valid, key=lambda distribution: distribution.installed_at, reverse=True)


def all_distributions_in(folder: Path) -> list[Distribution]:
    """Return every distribution in the folder, even pip's leftovers and those with no valid version."""
    try:
        names = sorted(path.name for path in folder.iterdir())
    except OSError:
        return []
    distributions = []
    for name in names:
        match = _METADATA_NAME.fullmatch(name)
        if match:
            distribution = Distribution(
                name=canonicalize_name(match["name"]),
                version_text=match["version"] or "",
                metadata_path=folder / name,
            )
            distributions.append(distribution)
    return distributions


def conda_packages(prefix: Path) -> dict[str, CondaPackage]:
    """Return the conda packages of an environment, by name."""
    packages = {}
    for record in sorted(prefix.glob("conda-meta/*-*-*.json")):
        name, version, build = record.stem.rsplit("-", 2)
        packages[name] = CondaPackage(name, version, build, record)
    return packages


def _is_valid(distribution: Distribution) -> bool:
    try:
        Version(distribution.version_text)
    except InvalidVersion:
        return False
    return not distribution.name.startswith(_PIP_LEFTOVER_MARK)


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def _read_json_object(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(_read_text(path))
    except (ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}
