"""This module does the job of `tfenv explain`: it reads a log, and names the cause of its failure."""

import os
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from tfenv import store
from tfenv.diagnose.explain import Explanation, KnownEnvironment, analyze_log
from tfenv.diagnose.explain.decoding import decode_log
from tfenv.diagnose.installation import InterpreterStartError, inspect_interpreter
from tfenv.diagnose.locate import SECONDS_TO_START, owning_environment
from tfenv.errors import BadRequest, TfenvError
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.workflows.steps.interpreters import choose_interpreter

_LONGEST_PATH_SHOWN = 200  # people paste a whole log where its path should go


def find_known_environment(
    name: str | None, project: Project | None, progress: Progress
) -> KnownEnvironment | None:
    """Read the environment that the user has named, or else the project's if it has one that works."""
    if name is not None:
        python = choose_interpreter(name, project, progress)
        try:
            return KnownEnvironment(
                inspect_interpreter(python, timeout=SECONDS_TO_START), owning_environment(python)
            )
        except InterpreterStartError as error:
            raise BadRequest(
                f"The Python of {name} does not start",
                context=str(error),
                hint="Leave out `--name`, to use only the log.",
            ) from error

    with suppress(TfenvError, InterpreterStartError):  # the log alone is enough
        environment = store.find_project_environment(project.directory) if project else None
        if environment and environment.is_ready:
            installation = inspect_interpreter(environment.python, timeout=SECONDS_TO_START)
            return KnownEnvironment(installation, environment, is_assumed=True)
    return None


def explain_file(path: str | Path, exit_code: int | None, known: KnownEnvironment | None) -> Explanation:
    """Explain a saved log. `exit_code` says how the program ended, if the log does not."""
    try:
        with Path(path).open("rb") as stream:
            return explain_stream(stream, str(path), exit_code, known)
    except (OSError, ValueError) as error:
        is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        reason = "it is a folder" if is_folder else getattr(error, "strerror", error)
        raise BadRequest(
            f"Cannot read {textwrap.shorten(str(path), _LONGEST_PATH_SHOWN)}: {reason}",
            hint="Give the path of a saved log, or run `tfenv explain -` and paste the text.",
        ) from error


def explain_stream(
    stream: BinaryIO, name: str, exit_code: int | None, known: KnownEnvironment | None
) -> Explanation:
    """Explain a log of any size that arrives as bytes. `name` is what an error calls it."""
    return analyze_log(decode_log(stream, name), exit_code=exit_code, known=known).explanation
