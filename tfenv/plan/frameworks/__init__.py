"""This package lets PyTorch and JAX, which we call frameworks, share one copy of CUDA with TensorFlow.

Both require NVIDIA's wheels, and PyTorch pins them exactly. So the stack's pins change to versions that the
framework accepts, as long as TensorFlow can load those too. On the conda back end these wheels take the place
of conda's CUDA.

Enter at `shared_stack.adapt_to_frameworks`.

- `requests` finds what the user's packages ask of each framework.
- `compatibility` finds the builds of a framework that one TensorFlow can work with.
- `pins` changes a stack's pins to suit those builds.
"""
