"""A child and its descendants on Windows: a job object, which ends them when tfenv ends."""

import ctypes
import subprocess
import sys
from contextlib import suppress
from ctypes import wintypes
from typing import Any, ClassVar

assert sys.platform == "win32"

_EXTENDED_LIMIT_INFORMATION = 9
_KILL_ON_JOB_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x0101

_kernel32 = ctypes.WinDLL("kernel32")
_kernel32.CreateJobObjectW.restype = _kernel32.OpenProcess.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION on 64-bit Windows. Only the flags are set."""

    _fields_ = (("times", ctypes.c_int64 * 2), ("flags", wintypes.DWORD), ("rest", ctypes.c_uint64 * 15))


class ProcessTree:
    # In a group of its own, the child leaves Ctrl+C for tfenv to handle.
    POPEN_OPTIONS: ClassVar[dict[str, Any]] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._job = wintypes.HANDLE(_kernel32.CreateJobObjectW(None, None))
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
        _kernel32.SetInformationJobObject(
            self._job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        )
        process = wintypes.HANDLE(_kernel32.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
        _kernel32.AssignProcessToJobObject(self._job, process)
        _kernel32.CloseHandle(process)

    def ask_to_end(self) -> None:
        import psutil  # most children end by themselves

        # What the child started before it joined the job is outside it.
        with suppress(psutil.Error):
            child = psutil.Process(self._pid)
            for process in (*child.children(recursive=True), child):
                with suppress(psutil.Error):
                    process.kill()

    def kill(self) -> None:
        _kernel32.TerminateJobObject(self._job, 1)
        _kernel32.CloseHandle(self._job)
