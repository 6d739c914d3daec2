"""This module works on requirements as the user wrote them, which may not even be valid."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"
_LEADING_NAME = re.compile(rf"\s*(?P<name>{_NAME})\s*(?:$|[\[(<>=!~;@])")  # scipy>=1.7
_LEADING_CONDA_NAME = re.compile(r"\s*(?:\S+::)?(?P<name>[\w.-]+)")  # conda-forge::gdal 3.6
_NAME_SEPARATORS = re.compile(r"[-_.]+")  # as in PEP 503; `packaging.utils` is slow to import

# `scipy[test] >=1.7 ; os_name == "nt"`
_PARTS = re.compile(
    rf"\s*(?P<name>{_NAME})\s*(?:\[(?P<extras>[^\]]*)\])?(?P<versions>[^;]*)(?:;(?P<marker>.*))?", re.DOTALL
)

_GIT_REVISION_KEYS = ("rev", "ref", "tag", "branch")
# The start of `git@host:lab.git`, which is scp's form of an ssh URL.
_SCP_STYLE_GIT = re.compile(r"^(?P<login>git@[^:/]+):")
# The end of `wheels/lab-1.0.tar.gz`.
_ARCHIVE_SUFFIX = re.compile(r"\.(?:whl|zip|tar\.gz|tar\.bz2|tgz)$", re.IGNORECASE)


class RequirementParts(NamedTuple):
    """The parts of a requirement line. None of them has been validated."""

    name: str  # normalised
    extras: tuple[str, ...] = ()
    versions: str = ""  # a range such as `>=1.7`, or an address such as `@ https://host/lab.zip`
    marker: str = ""

    @property
    def has_address(self) -> bool:
        return self.versions.startswith("@")

    @property
    def line(self) -> str:
        """The parts as one requirement again."""
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        space = " " if self.has_address else ""  # without one, the semicolon would be a part of the address
        marker = f"{space}; {self.marker}" if self.marker else ""
        return f"{self.name}{extras}{space}{self.versions}{marker}"


def normalize_name(name: str) -> str:
    """Return the standard spelling of the name of a package, an extra or a group."""
    return _NAME_SEPARATORS.sub("-", name.strip()).lower()


def is_valid_name(name: str) -> bool:
    """Tell whether a text can be the name of a package, an extra or a group."""
    return re.fullmatch(_NAME, name) is not None and name[-1].isalnum()


def parse_requirement_name(line: str) -> str:
    """Return the normalised name of the package, or the whole line if it does not start with a name."""
    match = _LEADING_NAME.match(line)
    if match is None:
        return line
    return normalize_name(match["name"])


def parse_conda_name(spec: str) -> str:
    """Return the name in a conda spec such as `gdal>=3.6`. To conda, `-` and `_` are different."""
    match = _LEADING_CONDA_NAME.match(spec)
    return match["name"].lower() if match else spec


def split_requirement(line: str) -> RequirementParts:
    """Take a requirement apart. A line that does not start with a name comes back whole, as the name."""
    match = _PARTS.fullmatch(line) if _LEADING_NAME.match(line) else None
    if match is None:
        return RequirementParts(line)
    return RequirementParts(
        name=normalize_name(match["name"]),
        extras=split_extras(match["extras"] or ""),
        versions=match["versions"].strip().removeprefix("(").removesuffix(")"),
        marker=(match["marker"] or "").strip(),
    )


def split_extras(text: str) -> tuple[str, ...]:
    """Return the extras in a text such as `test, docs`, normalised and sorted."""
    return tuple(sorted({normalize_name(extra) for extra in text.split(",") if extra.strip()}))


def merge_requirements(existing: Sequence[str], added: Sequence[str]) -> tuple[str, ...]:
    """Return both lists as one, in which a new line replaces the existing ones for the same package."""
    return merge_lines(existing, added, parse_requirement_name)


def merge_conda_specs(existing: Sequence[str], added: Sequence[str]) -> tuple[str, ...]:
    """Return both lists as one, in which a new spec replaces the existing ones for the same package."""
    return merge_lines(existing, added, parse_conda_name)


def merge_lines(
    existing: Sequence[str], added: Sequence[str], name_of: Callable[[str], str]
) -> tuple[str, ...]:
    """Return both lists as one, in which a new line replaces the existing ones that have the same name."""
    replaced_names = {name_of(line) for line in added if line not in existing}
    merged = []
    for line in existing:
        if line in added or name_of(line) not in replaced_names:
            merged.append(line)
    merged += added
    return tuple(dict.fromkeys(merged))


def is_archive(path: str) -> bool:
    """Tell whether a path names a wheel or a source archive, and so not a folder."""
    return _ARCHIVE_SUFFIX.search(path) is not None


def build_git_url(source: Mapping[str, Any]) -> str:
    """Return pip's address for a table of uv, Poetry or Pipenv, such as `{git = "...", tag = "v1"}`."""
    repository = str(source["git"]).removeprefix("git+")
    url = "git+" + _SCP_STYLE_GIT.sub(r"ssh://\g<login>/", repository)
    for key in _GIT_REVISION_KEYS:
        if key in source:
            url += f"@{source[key]}"
            break
    if "subdirectory" in source:
        url += f"#subdirectory={source['subdirectory']}"
    return url
