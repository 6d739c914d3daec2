"""The variables that an interpreter sees from an editor, and those that it sees once activated."""

import json
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tfenv.diagnose.installed import is_inside
from tfenv.store.activation import activated
from tfenv.util.process import Argv, run_child

_LISTS = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONPATH")
_MARKERS = ("VIRTUAL_ENV", "CONDA_PREFIX")
_SHELL_OWN = ("_", "PS1", "PWD", "OLDPWD", "SHLVL", "PROMPT", "LC_CTYPE", "CONDA_DEFAULT_ENV")
_PRINT = "import json, os; print(); print(json.dumps(dict(os.environ)))"
# The scripts arrive as arguments, so no path is ever read as shell text.
_SOURCE = 'python=$1 code=$2; shift 2; for script; do . "$script" >&2; done; exec "$python" -I -c "$code"'
_SECONDS = 20


def as_activated(prefix: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """With whatever the environment's own activation scripts set."""
    result = {**activated(prefix, variables), **_conda_variables(prefix)}
    if command := _script_runner(prefix):
        with suppress(OSError, ValueError, IndexError):
            done = run_child(command, env=result, timeout=_SECONDS)
            return dict(json.loads(done.stdout.splitlines()[-1]))
    return result


def as_unactivated(prefix: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """If this environment is the active one, take back what activating it added."""
    if not any(name in variables and _same(Path(variables[name]), prefix) for name in _MARKERS):
        return dict(variables)
    bare = {name: variables[name] for name in ("HOME", "SYSTEMROOT", "COMSPEC") if name in variables}
    bare["PATH"] = os.defpath
    added = changes(bare, as_activated(prefix, bare))
    result = {}
    for name, value in variables.items():
        if name in _LISTS:
            ours = set(added.get(name, "").split(os.pathsep)) - set(bare.get(name, "").split(os.pathsep))
            entries = (entry for entry in value.split(os.pathsep) if entry not in ours)
            value = os.pathsep.join(entry for entry in entries if not is_inside(Path(entry), prefix))
            if value:
                result[name] = value
        elif added.get(name) != value and not (name in _MARKERS and _same(Path(value), prefix)):
            result[name] = value
    return result


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    """What activation set, less its own book-keeping."""
    return {
        name: value
        for name, value in after.items()
        if before.get(name) != value
        and name not in _SHELL_OWN
        and "VIRTUAL_" not in name
        and name not in _MARKERS
    }


def _same(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _conda_variables(prefix: Path) -> dict[str, str]:
    """Those of `conda env config vars set`."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        stored = json.loads((prefix / "conda-meta" / "state").read_bytes())["env_vars"]
        return {name: str(value) for name, value in stored.items() if value != "***unset***"}
    return {}


def _script_runner(prefix: Path) -> Argv | None:
    windows = sys.platform == "win32"
    own = prefix / "Scripts" / "activate.bat" if windows else prefix / "bin" / "activate"
    scripts = sorted(prefix.glob(f"etc/conda/activate.d/*.{'bat' if windows else 'sh'}"))
    if (prefix / "pyvenv.cfg").is_file() and own.is_file():
        scripts.append(own)
    if not scripts:
        return None
    if not windows:
        return [shutil.which("bash") or "/bin/sh", "-c", _SOURCE, "sh", sys.executable, _PRINT, *scripts]
    if any(set(str(path)) & set('&|<>^%"') for path in (*scripts, sys.executable)):
        return None  # cmd has no quoting that keeps these as text
    calls = [word for script in scripts for word in ("call", str(script), "&")]
    return [os.environ.get("COMSPEC", "cmd"), "/d", "/c", *calls, sys.executable, "-I", "-c", _PRINT]
