"""This module corrects the names that people often get wrong, such as `cv2` for `opencv-python`."""

from collections.abc import Sequence
from typing import NamedTuple

from tfenv.importer.right_names import find_needed_program, find_right_name
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.util.requirement_lines import parse_conda_name, parse_requirement_name
from tfenv.workflows.steps.listed_packages import list_requested

# Before a name, this says that the user does mean the Python package of that very name.
AS_TYPED_PREFIX = "pip:"


class NamedPackages(NamedTuple):
    """These are the packages that the user means."""

    packages: tuple[str, ...]
    conda_packages: tuple[str, ...]


def correct_names(
    packages: Sequence[str],
    conda_packages: Sequence[str],
    progress: Progress,
    *,
    existing: Sequence[Request] = (),
) -> NamedPackages:
    """Return the packages under their right names, with a note for each that changes.

    A name that one of the `existing` requests lists stays as it is, since a project or a lock relies on it.
    """
    listed = {(package.kind, package.name) for request in existing for package in list_requested(request)}
    python_lines = []
    conda_specs = [_correct_conda_name(spec, progress) for spec in conda_packages]
    for line in packages:
        name = parse_requirement_name(line)
        right = None if ("python", name) in listed else find_right_name(line)
        if right is None:
            python_lines.append(line.removeprefix(AS_TYPED_PREFIX))
        elif right.from_conda:
            conda_specs.append(right.requirement)
            progress.note(
                f"{right.reason} tfenv uses the conda package. "
                f"For the Python package, write `{AS_TYPED_PREFIX}{name}`."
            )
        else:
            python_lines.append(right.requirement)
            progress.note(f"{right.reason} tfenv uses that name.")

    listed.update(("conda", parse_conda_name(spec)) for spec in conda_specs)
    for line in packages:
        program = find_needed_program(line)
        if program and ("conda", program) not in listed:
            progress.note(
                f"The Python package {parse_requirement_name(line)} also needs the program {program}. "
                f"If you do not have it, run `tfenv add --conda {program}`."
            )
    return NamedPackages(tuple(python_lines), tuple(conda_specs))


def _correct_conda_name(spec: str, progress: Progress) -> str:
    right = find_right_name(spec, conda=True)
    if right is None or right.requirement == spec:
        return spec
    progress.note(f"{right.reason} tfenv uses that name.")
    return right.requirement
