"""This module lists the builds of PyTorch and JAX that use CUDA, from `matrices/frameworks.toml`.

tfenv calls these two "frameworks". Each brings NVIDIA's libraries with it, as TensorFlow's CUDA stack does,
so one environment can hold both only if they agree on those libraries.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.data_files import read_shipped
from tfenv.matrix.rows import parse_specifier, parse_version

FRAMEWORK_PLATFORM = "linux-64"  # the only platform where both TensorFlow and these builds use CUDA
FRAMEWORK_TITLES = {"torch": "PyTorch", "jax": "JAX"}  # the name in messages, by the name of the package

_REQUIREMENT = re.compile(r"([\w-]+)(\S*)")  # a name and its range, as in `numpy>=1.26`
_MEGABYTE = 10**6


@dataclass(frozen=True)
class FrameworkBuild:
    """One version of PyTorch or JAX, built for one generation of CUDA."""

    name: str
    version: Version
    extras: tuple[str, ...]  # any one of these selects the build; PyTorch needs none
    uploaded: date
    pythons: tuple[Version, ...]
    glibc: Version  # the oldest that it runs on
    cuda: int  # the generation
    cards: tuple[Version, ...]  # the compute capabilities that it has code for; empty if unknown
    cuda_bytes: int  # the size of the CUDA wheels that it downloads
    # These two are parsed only on demand, because a plan looks at few of the builds.
    nvidia_text: str
    requires_text: str

    def __str__(self) -> str:
        return f"{FRAMEWORK_TITLES[self.name]} {self.version}"

    @cached_property
    def nvidia(self) -> Mapping[str, SpecifierSet]:
        """The NVIDIA wheels that it requires. An old PyTorch has none: its CUDA is inside its own wheel."""
        requirements = _parse_requirements(self.nvidia_text)
        return {f"nvidia-{name}": versions for name, versions in requirements.items()}

    @cached_property
    def requires(self) -> Mapping[str, SpecifierSet]:
        """Its requirements on the packages that TensorFlow limits too."""
        return _parse_requirements(self.requires_text)


@dataclass(frozen=True)
class Frameworks:
    """The whole of `matrices/frameworks.toml`."""

    builds: tuple[FrameworkBuild, ...]  # newest first
    dependents: Mapping[str, str]  # well-known packages, and the framework that each one requires
    tensorflow_text: Mapping[str, str]  # the unparsed requirements of each patch of TensorFlow

    def builds_of(self, name: str) -> list[FrameworkBuild]:
        """Return the builds of `torch` or of `jax`, newest first."""
        return [build for build in self.builds if build.name == name]

    def tensorflow_requires(self, version: Version) -> Mapping[str, SpecifierSet]:
        """Return what this TensorFlow requires of JAX and of the packages that JAX needs."""
        return _parse_requirements(self.tensorflow_text.get(str(version), ""))


@cache
def load_frameworks() -> Frameworks:
    """Read the table of frameworks. A team cannot override it."""
    content = read_shipped("matrices/frameworks.toml")
    builds = [_parse_build(row) for row in content["builds"]]
    builds.sort(key=lambda build: build.version, reverse=True)
    return Frameworks(tuple(builds), dependents=content["dependents"], tensorflow_text=content["tensorflow"])


def _parse_build(row: Mapping[str, Any]) -> FrameworkBuild:
    return FrameworkBuild(
        name=row["name"],
        version=parse_version(row["version"]),
        extras=tuple(row.get("extras", "").split()),
        uploaded=row["uploaded"],
        pythons=_parse_versions(row["pythons"]),
        glibc=parse_version(row["glibc"]),
        cuda=row["cuda"],
        cards=_parse_versions(row.get("cards", "")),
        cuda_bytes=row.get("megabytes", 0) * _MEGABYTE,
        nvidia_text=row.get("nvidia", ""),
        requires_text=row.get("requires", ""),
    )


def _parse_versions(text: str) -> tuple[Version, ...]:
    return tuple(parse_version(word) for word in text.split())


def _parse_requirements(text: str) -> dict[str, SpecifierSet]:
    """Read requirements that are separated by spaces, and return each one's range by its name."""
    return {name: parse_specifier(versions) for name, versions in _REQUIREMENT.findall(text)}
