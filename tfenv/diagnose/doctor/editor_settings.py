"""This module checks that a project's editors use its environment. Unreadable settings are ignored."""

import os
import re
from pathlib import Path

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.doctor.pycharm import read_pycharm_selections
from tfenv.diagnose.doctor.selection import InterpreterSelection
from tfenv.diagnose.doctor.spyder import read_spyder_selections
from tfenv.diagnose.doctor.vs_code import read_vs_code_selections
from tfenv.diagnose.finding import Finding


def check_editor_settings(project_dir: Path, python: Path) -> list[Finding]:
    """Report each setting of VS Code, PyCharm or Spyder that selects another interpreter than `python`."""
    selections = [
        *read_vs_code_selections(project_dir),
        *read_pycharm_selections(project_dir),
        *read_spyder_selections(project_dir),
    ]
    findings = []
    for selection in dict.fromkeys(selections):
        if not _selects_environment(selection, project_dir, _prefix_of(python)):
            seen = f"{selection.settings_file}: {selection.interpreter}"
            findings.append(make_finding(f"editor-interpreter/{selection.editor}", seen, python=python))
    return findings


def _selects_environment(selection: InterpreterSelection, project_dir: Path, prefix: Path) -> bool:
    if not selection.is_path:
        return _is_named_after(selection.interpreter, prefix)
    try:
        # Path.expanduser raises for a user that does not exist.
        selected = project_dir / os.path.expanduser(selection.interpreter)  # noqa: PTH111
        return _prefix_of(selected).samefile(prefix)
    except (OSError, ValueError):
        return False


def _is_named_after(interpreter_name: str, prefix: Path) -> bool:
    """Tell whether a name such as `Python 3.10 (thesis)` stands for the environment at this prefix."""
    # PyCharm names an interpreter after its folder, or after the project if the folder is like `.venv`.
    name = prefix.parent.name if prefix.name.startswith(".") else prefix.name
    as_whole_word = rf"(?<![\w.-]){re.escape(name)}(?![\w.-])"
    return re.search(as_whole_word, interpreter_name) is not None


def _prefix_of(path: Path) -> Path:
    """Return an environment's folder, given that folder or its interpreter."""
    # The interpreter's own link is not followed: in a virtual environment it leads to the base Python.
    folder = path if path.is_dir() else path.parent
    if folder.name.lower() in ("bin", "scripts"):
        return folder.parent
    return folder
