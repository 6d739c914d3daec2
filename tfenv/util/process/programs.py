"""This module finds the program that a running process was started from."""

import sys
from pathlib import Path

_PROCESS_QUERY_LIMITED_INFORMATION = 0x1000
_MAX_WINDOWS_PATH_LENGTH = 32768


def find_program_of(pid: int) -> Path | None:
    """Return the file that a process is running, or None if it has ended or is another user's."""
    if sys.platform == "win32":
        return _ask_windows(pid)  # psutil takes an undocumented way there, which Wine lacks
    import psutil  # slow to import

    try:
        return Path(psutil.Process(pid).exe())
    except psutil.Error:
        return None


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    def _ask_windows(pid: int) -> Path | None:
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.OpenProcess.restype = wintypes.HANDLE
        process = wintypes.HANDLE(kernel32.OpenProcess(_PROCESS_QUERY_LIMITED_INFORMATION, False, pid))
        buffer = ctypes.create_unicode_buffer(_MAX_WINDOWS_PATH_LENGTH)
        length = wintypes.DWORD(len(buffer))
        succeeded = kernel32.QueryFullProcessImageNameW(process, 0, buffer, ctypes.byref(length))
        kernel32.CloseHandle(process)
        return Path(buffer.value) if succeeded else None
