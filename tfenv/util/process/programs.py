"""Finds the program that a running process was started from."""

import sys
from contextlib import suppress
from pathlib import Path

_QUERY_LIMITED_INFORMATION = 0x1000


def program_of(pid: int) -> Path | None:
    """The file that a process runs, unless it has ended or is another user's."""
    if sys.platform != "win32":
        import psutil

        with suppress(psutil.Error):
            return Path(psutil.Process(pid).exe())
        return None
    # psutil takes an undocumented way, which Wine lacks.
    import ctypes
    from ctypes import wintypes

    kernel32 = ctypes.WinDLL("kernel32")
    kernel32.OpenProcess.restype = wintypes.HANDLE
    process = wintypes.HANDLE(kernel32.OpenProcess(_QUERY_LIMITED_INFORMATION, False, pid))
    name = ctypes.create_unicode_buffer(32768)
    found = kernel32.QueryFullProcessImageNameW(process, 0, name, ctypes.byref(wintypes.DWORD(len(name))))
    kernel32.CloseHandle(process)
    return Path(name.value) if found else None
