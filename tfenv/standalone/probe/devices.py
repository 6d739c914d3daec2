"""This module is the `devices` stage: it lists TensorFlow's GPUs, and chooses the devices to test."""

import re
from collections import Counter
from typing import Any, List

import tensorflow as tf

from .busy_cards import hide_busy_cards
from .loaded_libraries import loaded_nvidia_libraries
from .state import JsonObject, Probe

# One property in a device's description: "device: 0, name: Tesla T4, compute capability: 7.5"
_DEVICE_PROPERTY = r"(\w[\w ]*): ([^,]+)"
# The end of a device's full name, such as "/job:localhost/replica:0/task:0/device:GPU:0".
_DEVICE_LABEL = r"[CG]PU:\d+$"


def list_devices(probe: Probe) -> str:
    """Report the GPUs. The later stages run on each of them, or on the CPU if there is none."""
    if probe.card_check:
        hide_busy_cards(probe)
    probe.graph_mode = not tf.executing_eagerly()
    probe.report(eager=not probe.graph_mode)
    try:
        gpus = _list_gpus()
    finally:
        probe.report(mapped=loaded_nvidia_libraries())
    probe.report(gpus=gpus, no_gpu=not gpus)
    if not gpus:
        probe.devices = ["CPU:0"]
        return "no GPU found, so the test uses the CPU"
    probe.devices = ["GPU:{}".format(index) for index in range(len(gpus))]
    counts = Counter(gpu["name"] for gpu in gpus)
    return ", ".join(name if count == 1 else "{} x {}".format(count, name) for name, count in counts.items())


def _list_gpus() -> List[JsonObject]:
    """Return the name and compute capability of each GPU, by the best means that this release has."""
    config = getattr(tf, "config", None)
    experimental: Any = getattr(config, "experimental", None)
    physical_gpus = []
    if hasattr(experimental, "list_physical_devices"):
        physical_gpus = experimental.list_physical_devices("GPU")
    if hasattr(experimental, "get_device_details"):
        return [_gpu_from_details(experimental.get_device_details(gpu)) for gpu in physical_gpus]

    from tensorflow.python.client import device_lib  # internal, so only the releases that need it import it

    try:
        devices = device_lib.list_local_devices()
    except tf.errors.OpError:
        if not physical_gpus:
            raise
        # That call also starts each card. The first operation will meet the same fault, and report it.
        return [{"name": device_label(gpu.name), "capability": None} for gpu in physical_gpus]
    gpus = [device for device in devices if device.device_type == "GPU"]
    return [_gpu_from_description(gpu.physical_device_desc) for gpu in gpus]


def _gpu_from_details(details: JsonObject) -> JsonObject:
    numbers = details.get("compute_capability")
    capability = ".".join(map(str, numbers)) if numbers else None
    return {"name": details.get("device_name", "GPU"), "capability": capability}


def _gpu_from_description(description: str) -> JsonObject:
    properties = dict(re.findall(_DEVICE_PROPERTY, description))
    return {"name": properties.get("name", "GPU"), "capability": properties.get("compute capability")}


def device_label(name: str) -> str:
    """Shorten a device's full name to a label such as "GPU:0"."""
    label = re.search(_DEVICE_LABEL, name.upper())
    return label.group() if label else name
