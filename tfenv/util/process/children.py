"""This module starts child processes, and makes sure that they and their descendants end."""

import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any
from weakref import WeakSet

from tfenv.util.process.quoting import Argv

if sys.platform == "win32":
    from tfenv.util.process.windows import ProcessTree
else:
    from tfenv.util.process.posix import ProcessTree

_GRACE_SECONDS = 3  # long enough for a launcher such as srun to cancel its job

_running_trees: dict[ProcessTree, "subprocess.Popen[Any]"] = {}
_interrupted_children: "WeakSet[subprocess.Popen[Any]]" = WeakSet()


@dataclass(frozen=True)
class ChildResult:
    """The exit status and the output of a child that has ended."""

    returncode: int  # -1 if it timed out
    stdout: str
    stderr: str
    timed_out: bool = False
    was_interrupted: bool = False  # tfenv ended it, because the whole command is stopping


def run_child(
    argv: Argv,
    *,
    env: Mapping[str, str] | None = None,
    cwd: str | PathLike[str] | None = None,
    timeout: float | None = None,
    input: str | None = None,
) -> ChildResult:
    """Run a child to its end, and capture its output. Raise OSError if it cannot start."""
    if input is None:
        stdin = subprocess.DEVNULL
        input_bytes = None
    else:
        stdin = subprocess.PIPE
        input_bytes = input.encode()

    with start_child(
        argv, env=env, cwd=cwd, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        try:
            stdout, stderr = child.communicate(input_bytes, timeout)
        except subprocess.TimeoutExpired as expired:
            return ChildResult(-1, _decode(expired.stdout), _decode(expired.stderr), timed_out=True)
        was_interrupted = child in _interrupted_children
        return ChildResult(
            child.returncode, _decode(stdout), _decode(stderr), was_interrupted=was_interrupted
        )


@contextmanager
def start_child(
    argv: Argv, *, shares_terminal: bool = False, **popen_options: Any
) -> Iterator["subprocess.Popen[Any]"]:
    """Start a child. Leaving the block ends it, and everything that it started.

    Only a child that `shares_terminal` can ask the user for a password. Ctrl+C reaches that one too.
    """
    isolation = {} if shares_terminal else ProcessTree.POPEN_OPTIONS
    options = {"stdin": subprocess.DEVNULL, **isolation, **popen_options}
    child = subprocess.Popen([fspath(word) for word in argv], **options)
    tree = ProcessTree(child.pid, shares_terminal=shares_terminal)
    _running_trees[tree] = child
    try:
        yield child
    finally:
        _end_child(child, tree)


def interrupt_children() -> None:
    """Ask every child to end. Ctrl+C reaches neither the children nor the threads that wait for them."""
    for tree, child in _running_trees.copy().items():
        _interrupted_children.add(child)
        tree.ask_to_end()


def _end_child(child: "subprocess.Popen[Any]", tree: ProcessTree) -> None:
    """Ask a child to end if it is still running, then kill whatever is left of its tree."""
    try:
        if child.poll() is None:
            tree.ask_to_end()
            _wait_briefly(child)
    finally:
        _running_trees.pop(tree, None)
        tree.kill()
    _wait_briefly(child)  # a process that is stuck inside a broken driver may not even die


def _wait_briefly(child: "subprocess.Popen[Any]") -> None:
    with suppress(subprocess.TimeoutExpired):
        child.wait(_GRACE_SECONDS)


def _decode(output: bytes | None) -> str:
    if output is None:
        return ""
    return output.decode(errors="replace").replace("\r\n", "\n")
