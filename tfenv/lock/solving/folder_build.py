"""This module asks a local package's build system for its metadata. uv installs the build's own tools.

Only the first step of a build runs, so nothing is compiled: tfenv's Python need not be the environment's.
"""

import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from packaging.metadata import RawMetadata, parse_email

from tfenv.lock.tool_errors import explain_folder_build_failure
from tfenv.network.settings import NetworkSettings
from tfenv.network.uv import run_uv
from tfenv.platforms import interpreter_in, scripts_dir_in
from tfenv.util.process import run_child

_DROPPED_VARIABLES = ("PYTHONPATH", "PYTHONHOME")  # they would bring other packages into the build


def build_metadata(folder: Path, shown_path: str, settings: NetworkSettings) -> RawMetadata:
    """Return the metadata that the package in a folder would have once it is installed as editable."""
    import build  # slow to import, and most packages state their metadata

    with tempfile.TemporaryDirectory(prefix="tfenv-") as scratch:
        tools = _BuildTools(Path(scratch, "tools"), settings)
        try:
            builder = build.ProjectBuilder(folder, str(interpreter_in(tools.prefix)), runner=tools.run_hook)
            tools.create()
            tools.install(builder.build_system_requires)
            tools.install(builder.get_requires_for_build("editable"))
            metadata_folder = builder.prepare("editable", scratch)
            if metadata_folder:
                content = Path(metadata_folder, "METADATA").read_bytes()
            else:  # a build system may leave that first step out
                content = _read_metadata_file(Path(builder.build("editable", scratch)))
        except (build.BuildException, build.BuildBackendException, subprocess.CalledProcessError) as error:
            output = tools.failure_output or _describe_library_error(error)
            raise explain_folder_build_failure(shown_path, settings.redact(output)) from None
    metadata, _unknown_fields = parse_email(content)
    return metadata


def _describe_library_error(error: Exception) -> str:
    """Return an error's text, with the traceback of a build system that could not be imported."""
    cause = getattr(error, "exception", None)
    return f"{getattr(cause, 'traceback', '')}\n{error}"


def _read_metadata_file(wheel_path: Path) -> bytes:
    with zipfile.ZipFile(wheel_path) as wheel:
        (name,) = (name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        return wheel.read(name)


class _BuildTools:
    """A scratch virtual environment for one build. A step that fails raises CalledProcessError."""

    def __init__(self, prefix: Path, settings: NetworkSettings) -> None:
        self.prefix = prefix
        self.settings = settings
        self.failure_output = ""

    def create(self) -> None:
        self._run_uv(["venv", "--no-project", f"--python={sys.executable}", str(self.prefix)])

    def install(self, requirements: Collection[str]) -> None:
        if requirements:
            arguments = ["pip", "install", f"--python={interpreter_in(self.prefix)}", "--requirements=-"]
            self._run_uv(arguments, "\n".join(sorted(requirements)))

    def run_hook(
        self, cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        """Run one step of the build system. The `build` library names these arguments."""
        variables = {name: value for name, value in os.environ.items() if name not in _DROPPED_VARIABLES}
        variables["PATH"] = os.pathsep.join([str(scripts_dir_in(self.prefix)), *os.get_exec_path()])
        variables |= {**self.settings.child_variables(), **(extra_environ or {})}
        finished = run_child(cmd, env=variables, cwd=cwd)
        self._check(finished.returncode, cmd, finished.stdout + finished.stderr)

    def _run_uv(self, arguments: list[str], lines: str | None = None) -> None:
        finished = run_uv(arguments, settings=self.settings, cwd=self.prefix.parent, input=lines)
        self._check(finished.returncode, arguments, finished.stderr)

    def _check(self, returncode: int, command: Sequence[str], output: str) -> None:
        if returncode:
            self.failure_output = output
            raise subprocess.CalledProcessError(returncode, command)
