"""This module makes sure that a command in an environment gets that environment's Python.

A search of PATH passes over a Python that cannot run, and silently takes the next one.
"""

import os
from pathlib import Path

from tfenv.errors import BadRequest, TfenvError
from tfenv.platforms import scripts_dir_in
from tfenv.progress import Progress
from tfenv.store.activation import conda_prefix_in
from tfenv.store.environment import Environment
from tfenv.util.mounts import is_on_noexec_mount
from tfenv.util.process import quote_command


def check_programs_may_run(prefix: Path) -> None:
    """Raise an error if the prefix is, or would be, on a disk that lets no program run."""
    if is_on_noexec_mount(prefix):
        raise BadRequest(
            f"No program can run in {prefix}, because its disk is mounted with `noexec`",
            hint="Create the environment on another disk. Give a folder there to `tfenv create --prefix`, "
            "or set TFENV_HOME to it.",
        )


def check_python_runs(environment: Environment) -> None:
    """Raise an error unless `python` means the environment's own Python, once the environment is active."""
    prefix, python = environment.prefix, environment.python
    if os.pathsep in str(prefix):
        raise BadRequest(
            f"{prefix} cannot be put on PATH, because it has a `{os.pathsep}` in it",
            context="That character separates the folders on PATH, so another Python would run.",
            hint="Rename the folder that has it. Then run `tfenv repair` with the environment's new path.",
        )
    check_programs_may_run(prefix)
    build_folder = _find_build_folder(environment)
    # A virtual environment names its base Python by a full path, which leads into the folder it was built in.
    if build_folder and conda_prefix_in(prefix, "pip").is_dir():
        raise _moved_error(environment, build_folder, "its Python")
    if os.access(python, os.X_OK):
        return
    if python.is_symlink() and not python.exists():
        message = f"{python} is a link to {python.resolve()}, which does not exist"
        context = "This happens when an environment's folder is renamed or moved."
    else:
        message = f"{python} is missing, or you have no permission to run it"
        context = ""
    raise TfenvError(message, context=context, hint=_advise_repair(environment))


def check_not_moved(environment: Environment, program: Path | None, progress: Progress) -> None:
    """Refuse a script of a moved or copied environment, such as `pip`. For another program, only warn."""
    build_folder = _find_build_folder(environment)
    if build_folder is None:
        return
    scripts_dir = scripts_dir_in(environment.prefix)
    if program and program.parent == scripts_dir and not program.samefile(environment.python):
        raise _moved_error(environment, build_folder, program.name)
    progress.warn(
        f"{environment.name} was built in {build_folder}, and scripts such as `pip` still use that folder. "
        + _advise_repair(environment)
    )


def _find_build_folder(environment: Environment) -> Path | None:
    """Return the folder that the environment was built in, if it has been moved or copied from there."""
    try:
        return environment.moved_from
    except BadRequest:
        return None  # a damaged record does not stop its Python


def _moved_error(environment: Environment, build_folder: Path, what: str) -> TfenvError:
    return TfenvError(
        f"{environment.prefix} was moved or copied from {build_folder}, and {what} still uses that folder",
        hint=_advise_repair(environment),
    )


def _advise_repair(environment: Environment) -> str:
    return f"To build it again in its place, run `{quote_command(['tfenv', 'repair', environment.prefix])}`."
