"""Finding the file that lists a project's packages."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.entry import Listing
from tfenv.importer.formats import read_listing
from tfenv.importer.rules import Rules
from tfenv.importer.spellings import from_table
from tfenv.util.files import read_text

# Best first: a conda file names the Python too, and a list pins more than a package's metadata does.
_FILE_PATTERNS = (
    "environment.y*ml",
    "requirements.txt",
    "pipfile",
    "pyproject.toml",
    "setup.cfg",
    "*env*.y*ml",
    "conda*.y*ml",
    "*requirements*.txt",
    "requirements*.in",
    "requirements/*.txt",
)
_PYTHON_FILES = (".python-version", "runtime.txt")


def find_listing(path: Path, rules: Rules) -> Listing:
    """The file itself, or the folder's best file that names TensorFlow."""
    listing = _best_in(path, rules) if os.path.isdir(path) else read_listing(path)  # noqa: PTH112
    if any(entry.name == "python" for entry in listing.entries):
        return listing
    for note in (listing.path.parent / name for name in _PYTHON_FILES):
        if note.is_file() and (version := re.match(r"\s*(?:python-)?(\d\.\d\d?)\b", read_text(note))):
            python = replace(from_table("python", version[1]), written=f"{note.name}: {version[1]}")
            return replace(listing, entries=(python, *listing.entries))
    return listing


def _best_in(folder: Path, rules: Rules) -> Listing:
    files = sorted(file for file in (*folder.iterdir(), *folder.glob("requirements/*")) if file.is_file())
    candidates = dict.fromkeys(
        file
        for pattern in _FILE_PATTERNS
        for file in files
        if fnmatchcase(file.relative_to(folder).as_posix().lower(), pattern)
    )
    listings, faults = [], []
    for file in candidates:
        try:
            listing = read_listing(file)
        except BadRequest as fault:
            # Passing over the very file that names TensorFlow would bring back some other environment.
            with suppress(BadRequest):
                if "tensorflow" not in read_text(file).lower():
                    faults.append(fault)
                    continue
            raise
        if any(entry.name in rules.tensorflow_names and not entry.optional for entry in listing.entries):
            return listing
        listings.append(listing)
    if listings:
        return max(
            listings,
            key=lambda listing: (
                any(entry.name in rules.tensorflow_names for entry in listing.entries),
                bool(listing.entries),
            ),
        )
    if faults:
        raise faults[0]
    has_script = (folder / "setup.py").is_file()
    raise BadRequest(
        f"{folder} holds no file that lists a project's packages",
        context="tfenv looks for requirements.txt, environment.yml, pyproject.toml, Pipfile and setup.cfg."
        + (" It never runs setup.py." if has_script else ""),
        hint="Copy `install_requires` from setup.py into requirements.txt."
        if has_script
        else "Give `--from` the file itself.",
    )
