"""This module finds a Jupyter kernel by name, and works out how Jupyter would start it."""

import json
import os
import re
import shutil
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfenv import store
from tfenv.editors.jupyter_paths import find_visible_kernels, jupyter_prefix
from tfenv.editors.kernel_spec import SPEC_FILE, KernelSpec, read_spec
from tfenv.errors import BadRequest, TfenvError
from tfenv.platforms import interpreter_in
from tfenv.probe.kernel_cells import cell_arguments, scratch_folder
from tfenv.util.process import run_child
from tfenv.util.words import find_nearest_name

# The name of an interpreter's file, such as python3.10 or pythonw.exe.
_PYTHON_NAME = re.compile(r"python[\d.]*w?(\.exe)?", re.IGNORECASE)
_START_SECONDS = 120
_PRINT_PYTHON_CELL = "import json, sys; print('@tfenv-python ' + json.dumps(sys.executable))"
_PRINTED_PYTHON = re.compile(r'@tfenv-python (".*")')


@dataclass(frozen=True)
class Kernel:
    """A Jupyter kernel, with everything that is needed to start it."""

    name: str
    python: Path
    env: Mapping[str, str]  # every variable that it starts with
    argv: tuple[str, ...]


def find_kernel(name: str) -> Kernel:
    """Find a kernel by its name, by the name that Jupyter shows, or by the name of its tfenv environment."""
    spec = _find_spec(name)
    if spec.language != "python":
        raise BadRequest(
            f"The kernel {spec.name} runs {spec.language}, not Python",
            hint="Choose a Python kernel. `jupyter kernelspec list` shows all your kernels.",
        )
    env = _start_variables(spec)
    argv = _start_command(spec, env)
    python = Path(argv[0])
    if not _PYTHON_NAME.fullmatch(python.name):
        python = _ask_kernel_for_its_python(spec, argv, env)
    return Kernel(spec.name, python, env, argv)


def _find_spec(name: str) -> KernelSpec:
    folders_by_name = find_visible_kernels()
    if name.lower() in folders_by_name:
        return read_spec(folders_by_name[name.lower()])

    environment = store.find_environment(name)
    for folder in folders_by_name.values():
        try:
            spec = read_spec(folder)
        except BadRequest:
            continue  # another kernel's damaged file must not hide this one
        if spec.display_name == name:
            return spec
        if environment and spec.tfenv_prefix == str(environment.prefix):
            return spec
    raise _unknown_kernel_error(name, sorted(folders_by_name), environment)


def _unknown_kernel_error(
    name: str, known_names: Sequence[str], environment: store.Environment | None
) -> BadRequest:
    nearest = find_nearest_name(name.lower(), known_names)
    if environment:
        hint = f"Register it with `tfenv kernel {environment.name}`."
    elif nearest:
        hint = f"Did you mean `{nearest}`?"
    else:
        hint = "To make an environment a kernel, run `tfenv kernel NAME`."
    context = f"The kernels are {', '.join(known_names)}." if known_names else ""
    return BadRequest(f"There is no Jupyter kernel named {name!r}", context=context, hint=hint)


def _start_variables(spec: KernelSpec) -> dict[str, str]:
    """Return this process's variables with the kernel's own, in which `${NAME}` is filled in."""
    variables = dict(os.environ)
    for name, value in spec.env.items():
        key = name.upper() if os.name == "nt" else name  # as in `os.environ`
        variables[key] = string.Template(value).safe_substitute(os.environ)
    return variables


def _start_command(spec: KernelSpec, env: Mapping[str, str]) -> tuple[str, ...]:
    """Return the kernel's command, with the path of its program in place of the first word."""
    words = [word.replace("{resource_dir}", str(spec.directory)) for word in spec.argv]
    program, *arguments = map(os.path.expanduser, words)

    if _PYTHON_NAME.fullmatch(program):  # Jupyter takes a bare `python` to mean its own
        jupyters_python = _find_jupyters_python(spec)
        if jupyters_python:
            return (str(jupyters_python), *arguments)
    path = shutil.which(program, path=env.get("PATH"))
    if path is None:
        raise TfenvError(
            f"The kernel {spec.name} cannot start: it runs {program}, which does not exist",
            context=f"That path is in {spec.directory / SPEC_FILE}.",
            hint="Its environment was moved or deleted. Make another with `tfenv create --jupyter`, "
            f"and remove this kernel with `jupyter kernelspec remove {spec.name}`.",
        )
    return (path, *arguments)


def _find_jupyters_python(spec: KernelSpec) -> Path | None:
    """Return the Python of the environment that holds this kernel's file, or else that of `jupyter`."""
    prefixes = []
    # An environment keeps its kernels in PREFIX/share/jupyter/kernels/NAME.
    if spec.directory.parts[-4:-2] == ("share", "jupyter"):
        prefixes.append(spec.directory.parents[3])
    prefixes.append(jupyter_prefix())
    for prefix in prefixes:
        python = interpreter_in(prefix)
        if python.is_file():
            return python
    return None


def _ask_kernel_for_its_python(spec: KernelSpec, argv: Sequence[str], env: Mapping[str, str]) -> Path:
    """Start a kernel whose command is a script, as on clusters, to see which Python it ends up in."""
    client_python = _find_jupyters_python(spec) or "python"
    with scratch_folder() as scratch:
        arguments = cell_arguments(_PRINT_PYTHON_CELL, kernel_command=argv, scratch=scratch)
        result = run_child([client_python, *arguments], env=env, timeout=_START_SECONDS)
    printed = _PRINTED_PYTHON.search(result.stdout)
    if printed is None:
        raise TfenvError(
            f"The kernel {spec.name} did not start",
            context=(result.stdout + result.stderr)[-2000:],
            hint=f"It starts through {argv[0]}. Check that script, and that `jupyter` is on PATH.",
        )
    return Path(json.loads(printed[1]))
