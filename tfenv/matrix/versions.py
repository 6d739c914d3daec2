"""This module reads versions and ranges as people type them, and compares them."""

import re
from collections.abc import Container, Iterable

from packaging.specifiers import SpecifierSet
from packaging.version import Version

_MAX_RANGE_LENGTH = 200
_FAR_FUTURE = Version("99999")

_SERIES = re.compile(r"[v=]?(?P<series>\d+(?:\.\d+)?)(?:\.[x*])?")  # 2, 2.8, v2.8, 2.8.x, and conda's =2.8
_NO_OPERATOR = re.compile(r"[v=]?\d")  # the start of 2.8.0 or v2.8.0, but not of ==2.8.0
_PLAIN_VERSION = re.compile(r"\d{1,4}(?:\.\d{1,4})*", re.ASCII)  # 570, 2.28, 460.27.03


def series_of(version: Version) -> Version:
    """Return the major and minor version, such as 2.10 for 2.10.1."""
    return Version(f"{version.major}.{version.minor}")


def parse_version_range(text: str) -> SpecifierSet | None:
    """Read a version or a range that a user typed, or return None if the text is neither.

    `2.8` and `2.8.x` mean the whole series, and `2.8.0` means that patch alone.
    """
    text = text.strip().lower()
    if not text or len(text) > _MAX_RANGE_LENGTH or not text.isascii():
        return None
    match = _SERIES.fullmatch(text)
    if match:
        return SpecifierSet(f"=={match['series']}.*")
    if _NO_OPERATOR.match(text):
        text = f"=={text.lstrip('v=')}"
    try:
        version_range = SpecifierSet(text)
    except ValueError:
        return None
    if len(version_range) == 0 or _compares_as_text(version_range):
        return None
    return version_range


def parse_plain_version(text: str, *, parts: Container[int]) -> Version | None:
    """Read a version made only of digits and dots, or return None if the text is anything else.

    `parts` says how many numbers it may have: with `parts=(2, 3)`, `3.10` and `3.10.4` pass, and `3` fails.
    """
    text = text.strip()
    if not _PLAIN_VERSION.fullmatch(text) or len(text.split(".")) not in parts:
        return None
    return Version(text)


def boundary_versions(version_range: SpecifierSet) -> list[Version]:
    """Return the versions that a range names, oldest first: 1.20 and 2 for `>=1.20,<2`."""
    texts = [clause.version for clause in version_range if clause.operator != "==="]
    return sorted(Version(text.removesuffix(".*")) for text in texts)


def without_needless_bounds(version_range: SpecifierSet) -> SpecifierSet:
    """Return the same range with only its strictest `<` and `>=`: `<3.20,<3.21` becomes `<3.20`."""
    clauses = [clause for clause in version_range if clause.operator not in ("<", ">=")]
    for operator, strictest in (("<", min), (">=", max)):
        bounds = [clause for clause in version_range if clause.operator == operator]
        if bounds:
            clauses.append(strictest(bounds, key=lambda clause: Version(clause.version)))
    return SpecifierSet(clauses)


def ranges_overlap(first: SpecifierSet, second: SpecifierSet) -> bool:
    """Tell whether some version could lie in both ranges, a pre-release included."""
    if _compares_as_text(first) or _compares_as_text(second):
        return True  # `is_disjoint` cannot judge these, so the resolver must
    return not first.is_disjoint(second)


def is_open_ended(version_range: SpecifierSet) -> bool:
    """Tell whether a range has no upper bound."""
    return _FAR_FUTURE in version_range


def allows_series(version_range: SpecifierSet, version: Version) -> bool:
    """Tell whether a range allows any patch of this version's series, as `>=3.8.1` does for 3.8."""
    if not version_range:
        return True
    return ranges_overlap(version_range, SpecifierSet(f"=={version.major}.{version.minor}.*"))


def nearest_first(versions: Iterable[Version], wanted: Version) -> list[Version]:
    """Sort versions by their distance from the wanted one. Of two that are as near, the newer comes first.

    Distance is counted in places in the sorted list, because 1.15 and 2.0 are neighbours.
    """
    ordered = sorted(set(versions))
    wanted_position: float = sum(version < wanted for version in ordered)
    if wanted not in ordered:
        wanted_position -= 0.5  # it lies between two of them
    distances = {version: abs(position - wanted_position) for position, version in enumerate(ordered)}
    newest_first = reversed(ordered)
    return sorted(newest_first, key=lambda version: distances[version])


def comma_separated(values: Iterable[object]) -> str:
    """Join versions, or any other values, for a message."""
    return ", ".join(map(str, values))


def _compares_as_text(version_range: SpecifierSet) -> bool:
    """Tell whether a range uses `===`, which compares text and so has no place in the order of versions."""
    return any(clause.operator == "===" for clause in version_range)
