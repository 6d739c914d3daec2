"""This module knows the names that people often get wrong, such as `sklearn` and `ffmpeg`."""

from dataclasses import dataclass

from tfenv.importer.rules import load_rules
from tfenv.util.requirement_lines import normalize_name, parse_conda_name, split_requirement


@dataclass(frozen=True)
class RightName:
    """What to ask for in place of a name that gives the wrong package, or none."""

    requirement: str
    from_conda: bool  # the requirement is a conda package
    reason: str  # a whole sentence


def find_right_name(line: str, *, conda: bool = False) -> RightName | None:
    """Return what the user probably meant by a requirement, or None if its name is no known trap.

    With `conda`, the line is a conda package.
    """
    if conda:
        return _find_right_conda_name(line)
    rules = load_rules()
    parts = split_requirement(line)
    if parts.has_address:
        return None
    if parts.name in rules.conda_only:
        return RightName(parts._replace(extras=()).line, True, rules.conda_only[parts.name])
    if parts.name in rules.renames:
        right_name = rules.renames[parts.name]
        reason = f"The package that gives you {parts.name} is named {right_name}."
        return RightName(parts._replace(name=right_name).line, False, reason)
    return None


def find_needed_program(line: str) -> str | None:
    """Return the conda package whose program this Python package starts, such as graphviz for pydot."""
    return load_rules().conda_programs.get(split_requirement(line).name)


def _find_right_conda_name(spec: str) -> RightName | None:
    rules = load_rules()
    name = parse_conda_name(spec)
    right_name = rules.conda_traps.get(normalize_name(name))
    if right_name is None or not spec.lower().startswith(name):
        return None
    reason = f"The conda package that gives you {name} is named {right_name}."
    return RightName(right_name + spec[len(name) :], True, reason)
