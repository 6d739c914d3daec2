"""This module runs a cell of code in a new Jupyter kernel, by way of `standalone/kernel_client.py`."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tfenv import standalone
from tfenv.host.packing import program_arguments
from tfenv.util.files import delete_tree


def cell_arguments(code: str, *, kernel_command: Sequence[str], scratch: Path) -> list[str]:
    """Return the arguments that make a Python start a kernel, and run this code in it."""
    settings = {"argv": kernel_command, "scratch": str(scratch), "code": code}
    return program_arguments(standalone.FOLDER / "kernel_client.py", settings)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Make a folder for the files of some kernels, and delete it when the block ends."""
    folder = Path(tempfile.mkdtemp(prefix="tfenv-"))
    try:
        yield folder
    finally:
        with suppress(OSError):  # on Windows, a kernel that is still dying holds its files
            delete_tree(folder)
