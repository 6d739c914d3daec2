"""This module makes the scratch virtual environment of one build. uv installs the tools into it."""

import os
import subprocess
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from tfenv.network.settings import NetworkSettings
from tfenv.network.uv import run_uv
from tfenv.platforms import interpreter_in, scripts_dir_in
from tfenv.util.process import run_child

_DROPPED_VARIABLES = ("PYTHONPATH", "PYTHONHOME")  # they would bring other packages into the build


class BuildEnvironment:
    """A scratch virtual environment for one build. A step that fails raises CalledProcessError."""

    def __init__(self, prefix: Path, settings: NetworkSettings) -> None:
        self.prefix = prefix
        self._settings = settings
        self._failure_output = ""

    @property
    def python(self) -> Path:
        """The environment's Python. On Windows, its place is known only once the environment exists."""
        return interpreter_in(self.prefix)

    def create(self, base_python: Path | str) -> None:
        self._run_uv(["venv", "--no-project", f"--python={base_python}", str(self.prefix)])

    def install(self, requirements: Collection[str], uv_options: Sequence[str] = ()) -> None:
        if requirements:
            arguments = ["pip", "install", f"--python={self.python}", "--requirements=-", *uv_options]
            self._run_uv(arguments, "\n".join(sorted(requirements)))

    def run_hook(
        self, cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        """Run one step of the build system. The `build` library names these arguments."""
        variables = {name: value for name, value in os.environ.items() if name not in _DROPPED_VARIABLES}
        variables["PATH"] = os.pathsep.join([str(scripts_dir_in(self.prefix)), *os.get_exec_path()])
        variables["PYTHONWARNINGS"] = "ignore"  # the `build` library would show each one to the user
        variables |= {**self._settings.child_variables(), **(extra_environ or {})}
        finished = run_child(cmd, env=variables, cwd=cwd)
        if finished.was_interrupted:
            raise KeyboardInterrupt
        self._check(finished.returncode, cmd, finished.stdout + finished.stderr)

    def describe_failure(self, error: Exception) -> str:
        """Return the output of the step that raised this error, with no credentials in it."""
        # A build system that could not be imported leaves a traceback in the error, and prints nothing.
        cause = getattr(error, "exception", None)
        output = self._failure_output or f"{getattr(cause, 'traceback', '')}\n{error}"
        return self._settings.redact(output)

    def _run_uv(self, arguments: list[str], lines: str | None = None) -> None:
        finished = run_uv(arguments, settings=self._settings, cwd=self.prefix.parent, input=lines)
        if finished.was_interrupted:
            raise KeyboardInterrupt
        self._check(finished.returncode, arguments, finished.stderr)

    def _check(self, returncode: int, command: Sequence[str], output: str) -> None:
        self._failure_output = output if returncode else ""
        if returncode:
            raise subprocess.CalledProcessError(returncode, command)
