"""Jupyter's kernel specifications: finding, writing and removing them, with no Jupyter installed."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.store import Environment, path_key
from tfenv.store.activation import program_dirs
from tfenv.util.files import delete_tree, read_text, write_atomically

KERNEL_FORMAT = 1
SPEC_FILE = "kernel.json"


@dataclass(frozen=True)
class KernelSpec:
    directory: Path
    display_name: str
    language: str
    argv: tuple[str, ...]
    env: Mapping[str, str]
    made_for: str | None  # the prefix of the environment, if tfenv wrote this

    @property
    def name(self) -> str:
        return self.directory.name.lower()


def user_kernels_dir() -> Path:
    """The folder that `jupyter kernelspec install --user` writes to."""
    return _user_data_dir() / "kernels"


def jupyter_prefix() -> Path:
    """The environment of the `jupyter` command, else tfenv's own."""
    jupyter = shutil.which("jupyter")
    return Path(os.path.realpath(jupyter)).parent.parent if jupyter else Path(sys.prefix)


def visible_kernels() -> dict[str, Path]:
    """The kernels that the user's Jupyter lists, by name. Of two with one name, the first wins."""
    chosen = [Path(entry) for entry in os.environ.get("JUPYTER_PATH", "").split(os.pathsep) if entry]
    prefix = jupyter_prefix()
    own = [prefix / "share" / "jupyter", _user_data_dir()]
    if (
        not any((prefix / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
        or (prefix / "condabin").exists()
    ):
        own.reverse()  # only inside an environment does Jupyter prefer that environment's kernels
    if sys.platform == "win32":
        system = [Path(os.environ.get("PROGRAMDATA", "C:/ProgramData"), "jupyter")]
    else:
        system = [Path("/usr/local/share/jupyter"), Path("/usr/share/jupyter")]
    found: dict[str, Path] = {}
    for folder in (*chosen, *own, *system):
        for directory in spec_dirs(folder / "kernels"):
            found.setdefault(directory.name.lower(), directory)
    return found


def spec_dirs(folder: Path) -> list[Path]:
    try:
        return sorted(entry for entry in folder.iterdir() if (entry / SPEC_FILE).is_file())
    except OSError:
        return []


def readable_specs(folder: Path) -> Iterator[KernelSpec]:
    for directory in spec_dirs(folder):
        with suppress(BadRequest):
            yield read_spec(directory)


def read_spec(directory: Path) -> KernelSpec:
    path = directory / SPEC_FILE
    hint = "Register the kernel again: `tfenv kernel NAME`, or `python -m ipykernel install --user`."
    try:
        spec = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"{path} is not valid JSON: {error}", hint=hint) from error
    argv, env = _member(spec, "argv"), _member(spec, "env") or {}
    if not (isinstance(argv, list) and argv and isinstance(env, dict)) or not all(
        isinstance(word, str) and "\0" not in word for word in (*argv, *env, *env.values())
    ):
        raise BadRequest(f"{path} needs `argv`, a list of words, and only text in `env`", hint=hint)
    prefix = _member(spec, "metadata", "tfenv", "prefix")
    return KernelSpec(
        directory=directory,
        display_name=str(spec.get("display_name", directory.name)),
        language=str(spec.get("language", "python")).lower(),
        argv=tuple(argv),
        env=env,
        made_for=prefix if isinstance(prefix, str) else None,
    )


def kernels_of(prefix: Path) -> list[KernelSpec]:
    return [spec for spec in readable_specs(user_kernels_dir()) if spec.made_for == str(prefix)]


def write_kernel(environment: Environment) -> KernelSpec:
    """Write or refresh the environment's kernel. Another kernel of the same name is left alone."""
    prefix = environment.prefix
    existing = kernels_of(prefix)
    directory = existing[0].directory if existing else _free_directory(environment)
    # So that `!pip` in a notebook is this environment's. Jupyter expands `$`; TensorFlow needs none of it.
    programs = [str(folder).replace("$", "$$") for folder in program_dirs(prefix)]
    spec = {
        "argv": [str(environment.python), "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": f"TensorFlow {environment.target.tensorflow} ({directory.name})",
        "language": "python",
        "env": {"PATH": os.pathsep.join([*programs, "${PATH}"])},
        "metadata": {"debugger": True, "tfenv": {"format": KERNEL_FORMAT, "prefix": str(prefix)}},
    }
    write_atomically(directory / SPEC_FILE, json.dumps(spec, indent=1) + "\n")
    return read_spec(directory)


def remove_kernels(prefix: Path) -> list[str]:
    removed = kernels_of(prefix)
    for spec in removed:
        delete_tree(spec.directory)
    return [spec.name for spec in removed]


def _free_directory(environment: Environment) -> Path:
    # Jupyter allows only these characters, and ignores case.
    name = "tfenv-" + re.sub(r"[^a-z0-9._-]", "_", environment.name.lower())
    taken = {directory.name.lower() for directory in spec_dirs(user_kernels_dir())}
    return user_kernels_dir() / (f"{name}-{path_key(environment.prefix)[:6]}" if name in taken else name)


def _member(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _user_data_dir() -> Path:
    if chosen := os.environ.get("JUPYTER_DATA_DIR"):
        return Path(chosen)
    if os.environ.get("JUPYTER_PLATFORM_DIRS", "0").lower() not in ("no", "n", "false", "off", "0", "0.0"):
        import platformdirs

        return platformdirs.user_data_path("jupyter" if sys.platform == "linux" else "Jupyter", False)
    if sys.platform == "win32":
        roaming = os.environ.get("APPDATA")
        return Path(roaming, "jupyter") if roaming else Path.home() / ".jupyter" / "data"
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Jupyter"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share", "jupyter")
