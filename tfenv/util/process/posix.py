"""A child and its descendants on Linux and macOS: a process group with a watchdog."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar

assert sys.platform != "win32"

# Its input ends when tfenv does, even by `kill -9`. An installer left running would
# go on writing into a folder that the next command is rolling back.
_WATCHDOG = """
import os, signal, sys, time
groups = set()
for line in sys.stdin:
    (groups.add if line[0] == "+" else groups.discard)(int(line[1:]))
for sent in (signal.SIGTERM, signal.SIGKILL) if groups else ():
    for group in groups:
        try:
            os.killpg(group, sent)
        except OSError:
            pass
    time.sleep(0.5)
"""


@cache
def _watchdog() -> tuple[int, "subprocess.Popen[bytes]"]:
    reader, writer = os.pipe()
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHDOG],
        stdin=reader,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    os.close(reader)
    return writer, process


def _tell_watchdog(line: str) -> None:
    with suppress(OSError):
        os.write(_watchdog()[0], f"{line}\n".encode())


class ProcessTree:
    POPEN_OPTIONS: ClassVar[dict[str, Any]] = {"start_new_session": True}

    def __init__(self, pid: int) -> None:
        self._group = pid
        self._descendants: list[Any] = []
        _tell_watchdog(f"+{pid}")

    def ask_to_end(self) -> None:
        import psutil  # most children end by themselves

        # Some may have left the group, and cannot be traced once their parent is gone.
        with suppress(psutil.Error):
            self._descendants += psutil.Process(self._group).children(recursive=True)
        with suppress(OSError):
            os.killpg(self._group, signal.SIGTERM)

    def kill(self) -> None:
        with suppress(OSError):
            os.killpg(self._group, signal.SIGKILL)
        for descendant in self._descendants:
            with suppress(OSError):
                if descendant.is_running():
                    os.kill(descendant.pid, signal.SIGKILL)
        _tell_watchdog(f"-{self._group}")
