"""This module describes one environment's folder, and the files that tfenv keeps in it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tfenv.platforms import interpreter_in, meta_dir_in
from tfenv.store.paths import hidden_sibling, real_path
from tfenv.store.record import EnvironmentRecord, read_record
from tfenv.target import Target


@dataclass(frozen=True)
class Environment:
    """A folder that holds, or is about to hold, an environment that tfenv makes."""

    prefix: Path

    @property
    def meta_dir(self) -> Path:
        """The folder for tfenv's own files."""
        return meta_dir_in(self.prefix)

    @property
    def record_file(self) -> Path:
        """The file that shows that the folder is tfenv's. It is written first, and deleted last."""
        return self.meta_dir / "environment.json"

    @property
    def ready_file(self) -> Path:
        """The empty file that shows that the build finished. It is written last, and deleted first."""
        return self.meta_dir / "ready"

    @property
    def lockfile(self) -> Path:
        """The copy of the lock that the environment was installed from."""
        return self.meta_dir / self.record.lock_name

    @property
    def python(self) -> Path:
        """The environment's interpreter."""
        return interpreter_in(self.prefix)

    @property
    def previous_dir(self) -> Path:
        """The place where the old environment waits while a new one is built."""
        return hidden_sibling(self.prefix, "previous")

    @property
    def discarded_dir(self) -> Path:
        """The place where unwanted files wait until they can be deleted."""
        return hidden_sibling(self.prefix, "discarded")

    @property
    def is_ready(self) -> bool:
        """Whether the build finished."""
        return os.path.exists(self.ready_file)  # noqa: PTH110 - Path.exists raises without permission

    @cached_property
    def record(self) -> EnvironmentRecord:
        """The record, which is read once. Reading a damaged one raises BadRequest."""
        return read_record(self.record_file, self.prefix)

    @property
    def name(self) -> str:
        """The name in the record, which need not be the folder's."""
        return self.record.name

    @property
    def target(self) -> Target:
        """The versions, device and platform that the environment was built for."""
        return self.record.target

    @property
    def project_dir(self) -> Path | None:
        """The folder that the paths of its lock's local packages start from."""
        folder = self.record.project or self.record.local_base
        return Path(folder) if folder else None

    def has_code_from_elsewhere(self, project_dir: Path | None) -> bool:
        """Tell whether it installed its lock's relative folders from another folder than this one."""
        local_base = self.record.local_base
        return local_base is not None and (project_dir is None or local_base != str(real_path(project_dir)))

    @property
    def moved_from(self) -> Path | None:
        """The folder that it was built in, if it is known to have been moved or copied from there."""
        if self.record.built_in is None:
            return None
        built_in = Path(self.record.built_in)
        # The old path may still lead here, through a link or a mount. Waiting during a rebuild is no move.
        for place in (built_in, hidden_sibling(real_path(built_in), "previous")):
            with suppress(OSError):
                if self.prefix.samefile(place):
                    return None
        return built_in

    @property
    def has_moved(self) -> bool:
        """Whether its files name another folder. An earlier tfenv noted only a move with the project."""
        return self.record.was_moved or self.moved_from is not None

    @property
    def cpu_requested(self) -> bool:
        """Whether the user asked for the CPU."""
        return self.record.cpu_requested


def environment_at(prefix: Path) -> Environment | None:
    """Return the environment in this folder, finished or not, or None if tfenv made none there."""
    environment = Environment(real_path(prefix))
    if not os.path.isfile(environment.record_file):  # noqa: PTH113 - Path.is_file raises without permission
        return None
    return environment
