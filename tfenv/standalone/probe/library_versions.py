"""This module finds the version of a CUDA library: from the library itself, or else from its file."""

import os
import re
from typing import Any, List, Optional

from .paths import glob_in

# A library from one of NVIDIA's wheels, such as site-packages/nvidia/cuda_runtime/lib/libcudart.so.12.
_WHEEL_LIBRARY = r"(?P<site>.*)[/\\]nvidia[/\\](?P<package>\w+)[/\\](lib|bin)[/\\][^/\\]+$"


def ask_for_version(library: Any, function_name: Optional[str]) -> Optional[str]:
    """Call a loaded library's version function. Return None if it has none, or gives no answer."""
    if not function_name or not hasattr(library, function_name):
        return None
    numbers = _call_version_function(getattr(library, function_name), function_name)
    return ".".join(map(str, numbers)) if numbers[0] > 0 else None


def _call_version_function(function: Any, name: str) -> List[int]:
    """Return the parts of the version. The function's name tells which of four forms it has."""
    import ctypes  # slow to import, and needed only with CUDA

    first, second = ctypes.c_int(), ctypes.c_int()
    if name.endswith("GetProperty"):
        numbers = []
        for part in range(3):  # major, minor and patch
            number = ctypes.c_int()
            function(part, ctypes.byref(number))
            numbers.append(number.value)
        return numbers
    if name == "cudaRuntimeGetVersion":
        function(ctypes.byref(first))
        return split_cuda_version(first.value)
    if name.endswith("GetVersion"):
        # cuDNN returns the number, and NCCL stores it. Both grew a digit: 8302 is 8.3.2, and 90300 is 9.3.0.
        packed = function(ctypes.byref(first)) or first.value
        major, rest = divmod(packed, 10000 if packed >= 10000 else 1000)
        minor, patch = divmod(rest, 100)
        return [major, minor, patch]
    function(ctypes.byref(first), ctypes.byref(second))
    return [first.value, second.value]


def split_cuda_version(packed: int) -> List[int]:
    """Return the major and minor parts of CUDA's own form of a version: 11020 is 11.2."""
    major, rest = divmod(packed, 1000)
    return [major, rest // 10]


def version_on_disk(path: str, name: str) -> Optional[str]:
    """Return the version in the name of a library's wheel, or of its real file.

    This serves a library that will not state its version, as the CUDA runtime will not without a driver.
    """
    wheel = re.match(_WHEEL_LIBRARY, path)
    if wheel:
        records = glob_in(wheel["site"], "nvidia_{}_cu*.dist-info".format(wheel["package"]))
        if len(records) == 1:
            name_and_version, _ = os.path.splitext(os.path.basename(records[0]))
            return name_and_version.partition("-")[2]
    real_name = os.path.basename(os.path.realpath(path))
    if real_name == name:
        return None  # the number in the name that the loader asks for is only that of the interface
    return real_name.partition(".so.")[2] or None
