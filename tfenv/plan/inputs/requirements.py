"""This module parses the packages that the user adds with `--with` or in a project file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.util.markers import marker_holds
from tfenv.util.requirement_lines import parse_requirement_name

# A URL with no package name before it, such as `git+https://example.com/tool.git`.
_BARE_URL = re.compile(r"(?:git\+\w+|https?)://\S+")
# `pandas=2.0` or `pandas 2.0`
_CONDA_SPELLING = re.compile(r"(?P<name>[\w.-]+)(?: *= *| +)(?P<version>[0-9]+(?:\.[0-9]+)*)(?:\.\*)?")


@dataclass(frozen=True)
class UserRequirement:
    """One of the user's requirement lines, with its parts."""

    line: str
    name: str = ""  # normalised; empty for a bare URL
    extras: tuple[str, ...] = ()
    specifier: SpecifierSet | None = None  # None where a URL says what to install
    marker: str = ""

    def applies_to(self, platform: str, python: Version) -> bool:
        """Tell whether the requirement's marker holds for this platform and Python."""
        return marker_holds(self.marker, platform, python)

    def line_limited_to(self, versions: SpecifierSet) -> str:
        """Return the requirement as a line that allows only these of its versions."""
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        specifier = versions & (self.specifier or SpecifierSet())
        marker = f"; {self.marker}" if self.marker else ""
        return f"{self.name}{extras}{specifier}{marker}"


def parse_requirements(lines: Iterable[str]) -> tuple[UserRequirement, ...]:
    """Parse requirement lines, and raise BadRequest if one is malformed."""
    return tuple(_parse_requirement(line.strip()) for line in lines)


@cache  # the search for a hint checks the same lines many times
def _parse_requirement(line: str) -> UserRequirement:
    from packaging.requirements import Requirement  # slow to import, and most plans add nothing

    if _BARE_URL.fullmatch(line):
        return UserRequirement(line)
    if not line.replace("\t", " ").isprintable():
        raise _malformed_line_error(line, "It holds a line break or a control character.")
    try:
        requirement = Requirement(line)
    except (ValueError, SyntaxError, RecursionError) as error:
        _refuse_conda_spelling(line)
        first_line = str(error).partition("\n")[0]
        raise _malformed_line_error(line, first_line) from error
    return UserRequirement(
        line=line,
        name=parse_requirement_name(requirement.name),
        extras=tuple(sorted(requirement.extras)),
        specifier=None if requirement.url else requirement.specifier,
        marker=str(requirement.marker or ""),
    )


def _refuse_conda_spelling(line: str) -> None:
    """Raise BadRequest with pip's spelling, if the line is written as conda's users write it."""
    match = _CONDA_SPELLING.fullmatch(line)
    if match is None:
        return
    name, version = match["name"], match["version"]
    is_series = version.count(".") < 2  # to conda, `=2.0` is any 2.0.x
    hint = f"Did you mean `{name}=={version}.*`?" if is_series else f"Did you mean `{name}=={version}`?"
    if name.lower() == "python":
        raise BadRequest(
            "You cannot add Python as a package, because tfenv installs Python itself",
            hint=f"To choose its version, use `--python {version}`.",
        )
    raise BadRequest(f"{line!r} needs `==` between the name and the version", hint=hint)


def _malformed_line_error(line: str, reason: str) -> BadRequest:
    return BadRequest(
        f"{line!r} is not a package name with an optional version",
        context=reason,
        hint="Write one package at a time, as you would for pip, like `--with pandas --with 'scipy<1.11'`.",
    )
