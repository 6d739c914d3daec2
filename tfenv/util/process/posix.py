"""This module ends a child and its descendants on Linux and macOS, with a process group and a watchdog."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

if TYPE_CHECKING:
    import psutil

assert sys.platform != "win32"

# The watchdog reads `+ID` when a child starts, and `-ID` when it has ended. As for `kill`, a negative ID is a
# process group. Its input closes when tfenv ends, even by `kill -9`, and it then ends those that are left. An
# installer left running would go on writing into a folder that the next command is rolling back.
_WATCHDOG_PROGRAM = """
import os, signal, sys, time

targets = set()
for line in sys.stdin:
    if line.startswith("+"):
        targets.add(int(line[1:]))
    else:
        targets.discard(int(line[1:]))

if targets:
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        for target in targets:
            try:
                os.kill(target, signal_number)
            except OSError:
                pass
        time.sleep(0.5)
"""


class ProcessTree:
    """A child, with everything that it starts.

    The child leads its own process group, unless it shares the terminal. Only tfenv's group can read that.
    """

    POPEN_OPTIONS: ClassVar[dict[str, Any]] = {"start_new_session": True}

    def __init__(self, pid: int, *, shares_terminal: bool = False) -> None:
        self._pid = pid
        self._leads_group = not shares_terminal
        self._signal_target = -pid if self._leads_group else pid
        self._members: list[psutil.Process] = []
        _tell_watchdog(f"+{self._signal_target}")

    def ask_to_end(self) -> None:
        """Send SIGTERM to the group, or to the child if it has none."""
        import psutil  # slow to import, and most children end by themselves

        # Some may have left the group, and cannot be traced once their parent is gone.
        with suppress(psutil.Error):
            child = psutil.Process(self._pid)
            self._members += [child, *child.children(recursive=True)]
        with suppress(OSError):
            os.kill(self._signal_target, signal.SIGTERM)

    def kill(self) -> None:
        """Kill the group, and the processes that `ask_to_end` saw."""
        if self._leads_group:
            with suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)
        for member in self._members:
            with suppress(OSError):
                if member.is_running():
                    os.kill(member.pid, signal.SIGKILL)
        _tell_watchdog(f"-{self._signal_target}")


class _Watchdog(NamedTuple):
    input_fd: int
    process: "subprocess.Popen[bytes]"  # kept, since Python warns when a running one is collected


@cache
def _start_watchdog() -> _Watchdog:
    read_fd, write_fd = os.pipe()
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHDOG_PROGRAM],
        stdin=read_fd,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    os.close(read_fd)
    return _Watchdog(write_fd, process)


def _tell_watchdog(line: str) -> None:
    with suppress(OSError):
        watchdog = _start_watchdog()
        os.write(watchdog.input_fd, f"{line}\n".encode())
