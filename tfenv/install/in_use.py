"""This module finds the mounts and running programs that keep an environment from being deleted or moved."""

import sys
from contextlib import suppress
from pathlib import Path

from tfenv.errors import TfenvError
from tfenv.util.mounts import find_mounts_in
from tfenv.util.process import quote_command
from tfenv.util.process.programs import find_program_of


def check_not_in_use(prefix: Path) -> None:
    """Raise an error that names such mounts or programs, before a deletion stops half way."""
    mounts = [mount for mount in find_mounts_in(prefix) if mount != prefix]
    if mounts:
        raise TfenvError(
            f"Something is mounted inside the environment, at {mounts[0]}",
            context="tfenv never deletes the files of a mounted folder. Nothing was changed.",
            hint=f"Unmount it with `{quote_command(['umount', *reversed(mounts)])}`, "
            "then run the same command again.",
        )
    programs = find_programs_using(prefix) if sys.platform == "win32" else []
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
