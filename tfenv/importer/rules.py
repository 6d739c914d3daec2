"""`recipes/imports.toml`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.util.files import read_toml
from tfenv.util.paths import shipped_data_dir


@dataclass(frozen=True)
class NameRule:
    names: tuple[str, ...]
    reason: str
    marker: str = ""


@dataclass(frozen=True)
class Limit:
    name: str
    tensorflow: SpecifierSet
    versions: str
    reason: str


@dataclass(frozen=True)
class Rules:
    tensorflow_names: tuple[str, ...]
    cpu_only_names: tuple[str, ...]
    cuda_names: tuple[str, ...]
    witnesses: tuple[str, ...]
    dependencies: tuple[str, ...]
    numpy_ceilings: Mapping[SpecifierSet, SpecifierSet]  # lowest first, with the releases that bear each
    numpy_dependents: tuple[str, ...]
    limits: tuple[Limit, ...]
    drops: tuple[NameRule, ...]
    platform_only: tuple[NameRule, ...]
    renames: Mapping[str, str]
    conda_libraries: tuple[str, ...]
    conda_python_packages: tuple[str, ...]
    conda_renames: Mapping[str, str]
    first_wheel: Mapping[str, Mapping[Version, Version]]  # by package, then by Python


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


@cache
def load_rules() -> Rules:
    data = read_toml(shipped_data_dir() / "recipes" / "imports.toml", hint="Install tfenv again.")
    tensorflow, conda = data["tensorflow"], data["conda"]
    return Rules(
        tensorflow_names=tuple(tensorflow["names"]),
        cpu_only_names=tuple(tensorflow["cpu_only"]),
        cuda_names=tuple(tensorflow["cuda"]),
        witnesses=tuple(tensorflow["witnesses"]),
        dependencies=tuple(tensorflow["dependencies"]),
        numpy_ceilings={
            SpecifierSet(row["versions"]): SpecifierSet(row["tensorflow"])
            for row in data["numpy"]["ceilings"]
        },
        numpy_dependents=tuple(data["numpy"]["dependents"]),
        limits=tuple(
            Limit(row["name"], SpecifierSet(row["tensorflow"]), row["versions"], row["reason"])
            for row in data["limit"]
        ),
        drops=tuple(NameRule(tuple(row["names"]), row["reason"]) for row in data["drop"]),
        platform_only=tuple(
            NameRule(tuple(row["names"]), row["reason"], row["marker"]) for row in data["platform_only"]
        ),
        renames=data["names"],
        conda_libraries=tuple(conda["libraries"]),
        conda_python_packages=tuple(conda["python_packages"]),
        conda_renames=conda["names"],
        first_wheel={
            name: {Version(python): Version(first) for python, first in firsts.items()}
            for name, firsts in data["first_wheel"].items()
        },
    )
