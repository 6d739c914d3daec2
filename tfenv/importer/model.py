"""This module holds the records that the steps of an import pass on, from the file to the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

from packaging.version import Version

from tfenv.importer.dependency import Dependency
from tfenv.importer.display import make_printable, shorten
from tfenv.plan.model import Plan
from tfenv.request import Request

# A function that returns a plan for each of the request's platforms, or raises `BadRequest`.
# The caller supplies it, because only the caller knows whether the plans are for this machine or a team.
Planner = Callable[[Request], Sequence[Plan]]


class FileKind(IntEnum):
    """A kind of file that names packages. A lower number is trusted more."""

    LOCK = 1
    LIST = 2  # requirements.txt, environment.yml, Pipfile, pyproject.toml, setup.cfg or setup.py
    DOCKERFILE = 3
    CI = 4
    README = 5
    NOTEBOOK = 6


@dataclass(frozen=True)
class DependencyFile:
    """A project's list of packages, such as its requirements.txt, as it was read."""

    path: Path
    dependencies: tuple[Dependency, ...]
    kind: FileKind = FileKind.LIST
    own_name: str = ""  # the normalised name of the project's own package, if the file gives one


@dataclass(frozen=True)
class VersionChoice:
    """A TensorFlow and a Python that the project could get, with the plans that they lead to."""

    request: Request  # with none of the project's packages
    plans: Sequence[Plan]
    is_other_series: bool  # the project allows no TensorFlow of this series

    @property
    def tensorflow(self) -> Version:
        return self.plans[0].target.tensorflow

    @property
    def python(self) -> Version:
        return self.plans[0].target.python


@dataclass(frozen=True)
class LineChange:
    """A line of the project that tfenv changed or dropped, as the user is told of it."""

    line: str
    replacement: str | None  # None if the line was dropped
    reason: str

    @classmethod
    def from_dependency(cls, dependency: Dependency) -> "LineChange":
        replacement = None if dependency.dropped else dependency.line
        return cls(dependency.original_text, replacement, "; ".join(dependency.reasons))

    def __str__(self) -> str:
        line = shorten(self.line)
        if self.replacement is None:
            return make_printable(f"dropped {line}: {self.reason}")
        return make_printable(f"changed {line} to {self.replacement}: {self.reason}")


@dataclass(frozen=True)
class ImportedProject:
    """The result of an import: the request to plan, and how it differs from the project's file."""

    path: Path  # the file that was read
    base_request: Request  # with none of the project's packages
    version_changes: tuple[LineChange, ...]  # the changes to the lines that name TensorFlow and Python
    dependencies: tuple[Dependency, ...]  # the other lines, including those that were dropped
    unused_indexes: tuple[str, ...] = ()  # the file's extra indexes that tfenv will not ask, safe to print

    @property
    def request(self) -> Request:
        """The whole request, with the project's packages ahead of those from the command line."""
        lines = [dependency.line for dependency in self.dependencies if not dependency.dropped]
        lines += self.base_request.packages
        return replace(self.base_request, packages=tuple(dict.fromkeys(lines)))

    @property
    def changes(self) -> tuple[LineChange, ...]:
        """Every line that was changed or dropped."""
        changes = list(self.version_changes)
        for dependency in self.dependencies:
            if dependency.reasons:
                changes.append(LineChange.from_dependency(dependency))
        return tuple(changes)
