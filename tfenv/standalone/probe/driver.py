"""The `driver` stage: load NVIDIA's driver, and start it."""

import ctypes
import sys
from typing import Any

from .library_search import (
    DRIVER_LIBRARY,
    WINDOWS,
    already_loaded,
    load_library,
    reachable_copies,
    search_order,
    tensorflow_loader,
)
from .state import Probe, Skipped


def start_driver(probe: Probe) -> str:
    if sys.platform == "darwin":
        raise Skipped("macOS has no CUDA driver")
    if not probe.settings["expect_gpu"] and not probe.settings["cuda"]:
        raise Skipped("no NVIDIA driver is needed")
    cuda = load_driver(probe)

    version = ctypes.c_int()
    cuda.cuDriverGetVersion(ctypes.byref(version))
    newest_cuda = "{}.{}".format(version.value // 1000, version.value % 1000 // 10) if version.value else None
    probe.note(cuda=newest_cuda)

    code = cuda.cuInit(0)
    if code != 0:
        text = ctypes.c_char_p()
        cuda.cuGetErrorName(code, ctypes.byref(text))
        error_name = (text.value or b"").decode()
        probe.note(init=code, init_name=error_name or None, count=0)
        raise no_driver(probe, "cuInit returned {} {}".format(code, error_name).strip())

    count = ctypes.c_int()
    cuda.cuDeviceGetCount(ctypes.byref(count))
    probe.note(init=0, init_name="CUDA_SUCCESS", count=count.value)
    return "{} card(s); the driver runs CUDA up to {}".format(count.value, newest_cuda)


def load_driver(probe: Probe) -> Any:
    """Load the copy of the driver's library that TensorFlow would get, and note which one it is."""
    copies = reachable_copies(DRIVER_LIBRARY, search_order(tensorflow_loader()))
    # Among Linux's own copies the loader must choose: WSL2 can have two, and only one works.
    candidates = [path for path, found_by in copies if WINDOWS or found_by != "system"]
    try:
        cuda = load_library(candidates[0] if candidates else DRIVER_LIBRARY)
    except OSError as error:
        if copies:
            probe.note(library=copies[0][0], load_error=str(error))
            raise no_driver(probe, "{} does not load: {}".format(DRIVER_LIBRARY, error)) from error
        probe.note(library=None, load_error=DRIVER_LIBRARY + " was not found")
        raise no_driver(probe, "no NVIDIA driver: {} was not found".format(DRIVER_LIBRARY)) from error
    probe.note(library=next(iter(already_loaded(DRIVER_LIBRARY)), None))
    return cuda


def no_driver(probe: Probe, reason: str) -> Skipped:
    """Skip the stage. The runner makes that a failure if the machine has a card."""
    probe.note(no_gpu=True)
    return Skipped(reason)
