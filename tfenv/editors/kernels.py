"""This module writes and removes the Jupyter kernel of a tfenv environment.

A kernel's metadata names its environment. That is how tfenv knows its own, and it touches no other.
"""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from tfenv.editors.jupyter_paths import user_kernels_dir
from tfenv.editors.kernel_spec import SPEC_FILE, KernelSpec, list_kernel_dirs, read_spec
from tfenv.errors import BadRequest, TfenvError
from tfenv.store import Environment, path_key
from tfenv.store.activation import program_dirs
from tfenv.util.files import delete_tree, write_atomically
from tfenv.util.microsoft_store import is_redirected
from tfenv.util.process import run_child

_METADATA_FORMAT = 1  # the version of what tfenv stores under `metadata.tfenv`

# A character that Jupyter does not allow in a kernel's name. It ignores case.
_FORBIDDEN_IN_NAME = re.compile(r"[^a-z0-9._-]")
_NAME_SUFFIX_CHARACTERS = 6
_OWN_DISPLAY_NAME = re.compile(r"TensorFlow \S+ \(tfenv-\S+\)")  # TensorFlow 2.15.1 (tfenv-thesis)

# This program copies its input to the file that its argument names.
_WRITE_FILE = """
import pathlib, sys
path = pathlib.Path(sys.argv[1])
path.parent.mkdir(parents=True, exist_ok=True)
path.write_bytes(sys.stdin.buffer.read())
"""


def install_kernel(environment: Environment) -> str:
    """Write the environment's kernel, and return the name that Jupyter shows for it."""
    return write_kernel(environment).display_name


def write_kernel(environment: Environment) -> KernelSpec:
    """Write or refresh the environment's kernel. Another kernel of the same name is left alone."""
    prefix = environment.prefix
    existing = find_kernels_of(prefix)
    directory = existing[0].directory if existing else _unused_directory(environment)
    document = {
        "argv": [str(environment.python), "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": _make_display_name(environment, directory),
        "language": "python",
        "env": {"PATH": _search_path(prefix)},
        "metadata": {"debugger": True, "tfenv": {"format": _METADATA_FORMAT, "prefix": str(prefix)}},
    }
    _write_spec(directory / SPEC_FILE, document, environment)
    return read_spec(directory)


def rename_kernels(environment: Environment) -> None:
    """Put the environment's TensorFlow into the name that Jupyter shows, unless the user chose that name."""
    for spec in find_kernels_of(environment.prefix):
        display_name = _make_display_name(environment, spec.directory)
        if spec.display_name != display_name and _OWN_DISPLAY_NAME.fullmatch(spec.display_name):
            path = spec.directory / SPEC_FILE
            document = json.loads(path.read_bytes()) | {"display_name": display_name}
            _write_spec(path, document, environment)


def remove_kernels(prefix: Path) -> list[str]:
    """Delete the kernels that tfenv wrote for this environment, and return their names."""
    specs = find_kernels_of(prefix)
    for spec in specs:
        delete_tree(spec.directory)
    return [spec.name for spec in specs]


def find_kernels_of(prefix: Path) -> list[KernelSpec]:
    """Return the kernels that tfenv wrote for this environment."""
    specs = []
    for directory in list_kernel_dirs(user_kernels_dir()):
        try:
            spec = read_spec(directory)
        except BadRequest:
            continue  # a damaged kernel does not say whose it is
        if spec.tfenv_prefix == str(prefix):
            specs.append(spec)
    return specs


def _write_spec(path: Path, document: Mapping[str, object], environment: Environment) -> None:
    """Write a kernel's file where every Jupyter sees it."""
    text = json.dumps(document, indent=1) + "\n"
    if not is_redirected(path):
        write_atomically(path, text)
        return
    # The environment's Python does not come from the Microsoft Store, so Windows leaves its files in place.
    writer = run_child([environment.python, "-I", "-c", _WRITE_FILE, path], input=text)
    if writer.returncode:
        raise TfenvError(
            f"Cannot write the kernel to {path}",
            context=writer.stderr,
            hint="Check that you can write there. Or run tfenv with a Python from python.org.",
        )


def _make_display_name(environment: Environment, directory: Path) -> str:
    return f"TensorFlow {environment.target.tensorflow} ({directory.name})"


def _search_path(prefix: Path) -> str:
    """Return the kernel's PATH, so that `!pip` in a notebook is this environment's pip.

    Jupyter expands `$NAME` in it, so a folder's own `$` is doubled. TensorFlow does not depend on PATH.
    """
    folders = [str(folder).replace("$", "$$") for folder in program_dirs(prefix)]
    return os.pathsep.join([*folders, "${PATH}"])


def _unused_directory(environment: Environment) -> Path:
    """Return the folder for a new kernel. If its name is taken, a hash of the prefix is added."""
    kernels_dir = user_kernels_dir()
    name = "tfenv-" + _FORBIDDEN_IN_NAME.sub("_", environment.name.lower())
    taken_names = {directory.name.lower() for directory in list_kernel_dirs(kernels_dir)}
    if name in taken_names:
        name += "-" + path_key(environment.prefix)[:_NAME_SUFFIX_CHARACTERS]
    return kernels_dir / name
