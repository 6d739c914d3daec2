"""This module holds the records that the steps of an import pass on, from the file to the result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path

from packaging.version import Version

from tfenv.importer.code.model import CodeScan, ImportUse
from tfenv.importer.dependency import Dependency
from tfenv.importer.display import make_printable, shorten
from tfenv.plan.model import Origins, Plan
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
    """A line that tfenv changed, dropped or added, as the user is told of it."""

    line: str
    replacement: str | None  # None if the line was dropped
    reason: str
    is_added: bool = False  # the project's main file does not have it

    @classmethod
    def from_dependency(cls, dependency: Dependency) -> "LineChange":
        replacement = None if dependency.dropped else dependency.line
        if replacement and dependency.conda_name:
            replacement = f"the conda package {replacement}"
        reason = "; ".join(dependency.reasons)
        return cls(dependency.original_text, replacement, reason, is_added=dependency.is_inferred)

    def __str__(self) -> str:
        line = shorten(self.line)
        if self.replacement is None:
            return make_printable(f"{'could not add' if self.is_added else 'dropped'} {line}: {self.reason}")
        if self.is_added:
            return make_printable(f"added {self.replacement}: {self.reason}")
        return make_printable(f"changed {line} to {self.replacement}: {self.reason}")


@dataclass(frozen=True)
class Notice:
    """Something that the user should know about their project, with a list if it has one."""

    text: str
    items: tuple[str, ...] = ()
    advice: str = ""  # it follows the list
    is_warning: bool = False


@dataclass(frozen=True)
class UnusedIndex:
    """An index that a file takes packages from, and that tfenv will not ask. Both are safe to print."""

    file: str
    url: str


@dataclass(frozen=True)
class ImportedProject:
    """The result of an import: the request to plan, and how it differs from the project's files."""

    path: Path  # the file whose packages are installed or, if there is none, what `--from` named
    base_request: Request  # with none of the project's packages
    version_changes: tuple[LineChange, ...]  # the changes to the lines that name TensorFlow and Python
    dependencies: tuple[Dependency, ...]  # the Python packages, including those that were dropped
    unused_indexes: tuple[UnusedIndex, ...] = ()
    conda_dependencies: tuple[Dependency, ...] = ()
    origins: Origins = field(default_factory=Origins)  # the evidence for what tfenv chose
    notices: tuple[Notice, ...] = ()
    root: Path = Path()  # the project's folder
    missing_imports: tuple[ImportUse, ...] = ()  # those for which tfenv installs nothing
    code: CodeScan = field(default_factory=CodeScan)
    # Each import that the environment should satisfy, with its package. That is empty for TensorFlow's own.
    imports: Mapping[ImportUse, str] = field(default_factory=dict)

    @property
    def request(self) -> Request:
        """The whole request, with the project's packages ahead of those from the command line."""
        base = self.base_request
        return replace(
            base,
            packages=_join_lines(self.dependencies, base.packages),
            conda_packages=_join_lines(self.conda_dependencies, base.conda_packages),
        )

    @property
    def changes(self) -> tuple[LineChange, ...]:
        """Every line that was changed, dropped or added."""
        changes = list(self.version_changes)
        for dependency in (*self.dependencies, *self.conda_dependencies):
            if dependency.reasons:
                changes.append(LineChange.from_dependency(dependency))
        return tuple(changes)


def _join_lines(dependencies: Sequence[Dependency], from_flags: Sequence[str]) -> tuple[str, ...]:
    lines = [dependency.line for dependency in dependencies if not dependency.dropped]
    return tuple(dict.fromkeys([*lines, *from_flags]))
