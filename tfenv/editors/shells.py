"""Starting the user's shell so that the environment comes first, even after their start-up files.

Paths and names travel in variables, so that no shell ever reads them as code.
"""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from tfenv.store import Environment
from tfenv.store.activation import activated, program_dirs
from tfenv.util.process.programs import program_of

_STARTUP = Path(__file__).with_name("startup")

_FISH = """
set -gx PATH (string split : -- $TFENV_SHELL_PROGRAMS) $PATH
set -gx $TFENV_SHELL_VARIABLE $TFENV_SHELL_PREFIX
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

# A command, because Windows' default policy refuses to run a script.
_POWERSHELL = (
    "$env:PATH = $env:TFENV_SHELL_PROGRAMS + [IO.Path]::PathSeparator + $env:PATH; "
    "[Environment]::SetEnvironmentVariable($env:TFENV_SHELL_VARIABLE, $env:TFENV_SHELL_PREFIX); "
    "$global:TfenvUsersPrompt = $function:prompt; "
    "function global:prompt { '(' + $env:TFENV_SHELL_NAME + ') ' + (& $global:TfenvUsersPrompt) }"
)

_ARGUMENTS = {
    "bash": ("--rcfile", str(_STARTUP / "bashrc")),
    "zsh": (),
    "fish": ("--init-command", _FISH),
    "pwsh": ("-NoLogo", "-NoExit", "-Command", _POWERSHELL),
    "powershell": ("-NoLogo", "-NoExit", "-Command", _POWERSHELL),
    "cmd": ("/K", "call", "%TFENV_SHELL_SCRIPT%"),
}
SHELLS = tuple(_ARGUMENTS)


def users_shell() -> str:
    if sys.platform != "win32":
        return os.environ.get("SHELL") or "sh"
    import psutil  # no variable names the shell on Windows

    with suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            program = str(program_of(parent.pid))
            if _kind(program) in SHELLS:
                return program
    return os.environ.get("COMSPEC") or "cmd"


def shell_command(
    shell: str, environment: Environment, inherited: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The words and the variables. A shell of another kind gets the variables alone."""
    kind, prefix = _kind(shell), environment.prefix
    variables = activated(prefix, inherited) | {
        "TFENV_SHELL_NAME": environment.name,
        "TFENV_SHELL_PREFIX": str(prefix),
        "TFENV_SHELL_VARIABLE": "CONDA_PREFIX" if environment.target.backend == "conda" else "VIRTUAL_ENV",
        "TFENV_SHELL_PROGRAMS": os.pathsep.join(map(str, program_dirs(prefix))),
    }
    if kind == "zsh":
        variables |= {"TFENV_SHELL_ZDOTDIR": inherited.get("ZDOTDIR", ""), "ZDOTDIR": str(_STARTUP / "zsh")}
    elif kind == "cmd":
        variables["TFENV_SHELL_SCRIPT"] = f'"{_STARTUP / "activate.cmd"}"'
    elif kind == "bash" and sys.platform == "win32":  # Git Bash spells C:\x as /c/x
        folders = (folder.as_posix() for folder in program_dirs(prefix))
        variables["TFENV_SHELL_PROGRAMS"] = ":".join(f"/{path.replace(':', '', 1)}" for path in folders)
    return [shell, *_ARGUMENTS.get(kind, ())], variables


def _kind(shell: str) -> str:
    return PureWindowsPath(shell).name.lower().removesuffix(".exe")
