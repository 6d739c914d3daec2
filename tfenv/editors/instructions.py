"""This module tells the user where to choose an environment in conda and in each editor."""

from tfenv.editors.spyder import SPYDER_KERNELS
from tfenv.store import Environment
from tfenv.util.process import quote_command

_PYCHARM_MENU_BY_BACKEND = {
    "conda": "Settings > Python Interpreter > Add Interpreter > Conda > existing environment",
    "pip": "Settings > Python Interpreter > Add Interpreter > Virtualenv > existing environment",
}


def editor_instructions(environment: Environment) -> list[str]:
    """Return one line for each tool, with the tools' names in an aligned column."""
    backend = environment.target.backend
    lines = []
    if backend == "conda":
        activate_command = quote_command(["conda", "activate", environment.prefix])
        lines.append(f"conda        {activate_command}")
    lines.append(f"PyCharm      {_PYCHARM_MENU_BY_BACKEND[backend]}")
    lines.append("VS Code      Command Palette > Python: Select Interpreter > Enter interpreter path")
    if any(line.startswith(SPYDER_KERNELS) for line in environment.record.added_packages):
        lines.append("Spyder       Preferences > Python interpreter, then open a new console")
    else:
        lines.append("Spyder       Preferences > Python interpreter (add `--spyder` first)")
    return lines
