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

# The watchdog reads `+GROUP` when a child starts, and `-GROUP` when it has ended. Its input closes when
# tfenv ends, even by `kill -9`, and it then ends the groups that are left. An installer left running
# would go on writing into a folder that the next command is rolling back.
_WATCHDOG_PROGRAM = """
import os, signal, sys, time

groups = set()
for line in sys.stdin:
    if line.startswith("+"):
        groups.add(int(line[1:]))
    else:
        groups.discard(int(line[1:]))

if groups:
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        for group in groups:
            try:
                os.killpg(group, signal_number)
            except OSError:
                pass
        time.sleep(0.5)
"""


class ProcessTree:
    """A child that leads its own process group, with everything that it starts."""

    POPEN_OPTIONS: ClassVar[dict[str, Any]] = {"start_new_session": True}

    def __init__(self, pid: int) -> None:
        self._group = pid
        self._descendants: list[psutil.Process] = []
        _tell_watchdog(f"+{pid}")

    def ask_to_end(self) -> None:
        """Send SIGTERM to the group."""
        import psutil  # slow to import, and most children end by themselves

        # Some may have left the group, and cannot be traced once their parent is gone.
        with suppress(psutil.Error):
            self._descendants += psutil.Process(self._group).children(recursive=True)
        with suppress(OSError):
            os.killpg(self._group, signal.SIGTERM)

    def kill(self) -> None:
        """Kill the group, and the descendants that `ask_to_end` saw."""
        with suppress(OSError):
            os.killpg(self._group, signal.SIGKILL)
        for descendant in self._descendants:
            with suppress(OSError):
                if descendant.is_running():
                    os.kill(descendant.pid, signal.SIGKILL)
        _tell_watchdog(f"-{self._group}")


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
