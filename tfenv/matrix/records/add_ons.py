"""This module reads the rows of `matrices/add-ons.toml`, which `scripts/add_ons.py` measures and writes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from packaging.version import Version

from tfenv.matrix.rows import Row, parse_plain_requirement, parse_version

_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]*=[\w.-]+", re.ASCII)  # TF_USE_LEGACY_KERAS=1


@dataclass(frozen=True)
class AddOnNeeds:
    """What an add-on needs beside TensorFlow, and does not declare."""

    packages: tuple[str, ...] = ()  # requirements to install with it
    caps: tuple[str, ...] = ()  # requirements that only limit a version
    variables: tuple[str, ...] = ()  # each as `NAME=VALUE`
    newest_python: Version | None = None

    @classmethod
    def from_row(cls, row: Row) -> "AddOnNeeds":
        """Read these keys of a row."""
        return cls(
            packages=row.items("packages", parse_plain_requirement),
            caps=row.items("caps", parse_plain_requirement),
            variables=row.items("variables", parse_variable),
            newest_python=row.optional("newest_python", parse_version),
        )


@dataclass(frozen=True)
class AddOnResult:
    """What happened when an add-on was installed beside one series of TensorFlow, and called."""

    name: str
    series: Version
    measured: date
    version: Version | None  # the newest of the tried versions that worked; None if none did
    needs: AddOnNeeds = AddOnNeeds()
    failures: Mapping[Version, str] = field(default_factory=dict)  # the error of each that did not work

    @classmethod
    def from_row(cls, row: Row) -> "AddOnResult":
        """Read a `[[result]]`."""
        failed = row.table("failed")
        return cls(
            name=row.required("name", parse_plain_requirement),
            series=row.required("tensorflow", parse_version),
            measured=row.day("measured"),
            version=row.optional("version", parse_version),
            needs=AddOnNeeds.from_row(row),
            failures={failed.parse(key, key, parse_version): failed.text(key) for key in failed.values},
        )


@dataclass(frozen=True)
class AddOnHistory:
    """The version of an add-on that was the newest while each series of TensorFlow was the newest."""

    name: str
    versions: Mapping[Version, Version]  # by series; one from before the add-on existed is left out

    @classmethod
    def from_row(cls, row: Row) -> "AddOnHistory":
        """Read a `[[history]]`."""
        table = row.table("versions")
        versions = {}
        for key in table.values:
            versions[table.parse(key, key, parse_version)] = table.required(key, parse_version)
        return cls(row.required("name", parse_plain_requirement), versions)


def parse_variable(text: str) -> str:
    """Return the text if it sets an environment variable to a plain word or number."""
    if not _VARIABLE.fullmatch(text):
        raise ValueError(text)
    return text
