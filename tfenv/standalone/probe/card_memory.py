"""This program prints each visible card's name and memory as JSON, if there are several cards.

Its argument is the name of the driver's library. It runs in a process of its own, because a process that has
started the driver can no longer hide a card from itself.
"""

import ctypes
import json
import sys
from typing import Any, Dict, List

_MIB = 1 << 20


def read_cards(driver: Any) -> List[Dict[str, Any]]:
    """Describe each card. Return none if the driver does not start, or if there is no card to choose from."""
    if driver.cuInit(0) != 0:
        return []
    count = ctypes.c_int()
    if driver.cuDeviceGetCount(ctypes.byref(count)) != 0 or count.value < 2:
        return []
    return [read_card(driver, index) for index in range(count.value)]


def read_card(driver: Any, index: int) -> Dict[str, Any]:
    """Open a card as TensorFlow would. `error` is the driver's code, or 0 if the card opened."""
    device = ctypes.c_int()
    driver.cuDeviceGet(ctypes.byref(device), index)
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name), device)

    context = ctypes.c_void_p()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    error = driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)
    if error == 0:
        driver.cuCtxSetCurrent(context)
        driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        driver.cuDevicePrimaryCtxRelease(device)
    return {
        "name": name.value.decode(errors="replace"),
        "error": error,
        "free_mib": free.value // _MIB,
        "total_mib": total.value // _MIB,
    }


if __name__ == "__main__":
    json.dump(read_cards(ctypes.CDLL(sys.argv[1])), sys.stdout)
