"""This module has what all exported files share: the comment at the top, and the way that lines end."""

from collections.abc import Iterable

from tfenv.export.escaping import checked_word
from tfenv.target import Target

# `tfenv export` overwrites a file without `--force` only if its first line has this.
SIGNATURE = "Written by `tfenv export`"


def describe_target(target: Target) -> str:
    """Return a summary such as `TensorFlow 2.8.4, Python 3.10, CUDA 11.2, cuDNN 8.1, linux-64`."""
    device = f"CUDA {target.cuda}, cuDNN {target.cudnn}" if target.cuda else target.device.upper()
    return (
        f"TensorFlow {target.tensorflow}, Python {target.python}, {device}, {checked_word(target.platform)}"
    )


def header_comment(target: Target, *instructions: str, comment_mark: str = "#") -> list[str]:
    """Return the lines that start a file. They say what it holds, and how to use it."""
    lines = [f"{SIGNATURE}: {describe_target(target)}.", *instructions]
    return [f"{comment_mark} {line}" for line in lines]


def join_lines(lines: Iterable[str]) -> str:
    """Return the text of a file, ending in a line feed."""
    return "\n".join(lines) + "\n"
