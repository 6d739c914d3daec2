"""This module parses a requirement in pip's syntax, including the forms that only an old pip accepted."""

import re

from tfenv.importer.dependency import Dependency
from tfenv.importer.syntax.common import (
    MAX_LINE_CHARACTERS,
    NAME_PATTERN,
    TOO_LONG,
    UNREADABLE,
    parse_standard_requirement,
)
from tfenv.importer.syntax.urls import looks_like_url, parse_url_requirement

# `lab[extra] @ https://host/lab.zip`
_NAMED_URL = re.compile(rf"(?P<package>{NAME_PATTERN}\s*(?:\[[^\]]*\])?)\s*@\s*(?P<url>.+)")
# `>=1.22.*` or `<1.2*`, which an old pip read as if the wildcard were not there.
_MISPLACED_WILDCARD = re.compile(r"(?P<clause>(?:[<>]=?|~=)\s*\d+(?:\.\d+)*)\.?\*")
# The `lab[test]` of `lab[test]>=1.0`.
_PACKAGE_BEFORE_VERSION = re.compile(rf"(?P<package>{NAME_PATTERN}(?:\[[\w,-]*\])?)\s*[<>=~!][^;]*")


def parse_pip_requirement(text: str, *, original_text: str | None = None) -> Dependency:
    """Parse a line such as `numpy>=1.19`, a URL or a path.

    `original_text` is what to show the user, if the file words the requirement differently.
    """
    if original_text is None:
        original_text = text
    text = text.strip()
    if len(text) > MAX_LINE_CHARACTERS:
        return Dependency(original_text).drop(TOO_LONG)
    if not text.replace("\t", " ").isprintable():
        return Dependency(original_text).drop(UNREADABLE)

    requirement, _, marker = text.partition(";")
    requirement, marker = requirement.strip(), marker.strip()
    named_url = _NAMED_URL.fullmatch(requirement)
    if named_url:
        return parse_url_requirement(
            original_text, named_url["url"], package=named_url["package"], marker=marker
        )
    if looks_like_url(requirement):
        return parse_url_requirement(original_text, requirement, package="", marker=marker)

    corrected = _MISPLACED_WILDCARD.sub(r"\g<clause>", requirement)
    dependency = parse_standard_requirement(original_text, corrected, marker)
    if corrected != requirement and not dependency.dropped:
        return dependency.with_reason("`.*` is valid only after == or !=")
    return dependency


def strip_unknown_version(text: str) -> str | None:
    """Return the package in a line whose version is not known, or None if more of the line is unknown."""
    match = _PACKAGE_BEFORE_VERSION.fullmatch(text[:MAX_LINE_CHARACTERS])
    return match["package"] if match else None
