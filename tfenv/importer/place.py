"""This module names a place in a project's files, so that a plan can cite its evidence."""

from dataclasses import dataclass

from tfenv.importer.display import make_printable


@dataclass(frozen=True)
class Place:
    """A file of the project, and perhaps a line or a notebook's cell in it."""

    path: str  # relative to the project's folder, with forward slashes
    line: int = 0  # from 1, or 0 if there is none. In a notebook, it is the line within the cell
    cell: int = 0  # from 1, or 0 if there is none

    def __str__(self) -> str:
        path = make_printable(self.path)
        if self.cell:
            return f"{path} cell {self.cell}"
        if self.line:
            return f"{path} line {self.line}"
        return path
