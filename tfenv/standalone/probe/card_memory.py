"""Prints each visible card's name and memory as JSON, if there are several cards.

It is a program of its own, which takes the name of the driver's library. A process that has started the
driver can no longer hide a card from itself, so TensorFlow's process cannot ask.
"""

import ctypes
import json
import sys
from typing import Any, Dict, List


def read_cards(cuda: Any) -> List[Dict[str, Any]]:
    count = ctypes.c_int()
    if cuda.cuInit(0) != 0 or cuda.cuDeviceGetCount(ctypes.byref(count)) != 0 or count.value < 2:
        return []
    return [read_card(cuda, index) for index in range(count.value)]


def read_card(cuda: Any, index: int) -> Dict[str, Any]:
    """Open a card as TensorFlow would. `error` is the driver's code, or 0 if the card opened."""
    device = ctypes.c_int()
    cuda.cuDeviceGet(ctypes.byref(device), index)
    name = ctypes.create_string_buffer(256)
    cuda.cuDeviceGetName(name, len(name), device)

    context = ctypes.c_void_p()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    error = cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)
    if error == 0:
        cuda.cuCtxSetCurrent(context)
        cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        cuda.cuDevicePrimaryCtxRelease(device)
    return {
        "name": name.value.decode(errors="replace"),
        "error": error,
        "free_mib": free.value >> 20,
        "total_mib": total.value >> 20,
    }


if __name__ == "__main__":
    json.dump(read_cards(ctypes.CDLL(sys.argv[1])), sys.stdout)
