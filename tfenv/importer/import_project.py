"""This module turns an old project into a request, offline. `import_project` shows every step."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.importer.adjust_pins import adjust_pins
from tfenv.importer.choose_versions import choose_versions
from tfenv.importer.dependency import Dependency
from tfenv.importer.display import shorten
from tfenv.importer.model import DependencyFile, ImportedProject, Planner
from tfenv.importer.normalize import normalize_dependencies
from tfenv.importer.readers.discovery import read_project
from tfenv.importer.readers.indexes import list_unusable_indexes, refuse_index
from tfenv.importer.stated_versions import (
    StatedVersions,
    find_stated_versions,
    names_python,
    names_tensorflow,
)
from tfenv.importer.version_changes import explain_version_changes
from tfenv.matrix.model import Matrix
from tfenv.matrix.versions import series_of
from tfenv.plan.model import Plan
from tfenv.platforms import parse_lock_platform
from tfenv.request import Request
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import normalize_name, parse_conda_name, parse_requirement_name
from tfenv.util.spellings import standard_request

_MAX_UNREADABLE_LINES_SHOWN = 3


def import_project(
    path: Path, flags: Request, matrix: Matrix, planner: Planner, *, platform: str
) -> ImportedProject:
    """Read a project's file or folder, and return the request that changes it least.

    Whatever the command line's `flags` set wins over the file. `platform`, in any spelling, decides which
    of the file's TensorFlow lines count where they have markers.
    """
    flags = standard_request(flags)
    with suppress(BadRequest):  # the planner refuses an unknown platform, with better advice
        platform = parse_lock_platform(platform)

    file = read_project(path, platform)
    stated = find_stated_versions(file.dependencies, platform, matrix)
    if not (flags.tensorflow or stated.tensorflow_lines or stated.tensorflow):
        raise _no_tensorflow_error(file)

    packages = [line for line in file.dependencies if not names_tensorflow(line) and not names_python(line)]
    packages = normalize_dependencies(packages)
    packages = [_drop_if_overridden(package, flags) for package in packages]
    unused_indexes = _check_indexes(packages, file.path)

    request = _apply_stated_versions(flags, stated, matrix)
    try:
        choice = choose_versions(request, stated, packages, matrix, planner)
    except BadRequest as refusal:
        raise _reword_refusal(refusal, given_path=path, file_path=file.path) from None

    return ImportedProject(
        path=file.path,
        base_request=_pin_request(request, choice.plans, matrix),
        version_changes=explain_version_changes(file.dependencies, stated, choice.plans[0].target, flags),
        dependencies=adjust_pins(packages, choice, matrix, planner),
        unused_indexes=unused_indexes,
    )


def _check_indexes(packages: Sequence[Dependency], file: Path) -> tuple[str, ...]:
    """Return the file's extra indexes that tfenv will not ask. Refuse one that replaces the public index.

    With an extra index, the project's own tool sends every name to the public index too.
    """
    if all(package.dropped or package.url for package in packages):
        return ()  # no name is looked up
    indexes = list_unusable_indexes(packages)
    for index in indexes:
        if index.hides_public_index:
            raise refuse_index(index, file)
    return tuple(shorten(index.url) for index in indexes)


def _drop_if_overridden(package: Dependency, flags: Request) -> Dependency:
    """Drop the project's line for a package that `--with` names too."""
    if package.dropped:
        return package
    for spec in flags.conda_packages:
        if normalize_name(parse_conda_name(spec)) == package.name:
            return package.drop(f"`--with-conda {spec}` takes its place")
    for line in flags.packages:
        if parse_requirement_name(line) == package.name:
            return package.drop(f"`--with {line}` takes its place")
    return package


def _apply_stated_versions(flags: Request, stated: StatedVersions, matrix: Matrix) -> Request:
    """Fill in the TensorFlow and the device from the project, where the flags leave them open."""
    request = flags
    if not flags.tensorflow:
        request = replace(request, tensorflow=_as_tf_flag(stated.tensorflow, matrix))
    if flags.device == "auto" and stated.is_cpu_only:
        request = replace(request, device="cpu")
    return request


def _as_tf_flag(specifier: SpecifierSet, matrix: Matrix) -> str | None:
    """Return the value of `--tf` that means the same as the specifier, or None if it allows anything."""
    pins = [clause.version for clause in specifier if clause.operator == "=="]
    for pin in pins:
        is_wildcard = pin.endswith(".*")
        if is_wildcard and len(specifier) > 1:
            continue  # the other clauses may narrow it, so the whole range is needed
        version = Version(pin.removesuffix(".*"))
        if len(version.release) > 1:
            return str(_known_patch_or_series(version, matrix))
    return str(specifier) or None


def _known_patch_or_series(version: Version, matrix: Matrix) -> Version:
    """Return the patch that a version names. One that was withdrawn, or only conda had, gives its series."""
    patches = [known for known in matrix.versions if known.base_version == str(version)]
    if patches and len(version.release) > 2:
        return max(patches)
    return series_of(version)


def _pin_request(request: Request, plans: Sequence[Plan], matrix: Matrix) -> Request:
    """Name the chosen TensorFlow and Python in the request, where all its platforms share them.

    The project's pins were adjusted to these plans, so the request must lead to the same plans again.
    """
    tensorflow = plans[0].target.tensorflow
    python = plans[0].target.python
    if all(plan.target.tensorflow == tensorflow for plan in plans) and request.tensorflow != str(tensorflow):
        series = series_of(tensorflow)
        has_newer_patch = any(known > tensorflow and series_of(known) == series for known in matrix.versions)
        request = replace(request, tensorflow=str(tensorflow if has_newer_patch else series))
    if all(plan.target.python == python for plan in plans):
        request = replace(request, python=str(python))
    return request


def _no_tensorflow_error(file: DependencyFile) -> BadRequest:
    unreadable_lines = [
        f"tfenv cannot read this line: {shorten(line.original_text)}"
        for line in file.dependencies
        if not line.name and "tensorflow" in line.original_text.lower()
    ]
    return BadRequest(
        f"{file.path} does not say which TensorFlow the project needs",
        context="\n".join(unreadable_lines[:_MAX_UNREADABLE_LINES_SHOWN]),
        hint="Name the version, as in `--tf 2.10` or `--tf latest`.",
    )


def _reword_refusal(refusal: BadRequest, *, given_path: Path, file_path: Path) -> BadRequest:
    """Add `--from` to the flags that the planner suggests, so that following them keeps the project."""
    from_flag = f"--from {quote_command([given_path])}"
    hint = refusal.hint.replace("`--tf ", f"`{from_flag} --tf ")
    hint = hint.replace("`--device ", f"`{from_flag} --device ")
    if hint != refusal.hint and "--tf " in hint:
        hint += " With another release, tfenv lists the package versions that it has to change."
    context = f"{refusal.context}\nThe project is read from {file_path}.".strip()
    return BadRequest(str(refusal), context=context, hint=hint)
