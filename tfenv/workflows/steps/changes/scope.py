"""This module defines what a command changes, which is its scope, and the change that it proposes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tfenv.lock.model import Lock
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.project.editing import ProjectEdit
from tfenv.request import Request
from tfenv.store import Environment
from tfenv.target import Target
from tfenv.util.process import quote_command
from tfenv.workflows.steps.lock_changes import list_targets
from tfenv.workflows.steps.resolved_lock import ResolvedLock
from tfenv.workflows.steps.team_locks import Upgrade


@dataclass(frozen=True, kw_only=True)
class Change:
    """This is everything that one command is about to change."""

    request: Request  # as it will be
    old_locks: Sequence[Lock]
    new_locks: Sequence[Lock]
    project_files: Mapping[Path, str] = field(default_factory=dict)  # the new text of each
    replaced_locks: Sequence[Path] = ()  # files in a format that the project no longer uses
    environment: Environment | None = None  # None for a project that has no environment on this machine
    resolved: ResolvedLock | None = None  # what that environment will hold


@dataclass(frozen=True, kw_only=True)
class Scope(ABC):
    """This is what a command changes, as it is now."""

    label: str  # what messages call it, such as "tfenv.toml" or "the environment thesis"
    request: Request
    locks: Sequence[Lock]
    environment: Environment | None
    project_dir: Path | None = None  # set only if the scope is a project
    owner_dir: Path | None = None  # set only if the scope is one environment, and a project owns that

    @property
    def targets(self) -> list[Target]:
        """The TensorFlow and Python that each platform has now. A project with no lock has none."""
        return list_targets(self.locks)

    @abstractmethod
    def plan(self, request: Request) -> Sequence[Plan]:
        """Return the plans that another request would have here, or raise BadRequest."""

    @abstractmethod
    def propose(self, edit: ProjectEdit, progress: Progress, *, upgrade: Upgrade = False) -> Change:
        """Lock the edited request. Every version that still fits stays, except those that `upgrade` names."""

    @abstractmethod
    def locate_folder(self, path: str) -> Path:
        """Return where one of the request's local folders is on this machine."""

    def command_words(self, name: str) -> list[str]:
        """Return the start of a tfenv command that works on this scope."""
        return ["tfenv", name]

    def spell_command(self, name: str, *arguments: str) -> str:
        """Return a whole tfenv command that works on this scope, in backticks."""
        return f"`{quote_command([*self.command_words(name), *arguments])}`"
