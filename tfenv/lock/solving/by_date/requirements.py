"""This module finds which versions are asked for: in requirement lines, and in uv's explanations."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from tfenv.target import Target
from tfenv.util.markers import marker_holds
from tfenv.util.requirement_lines import normalize_name

_NAME = r"(?P<name>[a-z0-9][a-z0-9-]*)(?:\[[^\]]*\])?(?:\{[^}]*\})?"  # as in `gym[atari]{python < '4'}`
_CLAUSE = r"(?:[<>]=?|[=!~]=)\d[\w.!+*]*[\w*]|(?:[<>]=?|[=!~]=)\d"
_VERSIONS = rf"(?:{_CLAUSE})(?:, ?(?:{_CLAUSE}))*"
_DEMAND = re.compile(rf"(?:depends? on|you require) (?!one of){_NAME}(?P<versions>{_VERSIONS})?")
_NAME_WITH_VERSIONS = re.compile(rf"(?<![\w.-]){_NAME}{_VERSIONS}")
_NAME_OF_ANY_VERSION = re.compile(rf"versions? of {_NAME}")


@lru_cache(maxsize=16)  # a step asks once for each of its packages
def find_allowed_versions(lines: tuple[str, ...], target: Target) -> Mapping[str, SpecifierSet]:
    """Return, by name, what all of these lines allow on the target. Lines with an address are left out."""
    allowed: dict[str, SpecifierSet] = {}
    for line in lines:
        with suppress(InvalidRequirement):  # an address with no name before it
            requirement = Requirement(line)
            applies = marker_holds(str(requirement.marker or ""), target.platform, target.python)
            if applies and not requirement.url:
                name = normalize_name(requirement.name)
                allowed[name] = allowed.get(name, SpecifierSet()) & requirement.specifier
    return allowed


def list_demands(explanation: str) -> list[tuple[str, SpecifierSet]]:
    """Return each package that uv says is needed, with the versions that are needed."""
    demands = []
    for match in _DEMAND.finditer(_without_hints(explanation)):
        with suppress(InvalidSpecifier):
            demands.append((match["name"], SpecifierSet(match["versions"] or "")))
    return demands


def find_blamed_names(explanation: str) -> set[str]:
    """Return the name of every package that has a part in a conflict."""
    text = _without_hints(explanation)
    patterns = (_DEMAND, _NAME_WITH_VERSIONS, _NAME_OF_ANY_VERSION)
    return {match["name"] for pattern in patterns for match in pattern.finditer(text)}


def _without_hints(explanation: str) -> str:
    reasoning, _, _hints = explanation.partition("hint:")
    return " ".join(reasoning.split())
