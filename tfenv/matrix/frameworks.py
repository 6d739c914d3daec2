"""The builds of PyTorch and JAX that use CUDA, from `matrices/frameworks.toml`.

We call these two "frameworks". Each brings NVIDIA's libraries with it, as TensorFlow's stack does.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.rows import parse_specifier, parse_version
from tfenv.util.files import read_toml
from tfenv.util.paths import shipped_data_dir

PLATFORM = "linux-64"  # the only platform where both TensorFlow and these builds use CUDA
TITLES = {"torch": "PyTorch", "jax": "JAX"}


@dataclass(frozen=True)
class FrameworkBuild:
    name: str
    version: Version
    extras: tuple[str, ...]  # any one of these selects the build; PyTorch needs none
    uploaded: date
    pythons: tuple[Version, ...]
    glibc: Version
    cuda: int  # the generation
    cards: tuple[Version, ...]  # the compute capabilities that it has code for; empty if unknown
    cuda_bytes: int  # the size of the CUDA wheels that it downloads
    nvidia_text: str
    requires_text: str

    def __str__(self) -> str:
        return f"{TITLES[self.name]} {self.version}"

    @cached_property
    def nvidia(self) -> Mapping[str, SpecifierSet]:
        """NVIDIA's wheels that it requires. An old PyTorch has none: its CUDA is inside its own wheel."""
        return {f"nvidia-{name}": versions for name, versions in _requirements(self.nvidia_text).items()}

    @cached_property
    def requires(self) -> Mapping[str, SpecifierSet]:
        """Its requirements on the packages that TensorFlow limits too."""
        return _requirements(self.requires_text)


@dataclass(frozen=True)
class Frameworks:
    builds: tuple[FrameworkBuild, ...]  # newest first
    dependents: Mapping[str, str]  # well-known packages, and the framework that each one requires
    tensorflow_text: Mapping[str, str]

    def builds_of(self, name: str) -> list[FrameworkBuild]:
        return [build for build in self.builds if build.name == name]

    def tensorflow_requires(self, version: Version) -> Mapping[str, SpecifierSet]:
        """Return what this TensorFlow requires of JAX and of the packages that JAX needs."""
        return _requirements(self.tensorflow_text.get(str(version), ""))


@cache
def load_frameworks() -> Frameworks:
    document = read_toml(shipped_data_dir() / "matrices" / "frameworks.toml", hint="Install tfenv again.")
    builds = sorted(map(_build, document["builds"]), key=lambda build: build.version, reverse=True)
    return Frameworks(tuple(builds), document["dependents"], document["tensorflow"])


def _build(row: Mapping[str, Any]) -> FrameworkBuild:
    return FrameworkBuild(
        name=row["name"],
        version=parse_version(row["version"]),
        extras=tuple(row.get("extras", "").split()),
        uploaded=row["uploaded"],
        pythons=tuple(map(parse_version, row["pythons"].split())),
        glibc=parse_version(row["glibc"]),
        cuda=row["cuda"],
        cards=tuple(map(parse_version, row.get("cards", "").split())),
        cuda_bytes=row.get("megabytes", 0) * 10**6,
        nvidia_text=row.get("nvidia", ""),
        requires_text=row.get("requires", ""),
    )


def _requirements(text: str) -> dict[str, SpecifierSet]:
    return {name: parse_specifier(versions) for name, versions in re.findall(r"([\w-]+)(\S*)", text)}
