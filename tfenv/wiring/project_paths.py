"""This module writes the `.pth` file that lets an environment's Python import a project's own packages.

The folders come after the installed packages on the search path, and nothing of the project is built.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from tfenv.platforms import site_packages_in
from tfenv.target import Target
from tfenv.util.files import write_atomically

_HEADING = "# Written by tfenv: the folders of the project that `tfenv create --from` read."
# Python decodes a `.pth` file in the user's locale, and cannot start if that fails. So the file is ASCII,
# and this line gives any other folder as escaped bytes. Python may read the file twice.
_ESCAPED_FOLDER = (
    "import os, sys; folder = os.fsdecode({folder!r}); "
    "os.path.isdir(folder) and folder not in sys.path and sys.path.append(folder)"
)


def project_paths_file(prefix: Path, target: Target) -> Path:
    """Return the place of the file, which most environments do not have."""
    return site_packages_in(prefix, target.python) / "_tfenv_project.pth"


def write_project_paths(prefix: Path, target: Target, folders: Sequence[str]) -> None:
    """Put these folders on the environment's search path, in place of any that were put there before."""
    path = project_paths_file(prefix, target)
    lines = [_format_line(folder) for folder in select_usable_folders(folders)]
    if lines:
        write_atomically(path, "\n".join([_HEADING, *lines, ""]).encode("ascii"))
    else:
        path.unlink(missing_ok=True)


def select_usable_folders(folders: Sequence[str]) -> tuple[str, ...]:
    """Return the folders that may be written: those that are absolute, and have no line break.

    Python runs any line that starts with `import`. A relative path could start so, and so could the text
    after a line break.
    """
    return tuple(
        folder for folder in folders if Path(folder).is_absolute() and folder.splitlines() == [folder]
    )


def _format_line(folder: str) -> str:
    """Return a plain path wherever Python reads it correctly, because editors understand only those."""
    is_plain = folder.isascii() and folder.isprintable() and folder == folder.rstrip()
    return folder if is_plain else _ESCAPED_FOLDER.format(folder=os.fsencode(folder))
