"""The `matmul` and `convolution` stages: single operations, which cuBLAS and cuDNN compute on a GPU."""

from typing import Any, Callable, Dict, List, Optional

import tensorflow as tf

from . import reference
from .devices import evaluate, require_close, start_devices
from .state import Probe


def check_matmul(probe: Probe) -> str:
    left, right = reference.random_arrays((64, 96), (96, 32))
    return compare(probe, lambda a, b: [tf.matmul(a, b)], [left, right], [left.dot(right)])


def check_convolution(probe: Probe) -> str:
    """Check the forward pass and both gradients: cuDNN keeps these in different libraries."""
    arrays = reference.random_arrays((4, 10, 10, 8), (3, 3, 8, 16), (4, 8, 8, 16))
    images, kernel, output_gradient = arrays

    def compute(x: Any, w: Any, dy: Any) -> List[Any]:
        nn = tf.compat.v1.nn
        strides_and_padding = ([1, 1, 1, 1], "VALID")
        return [
            nn.conv2d(x, w, *strides_and_padding),
            nn.conv2d_backprop_filter(x, kernel.shape, dy, *strides_and_padding),
            nn.conv2d_backprop_input(images.shape, w, dy, *strides_and_padding),
        ]

    expected = [
        reference.convolve(images, kernel),
        reference.kernel_gradient(images, output_gradient, len(kernel)),
        reference.input_gradient(kernel, output_gradient),
    ]
    return compare(probe, compute, arrays, expected)


def compare(probe: Probe, compute: Callable[..., List[Any]], arrays: List[Any], expected: List[Any]) -> str:
    """Run `compute` on each device, and fail unless all of its results match the expected ones."""
    differences: Dict[str, Optional[float]] = {}
    for device in start_devices(probe):
        results = evaluate(probe, device, compute, arrays)
        errors = list(map(reference.relative_error, results, expected))
        differences[device] = None if None in errors else max(error or 0.0 for error in errors)
        probe.note(differences=differences)
    require_close(probe, differences)
    return "correct on " + ", ".join(probe.devices)
