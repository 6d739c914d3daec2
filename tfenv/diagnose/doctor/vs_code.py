"""This module reads which interpreter a project's VS Code settings select."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from tfenv.diagnose.doctor.selection import InterpreterSelection
from tfenv.errors import BadRequest
from tfenv.util.text import read_text

_INTERPRETER_KEYS = ("python.defaultInterpreterPath", "python.pythonPath")  # the first one wins

# These two match strings as well, so that a `//` or a comma inside a string is passed over.
_STRING = r'(?P<string>"(?:[^"\\]|\\.)*")'
_STRING_OR_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")

_ENVIRONMENT_VARIABLE = re.compile(r"\$\{env:(?P<name>\w+)\}")  # ${env:HOME}
_WORKSPACE_VARIABLE = re.compile(r"\$\{workspace(Folder|Root)\}")  # ${workspaceFolder}


def read_vs_code_selections(project_dir: Path) -> Iterator[InterpreterSelection]:
    """Yield what the folder's settings select, and what each workspace file in the folder selects."""
    files = [project_dir / ".vscode" / "settings.json", *sorted(project_dir.glob("*.code-workspace"))]
    for file in files:
        interpreter = _read_interpreter_setting(file)
        if interpreter:
            yield InterpreterSelection("vs-code", file, _expand_variables(interpreter, project_dir))


def _read_interpreter_setting(file: Path) -> str | None:
    settings = _read_json_with_comments(file)
    if isinstance(settings, dict) and file.suffix == ".code-workspace":
        settings = settings.get("settings")
    if not isinstance(settings, dict):
        return None
    for key in _INTERPRETER_KEYS:
        value = settings.get(key)
        if isinstance(value, str):
            return value
    return None


def _read_json_with_comments(file: Path) -> object:
    """Parse JSON that may have comments and trailing commas. Return None if it cannot be read."""
    try:
        text = read_text(file)
        text = _STRING_OR_COMMENT.sub(_keep_only_string, text)
        text = _STRING_OR_TRAILING_COMMA.sub(_keep_only_string, text)
        return json.loads(text)
    except (BadRequest, ValueError, RecursionError):
        return None


def _keep_only_string(match: re.Match[str]) -> str:
    return match["string"] or ""


def _expand_variables(value: str, project_dir: Path) -> str:
    value = _ENVIRONMENT_VARIABLE.sub(lambda match: os.environ.get(match["name"], ""), value)
    value = _WORKSPACE_VARIABLE.sub(lambda _: str(project_dir), value)
    return value.replace("${userHome}", "~")
