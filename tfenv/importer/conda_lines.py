"""This module decides which of a project's lines are installed as conda packages.

A well-known Python package is installed as a wheel, so that one resolver fits it to TensorFlow's own
wheels. Whatever else the project asks conda for stays a conda package.
"""

from collections.abc import Sequence
from dataclasses import replace

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.rules import load_rules, matches_any
from tfenv.lock.conda_specs import parse_conda_specs
from tfenv.matrix.import_names import is_known_package
from tfenv.matrix.model import Matrix
from tfenv.util.requirement_lines import parse_conda_name


def keep_conda_packages(lines: Sequence[Dependency], matrix: Matrix) -> list[Dependency]:
    """Mark the lines that conda must supply. The result has one item for each, in the same order."""
    rules = load_rules()
    is_export = _is_export([line for line in lines if line.from_conda])
    marked = []
    for line in lines:
        if line.dropped or line.url or line.optional_group or line.is_constraint:
            marked.append(line)
        elif line.name in rules.conda_only:
            marked.append(move_to_conda(line, "" if line.from_conda else "pip cannot install it"))
        elif line.from_conda and _stays_with_conda(line, matrix, is_export=is_export):
            marked.append(move_to_conda(line))
        else:
            marked.append(line)
    return marked


def list_needed_programs(lines: Sequence[Dependency], asked_conda: Sequence[str]) -> list[Dependency]:
    """Return a line for each program that one of the Python packages starts, such as ffmpeg."""
    present = {line.name for line in lines if line.conda_name and not line.dropped}
    present.update(map(parse_conda_name, asked_conda))
    programs = []
    for line in lines:
        program = load_rules().conda_programs.get(line.name)
        if program and program not in present and not line.dropped and not line.conda_name:
            reason = f"{line.name} starts this program"
            programs.append(
                Dependency(program, name=program, conda_name=program, is_inferred=True, reasons=(reason,))
            )
            present.add(program)
    return programs


def move_to_conda(line: Dependency, reason: str = "") -> Dependency:
    """Return the line as a conda package, or unchanged if tfenv chooses that package itself."""
    is_address = "/" in line.original_text.rpartition("::")[2]
    own_spelling = parse_conda_name(line.original_text) if line.from_conda and not is_address else ""
    moved = replace(line, conda_name=own_spelling or line.name, extras=())
    try:
        parse_conda_specs([moved.line])
    except BadRequest:
        return line
    return moved.with_reason(reason) if reason else moved


def _is_export(conda_lines: Sequence[Dependency]) -> bool:
    """Tell whether a tool listed a whole environment, with libraries that nobody asked for."""
    if any(line.name in load_rules().conda_export_witnesses for line in conda_lines):
        return True
    return sum(bool(line.conda_build) for line in conda_lines) > len(conda_lines) / 2


def _stays_with_conda(line: Dependency, matrix: Matrix, *, is_export: bool) -> bool:
    rules = load_rules()
    if line.name in rules.conda_programs.values():
        return True
    if is_export or matches_any(line.name, rules.conda_build_switches):
        return False
    if any(matches_any(line.name, rule.patterns) for rule in rules.drops):
        return False
    if matches_any(line.name, rules.conda_libraries) and line.name not in rules.conda_python_packages:
        return True
    has_known_wheel = (
        is_known_package(line.name)
        or line.name in (*rules.conda_renames, *rules.conda_python_packages, *rules.tensorflow_dependencies)
        or line.name in rules.renames
        or matrix.companion(line.name) is not None
    )
    return not has_known_wheel
