"""This module writes the `.pth` file that lets an environment's Python import a project's own packages.

The folders come after the installed packages on the search path, and nothing of the project is built.
"""

from collections.abc import Sequence
from pathlib import Path

from tfenv.platforms import site_packages_in
from tfenv.target import Target
from tfenv.util.files import write_atomically
from tfenv.util.pth_files import format_pth_line

_HEADING = "# Written by tfenv: the folders of the project that `tfenv create --from` read."


def project_paths_file(prefix: Path, target: Target) -> Path:
    """Return the place of the file, which most environments do not have."""
    return site_packages_in(prefix, target.python) / "_tfenv_project.pth"


def write_project_paths(prefix: Path, target: Target, folders: Sequence[str]) -> None:
    """Put these folders on the environment's search path, in place of any that were put there before."""
    path = project_paths_file(prefix, target)
    lines = [format_pth_line(folder) for folder in select_usable_folders(folders)]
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
