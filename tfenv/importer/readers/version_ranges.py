"""This module joins the versions that a file names in several places into one range, lowest to highest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.importer.dependency import Dependency
from tfenv.importer.display import shorten
from tfenv.importer.syntax.common import next_release


def span(specifiers: Sequence[SpecifierSet]) -> SpecifierSet:
    """Return one range from the lowest to the highest of these. It ends with the whole highest series."""
    if len(set(specifiers)) == 1:
        return specifiers[0]
    lowests, ends = zip(*map(_find_limits, specifiers), strict=True)
    clauses = []
    if None not in lowests:
        clauses.append(f">={min(lowests)}")
    if None not in ends:
        clauses.append(f"<{max(ends)}")
    return SpecifierSet(",".join(clauses))


def join_versions(dependencies: Iterable[Dependency]) -> Iterator[Dependency]:
    """Yield one line for each package, whose range spans the versions that its lines give."""
    by_package: dict[object, list[Dependency]] = {}
    for line in dict.fromkeys(dependencies):
        key = line if line.dropped or line.url else (line.name, line.marker, line.is_constraint)
        by_package.setdefault(key, []).append(line)
    for lines in by_package.values():
        limited_lines = [line for line in lines if line.specifier] or lines[:1]
        quotes = dict.fromkeys(line.original_text for line in limited_lines)
        yield replace(
            limited_lines[0],
            original_text=shorten(", ".join(quotes)),
            specifier=span([line.specifier for line in limited_lines]),
        )


def _find_limits(specifier: SpecifierSet) -> tuple[Version | None, Version | None]:
    """Return the lowest version in a range, and the first one after it. None means no limit."""
    lowests, ends = [], []
    for clause in specifier:
        version = Version(Version(clause.version.removesuffix(".*")).base_version)
        if clause.operator in ("==", "~=", ">=", ">"):
            lowests.append(version)
        if clause.operator in ("==", "<="):
            ends.append(next_release(version))
        elif clause.operator == "~=":
            ends.append(next_release(version, parts=len(version.release) - 1))
        elif clause.operator == "<":
            ends.append(version)
    return max(lowests, default=None), min(ends, default=None)
