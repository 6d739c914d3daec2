"""This module finds conda's and mamba's files, and reads them and the variables as conda does."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.network.user_config.layers import Layer
from tfenv.network.user_config.locations import is_readable_file, system_config_dirs, user_home
from tfenv.network.user_config.model import BROKEN_FILE_HINT
from tfenv.network.user_config.values import Table, as_paths, as_table, read_variables
from tfenv.util.documents import get_list, read_yaml_nodes
from tfenv.util.text import read_text

# conda takes each of these keys for the other.
_OTHER_SPELLINGS = {
    "channel": "channels",
    "verify_ssl": "ssl_verify",
    "client_cert": "client_ssl_cert",
    "client_cert_key": "client_ssl_cert_key",
}
# Matches `channels: #!final`, with which an administrator keeps stronger files from changing a setting.
_FINAL_KEY = re.compile(r"^(\w+):.*#!final\s*$", re.MULTILINE)


def read_conda_layers() -> list[Layer]:
    """Return the settings of each file and then of the variables, so the weakest come first."""
    layers = []
    final_keys: set[str] = set()
    for path in _list_files():
        if is_readable_file(path):
            layers.append(Layer(_select_settings(_read_file(path), final_keys), path))
            final_keys |= {_standard_key(key) for key in _FINAL_KEY.findall(read_text(path))}
    for prefix in ("CONDA_", "MAMBA_"):
        layers.append(Layer(_select_settings(read_variables(prefix), final_keys), variable_prefix=prefix))
    return layers


def _select_settings(document: Table, final_keys: set[str]) -> Table:
    settings = {_standard_key(key): value for key, value in document.items()}
    return {key: value for key, value in settings.items() if key not in final_keys}


def _standard_key(key: str) -> str:
    key = key.replace("-", "_")
    return _OTHER_SPELLINGS.get(key, key)


def _read_file(path: Path) -> Table:
    """Read one file. An alias gives the same object again, so it takes no more memory."""
    import yaml  # slow to import, and many users have no such file

    node = read_yaml_nodes(path, hint=BROKEN_FILE_HINT)
    if node is None:
        return {}
    try:
        document = yaml.BaseLoader("").construct_document(node)
    except yaml.YAMLError as error:
        raise BadRequest(f"{path} is not a valid conda configuration file", hint=BROKEN_FILE_HINT) from error
    settings = _apply_merge_key(as_table(document))
    return {key: _apply_merge_key(value) for key, value in settings.items()}


def _apply_merge_key(value: Any) -> Any:
    """Give a table the keys that its `<<: *other` stands for. Any other value comes back as it is."""
    if not isinstance(value, dict):
        return value
    merged: Table = {}
    for other in reversed(get_list(value.get("<<"))):
        merged |= as_table(other)
    return merged | value


def _list_files() -> list[Path]:
    """Return the files that conda or mamba would read, weakest first."""
    files = [file for folder in _list_folders() for file in _list_files_in(folder)]
    files += [user_home() / ".condarc", user_home() / ".mambarc"]
    for prefix in as_paths(os.environ.get("CONDA_PREFIX")):
        files += _list_files_in(prefix)
    # While `base` is active, the installation's own file comes twice. It must not win over the user's.
    return [*dict.fromkeys(files), *as_paths(os.environ.get("CONDARC"), os.environ.get("MAMBARC"))]


def _list_files_in(folder: Path) -> list[Path]:
    return [folder / ".condarc", folder / "condarc", *sorted((folder / "condarc.d").glob("*.y*ml"))]


def _list_folders() -> list[Path]:
    """Return the system's folders, then those of conda's own installation, then the user's."""
    if sys.platform == "win32":
        folders = [folder / "conda" for folder in system_config_dirs()]
    else:
        folders = [Path("/etc/conda"), Path("/var/lib/conda")]

    conda_program = os.environ.get("CONDA_EXE")
    if conda_program:
        folders.append(Path(conda_program).parent.parent)
    folders += as_paths(os.environ.get("CONDA_ROOT"), os.environ.get("MAMBA_ROOT_PREFIX"))

    folders += [folder / "conda" for folder in as_paths(os.environ.get("XDG_CONFIG_HOME"), "~/.config")]
    folders.append(user_home() / ".conda")
    return folders
