"""This module decides what a run of uv's resolver may build.

At first it may build nothing. uv then stops at a source package, and tfenv learns that package's dependencies
with the tools of its time. uv itself builds only what is on no index's page, such as a git repository.
"""

import json
import sys
from pathlib import Path

from tfenv.lock.building.tool_choice import find_undeclared_tools
from tfenv.lock.solving.build_python import provide_build_python
from tfenv.lock.solving.source_metadata import learn_metadata
from tfenv.lock.solving.uv_errors import UNNAMED_PACKAGE, BuildFailed, NoSolution, find_unread_release
from tfenv.network.settings import NetworkSettings
from tfenv.target import Target
from tfenv.util.requirement_lines import is_valid_name, parse_requirement_name


class UvBuilds:
    """The settings for builds, which grow with each failed run of one resolution."""

    def __init__(self, target: Target, settings: NetworkSettings) -> None:
        self._target = target
        self._settings = settings
        self._learned: set[tuple[str, str]] = set()
        self._python: Path | None = None  # uv builds nothing until it has one
        self._undeclared_tools: dict[str, set[str]] = {}  # by the name of the package that needs them

    def recover_from(self, failure: BuildFailed | NoSolution) -> bool:
        """Supply what a failed run lacked, and tell whether another run can get further."""
        release = find_unread_release(failure)
        if (
            release
            and release not in self._learned
            and learn_metadata(*release, self._target, self._settings)
        ):
            self._learned.add(release)
            return True
        if not isinstance(failure, BuildFailed):
            return False
        if self._python is None:
            self._python = provide_build_python(self._target, self._settings).path
            return True
        if failure.requirement == UNNAMED_PACKAGE:
            return False  # uv takes extra tools only by a package's name
        name = parse_requirement_name(failure.requirement)
        tools = self._undeclared_tools.get(name, set())
        missing = find_undeclared_tools(failure.context) - tools
        if not missing or not is_valid_name(name):
            return False
        self._undeclared_tools[name] = tools | missing
        return True

    def list_arguments(self) -> list[str]:
        if self._python:
            return [f"--python={self._python}"]
        # `--no-build` would pass over each source release, where tfenv needs uv to stop and name it.
        return [f"--python={sys.executable}", "--no-build-isolation"]

    def render_settings(self) -> str:
        """Return a table for uv.toml. In JSON, a list of texts is valid TOML."""
        lines = [f"{name} = {json.dumps(sorted(tools))}" for name, tools in self._undeclared_tools.items()]
        return "\n".join(["[extra-build-dependencies]", *lines, ""]) if lines else ""

    def prepare_variables(self, scratch: Path) -> dict[str, str]:
        """Return uv's variables. While it must not build, they make a build fail before its script runs."""
        if self._python:
            return {}
        modules = scratch / "modules"
        modules.mkdir()
        (modules / "setuptools.py").write_text("raise SystemExit('uv must not build')", encoding="utf-8")
        return {"PYTHONPATH": str(modules)}
