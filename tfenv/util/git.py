"""This module runs git in such a way that it never waits for an answer."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfenv.util.process import run_child
from tfenv.util.process.children import ChildResult


def has_git() -> bool:
    """Tell whether git is on PATH."""
    return shutil.which("git") is not None


def run_git(
    arguments: Sequence[str | Path],
    cwd: Path | None = None,
    *,
    timeout: float | None = None,
    variables: Mapping[str, str] | None = None,
) -> ChildResult:
    """Run git, and capture its output. The caller must check `has_git` first."""
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", **(variables or {})}
    return run_child(["git", *arguments], env=environment, cwd=cwd, timeout=timeout)
