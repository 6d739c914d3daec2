"""This module turns what local packages require into input for the resolver, for one target.

Their ordinary requirements join the user's own packages, so the planner matches them to TensorFlow in the
same way. A requirement on TensorFlow, under any of its names, is only checked against the planned version.
"""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfenv.errors import BadRequest
from tfenv.lock.solving.folder_metadata import FolderMetadata
from tfenv.lock.solving.stand_ins import StandIn
from tfenv.matrix.distributions import is_tensorflow_wheel
from tfenv.matrix.versions import allows_series
from tfenv.network.credentials import without_credentials
from tfenv.project.local_packages import format_folder
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.markers import marker_holds
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import split_requirement


@dataclass(frozen=True)
class FolderRequirements:
    """What one local package adds to a solve."""

    metadata: FolderMetadata
    lines: tuple[str, ...]  # the requirements that hold on the target, with no marker left
    stand_in: StandIn  # the package itself, with the rest of its requirements


def list_folder_requirements(
    folders: Sequence[FolderMetadata], request: Request, target: Target
) -> list[FolderRequirements]:
    """Return what each of a request's folders adds. Raise BadRequest if one cannot work on the target."""
    local_names = {folder.local.name for folder in folders}
    requirements = [_split_requirements(folder, target, local_names) for folder in folders]
    for folder in requirements:
        _check_sources(folder, request)
    return requirements


def _split_requirements(
    folder: FolderMetadata, target: Target, local_names: Collection[str]
) -> FolderRequirements:
    _check_python(folder, target)
    lines = []
    for_stand_in = []
    for requirement in map(copy, folder.requires):
        name = canonicalize_name(requirement.name)
        is_needed = _is_needed(requirement, folder, target)
        if is_tensorflow_wheel(name):
            if is_needed:
                _check_tensorflow(requirement, folder, target)
            # An extra such as `and-cuda` would bring a CUDA that the plan did not choose.
            requirement.name, requirement.extras, requirement.url = target.distribution, set(), None
            for_stand_in.append(str(requirement))
        elif name in local_names:
            requirement.url = None
            for_stand_in.append(str(requirement))
        elif is_needed:
            requirement.marker = None
            lines.append(str(requirement))
        else:
            for_stand_in.append(str(requirement))  # another package may ask for that extra
    local = folder.local
    stand_in = StandIn(local.name, folder.version, tuple(for_stand_in), folder.provided_extras, local.extras)
    return FolderRequirements(folder, tuple(lines), stand_in)


def _check_sources(folder: FolderRequirements, request: Request) -> None:
    """Refuse to look a name up on the index if the folder takes it from elsewhere.

    A project's file brings such packages into the request by itself. It cannot if only a build lists them.
    """
    asked_lines = [*request.packages, *(line for group in request.groups for line in group.packages)]
    all_parts = map(split_requirement, [*asked_lines, *folder.lines])
    names_with_addresses = {parts.name for parts in all_parts if parts.has_address}
    for line in folder.lines:
        name = split_requirement(line).name
        location = None if name in names_with_addresses else folder.metadata.sources.locate(name)
        if location is None:
            continue
        if isinstance(location, Path):
            arguments = ["-e", format_folder(location, Path.cwd())]
        else:
            arguments = [f"{name} @ {without_credentials(location)}"]
        raise BadRequest(
            f"{name} does not come from the package index, and {folder.metadata.title} needs it",
            context=f"Your package takes it from {without_credentials(str(location))}.",
            hint=f"Add it first, with `{quote_command(['tfenv', 'add', *arguments])}`.",
        )


def _is_needed(requirement: Requirement, folder: FolderMetadata, target: Target) -> bool:
    marker = str(requirement.marker or "")
    extras = ("", *folder.local.extras)
    return any(marker_holds(marker, target.platform, target.python, extra) for extra in extras)


def _check_python(folder: FolderMetadata, target: Target) -> None:
    if not allows_series(folder.python, target.python):
        raise BadRequest(
            f"Python {target.python} does not fit {folder.title}, which needs Python {folder.python}",
            hint="Choose a Python in that range with `tfenv upgrade --python VERSION`, "
            "or change the range in that package.",
        )


def _check_tensorflow(requirement: Requirement, folder: FolderMetadata, target: Target) -> None:
    if not requirement.specifier.contains(target.tensorflow, prereleases=True):
        raise BadRequest(
            f"TensorFlow {target.tensorflow} does not fit {folder.title}, "
            f"which needs {requirement.name}{requirement.specifier}",
            hint="Choose a TensorFlow in that range with `tfenv upgrade --tf VERSION`, "
            "or change the range in that package.",
        )
