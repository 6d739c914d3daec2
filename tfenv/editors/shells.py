"""This module builds the command for `tfenv shell`: the user's own shell, with the environment active.

Setting PATH is not enough, because the user's start-up files may activate another environment. So each shell
gets a script that runs after them, and puts the environment first again. The scripts read these variables,
so that no shell ever takes a path or a name for code:

- `TFENV_SHELL_NAME`: the environment's name, for the prompt.
- `TFENV_SHELL_PREFIX`: its folder.
- `TFENV_SHELL_VARIABLE`: the variable to set to that folder, `CONDA_PREFIX` or `VIRTUAL_ENV`.
- `TFENV_SHELL_PROGRAMS`: the folders to put first on PATH.
- `TFENV_SHELL_UV_CONSTRAINT`: the value for `UV_CONSTRAINT`, if there is one.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from tfenv.store import Environment
from tfenv.store.activation import UV_CONSTRAINT, make_activated_variables, program_dirs
from tfenv.util.process.programs import find_program_of

_STARTUP_DIR = Path(__file__).with_name("startup")

# `_tfenv_status` hands the last command's exit status on to the user's own prompt.
_FISH_SCRIPT = """
set -gx PATH (string split : -- $TFENV_SHELL_PROGRAMS) $PATH
set -gx $TFENV_SHELL_VARIABLE $TFENV_SHELL_PREFIX
if test -n "$TFENV_SHELL_UV_CONSTRAINT"
    set -gx UV_CONSTRAINT $TFENV_SHELL_UV_CONSTRAINT
end
if functions -q fish_prompt
    functions -c fish_prompt _tfenv_users_prompt
    function _tfenv_status; return $argv[1]; end
    function fish_prompt
        set -l last $status
        printf '(%s) ' $TFENV_SHELL_NAME
        _tfenv_status $last
        _tfenv_users_prompt
    end
end
"""

# This is passed as a command, because Windows' default policy refuses to run a script file.
_POWERSHELL_SCRIPT = (
    "$env:PATH = $env:TFENV_SHELL_PROGRAMS + [IO.Path]::PathSeparator + $env:PATH; "
    "[Environment]::SetEnvironmentVariable($env:TFENV_SHELL_VARIABLE, $env:TFENV_SHELL_PREFIX); "
    "if ($env:TFENV_SHELL_UV_CONSTRAINT) { $env:UV_CONSTRAINT = $env:TFENV_SHELL_UV_CONSTRAINT }; "
    "$global:TfenvUsersPrompt = $function:prompt; "
    "function global:prompt { '(' + $env:TFENV_SHELL_NAME + ') ' + (& $global:TfenvUsersPrompt) }"
)

# The arguments that make each shell run its script.
_ARGUMENTS = {
    "bash": ("--rcfile", str(_STARTUP_DIR / "bashrc")),
    "zsh": (),
    "fish": ("--init-command", _FISH_SCRIPT),
    "pwsh": ("-NoLogo", "-NoExit", "-Command", _POWERSHELL_SCRIPT),
    "powershell": ("-NoLogo", "-NoExit", "-Command", _POWERSHELL_SCRIPT),
    "cmd": ("/K", "call", "%TFENV_SHELL_SCRIPT%"),
}
SHELLS = tuple(_ARGUMENTS)


def find_user_shell() -> str:
    """Return the name or the path of the shell that the user works in."""
    if sys.platform != "win32":
        return os.environ.get("SHELL") or "sh"
    # No variable names the shell on Windows, so look for the nearest one among the parent processes.
    import psutil  # imported here to keep start-up quick

    with suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            program = str(find_program_of(parent.pid))
            if _shell_name(program) in SHELLS:
                return program
    return os.environ.get("COMSPEC") or "cmd"


def shell_command(
    shell: str, environment: Environment, inherited_variables: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Return the command that starts this shell, and its variables.

    A shell that is not one of `SHELLS` gets only the variables.
    """
    name = _shell_name(shell)
    prefix = environment.prefix
    variables = make_activated_variables(prefix, inherited_variables) | {
        "TFENV_SHELL_NAME": environment.name,
        "TFENV_SHELL_PREFIX": str(prefix),
        "TFENV_SHELL_VARIABLE": "CONDA_PREFIX" if environment.target.backend == "conda" else "VIRTUAL_ENV",
        "TFENV_SHELL_PROGRAMS": _format_search_path(program_dirs(prefix), name),
    }
    variables["TFENV_SHELL_UV_CONSTRAINT"] = variables.get(UV_CONSTRAINT, "")
    if name == "zsh":
        # zsh has no option for a start-up file. It reads tfenv's from ZDOTDIR, which restores the user's.
        variables["TFENV_SHELL_ZDOTDIR"] = inherited_variables.get("ZDOTDIR", "")
        variables["ZDOTDIR"] = str(_STARTUP_DIR / "zsh")
    elif name == "cmd":
        script = _STARTUP_DIR / "activate.cmd"
        variables["TFENV_SHELL_SCRIPT"] = f'"{script}"'
    return [shell, *_ARGUMENTS.get(name, ())], variables


def _format_search_path(folders: Sequence[Path], shell_name: str) -> str:
    """Join folders in the way that this shell spells PATH."""
    if shell_name == "bash" and sys.platform == "win32":
        return ":".join(_git_bash_path(folder) for folder in folders)
    return os.pathsep.join(str(folder) for folder in folders)


def _git_bash_path(folder: Path) -> str:
    """Return a folder such as `C:/env` as Git Bash spells it: `/C/env`."""
    return "/" + folder.as_posix().replace(":", "", 1)


def _shell_name(shell: str) -> str:
    """Return `bash` for `/bin/bash` or `BASH.EXE`."""
    return PureWindowsPath(shell).name.lower().removesuffix(".exe")  # this class splits at both slashes
