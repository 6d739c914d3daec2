"""This module parses what the tools' syntaxes have in common: names, version ranges and build tags."""

import re
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfenv.importer.dependency import Dependency

# The limit keeps the regular expressions quick on a file that is not a list of packages at all.
MAX_LINE_CHARACTERS = 2000
TOO_LONG = f"it is longer than the limit of {MAX_LINE_CHARACTERS} characters"
UNKNOWN_TEXT = "\ufffd"  # takes the place of a part of a line that only running a script would show
UNREADABLE = "tfenv cannot read it as a package and its version"

# A package's name: `Flask_Cors`, or conda's `_libgcc_mutex`.
NAME_PATTERN = r"[A-Za-z0-9_](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"

# One clause of a range, as its operator (if any) and its version: `>=1.2`, `^3.3`, `v2.x`.
_CLAUSE = re.compile(r"(\^|~=|~|[<>=!]=?=?)?\s*v?([\w*][\w.*+!-]*)")
# The end of `2.8.*`, `2.8*` or `2.8.x`.
_WILDCARD = re.compile(r"(\.?\*|\.x)+$")
# The minor version of Python in `-cp37-cp37m`, `py39haa95532_0` or `py3.9_cuda11`.
# An abi3 wheel runs on later Pythons too, so it shows nothing.
_PYTHON_TAG = re.compile(r"(?:-cp|py)3\.?(\d\d?)(?![\d.])(?!-abi3)")


def parse_standard_requirement(original_text: str, requirement: str, marker: str) -> Dependency:
    """Parse a name with its extras and versions, and a marker, as PEP 508 defines them."""
    try:
        parsed = Requirement(f"{requirement} ; {marker}" if marker else requirement)
        specifier = _parse_range(str(parsed.specifier))
    except (ValueError, SyntaxError, RecursionError):
        return Dependency(original_text).drop(UNREADABLE)
    return Dependency(
        original_text,
        name=canonicalize_name(parsed.name),
        specifier=specifier,
        extras=tuple(sorted(parsed.extras)),
        marker=str(parsed.marker or ""),
    )


def with_version_range(dependency: Dependency, text: str) -> Dependency:
    """Return the dependency with a range in any tool's syntax, or unpinned if pip cannot express it."""
    text = text.strip()
    if len(text) > MAX_LINE_CHARACTERS:
        return dependency.unpin(f"its versions are longer than the limit of {MAX_LINE_CHARACTERS} characters")
    if "|" in text:
        return dependency.unpin("pip has no way to say `or` between versions")
    try:
        return replace(dependency, specifier=_parse_range(text))
    except ValueError:
        return dependency.unpin("pip cannot read its version")


def python_in_build_tag(text: str) -> Version | None:
    """Return the Python that a wheel's file name or conda's build string was made for, if it shows one."""
    match = _PYTHON_TAG.search(text)
    return Version(f"3.{match[1]}") if match else None


def next_release(version: Version, *, parts: int = 2) -> Version:
    """Return the first version after all those that start like this one: 2.5 for 2.4.1, and 3 for 2."""
    *leading, last = version.release[:parts]
    return Version(".".join(map(str, (*leading, last + 1))))


def _parse_range(text: str) -> SpecifierSet:
    """Parse pip's own operators, and also carets, tildes, wildcards and bare versions."""
    leftover = _CLAUSE.sub("", text).strip(", \t")
    if leftover:
        raise ValueError(text)
    clauses = []
    for operator, version in _CLAUSE.findall(text.replace("===", "==")):
        clauses += _translate_clause(operator, version)
    return SpecifierSet(",".join(clauses))


def _translate_clause(operator: str, version: str) -> list[str]:
    """Return the clauses that mean the same to pip. Raise ValueError if the version is not valid."""
    number = _WILDCARD.sub("", version)
    if not number:
        return []  # a bare `*` allows anything
    release = Version(number).release
    if operator in ("^", "~"):
        return [f">={number}", f"<{_poetry_upper_bound(operator, release)}"]
    wildcard = ".*" if number != version else ""
    if operator in ("", "=", "=="):
        return [f"=={number}{wildcard}"]
    if operator == "!=":
        return [f"!={number}{wildcard}"]
    return [operator + number]


def _poetry_upper_bound(operator: str, release: tuple[int, ...]) -> str:
    """Return the first version that a caret or a tilde excludes.

    A caret keeps the first number that is not zero: `^1.2.3` is below 2, and `^0.2.3` below 0.3.
    A tilde keeps the minor version, if it is given: `~1.2.3` is below 1.3, and `~1` below 2.
    """
    last_position = len(release) - 1
    if operator == "^":
        nonzero_positions = [position for position, number in enumerate(release) if number]
        kept_position = min(nonzero_positions, default=last_position)
    else:
        kept_position = min(1, last_position)
    bound = (*release[:kept_position], release[kept_position] + 1)
    return ".".join(str(number) for number in bound)
