"""This module finds, among the words given to `add`, those that are not ordinary packages.

They can be folders, files, or TensorFlow itself.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.matrix.versions import parse_version_range
from tfenv.progress import Progress
from tfenv.project.local_packages import split_folder_and_extras
from tfenv.util.markers import marker_holds
from tfenv.util.requirement_lines import split_requirement
from tfenv.workflows.steps.changes.scope import Scope
from tfenv.workflows.steps.listed_packages import names_tensorflow, read_tensorflow_version
from tfenv.workflows.steps.package_names import AS_TYPED_PREFIX

_PACKAGE_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_REQUIREMENT_FILE_ENDINGS = (".txt", ".in")
_ARCHIVE_ENDINGS = (".whl", ".tar.gz", ".zip")


def split_off_folders(words: Sequence[str], scope: Scope, progress: Progress) -> tuple[list[str], list[Path]]:
    """Return the requirements among these words, and the paths of folders. Refuse the name of a file."""
    lines = []
    folders = []
    for word in words:
        _refuse_file(word, scope)
        if _is_path(word):
            progress.note(f"{word} is a path, so it is added as an editable package, as with `-e`.")
            folders.append(Path(word))
        else:
            _refuse_name_of_folder(word, scope)
            lines.append(word)
    return lines, folders


def refuse_tensorflow(lines: Sequence[str], scope: Scope) -> None:
    """Refuse to add TensorFlow as a package, and name the command that changes its version."""
    for line in filter(names_tensorflow, lines):
        command = scope.spell_command("upgrade", "--tf", read_tensorflow_version(line) or "VERSION")
        raise BadRequest(
            "You do not need to add TensorFlow: tfenv always installs it",
            hint=f"To change its version, run {command}.",
        )


def leave_out_tensorflow(lines: Sequence[str], file: Path, scope: Scope, progress: Progress) -> list[str]:
    """Return a file's requirements without TensorFlow. Refuse a file that needs another release of it."""
    for line in filter(names_tensorflow, lines):
        parts = split_requirement(line)
        allowed = parse_version_range(parts.versions)
        for target in scope.targets or [plan.target for plan in scope.plan(scope.request)]:
            applies = marker_holds(parts.marker, target.platform, target.python)
            if applies and allowed and target.tensorflow not in allowed:
                command = scope.spell_command("upgrade", "--tf", parts.versions.removeprefix("=="))
                raise BadRequest(
                    f"{file} asks for `{line}`, but {scope.label} has TensorFlow {target.tensorflow}",
                    hint=f"Delete that line from the file, or first run {command}.",
                )
        progress.note(f"`{line}` in {file} is left out, because tfenv always installs TensorFlow.")
    return [line for line in lines if not names_tensorflow(line)]


def _is_path(word: str) -> bool:
    if "://" in word or split_requirement(word).versions or split_requirement(word).marker:
        return False
    return word.startswith((".", "~")) or "/" in word or "\\" in word


def _refuse_file(word: str, scope: Scope) -> None:
    is_file = os.path.isfile(word)  # noqa: PTH113 - Path.is_file raises on a name that is too long
    # The file may be in another folder, and a stranger may have published a package of its name.
    looks_like_file = word.endswith(".txt") and ":" not in word
    if looks_like_file or (is_file and word.endswith(_REQUIREMENT_FILE_ENDINGS)):
        raise BadRequest(
            f"{word} is a file, not a package",
            hint=f"To add the packages that it lists, run {scope.spell_command('add', '-r', word)}.",
        )
    if is_file and word.endswith(_ARCHIVE_ENDINGS):
        name, _, _version = Path(word).name.partition("-")
        command = scope.spell_command("add", f"{name} @ {Path(word).resolve().as_uri()}")
        raise BadRequest("To add a package's file, give its name and its address", hint=f"Run {command}.")


def _refuse_name_of_folder(word: str, scope: Scope) -> None:
    """Refuse a name that is also a package's folder here. The index may have a stranger's of that name."""
    folder, _extras = split_folder_and_extras(word)
    if folder and any(os.path.isfile(Path(folder, name)) for name in _PACKAGE_FILES):  # noqa: PTH113
        raise BadRequest(
            f"{folder} could mean the folder here, or a package on the index",
            hint=f"For the folder, run {scope.spell_command('add', '-e', word)}. "
            f"For the package, run {scope.spell_command('add', AS_TYPED_PREFIX + word)}.",
        )
