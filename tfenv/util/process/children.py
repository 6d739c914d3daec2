"""Child processes that never outlive tfenv, however it ends."""

import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any

if sys.platform == "win32":
    from tfenv.util.process.windows import ProcessTree
else:
    from tfenv.util.process.posix import ProcessTree

Argv = Sequence[str | PathLike[str]]

_GRACE_SECONDS = 3  # long enough for a launcher such as srun to cancel its job
_running: set[ProcessTree] = set()


@dataclass(frozen=True)
class Finished:
    returncode: int
    stdout: str
    stderr: str
    timed_out: bool = False


@contextmanager
def started(argv: Argv, **popen_options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """Start a child. Leaving the block ends it and everything that it started."""
    popen_options.setdefault("stdin", subprocess.DEVNULL)
    child = subprocess.Popen(
        [fspath(word) for word in argv], **{**ProcessTree.POPEN_OPTIONS, **popen_options}
    )
    tree = ProcessTree(child.pid)
    _running.add(tree)
    try:
        yield child
    finally:
        try:
            if child.poll() is None:
                tree.ask_to_end()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_GRACE_SECONDS)
        finally:
            _running.discard(tree)
            tree.kill()
        # A process stuck inside a broken driver may not even die.
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)


def run_child(
    argv: Argv,
    *,
    env: Mapping[str, str] | None = None,
    cwd: str | PathLike[str] | None = None,
    timeout: float | None = None,
    input: str | None = None,
) -> Finished:
    """Run a child to its end and hold back its output. Raises OSError if it cannot start."""
    stdin = subprocess.DEVNULL if input is None else subprocess.PIPE
    with started(
        argv, env=env, cwd=cwd, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        try:
            stdout, stderr = child.communicate(None if input is None else input.encode(), timeout)
        except subprocess.TimeoutExpired as expired:
            return Finished(-1, _text(expired.stdout), _text(expired.stderr), timed_out=True)
        return Finished(child.returncode, _text(stdout), _text(stderr))


def interrupt_children() -> None:
    """Pass on an interruption, which reaches neither children nor the threads that wait for them."""
    for tree in tuple(_running):
        tree.ask_to_end()


def quote_command(argv: Argv) -> str:
    """The command as a user would type it on this system."""
    words = [fspath(word) for word in argv]
    if sys.platform != "win32":
        return shlex.join(words)
    # Beyond what a program needs, cmd and PowerShell need quotes round their own operators.
    quoted = (subprocess.list2cmdline([word]) for word in words)
    return " ".join(
        f'"{word}"' if '"' not in word and set(word) & set("<>|&^;,()") else word for word in quoted
    )


def _text(output: bytes | None) -> str:
    return (output or b"").decode(errors="replace").replace("\r\n", "\n")
