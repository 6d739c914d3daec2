"""This module reads the rows of `recipes/caps.toml`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.rows import Row, parse_plain_requirement, parse_specifier, parse_version
from tfenv.util.requirement_lines import parse_requirement_name

if TYPE_CHECKING:
    from packaging.requirements import Requirement


@dataclass(frozen=True)
class Cap:
    """A limit on a package's version that some releases of TensorFlow need and do not declare."""

    tensorflow: SpecifierSet
    line: str  # the limit as a requirement, such as `numpy<2`
    reason: str
    cause: str  # the id of the finding to report when the cap is exceeded; empty if it has none
    tools_only: bool  # it protects a tool that comes with TensorFlow, and TensorFlow itself runs without it
    conda: bool  # conda installs this package too
    current: bool = False  # the package is not held back to the release's era
    install: bool = False  # the package is installed although TensorFlow does not require it

    @classmethod
    def from_row(cls, row: Row) -> "Cap":
        """Read a `[[cap]]`."""
        return cls(
            tensorflow=row.required("tensorflow", parse_specifier),
            line=row.required("requirement", parse_plain_requirement),
            reason=row.required("reason", str),
            cause=row.text("cause"),
            tools_only=row.flag("tools_only"),
            conda=row.flag("conda"),
            current=row.flag("current"),
            install=row.flag("install"),
        )

    @property
    def name(self) -> str:
        """The normalised name of the package that it limits."""
        return parse_requirement_name(self.line)

    @property
    def requirement(self) -> "Requirement":
        """The limit, parsed."""
        from packaging.requirements import Requirement  # slow to import, and `plan` seldom needs it

        return Requirement(self.line)


@dataclass(frozen=True)
class Defaults:
    """The choices that hold for every release."""

    oldest_python: Version  # the oldest that tfenv can install
    era_days: int  # a release's era ends this long after the last patch of its series
    always_current: tuple[str, ...]  # the packages that are never held back to the era

    @classmethod
    def from_row(cls, row: Row) -> "Defaults":
        """Read the table `[defaults]`."""
        return cls(
            oldest_python=row.required("oldest_python", parse_version),
            era_days=row.number("era_days") or 0,
            always_current=row.items("always_current", parse_plain_requirement),
        )
