"""This module is the `driver` stage: it loads NVIDIA's driver, and starts it."""

import ctypes
import sys
from typing import Any, Optional

from .library_search import DRIVER_LIBRARY, reachable_copies, tensorflow_search_order
from .library_versions import split_cuda_version
from .loaded_libraries import load_library, loaded_copies
from .paths import WINDOWS
from .state import Probe, StageSkipped


def start_driver(probe: Probe) -> str:
    """Start the driver, and report how many cards it has and the newest CUDA that it runs."""
    if sys.platform == "darwin":
        raise StageSkipped("macOS has no CUDA driver")
    if not probe.settings["expect_gpu"] and not probe.settings["cuda"]:
        raise StageSkipped("no NVIDIA driver is needed")
    driver = _load_driver(probe)
    newest_cuda = _newest_cuda(driver)
    probe.report(cuda=newest_cuda)

    code = driver.cuInit(0)
    if code != 0:
        error_name = _error_name(driver, code)
        probe.report(init=code, init_name=error_name or None, count=0)
        raise _no_gpu(probe, "CUDA cannot start: error {} {}".format(code, error_name).strip())

    count = ctypes.c_int()
    driver.cuDeviceGetCount(ctypes.byref(count))
    probe.report(init=0, init_name="CUDA_SUCCESS", count=count.value)
    gpus = "1 GPU" if count.value == 1 else "{} GPUs".format(count.value)
    return "{}; the driver supports CUDA up to {}".format(gpus, newest_cuda)


def _load_driver(probe: Probe) -> Any:
    """Load the copy of the driver's library that TensorFlow would get, and report which one it is."""
    copies = reachable_copies(DRIVER_LIBRARY, tensorflow_search_order())
    # Among Linux's own copies the loader must choose: WSL2 can have two, and only one works.
    paths = [copy.path for copy in copies if WINDOWS or copy.found_by != "system"]
    try:
        driver = load_library(paths[0] if paths else DRIVER_LIBRARY)
    except OSError as error:
        if copies:
            probe.report(library=copies[0].path, load_error=str(error))
            raise _no_gpu(probe, "{} does not load: {}".format(DRIVER_LIBRARY, error)) from error
        probe.report(library=None, load_error=DRIVER_LIBRARY + " was not found")
        raise _no_gpu(probe, "no NVIDIA driver: {} was not found".format(DRIVER_LIBRARY)) from error
    loaded = loaded_copies(DRIVER_LIBRARY)
    probe.report(library=loaded[0] if loaded else None)
    return driver


def _newest_cuda(driver: Any) -> Optional[str]:
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    if not version.value:
        return None
    return ".".join(map(str, split_cuda_version(version.value)))


def _error_name(driver: Any, code: int) -> str:
    name = ctypes.c_char_p()
    driver.cuGetErrorName(code, ctypes.byref(name))
    return name.value.decode() if name.value else ""


def _no_gpu(probe: Probe, reason: str) -> StageSkipped:
    """Report that there is no GPU, and return the exception that skips the stage.

    The runner turns that into a failure if the machine should have a GPU.
    """
    probe.report(no_gpu=True)
    return StageSkipped(reason)
