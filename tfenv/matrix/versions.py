"""Versions and ranges as people type them."""

import re
from collections.abc import Iterable

from packaging.specifiers import SpecifierSet
from packaging.version import Version

_LONGEST = 200


def parse_wanted(text: str) -> SpecifierSet | None:
    """`2.8` and `2.8.x` mean the series, `2.8.0` that patch. None if the text is no version or range."""
    text = text.strip().lower()
    if not text or len(text) > _LONGEST or not text.isascii():
        return None
    if bare := re.fullmatch(r"(?:v|=)?(\d+(?:\.\d+)?)(?:\.[x*])?", text):
        return SpecifierSet(f"=={bare[1]}.*")
    try:
        wanted = SpecifierSet(f"=={text.lstrip('v=')}" if re.match(r"[v=]?\d", text) else text)
    except ValueError:
        return None
    return wanted if len(wanted) and all(part.operator != "===" for part in wanted) else None


def parse_number(text: str, parts: str) -> Version | None:
    """Plain digits and dots. `parts` is how many may follow the first, as a regular expression's count."""
    found = re.fullmatch(rf"\d{{1,4}}(?:\.\d{{1,4}}){{{parts}}}", text.strip(), re.ASCII)
    return Version(found[0]) if found else None


def bounds(wanted: SpecifierSet) -> list[Version]:
    named = (part.version.removesuffix(".*") for part in wanted if part.operator != "===")
    return sorted(Version(text) for text in named)


def overlap(first: SpecifierSet, second: SpecifierSet) -> bool:
    """Whether some version could meet both. If one does, one lies at a bound or just past it."""
    both = first & second
    if any(part.operator == "===" for part in both):
        return True
    edges = [Version("0"), *bounds(both)]
    past = (Version(f"{edge.base_version}.0.0.0.1") for edge in edges)
    raised = (Version(".".join(map(str, (*edge.release[:-1], edge.release[-1] + 1)))) for edge in edges)
    return any(both.contains(version, prereleases=True) for version in (*edges, *past, *raised))


def allows_series(wanted: SpecifierSet, version: Version) -> bool:
    """Only the major and minor version count, so `3.10.4` and `>=3.8.1` allow theirs."""
    return not wanted or overlap(wanted, SpecifierSet(f"=={version.major}.{version.minor}.*"))


def nearest_first(versions: Iterable[Version], wanted: Version) -> list[Version]:
    """By distance in the list, since 1.15 and 2.0 are neighbours. Of two as near, the newer."""
    ordered = sorted({*versions})
    place = sum(version < wanted for version in ordered) - (0 if wanted in ordered else 0.5)
    return [version for _, version in sorted(enumerate(ordered), key=lambda at: (abs(at[0] - place), -at[0]))]


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))
