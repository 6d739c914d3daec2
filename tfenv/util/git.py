"""This module runs git in such a way that it never waits for an answer."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfenv.util.process import run_child
from tfenv.util.process.children import ChildResult


def has_git() -> bool:
    """Tell whether git is on PATH."""
    return _find_git() is not None


def run_git(
    arguments: Sequence[str | Path],
    cwd: Path | None = None,
    *,
    timeout: float | None = None,
    variables: Mapping[str, str] | None = None,
) -> ChildResult:
    """Run git, and capture its output. The caller must check `has_git` first."""
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", **(variables or {})}
    return run_child([_find_git() or "git", *arguments], env=environment, cwd=cwd, timeout=timeout)


def _find_git() -> str | None:
    """Return git's full path. A search by name may look in the working folder, which can be a stranger's.

    Windows always looks there first. Other systems do if PATH has `.` or an empty part.
    """
    name = "git.exe" if os.name == "nt" else "git"
    programs = (Path(folder, name) for folder in os.get_exec_path())
    found = (shutil.which(str(program)) for program in programs if program.is_absolute())
    return next(filter(None, found), None)
