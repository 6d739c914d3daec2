"""This module defines `Dependency`, the record that every step of an import reads and rewrites."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.project.indexes import SharedIndex
from tfenv.util.markers import marker_holds

ANY_VERSION = SpecifierSet()


@dataclass(frozen=True)
class Dependency:
    """One line of a project's file, with the changes that tfenv has made to it so far.

    Python itself is a dependency like any other. A line that tfenv cannot use is kept and marked as
    dropped, so that the user can be told why.
    """

    original_text: str  # as the file has it
    name: str = ""  # normalised; empty for a bare URL, and for a line that names no package
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: tuple[str, ...] = ()
    marker: str = ""
    url: str = ""
    local_path: str = ""  # the file or folder that it is installed from, as the line spells it
    index: SharedIndex | None = None  # on a line that names no package, but a place to find packages in
    private_source: str = ""  # the index or channel that it was dropped for, if tfenv does not look there
    from_conda: bool = False
    conda_build: str = ""  # the build string, such as `py39haa95532_0`
    conda_name: str = ""  # conda's spelling of its name, if it is to be installed as a conda package
    built_for_python: Version | None = None  # as its wheel's name or its build string shows
    optional_group: str = ""  # the extra or the development group that it is in
    is_constraint: bool = False  # it limits a package without asking for it, as a `-c` file or a mention does
    dropped: bool = False
    reasons: tuple[str, ...] = ()  # why it was changed or dropped
    line_number: int = field(default=0, compare=False)  # from 1, in its file or its cell; 0 if unknown
    cell: int = field(default=0, compare=False)  # the number of its cell in a notebook, or 0
    is_inferred: bool = False  # the main file does not list it, and tfenv added it
    is_for_examples: bool = False  # it was added for an import that the project itself can do without

    @property
    def line(self) -> str:
        """The requirement line that tfenv passes on to the solver."""
        package = self.conda_name or self.name
        if self.extras:
            package += f"[{','.join(self.extras)}]"
        if self.url:
            requirement = f"{package} @ {self.url}" if package else self.url
            separator = " ; "  # without the space, the semicolon would be a part of the URL
        else:
            requirement = f"{package}{self.specifier}"
            if self.conda_name:
                requirement = re.sub(r"==([^,]+\.\*)", r"=\1", requirement)  # conda's `==` takes no `*`
            separator = "; "
        return requirement + separator + self.marker if self.marker else requirement

    def applies_to(self, platform: str, python: Version) -> bool:
        """Return whether the line's marker holds on this platform and Python."""
        return marker_holds(self.marker, platform, python)

    def with_reason(self, reason: str, **fields: Any) -> "Dependency":
        """Return a copy that has one more reason to show to the user, and any of these fields replaced."""
        return replace(self, reasons=(*self.reasons, reason), **fields)

    def unpin(self, reason: str) -> "Dependency":
        """Return a copy that allows any version."""
        return self.with_reason(reason, specifier=ANY_VERSION)

    def drop(self, reason: str, **fields: Any) -> "Dependency":
        """Return a copy that is left out of the request. The reason replaces any earlier ones."""
        return replace(self, dropped=True, reasons=(reason,), **fields)
