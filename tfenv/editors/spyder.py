"""This module chooses the spyder-kernels that fits the user's Spyder.

Spyder opens a console only in an environment whose spyder-kernels is of the series that it was made for.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from tfenv.editors import conda_list
from tfenv.editors.recipe import load_editors_recipe
from tfenv.errors import BadRequest
from tfenv.progress import Progress

SPYDER_KERNELS = "spyder-kernels"
_VERSION_HINT = "Spyder shows its version under Help > About. Give it like this: `--spyder-version 5.4`."

# Where a prefix keeps its Python packages.
_PACKAGE_FOLDER_PATTERNS = (
    "Lib/site-packages",
    "lib/python3*/site-packages",
    "lib/python3/dist-packages",
    "pkgs",  # Spyder 5's installer for Windows
    "lib/python3*",  # Spyder 5's installer for macOS
)
# `spyder-5.4.3.dist-info` or `spyder-5.4.3-py3.9.egg-info`
_METADATA_FOLDER_PATTERN = "[sS]pyder-[0-9]*-info"
# `Requires-Dist: spyder-kernels (<2.5.0,>=2.4.3)`
_KERNELS_REQUIREMENT = re.compile(r"^Requires-Dist: (?P<requirement>spyder[-_]kernels\b.*)", re.MULTILINE)


@dataclass(frozen=True)
class InstalledSpyder:
    """A Spyder on this machine."""

    version: Version
    prefix: Path
    kernels_requirement: str | None  # from its own metadata, so it is known even for a new release


def choose_spyder_kernels(spyder_version: str | None, progress: Progress) -> str:
    """Return the requirement line for this version of Spyder or, given None, for the installed one."""
    if spyder_version is not None:
        return _requirement_from_recipe(_parse_version(spyder_version))
    spyder = next(find_installed_spyders(), None)
    if spyder is None:
        progress.warn(
            f"No Spyder was found, so tfenv adds the newest {SPYDER_KERNELS} that fits. {_VERSION_HINT}"
        )
        return SPYDER_KERNELS
    requirement = spyder.kernels_requirement or _requirement_from_recipe(spyder.version)
    progress.note(f"Spyder {spyder.version} in {spyder.prefix} needs {requirement}.")
    return requirement


def find_installed_spyders() -> Iterator[InstalledSpyder]:
    """Yield each Spyder on this machine, starting with the one that the `spyder` command runs."""
    for prefix in _likely_prefixes():
        for metadata_folder in _find_metadata_folders(prefix):
            version_text = metadata_folder.stem.split("-")[1]
            with suppress(InvalidVersion):
                yield InstalledSpyder(Version(version_text), prefix, _read_requirement(metadata_folder))


def _requirement_from_recipe(spyder_version: Version) -> str:
    specifiers = load_editors_recipe().spyder_kernels_versions
    series = f"{spyder_version.major}.{spyder_version.minor}"
    if series not in specifiers:
        raise BadRequest(
            f"tfenv does not know which {SPYDER_KERNELS} Spyder {spyder_version} needs",
            context=f"It knows Spyder {', '.join(specifiers)}.",
            hint=f"Spyder's console shows the version that it needs. Install that one with "
            f'`tfenv add "{SPYDER_KERNELS}==X.Y.*"`.',
        )
    return f"{SPYDER_KERNELS}{specifiers[series]}"


def _likely_prefixes() -> Iterator[Path]:
    """Yield the installations of Python that may hold a Spyder, likeliest first."""
    for program in (shutil.which("spyder"), os.environ.get("CONDA_EXE")):
        if program:
            yield Path(os.path.realpath(program)).parent.parent
    active_prefix = os.environ.get("CONDA_PREFIX")
    if active_prefix:
        yield Path(active_prefix)
    for folder in load_editors_recipe().spyder_folders:
        yield Path(os.path.expanduser(os.path.expandvars(folder)))  # noqa: PTH111 - Path's raises with no home
    yield Path(sys.prefix)
    with suppress(OSError, RuntimeError):  # RuntimeError: the account has no home folder
        yield from conda_list.read_prefixes()


def _find_metadata_folders(prefix: Path) -> Iterator[Path]:
    if not prefix.is_absolute():
        return  # a folder for another system, whose `%NAME%` was not expanded
    for pattern in _PACKAGE_FOLDER_PATTERNS:
        for package_folder in _glob(prefix, pattern):
            yield from _glob(package_folder, _METADATA_FOLDER_PATTERN)


def _read_requirement(metadata_folder: Path) -> str | None:
    """Return the spyder-kernels that a Spyder's metadata asks for, or None if that cannot be read."""
    with suppress(OSError, InvalidRequirement):
        metadata = (metadata_folder / "METADATA").read_text(encoding="utf-8", errors="replace")
        match = _KERNELS_REQUIREMENT.search(metadata)
        if match:
            specifier = Requirement(match["requirement"]).specifier
            return f"{SPYDER_KERNELS}{specifier}"
    return None


def _glob(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except OSError:
        return []


def _parse_version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion as error:
        raise BadRequest(f"{text!r} is not a version of Spyder", hint=_VERSION_HINT) from error
