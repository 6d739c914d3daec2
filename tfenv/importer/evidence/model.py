"""This module defines the evidence that a project's folder holds."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from packaging.version import Version

from tfenv.importer.code.model import CodeScan, UnparsedFile
from tfenv.importer.dependency import Dependency
from tfenv.importer.model import DependencyFile
from tfenv.importer.place import Place


@dataclass(frozen=True)
class SavedModel:
    """A saved model, and the library that its header names as its writer."""

    place: Place
    library: str  # "keras" or "tensorflow"
    version: str  # as the header has it, such as "2.2.4-tf"


@dataclass(frozen=True)
class Evidence:
    """All that tfenv has read of a project."""

    root: Path
    main_file: DependencyFile | None  # the file whose packages are installed
    other_files: tuple[DependencyFile, ...]  # the most trusted first
    code: CodeScan
    saved_models: tuple[SavedModel, ...]
    last_change: date | None  # of the code, as git has it
    passed_over: tuple[UnparsedFile, ...]  # the files that could not be read

    @property
    def main_lines(self) -> tuple[Dependency, ...]:
        return self.main_file.dependencies if self.main_file else ()

    def place_of(self, file: DependencyFile, line: Dependency | None = None) -> Place:
        """Return where a file, or one line of it, lies in the project."""
        is_inside = file.path.is_relative_to(self.root)
        path = file.path.relative_to(self.root).as_posix() if is_inside else file.path.name
        return Place(path, line.line_number, line.cell) if line else Place(path)


@dataclass(frozen=True)
class Clue:
    """The series of TensorFlow that one piece of evidence allows."""

    series: frozenset[Version]  # never empty
    citation: str  # it completes "TensorFlow 1.15: ", as "net.py line 2 uses tf.contrib" does
