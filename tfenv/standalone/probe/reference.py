"""This module makes the probe's data, and works out the right answers with NumPy in double precision.

The model is that of `model.py`: a convolution with ReLU, max pooling, a hidden Dense layer with ReLU, and
a Dense layer with softmax.
"""

from typing import Any, List, NamedTuple, Optional, Tuple

import numpy as np

TOLERANCE = 0.01  # a share of the largest value; a GPU's TF32 format keeps only 10 bits

# The kernel and the bias of the convolution, of the hidden layer, and of the last layer.
_WEIGHT_SHAPES = ((3, 3, 1, 8), (8,), (128, 16), (16,), (16, 2), (2,))


class ForwardPass(NamedTuple):
    """The model's outputs for some images, and the arrays on the way to them."""

    windows: Any  # the convolution's output: [image, row, window's row, column, window's column, channel]
    pooled: Any  # after ReLU and pooling, flattened
    hidden_sums: Any  # the hidden layer before ReLU
    hidden: Any
    outputs: Any  # the probability of each label


def random_arrays(*shapes: Tuple[int, ...]) -> List[Any]:
    """Return normally distributed arrays, the same on every run."""
    generator = np.random.RandomState(0)
    return [generator.standard_normal(shape).astype("float32") for shape in shapes]


def starting_weights() -> List[Any]:
    """Return the weights that every model starts from, in the order of Keras's `get_weights`."""
    return [0.1 * array for array in random_arrays(*_WEIGHT_SHAPES)]


def striped_images() -> Tuple[Any, Any]:
    """Return 256 noisy images and their labels: 0 for stripes across, and 1 for stripes down."""
    (images,) = random_arrays((256, 10, 10, 1))
    labels = np.arange(len(images), dtype="int32") % 2
    images[labels == 0, ::2] += 1
    images[labels == 1, :, ::2] += 1
    return images, labels


def relative_error(actual: Any, expected: Any) -> Optional[float]:
    """Return the largest difference as a share of the largest right value, or None if it is not a number."""
    if np.shape(actual) != np.shape(expected):
        return None
    with np.errstate(all="ignore"):
        largest_difference = np.abs(actual - expected).max()
        error = float(largest_difference / np.abs(expected).max())
    return error if np.isfinite(error) else None


def _patches(images: Any, size: int) -> Any:
    """Return each square patch, indexed as [image, row, column, patch row, patch column, channel]."""
    count, height, width, channels = images.shape
    rows, columns = height - size + 1, width - size + 1
    patches = np.empty((count, rows, columns, size, size, channels), "float64")
    for top in range(size):
        for left in range(size):
            patches[:, :, :, top, left] = images[:, top : top + rows, left : left + columns]
    return patches


def convolve(images: Any, kernel: Any) -> Any:
    """Return the convolution of the images with a square kernel, with a stride of 1 and no padding."""
    return np.tensordot(_patches(images, len(kernel)), kernel, axes=3)


def kernel_gradient(images: Any, output_gradient: Any, size: int) -> Any:
    """Return the gradient of a convolution with respect to its kernel."""
    position_axes = [0, 1, 2]  # image, row and column
    return np.tensordot(_patches(images, size), output_gradient, axes=(position_axes, position_axes))


def input_gradient(kernel: Any, output_gradient: Any) -> Any:
    """Return the gradient of a convolution with respect to its images."""
    border = (len(kernel) - 1, len(kernel) - 1)
    padded = np.pad(output_gradient, [(0, 0), border, border, (0, 0)], "constant")
    # Turn the kernel half round, and swap its input and output channels.
    reversed_kernel = kernel[::-1, ::-1].transpose(0, 1, 3, 2)
    return convolve(padded, reversed_kernel)


def forward(weights: List[Any], images: Any) -> ForwardPass:
    """Run the model with these weights on the images."""
    kernel, kernel_bias, hidden_weights, hidden_bias, output_weights, output_bias = weights
    features = convolve(images, kernel) + kernel_bias
    count, rows, columns, channels = features.shape
    windows = features.reshape(count, rows // 2, 2, columns // 2, 2, channels)
    pooled = np.maximum(windows.max(axis=(2, 4)), 0).reshape(count, -1)
    hidden_sums = pooled.dot(hidden_weights) + hidden_bias
    hidden = np.maximum(hidden_sums, 0)
    scores = hidden.dot(output_weights) + output_bias

    # Softmax. Subtracting the largest score keeps the exponentials from overflowing.
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    outputs = odds / odds.sum(axis=1, keepdims=True)
    return ForwardPass(windows, pooled, hidden_sums, hidden, outputs)


def loss(weights: List[Any], images: Any, labels: Any) -> float:
    """Return the mean cross-entropy."""
    outputs = forward(weights, images).outputs
    chances_of_right_label = outputs[np.arange(len(labels)), labels]
    return float(-np.log(chances_of_right_label).mean())


def gradients(weights: List[Any], images: Any, labels: Any) -> List[Any]:
    """Return the gradient of the loss with respect to each weight, by back-propagation."""
    kernel, _, hidden_weights, _, output_weights, _ = weights
    values = forward(weights, images)

    # Each `at_x` is the gradient of the loss with respect to x.
    one_hot_labels = np.eye(2)[labels]
    at_scores = (values.outputs - one_hot_labels) / len(labels)
    at_hidden = at_scores.dot(output_weights.T) * (values.hidden_sums > 0)
    at_pooled = at_hidden.dot(hidden_weights.T) * (values.pooled > 0)

    # Pooling passes the gradient to the largest value of each window.
    windows = values.windows
    largest = windows.max(axis=(2, 4), keepdims=True)
    at_windows = at_pooled.reshape(largest.shape) * (windows == largest)
    count, rows, _, columns, _, channels = windows.shape
    at_features = at_windows.reshape(count, rows * 2, columns * 2, channels)
    return [
        kernel_gradient(images, at_features, len(kernel)),
        at_features.sum(axis=(0, 1, 2)),
        values.pooled.T.dot(at_hidden),
        at_hidden.sum(axis=0),
        values.hidden.T.dot(at_scores),
        at_scores.sum(axis=0),
    ]


def steadiest_images(weights: List[Any], images: Any, count: int) -> Any:
    """Return the indices of the images whose gradients rounding is least likely to change.

    A gradient jumps where the input of a ReLU crosses zero, and where two values tie in a pooling window.
    A sound card may land on the other side of such a point, so these images are the farthest from one.
    """
    values = forward(weights, images)
    # The four values of each window go on the last axis.
    windows = values.windows.transpose(0, 1, 3, 5, 2, 4).reshape(len(images), -1, 4)
    ranked = np.sort(windows, axis=2)
    largest, second = ranked[:, :, -1], ranked[:, :, -2]
    distances = np.concatenate([largest - second, np.abs(largest), np.abs(values.hidden_sums)], axis=1)
    nearest_jump = distances.min(axis=1)
    return np.argsort(-nearest_jump)[:count]
