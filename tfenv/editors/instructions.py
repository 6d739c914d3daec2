"""This module tells the user where to choose an environment in conda and in each editor.

PyCharm and VS Code are always named, since they may run on another machine. The other tools are named only
if they are installed.
"""

import os
import shutil

from tfenv.editors.spyder import SPYDER_KERNELS, find_installed_spyders
from tfenv.store import Environment
from tfenv.util.process import quote_command

# Each program that can activate a conda environment, and the variable that its shell set-up leaves.
_VARIABLES_BY_ACTIVATOR = {"conda": "CONDA_EXE", "mamba": None, "micromamba": "MAMBA_EXE"}

_PYCHARM_MENU = "Settings > Python Interpreter > Add Interpreter > Select existing"
_VS_CODE_MENU = "Command Palette > Python: Select Interpreter > Enter path"
_SPYDER_MENU = "Preferences > Python interpreter"


def editor_instructions(environment: Environment) -> list[tuple[str, str]]:
    """Return the name of each tool, and what to do in it."""
    activator = _find_activator() if environment.target.backend == "conda" else None
    # PyCharm's Conda dialog needs the conda program. Its plain dialog takes any interpreter.
    interpreter_type = "Conda" if activator == "conda" else "Python"
    instructions = [
        ("PyCharm", f"{_PYCHARM_MENU}, with the type {interpreter_type}"),
        ("VS Code", _VS_CODE_MENU),
    ]
    if any(line.startswith(SPYDER_KERNELS) for line in environment.record.added_packages):
        instructions.append(("Spyder", f"{_SPYDER_MENU}, then open a new console"))
    elif next(find_installed_spyders(), None):
        instructions.append(("Spyder", f"Run this command again with `--spyder`. Then: {_SPYDER_MENU}"))
    if activator:
        instructions.append(("Activate", quote_command([activator, "activate", environment.prefix])))
    return instructions


def _find_activator() -> str | None:
    """Return the name of the user's conda, mamba or micromamba, or None if they have none."""
    for program, variable in _VARIABLES_BY_ACTIVATOR.items():
        if shutil.which(program) or (variable and os.environ.get(variable)):
            return program
    return None
