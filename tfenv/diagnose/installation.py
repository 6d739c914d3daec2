"""This module reads what an interpreter has installed. None of the packages' code runs."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfenv.diagnose.build_info import BuildInfo, read_build_info
from tfenv.install.installed_packages import CondaPackage, Distribution, conda_packages, distributions_in
from tfenv.matrix.distributions import is_tensorflow_wheel
from tfenv.util.process import run_child

_SHOWN_ERROR_LINES = 6
_ANSWER_MARK = "tfenv-paths:"  # sets the answer apart from whatever a start-up hook prints
# This is valid on any Python, so that one that is too old for the probe can be reported as such.
_DESCRIBE_INTERPRETER = f"""
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import json, site
base = getattr(sys, "real_prefix", getattr(sys, "base_prefix", sys.prefix))
user = getattr(site, "USER_SITE", None) if getattr(site, "ENABLE_USER_SITE", False) else None
bits = 64 if sys.maxsize > 2 ** 32 else 32
print("\\n{_ANSWER_MARK}" + json.dumps([list(sys.version_info[:3]), sys.prefix, base, sys.path, user, bits]))
"""


class InterpreterStartError(Exception):
    """The interpreter does not run. The message says what was seen."""


@dataclass(frozen=True)
class Installation:
    """An interpreter, and the packages that it can import."""

    python: Path
    version: Version  # the version of Python
    prefix: Path
    base_prefix: Path
    search_path: tuple[Path, ...] = ()  # sys.path, without the script's folder
    user_site: Path | None = None
    bits: int = 64
    distributions: tuple[Distribution, ...] = ()  # in the order of the search path
    conda: Mapping[str, CondaPackage] = field(default_factory=dict)  # conda's packages, by name
    build: BuildInfo = field(default_factory=BuildInfo)  # how the imported TensorFlow was built

    @property
    def is_venv(self) -> bool:
        """Whether the interpreter belongs to a virtual environment."""
        return self.prefix != self.base_prefix

    @property
    def kind(self) -> Literal["conda", "venv", "system"]:
        """The kind of environment. `system` stands for a Python that is in none."""
        if self.conda:
            return "conda"
        if self.is_venv:
            return "venv"
        return "system"

    @property
    def tensorflows(self) -> list[Distribution]:
        """Every TensorFlow distribution on the search path, such as `tensorflow` and `tensorflow-cpu`."""
        return [distribution for distribution in self.distributions if is_tensorflow(distribution.name)]

    @property
    def tensorflow(self) -> Distribution | None:
        """The distribution that `import tensorflow` reaches.

        It is in the first folder that has one. Of several there, the last installed overwrote the others.
        """
        tensorflows = self.tensorflows
        if not tensorflows:
            return None
        first_folder = tensorflows[0].folder
        in_first_folder = [candidate for candidate in tensorflows if candidate.folder == first_folder]
        with_code = [candidate for candidate in in_first_folder if not self.is_metapackage(candidate)]
        return max(with_code or tensorflows, key=lambda distribution: distribution.installed_at)

    def is_metapackage(self, distribution: Distribution) -> bool:
        """Tell whether a TensorFlow distribution only requires another one, as on Windows from 2.11."""
        requirements = distribution.requirements(self.version)
        return any(is_tensorflow(requirement.name) for requirement in requirements)

    def find_all(self, name: str) -> list[Distribution]:
        """Return every installed copy of a package. The first is the one that gets imported."""
        canonical_name = canonicalize_name(name)
        return [distribution for distribution in self.distributions if distribution.name == canonical_name]

    def find(self, name: str) -> Distribution | None:
        """Return the copy of a package that gets imported, or None if it is not installed."""
        copies = self.find_all(name)
        return copies[0] if copies else None

    def contains(self, path: Path) -> bool:
        """Tell whether a path is inside the environment's own folder."""
        return is_inside(path, self.prefix)


def inspect_interpreter(
    python: Path, *, timeout: float, variables: Mapping[str, str] | None = None
) -> Installation:
    """Ask an interpreter for its version and search path, and read the packages on that path.

    Raises InterpreterStartError if the interpreter does not answer.
    """
    try:
        child = run_child([python, "-B", "-c", _DESCRIBE_INTERPRETER], env=variables, timeout=timeout)
    except OSError as error:
        link = f", a link to {os.path.realpath(python)}" if python.is_symlink() else ""
        raise InterpreterStartError(f"{error.strerror}: {python}{link}") from error

    _, _, after_mark = child.stdout.rpartition(_ANSWER_MARK)
    answer, _, _ = after_mark.partition("\n")
    try:
        version, prefix, base_prefix, path_entries, user_site, bits = json.loads(answer)
    except (ValueError, TypeError) as error:
        lines = child.stderr.strip().splitlines()[-_SHOWN_ERROR_LINES:]
        if child.timed_out:
            lines.append("It did not answer in time.")
        else:
            lines.append(f"It ended with exit code {child.returncode}.")
        raise InterpreterStartError("\n".join(lines)) from error

    search_path = _distinct_folders(path_entries)
    distributions: list[Distribution] = []
    for folder in search_path:
        distributions += distributions_in(folder)
    return Installation(
        python=python,
        version=Version(".".join(map(str, version))),
        prefix=Path(prefix),
        base_prefix=Path(base_prefix),
        search_path=search_path,
        user_site=Path(user_site) if user_site else None,
        bits=bits,
        distributions=tuple(distributions),
        conda=conda_packages(Path(prefix)),
        build=read_build_info(search_path),
    )


def is_tensorflow(name: str) -> bool:
    """Tell whether a package of this name, in any spelling, is a build of TensorFlow."""
    return is_tensorflow_wheel(canonicalize_name(name))


def is_inside(path: Path, folder: Path) -> bool:
    """Tell whether a path is inside a folder, once the links in both are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _distinct_folders(entries: Iterable[str]) -> tuple[Path, ...]:
    """Keep the first spelling of each folder: lib64 is often a link to lib."""
    by_real_path: dict[str, Path] = {}
    for entry in entries:
        by_real_path.setdefault(os.path.realpath(entry), Path(entry))
    return tuple(by_real_path.values())
