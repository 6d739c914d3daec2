"""This module works out the variables that an environment has when it is activated, and when it is not.

An editor starts Python without activation. That is why a script can work at a prompt and fail in PyCharm.
"""

import json
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfenv.diagnose.installation import is_inside
from tfenv.platforms import is_virtual_environment
from tfenv.store.activation import UV_CONSTRAINT, make_activated_variables
from tfenv.util.process import Argv, run_child

_PATH_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONPATH")
_PREFIX_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX")  # these name the active environment
_SHELL_VARIABLES = ("_", "PS1", "PWD", "OLDPWD", "SHLVL", "PROMPT", "LC_CTYPE", "CONDA_DEFAULT_ENV")
_NEEDED_TO_START_A_SHELL = ("HOME", "SYSTEMROOT", "COMSPEC")

_PRINT_VARIABLES = "import json, os; print(); print(json.dumps(dict(os.environ)))"
# The scripts arrive as arguments, so no path is ever read as shell text.
_SOURCE_SCRIPTS = (
    'python=$1 code=$2; shift 2; for script; do . "$script" >&2; done; exec "$python" -I -c "$code"'
)
_SPECIAL_TO_CMD = frozenset('&|<>^%"')
_SECONDS_FOR_SCRIPTS = 20


def apply_activation(prefix: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables as activating the environment leaves them. This runs its activation scripts."""
    before_scripts = {**make_activated_variables(prefix, variables), **_read_conda_variables(prefix)}
    command = _command_to_run_scripts(prefix)
    if command is None:
        return before_scripts
    try:
        child = run_child(command, env=before_scripts, timeout=_SECONDS_FOR_SCRIPTS)
        last_line = child.stdout.splitlines()[-1]
        after_scripts = dict(json.loads(last_line))
    except (OSError, ValueError, IndexError):
        return before_scripts
    # A script's own copy of the folder is wrong after a move, or if cmd reads it in another code page.
    prefix_variables = {name: before_scripts[name] for name in _PREFIX_VARIABLES if name in before_scripts}
    return after_scripts | prefix_variables


def undo_activation(prefix: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables without what activating this environment added, if it is the active one."""
    if not any(_names_environment(name, value, prefix) for name, value in variables.items()):
        return dict(variables)

    # Activating it in a nearly empty shell shows what activation adds.
    minimal = {name: variables[name] for name in _NEEDED_TO_START_A_SHELL if name in variables}
    minimal["PATH"] = os.defpath
    added = activation_changes(minimal, apply_activation(prefix, minimal))

    remaining = {}
    for name, value in variables.items():
        if name in _PATH_VARIABLES:
            added_entries = _entries_of(name, added) - _entries_of(name, minimal)
            shortened = _remove_entries(value, added_entries, prefix)
            if shortened:
                remaining[name] = shortened
        elif added.get(name) != value and not _names_environment(name, value, prefix):
            remaining[name] = value
    return remaining


def activation_changes(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that activation set, without those that are only book-keeping."""
    return {
        name: value
        for name, value in after.items()
        if before.get(name) != value and not _is_bookkeeping(name)
    }


def _is_bookkeeping(name: str) -> bool:
    return name in (*_SHELL_VARIABLES, *_PREFIX_VARIABLES, UV_CONSTRAINT) or "VIRTUAL_" in name


def _names_environment(name: str, value: str, prefix: Path) -> bool:
    """Tell whether this variable says that the environment at `prefix` is the active one."""
    return name in _PREFIX_VARIABLES and os.path.realpath(value) == os.path.realpath(prefix)


def _entries_of(name: str, variables: Mapping[str, str]) -> set[str]:
    return set(variables.get(name, "").split(os.pathsep))


def _remove_entries(search_path: str, unwanted: set[str], prefix: Path) -> str:
    """Remove these entries from a value such as PATH's, and every entry that is inside the environment."""
    entries = search_path.split(os.pathsep)
    kept = [entry for entry in entries if entry not in unwanted and not is_inside(Path(entry), prefix)]
    return os.pathsep.join(kept)


def _read_conda_variables(prefix: Path) -> dict[str, str]:
    """Return the variables that `conda env config vars set` has stored in the environment."""
    try:
        state = json.loads((prefix / "conda-meta" / "state").read_bytes())
        return {name: str(value) for name, value in state["env_vars"].items() if value != "***unset***"}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def _command_to_run_scripts(prefix: Path) -> Argv | None:
    """Return a command that runs the activation scripts and prints the variables, or None if none can."""
    scripts = _find_scripts(prefix)
    if not scripts:
        return None
    if sys.platform == "win32":
        return _cmd_command(scripts)
    shell = shutil.which("bash") or "/bin/sh"
    return [shell, "-c", _SOURCE_SCRIPTS, "sh", sys.executable, _PRINT_VARIABLES, *scripts]


def _find_scripts(prefix: Path) -> list[Path]:
    """Return the scripts that conda's packages have installed, and a virtual environment's own."""
    if sys.platform == "win32":
        conda_scripts, venv_script = "etc/conda/activate.d/*.bat", prefix / "Scripts" / "activate.bat"
    else:
        conda_scripts, venv_script = "etc/conda/activate.d/*.sh", prefix / "bin" / "activate"
    scripts = sorted(prefix.glob(conda_scripts))
    if is_virtual_environment(prefix) and venv_script.is_file():
        scripts.append(venv_script)
    return scripts


def _cmd_command(scripts: Sequence[Path]) -> Argv | None:
    for path in (*scripts, sys.executable):
        if _SPECIAL_TO_CMD.intersection(str(path)):
            return None  # cmd has no quoting that keeps these characters as text
    command = [os.environ.get("COMSPEC", "cmd"), "/d", "/c"]
    for script in scripts:
        command += ["call", str(script), "&"]
    return [*command, sys.executable, "-I", "-c", _PRINT_VARIABLES]
