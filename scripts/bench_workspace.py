"""This module gives the benchmark a folder to work in, and runs tfenv there."""

import itertools
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench_measure import Cost, measure

from tfenv.lock.model import PlatformLock
from tfenv.lock.storage import for_platform, lock_name, read_lock
from tfenv.platforms import current_platform
from tfenv.request import Backend, Device
from tfenv.util.files import delete_tree

TFENV = Path(sys.executable).with_name("tfenv")


@dataclass(frozen=True)
class BenchOptions:
    """The settings that the benchmark's parts share."""

    device: Device
    rounds: int  # how often each tool installs with an empty cache
    conda_tensorflow: str  # the series to install with the conda back end
    pip_tensorflow: str
    megabits_per_second: float  # the speed of the slow link


class Workspace:
    """A temporary folder in which each tool has a subfolder for its environments and its cache."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._numbers = itertools.count()

    def next_number(self) -> int:
        """Return a number that no environment or project here has had."""
        return next(self._numbers)

    def clear_folder(self, name: str) -> Path:
        """Empty a tool's subfolder, and flush the disk so that the next timing does not pay for that."""
        folder = self.root / name
        delete_tree(folder)
        folder.mkdir(parents=True)
        os.sync()
        return folder

    def run_tfenv(self, *arguments: str | Path, variables: Mapping[str, str] | None = None) -> Cost:
        """Run a tfenv command with the workspace's own home and cache."""
        environ: dict[str, str | Path] = {
            "TFENV_HOME": self.root / "tfenv" / "home",
            "TFENV_CACHE_DIR": self.root / "tfenv" / "cache",
        }
        environ.update(variables or {})
        return measure([[TFENV, *arguments]], environ, cwd=self.root)

    def create_lock(
        self, tensorflow: str | None, device: Device, backend: Backend
    ) -> tuple[Path, PlatformLock]:
        """Write a lock, of the newest release if none is given. Return its file, and what it installs."""
        path = self.root / lock_name(backend)
        path.unlink(missing_ok=True)
        release = ["--tf", tensorflow] if tensorflow else []
        self.run_tfenv("lock", *release, "--device", device, "--format", backend, "--output", path)
        return path, for_platform(read_lock(path), current_platform())

    def create_environment(self, *arguments: str | Path, variables: Mapping[str, str] | None = None) -> Cost:
        """Run `tfenv create` under a new name, without the probe."""
        name = f"e{self.next_number()}"
        return self.run_tfenv("create", *arguments, "--no-verify", "--name", name, variables=variables)

    def create_with_empty_cache(
        self, *arguments: str | Path, variables: Mapping[str, str] | None = None
    ) -> Cost:
        """Delete tfenv's environments and cache, and then run `tfenv create`."""
        self.remove_environments()
        self.clear_folder("tfenv")
        return self.create_environment(*arguments, variables=variables)

    def list_environments(self) -> list[Path]:
        """Return the folders of tfenv's environments, oldest first."""
        prefixes = self.root.glob("tfenv/home/envs/e*")
        return sorted(prefixes, key=lambda prefix: int(prefix.name.removeprefix("e")))

    def remove_environments(self) -> None:
        """Remove tfenv's environments with tfenv itself, which also takes them off conda's list."""
        for prefix in self.list_environments():
            self.run_tfenv("remove", prefix, "--yes")
