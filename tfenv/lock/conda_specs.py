"""This module reads the conda packages that a user asks for, such as `gdal>=3.6`. It needs no network."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from packaging.markers import Marker
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from tfenv.errors import BadRequest
from tfenv.lock.model import Package
from tfenv.matrix.data_files import read_shipped
from tfenv.matrix.distributions import tensorflow_distributions
from tfenv.network.credentials import without_credentials
from tfenv.network.settings import CONDA_CHANNEL

_RECIPE = "recipes/conda-packages.toml"

_OPERATOR = r"(?:[<>=!~]=|[<>=])"
_VERSION = r"[0-9*][\w.*+!]*"
_SPEC = re.compile(
    r"(?P<name>[a-z0-9_][a-z0-9_.+-]*)(?![a-z0-9_.+-])\s*"
    rf"(?P<versions>{_OPERATOR}?\s*{_VERSION}(?:\s*[,|]\s*{_OPERATOR}?\s*{_VERSION})*)?"
    r"(?(versions)(?:[\s=]+(?P<build>[\w.*+]+))?)",  # a build can only follow a version
    re.ASCII,
)
_CLAUSE = re.compile(rf"(?P<operator>{_OPERATOR}?)(?P<version>.+)")


class CondaSpec(NamedTuple):
    """A conda package and its allowed versions. A marker, as pip reads it, limits it to some platforms."""

    name: str
    versions: str = ""  # in conda's spelling, such as `>=3.6,<4` or `6.*`
    build: str = ""
    marker: str = ""

    def __str__(self) -> str:
        """Return the spec as conda reads it, which is without the marker."""
        return " ".join(part for part in (self.name, self.versions, self.build) if part)


def parse_conda_specs(lines: Iterable[str]) -> list[CondaSpec]:
    """Parse the user's lines. Raise BadRequest for a malformed one, and for a package that tfenv chooses."""
    specs = []
    for line in lines:
        spec = match_conda_spec(line)
        if spec is None:
            raise _malformed_error(without_credentials(line))
        _refuse_planned_package(spec.name)
        specs.append(spec)
    return specs


def match_conda_spec(line: str) -> CondaSpec | None:
    """Parse a spec, or return None if the line is not one."""
    text, _, marker = line.partition(";")
    match = _SPEC.fullmatch(text.strip().lower().removeprefix(f"{CONDA_CHANNEL}::"))
    if match is None or not line.isprintable():
        return None
    try:
        marker = str(Marker(marker)) if marker.strip() else ""
    except (ValueError, SyntaxError, RecursionError):
        return None
    versions = "".join((match["versions"] or "").split())
    if re.fullmatch(rf"=(?!\*){_VERSION}", versions):  # `=6` is short for `6.*`
        versions = versions[1:].rstrip(".*") + ".*"
    return CondaSpec(match["name"], versions, match["build"] or "", marker)


def to_specifier(versions: str) -> SpecifierSet | None:
    """Turn conda's spelling of a range into pip's. Return None for one that pip cannot say, such as `1|3`."""
    clauses = []
    for text in versions.split(","):
        clause = _CLAUSE.fullmatch(text)
        if clause is None or text == "*":
            continue
        operator, version = clause["operator"] or "==", clause["version"]
        if operator == "<":
            version = version.removesuffix("a0")  # pip leaves out the pre-releases of that version by itself
        if operator not in ("==", "!="):
            version = version.removesuffix(".*")
        clauses.append(operator + version)
    try:
        return SpecifierSet(",".join(clauses))
    except InvalidSpecifier:
        return None


def is_cuda_package(name: str) -> bool:
    """Tell whether the conda package of this name is CUDA or cuDNN, or a part that TensorFlow loads."""
    return name in read_shipped(_RECIPE)["cuda"]["names"]


def constraints_against_overlaps(packages: Sequence[Package]) -> list[str]:
    """Return a spec that rules out each old build whose files would overwrite those of another package."""
    depends = {package.name: [spec.partition(" ")[0] for spec in package.depends] for package in packages}
    constraints = []
    for row in read_shipped(_RECIPE)["split"]:
        name, library = row["name"], row["library"]
        if name in depends and library in depends and library not in depends[name]:
            constraints.append(f"{name} {row['versions']}")
    return constraints


def _refuse_planned_package(name: str) -> None:
    recipe = read_shipped(_RECIPE)
    if name in tensorflow_distributions():
        subject, reason = "TensorFlow", "A second TensorFlow would overwrite the first."
        hint = "To choose its version, use `--tf`."
    elif name in recipe["python"]["names"]:
        subject, reason = "Python", recipe["python"]["reason"]
        hint = "To choose its version, use `--python`."
    elif is_cuda_package(name):
        subject, reason = "CUDA and cuDNN", recipe["cuda"]["reason"]
        hint = "With `--device gpu`, you get the versions that your TensorFlow needs."
    else:
        return
    raise BadRequest(
        f"You cannot add the conda package {name}, because tfenv installs {subject} itself",
        context=reason,
        hint=f"Leave it out. {hint}",
    )


def _malformed_error(line: str) -> BadRequest:
    if "::" in line or "://" in line:
        return BadRequest(
            f"{line!r} names a channel or an address, and tfenv uses only the channel {CONDA_CHANNEL}",
            hint="Write only the name of the package, and a version if you need one.",
        )
    return BadRequest(
        f"{line!r} is not a conda package",
        hint="Write one name, and a version if you need one, such as `ffmpeg`, `ffmpeg=6` or `gdal>=3.6`.",
    )
