"""This module says where things go in an environment.

With the conda back end, the environment is a conda prefix. With the pip back end, it is a virtual
environment, and the lock's conda packages make up the Python that it is built on.
"""

import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tfenv.platforms import interpreter_in, scripts_dir_in, site_packages_in
from tfenv.store.activation import conda_prefix_in
from tfenv.target import Target


def base_prefix(prefix: Path) -> Path:
    """Return the folder where a virtual environment keeps the Python that it is built on."""
    return conda_prefix_in(prefix, "pip")


@dataclass(frozen=True)
class Layout:
    """The folders of an environment, which need not exist yet.

    A `Path` is absolute. A `str` is relative to the prefix, and has forward slashes.
    """

    prefix: Path
    target: Target

    @property
    def is_venv(self) -> bool:
        """Whether it is a virtual environment, and not a conda prefix."""
        return self.target.backend == "pip"

    @property
    def conda_prefix(self) -> Path:
        """The folder that the lock's conda packages go into."""
        return conda_prefix_in(self.prefix, self.target.backend)

    @property
    def python(self) -> Path:
        """The interpreter that the environment's scripts start."""
        if sys.platform == "win32" and self.is_venv:
            # `interpreter_in` knows a virtual environment only by a file that is not there yet.
            return self.prefix / self.scripts / "python.exe"
        return interpreter_in(self.prefix)

    @cached_property
    def site_packages(self) -> str:
        """The folder of Python packages."""
        return site_packages_in(Path(), self.target.python).as_posix()

    @property
    def scripts(self) -> str:
        """The folder of programs."""
        return scripts_dir_in(Path()).as_posix()

    @property
    def headers(self) -> str:
        """The folder in which each wheel has a folder for its C headers."""
        return f"include/site/python{self.target.python}"
