"""This module defines a project, as the rest of tfenv sees it."""

from dataclasses import dataclass
from pathlib import Path

from tfenv.request import Request

PROJECT_FILE = "tfenv.toml"
PYPROJECT_FILE = "pyproject.toml"


@dataclass(frozen=True)
class Project:
    """The contents of one project file."""

    path: Path  # a tfenv.toml, or a pyproject.toml that has `[tool.tfenv]`
    directory: Path  # absolute; the project's locks lie here too
    name: str  # the name of its environment
    request: Request
    matrix_dir: Path | None = None  # the folder of the team's own `matrices/` and `recipes/`
