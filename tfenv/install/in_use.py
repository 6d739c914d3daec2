"""This module finds the running programs that would keep Windows from deleting or moving an environment."""

import sys
from contextlib import suppress
from pathlib import Path

from tfenv.errors import TfenvError
from tfenv.util.process.programs import find_program_of


def check_not_in_use(prefix: Path) -> None:
    """On Windows, raise an error that names such programs, before a deletion stops half way."""
    if sys.platform != "win32":
        return
    programs = find_programs_using(prefix)
    if programs:
        raise TfenvError(
            f"{prefix} is in use, and Windows cannot delete or move the files of a running program",
            context="\n".join([*programs, "Nothing was changed."]),
            hint="Close these programs (a notebook's kernel, an editor's console, a terminal in that "
            "folder), then run the same command again.",
        )


def find_programs_using(prefix: Path) -> list[str]:
    """Return a line for each process whose program or working folder is inside the prefix."""
    import psutil  # slow to import

    lines = []
    for process in psutil.process_iter():
        program = find_program_of(process.pid)
        if program is None:
            continue
        used_paths = [program]
        with suppress(psutil.Error, OSError):
            used_paths.append(Path(process.cwd()))
        if any(path.is_relative_to(prefix) for path in used_paths):
            lines.append(f"{program.name} (process {process.pid})")
    return lines
