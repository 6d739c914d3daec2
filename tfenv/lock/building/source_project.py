"""This module builds an unpacked source package with the build tools of its own time."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

import build
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from tfenv.lock.building.environment import BuildEnvironment
from tfenv.lock.building.metadata import read_wheel_metadata
from tfenv.lock.building.tool_choice import find_undeclared_tools, list_tool_days
from tfenv.network.settings import NetworkSettings
from tfenv.network.uv import exclude_newer_option
from tfenv.util.requirement_lines import parse_requirement_name

_UV_CANNOT_DOWNLOAD = re.compile(r"Failed to fetch|network (was|is) disabled")
_BUILD_ERRORS = (build.BuildException, build.BuildBackendException, subprocess.CalledProcessError)

# A step of a build. It writes into the folder that it is given, and returns the path of its result.
_Step = Callable[[build.ProjectBuilder, Path], Path]


class BuildError(Exception):
    """A build failed with every set of tools. The output holds no credential."""

    def __init__(self, output: str, *, lacks_tools: bool = False) -> None:
        super().__init__(output)
        self.output = output
        self.lacks_tools = lacks_tools  # the tools could not be installed, so the build did not start

    @property
    def needs_network(self) -> bool:
        return self.lacks_tools and bool(_UV_CANNOT_DOWNLOAD.search(self.output))


class BuildResult(NamedTuple):
    """The file that a build made."""

    path: Path
    used_numpy: bool  # NumPy was among the tools, so compiled code may depend on its version


@dataclass(frozen=True, kw_only=True)
class SourceProject:
    """An unpacked source package, and all that decides which tools build it."""

    root: Path  # it stays unchanged, since each attempt builds in a copy
    subdirectory: str = ""
    published: date | None  # None if it is not known
    python: Path
    python_version: Version
    numpy: str = ""  # the version that the package will run with, if it is known
    settings: NetworkSettings = field(repr=False)
    offline: bool = False

    def build_wheel(self, scratch: Path) -> BuildResult:
        """Build the wheel somewhere in the scratch folder. Raise BuildError if that fails."""
        return self._run_with_any_tools(_build_wheel, scratch)

    def build_metadata(self, scratch: Path) -> bytes:
        """Return the METADATA that the wheel would have. This rarely compiles. It can raise BuildError."""
        path = self._run_with_any_tools(_build_metadata, scratch).path
        return read_wheel_metadata(path) if path.suffix == ".whl" else path.read_bytes()

    def _run_with_any_tools(self, step: _Step, scratch: Path) -> BuildResult:
        """Try the tools of each day, and add the ones that the build script uses without declaring them."""
        failures = []
        undeclared: set[str] = set()
        for day in list_tool_days(self.published, self.python_version):
            while True:
                try:
                    return self._run(step, day, undeclared, Path(tempfile.mkdtemp(dir=scratch)))
                except BuildError as failure:
                    if failure.needs_network:
                        raise
                    missing = find_undeclared_tools(failure.output, self._read_setup_script()) - undeclared
                    if failure.lacks_tools or not missing:
                        failures.append(failure)
                        break
                    undeclared |= missing
        # The best tools that could be installed are the likeliest to have met the real cause.
        raise next((failure for failure in failures if not failure.lacks_tools), failures[-1])

    def _run(self, step: _Step, day: date | None, undeclared: Collection[str], scratch: Path) -> BuildResult:
        source = shutil.copytree(self.root, scratch / "source", symlinks=True)
        environment = BuildEnvironment(scratch / "tools", self.settings)
        try:
            environment.create(self.python)
            builder = build.ProjectBuilder(
                source / self.subdirectory, str(environment.python), runner=environment.run_hook
            )
            tools = {*builder.build_system_requires, *undeclared}
            self._install(environment, tools, day)
            more_tools = builder.get_requires_for_build("wheel") - tools
            if more_tools:
                tools |= more_tools
                self._install(environment, tools, day)
            path = step(builder, scratch / "out")
        except _BUILD_ERRORS as error:
            is_from_uv = isinstance(error, subprocess.CalledProcessError)
            raise BuildError(environment.describe_failure(error), lacks_tools=is_from_uv) from None
        return BuildResult(path, used_numpy=bool(_list_numpy_lines(tools)))

    def _install(self, environment: BuildEnvironment, tools: set[str], day: date | None) -> None:
        options = ["--offline"] if self.offline else []
        if day:
            options.append(exclude_newer_option(day))
        if self._can_use_locked_numpy(tools):
            # Compiled code can fail to import beside any other NumPy than the one that it was built with.
            tools = tools | {f"numpy=={self.numpy}"}
            if day:
                options.append("--exclude-newer-package=numpy=false")
        try:
            environment.install(tools, [*options, "--only-binary=:all:"])
        except subprocess.CalledProcessError:
            environment.install(tools, options)  # a tool may have no wheel itself

    def _can_use_locked_numpy(self, tools: Collection[str]) -> bool:
        """Tell whether the build needs NumPy, and accepts the version that the package will run with."""
        lines = _list_numpy_lines(tools)
        if not self.numpy or not lines:
            return False
        with suppress(InvalidRequirement):
            return all(self.numpy in Requirement(line).specifier for line in lines)
        return False

    def _read_setup_script(self) -> str:
        with suppress(OSError):
            return (self.root / self.subdirectory / "setup.py").read_text("utf-8", errors="replace")
        return ""


def find_project_root(unpacked: Path) -> Path:
    """Return the root of an unpacked source archive. That is usually its one folder, `NAME-VERSION`."""
    children = list(unpacked.iterdir())
    if len(children) == 1 and children[0].is_dir():
        return children[0]
    return unpacked


def _list_numpy_lines(tools: Collection[str]) -> list[str]:
    return [line for line in tools if parse_requirement_name(line) == "numpy"]


def _build_wheel(builder: build.ProjectBuilder, folder: Path) -> Path:
    return Path(builder.build("wheel", folder))


def _build_metadata(builder: build.ProjectBuilder, folder: Path) -> Path:
    metadata_folder = builder.prepare("wheel", folder)
    if metadata_folder is None:  # a build system may leave that first step out
        return _build_wheel(builder, folder)
    return Path(metadata_folder, "METADATA")
