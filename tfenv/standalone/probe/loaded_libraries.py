"""This module loads shared libraries, and lists those of NVIDIA's that are in this process."""

import os
import re
import sys
from typing import Any, List

# The start of the name of one of NVIDIA's libraries, such as libcudnn.so.8 or cublas64_11.dll.
_NVIDIA_LIBRARY = (
    r"(lib)?(nvcuda|cuda\.|cudart|cublas|cufft|curand|cusolver|cusparse|cudnn|cupti|nvrtc|nvjitlink|nccl)"
)
# The path that ends a line of /proc/self/maps, such as "7f00-7f80 r-xp 0 08:01 42 /lib/libcuda.so.1".
_MAPPED_LIBRARY = rb" (/.*\.so(?:\.\d+)*)$"
_LOAD_WITH_ALTERED_SEARCH_PATH = 8


def load_library(path: str) -> Any:
    """Load a shared library as TensorFlow would, or raise OSError."""
    import ctypes  # slow to import, and needed only with CUDA

    if sys.platform == "win32" and sys.version_info >= (3, 8):
        return ctypes.CDLL(path, winmode=_LOAD_WITH_ALTERED_SEARCH_PATH)  # what it links to may be on PATH
    return ctypes.CDLL(path)


def loaded_nvidia_libraries() -> List[str]:
    """Return the paths of NVIDIA's libraries in this process."""
    paths = sorted(set(_loaded_libraries()))
    return [path for path in paths if re.match(_NVIDIA_LIBRARY, os.path.basename(path), re.IGNORECASE)]


def loaded_copies(name: str) -> List[str]:
    """Return the loaded files of one of NVIDIA's libraries. For libcudnn.so.8 that may be libcudnn.so.8.1."""
    pattern = re.escape(name) + r"(\.\d+)*$"
    paths = loaded_nvidia_libraries()
    return [path for path in paths if re.match(pattern, os.path.basename(path), re.IGNORECASE)]


if sys.platform == "win32":

    def _loaded_libraries() -> List[str]:
        import ctypes  # slow to import

        kernel32 = ctypes.windll.kernel32
        this_process = ctypes.c_void_p(-1)
        handles = (ctypes.c_void_p * 4096)()
        needed_size = ctypes.c_ulong()
        kernel32.K32EnumProcessModules(
            this_process, handles, ctypes.sizeof(handles), ctypes.byref(needed_size)
        )

        paths = []
        path = ctypes.create_unicode_buffer(32768)
        for handle in handles:
            if handle and kernel32.GetModuleFileNameW(ctypes.c_void_p(handle), path, len(path)):
                paths.append(path.value)
        return paths

else:

    def _loaded_libraries() -> List[str]:
        try:
            with open("/proc/self/maps", "rb") as file:
                mappings = file.read()
        except OSError:  # macOS has no /proc
            return []
        return [os.fsdecode(path) for path in re.findall(_MAPPED_LIBRARY, mappings, re.MULTILINE)]
