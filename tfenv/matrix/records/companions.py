"""This module reads the rows of `recipes/companions.toml`."""

from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.rows import Row, parse_plain_requirement, parse_specifier
from tfenv.matrix.versions import series_of


@dataclass(frozen=True)
class Companion:
    """A package whose version must follow TensorFlow's, such as `tensorflow-text`."""

    name: str
    versions: tuple[tuple[SpecifierSet, SpecifierSet], ...]  # pairs of TensorFlow's range and its own
    same_series: SpecifierSet | None  # the releases whose major and minor version it shares
    requires_tensorflow: SpecifierSet | None  # the releases where it pulls in the plain `tensorflow` wheel
    reason: str
    is_measured: bool = False  # it comes from `matrices/add-ons.toml`, so its ranges are only upper limits

    @classmethod
    def from_row(cls, row: Row) -> "Companion":
        """Read a `[[companion]]`."""
        versions_table = row.table("versions")
        return cls(
            name=row.required("name", parse_plain_requirement),
            versions=_read_version_pairs(versions_table),
            same_series=row.optional("same_series", parse_specifier),
            requires_tensorflow=row.optional("requires_tensorflow", parse_specifier),
            reason=row.required("reason", str),
        )

    def specifier_for(self, tensorflow: Version) -> SpecifierSet | None:
        """Return the companion's versions that were made for this TensorFlow, or None if none was."""
        for tensorflow_range, own_range in self.versions:
            if tensorflow in tensorflow_range:
                return own_range
        if self.same_series is not None and tensorflow in self.same_series:
            return SpecifierSet(f"=={series_of(tensorflow)}.*")
        return None


@dataclass(frozen=True)
class CompanionNeed:
    """The packages and caps that a companion needs with some releases, and does not declare."""

    companion: str
    tensorflow: SpecifierSet
    packages: tuple[str, ...]  # requirements to install with it
    caps: tuple[str, ...]  # requirements that only limit a version
    reason: str
    is_measured: bool = False  # it comes from `matrices/add-ons.toml`

    @classmethod
    def from_row(cls, row: Row) -> "CompanionNeed":
        """Read a `[[need]]`."""
        return cls(
            companion=row.required("companion", str),
            tensorflow=row.required("tensorflow", parse_specifier),
            packages=row.items("packages", parse_plain_requirement),
            caps=row.items("caps", parse_plain_requirement),
            reason=row.required("reason", str),
        )


def _read_version_pairs(table: Row) -> tuple[tuple[SpecifierSet, SpecifierSet], ...]:
    """Read a table whose keys are ranges of TensorFlow, and whose values are ranges of the companion."""
    pairs = []
    for key in table.values:
        tensorflow_range = table.parse(key, key, _parse_range)
        own_range = table.required(key, _parse_range)
        pairs.append((tensorflow_range, own_range))
    return tuple(pairs)


def _parse_range(text: str) -> SpecifierSet:
    """Read a range. A bare version stands for itself and everything under it, so `2.8` is `==2.8.*`."""
    if text[:1].isdigit():
        return parse_specifier(f"=={text}.*")
    return parse_specifier(text)
