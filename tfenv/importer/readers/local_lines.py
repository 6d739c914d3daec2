"""This module says how to add a project's local folders, which an import leaves out and never builds."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.model import DependencyFile
from tfenv.project.local_packages import format_folder, read_local_package, split_folder_and_extras
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import is_archive


def explain_local_lines(file: DependencyFile) -> DependencyFile:
    """Give each local line the command that adds it, and drop any other line that names the same package."""
    reasons: dict[str, str] = {}  # by the name of the package
    explained = []
    for dependency in file.dependencies:
        if dependency.local_path:
            path = locate_local_path(dependency, file.path)
            reason = _explain(path)
            dependency = dependency.drop(reason)
            if not is_archive(path.name):
                reasons[dependency.name or _read_name(path)] = reason
        explained.append(dependency)

    reasons.pop("", None)
    for position, dependency in enumerate(explained):
        if dependency.name in reasons and not dependency.dropped:
            explained[position] = dependency.drop(reasons[dependency.name])
    return replace(file, dependencies=tuple(explained))


def locate_local_path(dependency: Dependency, file: Path) -> Path:
    """Return the path that a line names, with any extras at its end.

    pip starts from the folder that it is run in. For `requirements/dev.txt`, that is the folder above.
    """
    written_path, extras = split_folder_and_extras(dependency.local_path)
    folder = file.parent.parent if file.parent.name == "requirements" else file.parent
    path = os.path.normpath(folder / os.path.expanduser(written_path))  # noqa: PTH111 - Path's raises
    extras = extras or dependency.extras
    if extras and not is_archive(path):
        return Path(f"{path}[{','.join(extras)}]")
    return Path(path)


def _explain(path: Path) -> str:
    if is_archive(path.name):
        return "it is a local file; install it with pip afterwards"
    folder, extras = split_folder_and_extras(str(path))
    argument = format_folder(Path(folder), Path.cwd())
    if extras:
        argument += f"[{','.join(extras)}]"
    return f"it is a local folder; `{quote_command(['tfenv', 'add', '-e', argument])}` installs it"


def _read_name(folder: Path) -> str:
    with suppress(BadRequest):
        return read_local_package(folder, None).name
    return ""
