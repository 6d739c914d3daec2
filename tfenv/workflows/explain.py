"""This module does the job of `tfenv explain`: it reads a log, and names the cause of its failure."""

import os
import textwrap
from pathlib import Path
from typing import BinaryIO

from tfenv.diagnose.explain import Explanation, explain_log
from tfenv.diagnose.explain.decoding import decode_log
from tfenv.errors import BadRequest

_LONGEST_PATH_SHOWN = 200  # people paste a whole log where its path should go


def explain_file(path: str | Path, exit_code: int | None) -> Explanation:
    """Explain a saved log. `exit_code` says how the program ended, if the log does not."""
    try:
        with Path(path).open("rb") as stream:
            return explain_stream(stream, str(path), exit_code)
    except (OSError, ValueError) as error:
        is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        reason = "it is a folder" if is_folder else getattr(error, "strerror", error)
        raise BadRequest(
            f"Cannot read {textwrap.shorten(str(path), _LONGEST_PATH_SHOWN)}: {reason}",
            hint="Give the path of a saved log, or run `tfenv explain -` and paste the text.",
        ) from error


def explain_stream(stream: BinaryIO, name: str, exit_code: int | None) -> Explanation:
    """Explain a log of any size that arrives as bytes. `name` is what an error calls it."""
    return explain_log(decode_log(stream, name), exit_code=exit_code)
