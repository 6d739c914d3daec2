"""The packages that the user adds."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from tfenv.errors import BadRequest
from tfenv.util.requirement_lines import line_name

_BARE_ADDRESS = re.compile(r"(?:git\+\w+|https?)://\S+")


@dataclass(frozen=True)
class Wish:
    line: str
    name: str = ""  # empty for a bare address
    extras: str = ""  # with its brackets
    specifier: SpecifierSet | None = None  # None where an address says what to install
    marker: str = ""  # with its semicolon

    def narrowed(self, specifier: SpecifierSet) -> str:
        return f"{self.name}{self.extras}{specifier & (self.specifier or SpecifierSet())}{self.marker}"


def read_packages(lines: Iterable[str]) -> tuple[Wish, ...]:
    return tuple(_read(line.strip()) for line in lines)


def _read(line: str) -> Wish:
    from packaging.requirements import Requirement  # slow to import, and most plans add nothing

    if _BARE_ADDRESS.fullmatch(line):
        return Wish(line)
    try:
        if not line.replace("\t", " ").isprintable():
            raise ValueError("It holds a line break or a control character.")
        requirement = Requirement(line)
    except (ValueError, SyntaxError, RecursionError) as error:
        raise BadRequest(
            f"{line!r} is not a package requirement",
            context=str(error).partition("\n")[0],
            hint="Write it as pip reads it, one package each time: `--with pandas --with 'scipy<1.11'`.",
        ) from error
    return Wish(
        line,
        line_name(requirement.name),
        f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else "",
        None if requirement.url else requirement.specifier,
        f"; {requirement.marker}" if requirement.marker else "",
    )
