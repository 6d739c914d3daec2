"""Finding the user's Spyder, which works with only one series of spyder-kernels."""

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
from tfenv.editors.recipe import editors_recipe
from tfenv.errors import BadRequest
from tfenv.progress import Progress

_PACKAGE = "spyder-kernels"
_PACKAGE_FOLDERS = (
    *("Lib/site-packages", "lib/python3*/site-packages", "lib/python3/dist-packages"),
    *("pkgs", "lib/python3*"),  # the installers of Spyder 5 for Windows and macOS
)
_NAME_IT = "Spyder shows its version under Help > About. Give it as in `--spyder-version 5.4`."


@dataclass(frozen=True)
class Spyder:
    version: Version
    location: Path
    needs: str | None  # from its own metadata, which also covers releases newer than the recipe


def kernels_requirement(version: str | None, progress: Progress) -> str:
    if version is not None:
        return requirement_for(_version(version))
    spyder = next(installed_spyders(), None)
    if spyder is None:
        progress.warn(f"No Spyder was found, so this adds the newest {_PACKAGE} that fits. {_NAME_IT}")
        return _PACKAGE
    line = spyder.needs or requirement_for(spyder.version)
    progress.note(f"Spyder {spyder.version} in {spyder.location} needs {line}")
    return line


def requirement_for(spyder: Version) -> str:
    needs = {row["series"]: row["kernels"] for row in editors_recipe()["spyder"]}
    if specifier := needs.get(f"{spyder.major}.{spyder.minor}"):
        return f"{_PACKAGE}{specifier}"
    raise BadRequest(
        f"tfenv does not know which {_PACKAGE} Spyder {spyder} needs",
        context=f"It knows Spyder {', '.join(needs)}.",
        hint=f"Spyder's console names the version that it wants: `tfenv add '{_PACKAGE}==X.Y.*'`.",
    )


def installed_spyders() -> Iterator[Spyder]:
    """The one that the `spyder` command starts comes first."""
    for root in _roots():
        for folder in (folder for pattern in _PACKAGE_FOLDERS for folder in _glob(root, pattern)):
            for info in _glob(folder, "[sS]pyder-[0-9]*-info"):
                with suppress(InvalidVersion):
                    yield Spyder(Version(info.stem.split("-")[1]), root, _stated_need(info))


def _roots() -> Iterator[Path]:
    for program in (shutil.which("spyder"), os.environ.get("CONDA_EXE")):
        if program:
            yield Path(os.path.realpath(program)).parent.parent
    if active := os.environ.get("CONDA_PREFIX"):
        yield Path(active)
    for place in editors_recipe()["spyder_places"]["folders"]:
        yield Path(os.path.expanduser(os.path.expandvars(place)))  # noqa: PTH111 - never raises
    yield Path(sys.prefix)
    with suppress(OSError, RuntimeError):
        yield from conda_list.listed()


def _stated_need(info: Path) -> str | None:
    with suppress(OSError, InvalidRequirement):
        metadata = (info / "METADATA").read_text(encoding="utf-8", errors="replace")
        if line := re.search(r"^Requires-Dist: (spyder[-_]kernels\b.*)", metadata, re.MULTILINE):
            return f"{_PACKAGE}{Requirement(line[1]).specifier}"
    return None


def _glob(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern)) if folder.is_absolute() else []
    except OSError:
        return []


def _version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion as error:
        raise BadRequest(f"{text!r} is not a version of Spyder", hint=_NAME_IT) from error
