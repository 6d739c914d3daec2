"""This module runs work on one device, and checks that it ran there and gave NumPy's answers."""

from typing import Any, Callable, Dict, List, Optional

import tensorflow as tf

from .devices import device_label
from .reference import TOLERANCE, relative_error
from .state import Probe, StageFailed, StageSkipped

# A function from tensors to a list of tensors.
Computation = Callable[..., List[Any]]
# The relative error of each result, by where the result came from. None means that it was not numbers.
Differences = Dict[str, Optional[float]]

_MAX_NAMED_RESULTS = 3


def start_devices(probe: Probe) -> List[str]:
    """Start the devices under test, and return them. Every stage that computes calls this first."""
    devices = probe.devices
    if not devices:
        raise StageSkipped("TensorFlow could not start its devices")
    device_type, _ = devices[0].split(":")
    probe.report(device_type=device_type)
    if not probe.graph_mode:
        # The first tensor starts the devices. If that fails, a second try can hang: so the list stays
        # empty, and the later stages are skipped.
        probe.devices = []
        tf.constant(0)
        probe.devices = devices
    return devices


def check_on_each_device(probe: Probe, compute: Computation, inputs: List[Any], expected: List[Any]) -> str:
    """Run a computation on each device, and fail unless all of its results match the expected arrays."""
    differences: Differences = {}
    for device in start_devices(probe):
        results = run_on_device(probe, device, compute, inputs)
        differences[device] = _largest_error(results, expected)
        probe.report(differences=differences)
    require_close(probe, differences)
    return "correct on " + ", ".join(probe.devices)


def _largest_error(results: List[Any], expected: List[Any]) -> Optional[float]:
    errors = []
    for error in map(relative_error, results, expected):
        if error is None:
            return None
        errors.append(error)
    return max(errors)


def run_on_device(probe: Probe, device: str, compute: Computation, inputs: List[Any]) -> List[Any]:
    """Call `compute` with the input arrays as tensors on this very device, and return arrays."""
    if probe.graph_mode:
        return _run_in_session(device, compute, inputs)
    with tf.device("/" + device):
        results = compute(*map(tf.constant, inputs))
    require_placed(probe, device, [result.device for result in results], "the result")
    return [result.numpy() for result in results]


def _run_in_session(device: str, compute: Computation, inputs: List[Any]) -> List[Any]:
    # A plain session has no soft placement, so it fails if it cannot use the device.
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        placeholders = [tf.compat.v1.placeholder(array.dtype, array.shape) for array in inputs]
        with tf.device("/device:" + device):
            results = compute(*placeholders)
        return list(session.run(results, dict(zip(placeholders, inputs))))


def require_placed(probe: Probe, device: str, actual_devices: List[str], subject: str) -> None:
    """Fail if TensorFlow has moved the work to another device, which it does without a word."""
    labels = sorted(set(map(device_label, actual_devices)))
    if labels != [device]:
        probe.report(misplaced=True)
        places = " and ".join(labels) or "no device"
        raise StageFailed("TensorFlow put {} on {}, not on {}".format(subject, places, device))


def require_close(probe: Probe, differences: Differences) -> None:
    """Fail if any difference from NumPy's answer is too large."""
    wrong = []
    for origin, difference in differences.items():
        if difference is None:
            wrong.append("{} (not numbers)".format(origin))
        elif difference > TOLERANCE:
            wrong.append("{} (wrong by {:.3g}%)".format(origin, difference * 100))
    probe.report(mismatch=bool(wrong))
    if not wrong:
        return
    origins = ", ".join(wrong[:_MAX_NAMED_RESULTS])
    if len(wrong) > _MAX_NAMED_RESULTS:
        origins += " and {} more".format(len(wrong) - _MAX_NAMED_RESULTS)
    raise StageFailed("the numbers from {} differ from the CPU's".format(origins))
