"""This module parses a package spec in conda's syntax."""

import re

from packaging.utils import canonicalize_name

from tfenv.importer.dependency import Dependency
from tfenv.importer.syntax.common import (
    MAX_LINE_CHARACTERS,
    NAME_PATTERN,
    TOO_LONG,
    UNREADABLE,
    python_in_build_tag,
    with_version_range,
)

# The name, version and build in `tqdm-4.6.1-py_0.tar.bz2`.
_PACKAGE_FILE = re.compile(rf"({NAME_PATTERN})-([^-]+)-([^-]+)\.(?:conda|tar\.bz2)")
# `conda-forge::numpy=1.19`. The channel is optional, and may be a URL.
_SPEC = re.compile(rf"(?:[^\s:=<>]+(?:://[^\s]+?)?::)?(?P<name>{NAME_PATTERN})(?P<rest>.*)", re.DOTALL)
# What follows the name: `>=1,<2`, `=1.19.5=py39_0`, or `1.19.5  py39_0  conda-forge` from `conda list`.
_VERSIONS_AND_BUILD = re.compile(
    r"(?P<versions>[=<>!~]*[\w.*+!-]+(?:[,|][<>!~=]*[\w.*+!-]+)*)(?:[=\s]+(?P<build>\S+)(?:\s+\S+)?)?"
)
# The inside of `numpy[version='>=1.19']`.
_BRACKETED_VERSIONS = re.compile(r"""version\s*=\s*['"](?P<versions>[^'"]*)""")
# The spaces in `>= 1 , < 2`. Any other space separates the versions from the build.
_SPACE_IN_RANGE = re.compile(r"\s*(?P<separator>[,|])\s*|(?<=[=<>~])\s+")
# `=1` or `=1.19`, where the single `=` means "starts with".
_VERSION_PREFIX = re.compile(r"=\d+(\.\d+)?")

# Starts that pip would reject: `numpy=1`, `conda-forge::numpy` and `numpy 1.19`.
_CONDA_ONLY_START = re.compile(rf"{NAME_PATTERN}(?:\s*=[^=]|::|\s+\d)")
# The platform's folder in a channel: `/noarch/` or `/linux-64/`.
_CHANNEL_SUBDIR = re.compile(r"/(noarch|(linux|osx|win)-\w+)/")


def looks_like_conda_spec(text: str) -> bool:
    """Return whether a line of a requirements file is conda's, as `conda list --export` writes them."""
    text, _, _hash = text[:MAX_LINE_CHARACTERS].partition("#")
    if _CONDA_ONLY_START.match(text):
        return True
    return text.endswith((".conda", ".tar.bz2")) and _CHANNEL_SUBDIR.search(text) is not None


def parse_conda_spec(original_text: str) -> Dependency:
    """Parse a spec such as `channel::numpy=1.19.5=py39_0`, a row of `conda list`, or a package's URL."""
    text = original_text.strip()
    if len(text) > MAX_LINE_CHARACTERS:
        return Dependency(original_text).drop(TOO_LONG)
    spec = _SPEC.fullmatch(_url_to_spec(text))
    if spec is None:
        return Dependency(original_text).drop(UNREADABLE)
    try:
        versions, build = _split_versions_and_build(spec["rest"])
    except ValueError:
        return Dependency(original_text).drop(UNREADABLE)

    # `conda list` gives the build `pypi_0` to what pip installed. No wheel's name starts with `_`.
    is_from_pip = build.startswith("pypi") and not spec["name"].startswith("_")
    dependency = Dependency(
        original_text,
        name=canonicalize_name(spec["name"]),
        from_conda=not is_from_pip,
        conda_build=build,
        built_for_python=python_in_build_tag(build),
    )
    if _VERSION_PREFIX.fullmatch(versions) and not build:
        versions = f"={versions}.*"
    return with_version_range(dependency, versions)


def _url_to_spec(text: str) -> str:
    """Turn the URL of a conda package into `name=version=build`. Return any other text as it is."""
    url, _, _hash = text.partition("#")
    _folder, _, filename = url.rpartition("/")
    package_file = _PACKAGE_FILE.fullmatch(filename)
    return "=".join(package_file.groups()) if package_file else text


def _split_versions_and_build(after_name: str) -> tuple[str, str]:
    """Return the version range and the build string, either of which may be empty."""
    text, _, brackets = after_name.partition("[")
    bracketed = _BRACKETED_VERSIONS.search(brackets)
    if bracketed:
        text = bracketed["versions"]
    text = _SPACE_IN_RANGE.sub(r"\g<separator>", text.strip())
    if not text:
        return "", ""
    match = _VERSIONS_AND_BUILD.fullmatch(text)
    if match is None:
        raise ValueError(text)
    return match["versions"], match["build"] or ""
