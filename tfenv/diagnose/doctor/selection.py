"""This module defines what the readers of editors' settings find."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class InterpreterSelection:
    """The interpreter that one of an editor's settings selects."""

    editor: str  # the variant of the finding `editor-interpreter`
    settings_file: Path
    interpreter: str
    is_path: bool = True  # if not, `interpreter` is the editor's own name for it
