"""Build a pinned TensorFlow environment, and prove it by training a model inside it."""

__version__ = "0.1.0"
