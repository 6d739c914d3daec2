"""This module reads who requires what, from the report of pip, uv, Poetry, conda or mamba."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from tfenv.util.requirement_lines import normalize_name

PACKAGE_NAME = r"[A-Za-z0-9][\w.-]{0,80}"
_EXTRAS = r"(?:\[[\w,-]{1,80}\])?"
_VERSION = r"\d[\w.*+!]{0,30}"
_RANGE = rf" ?\(?(?:(?:,| and )?(?:[<>=!~]=|[<>]){_VERSION}){{0,12}}\)?"
_REQUIREMENT = rf"(?P<name>{PACKAGE_NAME}?){_EXTRAS}(?![\w.-])(?P<range>{_RANGE})"
_REQUIRER = rf"(?<![\w.-])(?P<requirer>{PACKAGE_NAME}){_EXTRAS}(?:==| \(| )(?P<version>{_VERSION})\)?"

_NEED_OF_PACKAGE = re.compile(
    rf"{_REQUIRER},? (?:which )?(?:depends on|requires|has requirement) {_REQUIREMENT}"
)
# uv also says what "we can conclude that you require", which the user has not asked for.
_NEED_OF_USER = re.compile(
    r"(?:The user requested(?: \(constraint\))?|(?<!conclude that )(?:you require|your project depends on)) "
)
_NEXT_REQUIREMENT = re.compile(rf"(?: and )?{_REQUIREMENT}")
_INSTALLED_ANYWAY = re.compile(
    rf"{_NEED_OF_PACKAGE.pattern}(?:;[^,]{{0,200}})?, but you(?:'ll)? have \S+ (?P<installed>{_VERSION})"
)

# mamba draws a tree. Each root is what the user asked for, and says whether it "is" installable.
_MAMBA_BRANCH = re.compile(
    rf"[├└]─ (?P<name>{PACKAGE_NAME}) +(?P<range>[=<>\d]\S*?),? (?:\S+? )?\s*(?P<verb>is|which|,)"
)
_CONDA_CHAIN = re.compile(
    rf"^(?:- )?(?P<requirer>{PACKAGE_NAME})(?:=+(?P<version>[\d.]+))?\S* -> (?:.* -> )?"
    rf"(?P<name>{PACKAGE_NAME})\[version='(?P<range>[^'|]+)'",
    re.MULTILINE,
)
_CONDA_REQUEST = re.compile(rf"^(?:- )?(?P<name>{PACKAGE_NAME})(?P<range>=+[\d.]+)$", re.MULTILINE)


@dataclass(frozen=True)
class Need:
    """A requirement, and who has it."""

    name: str  # normalised
    versions: SpecifierSet
    requirer: str = ""  # the normalised name of a package, or "" for the user
    requirer_version: str = ""

    @property
    def requirement(self) -> str:
        """The requirement as pip takes it."""
        return f"{self.name}{self.versions}"

    def __str__(self) -> str:
        if not self.requirer:
            return f"you ask for `{self.requirement}`"
        package = f"{self.requirer} {self.requirer_version}".strip()
        return f"{package} needs `{self.requirement}`"


def list_needs(report: str) -> list[Need]:
    """Return the requirements in a report of pip, uv or Poetry."""
    text = " ".join(report.split())
    needs = [_read_need(match) for match in _NEED_OF_PACKAGE.finditer(text)]
    for opening in _NEED_OF_USER.finditer(text):
        match = _NEXT_REQUIREMENT.match(text, opening.end())
        while match and match["range"].strip() and not text.startswith(" depends", match.end()):
            needs.append(_read_need(match))
            is_continued = text.startswith(" and ", match.end())
            match = _NEXT_REQUIREMENT.match(text, match.end()) if is_continued else None
    return [need for need in needs if need]


def list_broken_needs(report: str) -> Iterator[tuple[Need, str]]:
    """Yield each requirement that pip has broken as it installed, with the version that it left there."""
    for match in _INSTALLED_ANYWAY.finditer(" ".join(report.split())):
        need = _read_need(match)
        if need:
            yield need, match["installed"]


def list_conda_needs(report: str) -> list[Need]:
    """Return the requirements in a report of conda or mamba."""
    needs = []
    root = None
    for branch in _MAMBA_BRANCH.finditer(report):
        name = "python" if branch["name"] == "python_abi" else normalize_name(branch["name"])
        versions = _parse_conda_range(branch["range"])
        if branch["verb"] == "is":
            root = (name, branch["range"].strip("=*."))
        if versions and root:
            needs.append(Need(name, versions) if branch["verb"] == "is" else Need(name, versions, *root))
    for match in (*_CONDA_CHAIN.finditer(report), *_CONDA_REQUEST.finditer(report)):
        groups = match.groupdict(default="")
        versions = _parse_conda_range(groups["range"])
        if versions:
            requirer = normalize_name(groups.get("requirer", ""))
            needs.append(Need(normalize_name(groups["name"]), versions, requirer, groups.get("version", "")))
    return needs


def _read_need(match: re.Match[str]) -> Need | None:
    groups = match.groupdict(default="")
    try:
        versions = SpecifierSet(groups["range"].replace(" and ", ",").strip(" ()").rstrip("."))
    except InvalidSpecifier:
        return None
    requirer = normalize_name(groups.get("requirer", ""))
    return Need(normalize_name(groups["name"].rstrip(".")), versions, requirer, groups.get("version", ""))


def _parse_conda_range(text: str) -> SpecifierSet | None:
    """Read a range of conda's. `=2.8`, `2.8.*` and `2.8**` all stand for everything under 2.8."""
    series = re.fullmatch(r"=?(?P<series>\d+(?:\.\d+)*)[.*]*", text)
    try:
        return SpecifierSet(f"=={series['series']}.*" if series else re.sub(r"(?:\.0)?a0\b", "", text))
    except InvalidSpecifier:
        return None
