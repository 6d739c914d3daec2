"""This module compares the dotted names of Python modules."""


def is_within(module: str, parent: str) -> bool:
    """Tell whether a module is this parent itself, or lies under it, as `keras.layers` does under `keras`."""
    return f"{module}.".startswith(f"{parent}.")
