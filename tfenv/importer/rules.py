"""This module loads `recipes/imports.toml`, which says what an import does with each known package."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.data_files import read_shipped


@dataclass(frozen=True)
class NameRule:
    """A rule for the packages whose names match a pattern: to drop them, or to give them a marker."""

    patterns: tuple[str, ...]
    reason: str
    marker: str = ""


@dataclass(frozen=True)
class NumpyCeiling:
    """The NumPy versions below a release that broke the packages of its day, such as `<1.24`."""

    versions: SpecifierSet
    tensorflow: SpecifierSet  # the releases that can run on those versions


@dataclass(frozen=True)
class ImportRules:
    """The content of `recipes/imports.toml`, whose comments explain each table."""

    cuda_names: tuple[str, ...]
    series_witnesses: tuple[str, ...]  # packages whose version shows TensorFlow's series
    tensorflow_dependencies: tuple[str, ...]
    saved_as: Mapping[str, str]  # for a version in a saved model's header, the releases that wrote it
    always_installed: tuple[str, ...]
    too_heavy: tuple[str, ...]  # packages that are never added unasked
    side_folders: tuple[str, ...]
    needed_by_names: Mapping[str, list[str]]  # for a package, the patterns of the names that need it
    numpy_ceilings: tuple[NumpyCeiling, ...]  # lowest first
    numpy_dependents: tuple[str, ...]
    drops: tuple[NameRule, ...]
    platform_only: tuple[NameRule, ...]
    renames: Mapping[str, str]
    conda_only: Mapping[str, str]  # for each name, why it must come from conda
    conda_programs: Mapping[str, str]  # for each Python package, the conda package whose program it runs
    conda_channels: tuple[str, ...]
    conda_traps: Mapping[str, str]
    conda_libraries: tuple[str, ...]
    conda_export_witnesses: tuple[str, ...]
    conda_build_switches: tuple[str, ...]
    conda_python_packages: tuple[str, ...]
    conda_renames: Mapping[str, str]
    first_wheels: Mapping[str, Mapping[Version, Version]]  # by package, and then by Python


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    """Return whether a package's name matches one of these patterns, such as `opencv-*`."""
    return any(fnmatchcase(name, pattern) for pattern in patterns)


@cache
def load_rules() -> ImportRules:
    """Return the rules that ship with tfenv."""
    data = read_shipped("recipes/imports.toml")
    return ImportRules(
        cuda_names=tuple(data["tensorflow"]["cuda"]),
        series_witnesses=tuple(data["tensorflow"]["witnesses"]),
        tensorflow_dependencies=tuple(data["tensorflow"]["dependencies"]),
        saved_as=data["tensorflow"]["saved_as"],
        always_installed=tuple(data["unlisted"]["always_installed"]),
        too_heavy=tuple(data["unlisted"]["too_heavy"]),
        needed_by_names=data["unlisted"]["needed_by_names"],
        side_folders=tuple(data["unlisted"]["side_folders"]),
        numpy_ceilings=tuple(_parse_ceiling(row) for row in data["numpy"]["ceilings"]),
        numpy_dependents=tuple(data["numpy"]["dependents"]),
        drops=tuple(_parse_name_rule(row) for row in data["drop"]),
        platform_only=tuple(_parse_name_rule(row) for row in data["platform_only"]),
        renames=data["names"],
        conda_only=data["conda"]["only"],
        conda_programs=data["conda"]["programs"],
        conda_channels=tuple(data["conda"]["public_channels"]),
        conda_traps=data["conda"]["traps"],
        conda_libraries=tuple(data["conda"]["libraries"]),
        conda_export_witnesses=tuple(data["conda"]["export_witnesses"]),
        conda_build_switches=tuple(data["conda"]["build_switches"]),
        conda_python_packages=tuple(data["conda"]["python_packages"]),
        conda_renames=data["conda"]["names"],
        first_wheels={name: _parse_first_wheels(row) for name, row in data["first_wheel"].items()},
    )


def _parse_ceiling(row: Mapping[str, str]) -> NumpyCeiling:
    return NumpyCeiling(SpecifierSet(row["versions"]), SpecifierSet(row["tensorflow"]))


def _parse_name_rule(row: Mapping[str, Any]) -> NameRule:
    return NameRule(tuple(row["names"]), row["reason"], row.get("marker", ""))


def _parse_first_wheels(row: Mapping[str, str]) -> dict[Version, Version]:
    return {Version(python): Version(release) for python, release in row.items()}
