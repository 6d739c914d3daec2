"""This module is the `matmul` and `convolution` stages. On a GPU, cuBLAS and cuDNN compute them."""

from typing import Any, List

import tensorflow as tf

from . import reference
from .computing import check_on_each_device
from .state import Probe


def check_matmul(probe: Probe) -> str:
    """Check the product of two matrices."""
    left, right = reference.random_arrays((64, 96), (96, 32))

    def multiply(left: Any, right: Any) -> List[Any]:
        return [tf.matmul(left, right)]

    return check_on_each_device(probe, multiply, inputs=[left, right], expected=[left.dot(right)])


def check_convolution(probe: Probe) -> str:
    """Check the forward pass and both gradients: cuDNN keeps these in different libraries."""
    images_shape, kernel_shape, output_shape = (4, 10, 10, 8), (3, 3, 8, 16), (4, 8, 8, 16)
    images, kernel, output_gradient = reference.random_arrays(images_shape, kernel_shape, output_shape)

    def convolve(images: Any, kernel: Any, output_gradient: Any) -> List[Any]:
        nn = tf.compat.v1.nn
        strides = [1, 1, 1, 1]
        return [
            nn.conv2d(images, kernel, strides, "VALID"),
            nn.conv2d_backprop_filter(images, kernel_shape, output_gradient, strides, "VALID"),
            nn.conv2d_backprop_input(images_shape, kernel, output_gradient, strides, "VALID"),
        ]

    expected = [
        reference.convolve(images, kernel),
        reference.kernel_gradient(images, output_gradient, len(kernel)),
        reference.input_gradient(kernel, output_gradient),
    ]
    return check_on_each_device(probe, convolve, inputs=[images, kernel, output_gradient], expected=expected)
