"""This module ends a child and its descendants on Windows, with a job object that closes with tfenv."""

import ctypes
import subprocess
import sys
from contextlib import suppress
from ctypes import wintypes
from typing import Any, ClassVar

assert sys.platform == "win32"

_JOB_OBJECT_EXTENDED_LIMIT_INFORMATION = 9
_JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x2000
_PROCESS_TERMINATE = 0x0001
_PROCESS_SET_QUOTA = 0x0100

_kernel32 = ctypes.WinDLL("kernel32")
_kernel32.CreateJobObjectW.restype = wintypes.HANDLE
_kernel32.OpenProcess.restype = wintypes.HANDLE


class _JobLimits(ctypes.Structure):
    """The layout of JOBOBJECT_EXTENDED_LIMIT_INFORMATION on 64-bit Windows. Only the flags are set."""

    _fields_ = (("times", ctypes.c_int64 * 2), ("flags", wintypes.DWORD), ("rest", ctypes.c_uint64 * 15))


class ProcessTree:
    """A child in a job object of its own, with everything that it starts."""

    # In a group of its own, the child leaves Ctrl+C for tfenv to handle.
    POPEN_OPTIONS: ClassVar[dict[str, Any]] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

    def __init__(self, pid: int, *, shares_terminal: bool = False) -> None:
        del shares_terminal  # a job object holds a child of any process group
        self._pid = pid
        self._job = wintypes.HANDLE(_kernel32.CreateJobObjectW(None, None))
        limits = _JobLimits(flags=_JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
        _kernel32.SetInformationJobObject(
            self._job, _JOB_OBJECT_EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        )
        process = wintypes.HANDLE(_kernel32.OpenProcess(_PROCESS_SET_QUOTA | _PROCESS_TERMINATE, False, pid))
        _kernel32.AssignProcessToJobObject(self._job, process)
        _kernel32.CloseHandle(process)

    def ask_to_end(self) -> None:
        """Kill the child and its descendants, since Windows has no gentler signal for them."""
        import psutil  # slow to import, and most children end by themselves

        # What the child started before it joined the job is outside it.
        with suppress(psutil.Error):
            child = psutil.Process(self._pid)
            for process in (*child.children(recursive=True), child):
                with suppress(psutil.Error):
                    process.kill()

    def kill(self) -> None:
        """Kill whatever is left in the job, and close it."""
        _kernel32.TerminateJobObject(self._job, 1)
        _kernel32.CloseHandle(self._job)
