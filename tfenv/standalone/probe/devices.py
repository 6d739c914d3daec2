"""The `devices` stage, and the means to run work on one device and check that it ran there."""

import re
from typing import Any, Callable, Dict, List, Optional

import tensorflow as tf

from .busy_cards import hide_busy_cards
from .library_search import mapped_files
from .reference import TOLERANCE
from .state import Facts, Failed, Probe, Skipped


def list_devices(probe: Probe) -> str:
    if probe.card_check:
        hide_busy_cards(probe)
    probe.graph_mode = not tf.executing_eagerly()
    probe.note(eager=not probe.graph_mode)
    try:
        gpus = list_gpus()
    finally:
        probe.note(mapped=mapped_files())
    probe.note(gpus=gpus, no_gpu=not gpus)
    if not gpus:
        probe.devices = ["CPU:0"]
        return "TensorFlow lists no GPU; the rest runs on the CPU"
    probe.devices = ["GPU:{}".format(index) for index in range(len(gpus))]
    return ", ".join(gpu["name"] for gpu in gpus)


def list_gpus() -> List[Facts]:
    """Return the name and compute capability of each GPU, by the best means that this release has."""
    experimental: Any = getattr(getattr(tf, "config", None), "experimental", None)
    can_list = hasattr(experimental, "list_physical_devices")
    cards = experimental.list_physical_devices("GPU") if can_list else []
    if hasattr(experimental, "get_device_details"):
        return [
            {
                "name": details.get("device_name", "GPU"),
                "capability": ".".join(map(str, details.get("compute_capability") or ())) or None,
            }
            for details in map(experimental.get_device_details, cards)
        ]
    from tensorflow.python.client import device_lib

    try:
        devices = device_lib.list_local_devices()
    except tf.errors.OpError:
        if not cards:
            raise
        # This call also starts each card. The first operation will meet the same fault.
        return [{"name": device_label(card.name), "capability": None} for card in cards]
    texts = [device.physical_device_desc for device in devices if device.device_type == "GPU"]
    described = [dict(re.findall(r"(\w[\w ]*): ([^,]+)", text)) for text in texts]
    return [
        {"name": gpu.get("name", "GPU"), "capability": gpu.get("compute capability")} for gpu in described
    ]


def device_label(name: str) -> str:
    """Shorten a device's full name to a label such as "GPU:0"."""
    found = re.search(r"([CG]PU):(\d+)$", name.upper())
    return found.group(0) if found else name


def start_devices(probe: Probe) -> List[str]:
    """Return the devices under test. Every stage that computes calls this first."""
    devices = probe.devices
    if not devices:
        raise Skipped("TensorFlow could not start its devices")
    probe.note(device_type=devices[0][:3])
    if not probe.graph_mode:
        # If TensorFlow cannot start its devices, a second try can hang: the later stages are skipped.
        probe.devices = []
        tf.constant(0)
        probe.devices = devices
    return devices


def evaluate(probe: Probe, device: str, compute: Callable[..., List[Any]], arrays: List[Any]) -> List[Any]:
    """Call `compute` with the arrays as tensors on this very device, and return its results as arrays."""
    if not probe.graph_mode:
        with tf.device("/" + device):
            results = compute(*map(tf.constant, arrays))
        require_placed(probe, device, [result.device for result in results], "the result")
        return [result.numpy() for result in results]
    # A plain session has no soft placement, so it fails if it cannot use the device.
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        feed = {}
        for array in arrays:
            feed[tf.compat.v1.placeholder(array.dtype, array.shape)] = array
        with tf.device("/device:" + device):
            results = compute(*feed)
        return list(session.run(results, feed))


def require_placed(probe: Probe, device: str, actual: List[str], what: str) -> None:
    """Fail if TensorFlow has moved the work to another device, which it does without a word."""
    places = sorted(set(map(device_label, actual)))
    if places != [device]:
        probe.note(misplaced=True)
        raise Failed("{} sat on {}, not on {}".format(what, " and ".join(places) or "no device", device))


def require_close(probe: Probe, differences: Dict[str, Optional[float]]) -> None:
    """Fail if any difference from NumPy's answer is too large. Each key says where the numbers came from."""
    wrong = []
    for source, difference in differences.items():
        if difference is None:
            wrong.append("{} (not numbers)".format(source))
        elif difference > TOLERANCE:
            wrong.append("{} (off by {:.3g}%)".format(source, difference * 100))
    probe.note(mismatch=bool(wrong))
    if wrong:
        more = " and {} more".format(len(wrong) - 3) if len(wrong) > 3 else ""
        raise Failed("the numbers from {}{} differ from the CPU's".format(", ".join(wrong[:3]), more))
