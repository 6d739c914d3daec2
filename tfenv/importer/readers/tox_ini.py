"""This module reads tox.ini: the Pythons that it tests, and the packages of its main test environment."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.ci_files import describe_tested_python
from tfenv.importer.readers.documents import INVALID_FILE_HINT, lookup
from tfenv.importer.readers.install_lines import InstallLineReader
from tfenv.importer.readers.requirements_txt import logical_lines
from tfenv.importer.readers.version_ranges import join_versions
from tfenv.util.documents import read_ini

# `py37`, `py3.10`, `py{36,37}` or `py3{9,10}`.
_PYTHON_FACTOR = re.compile(r"\bpy(?P<start>[\d.]*)(?:\{(?P<choices>[\d., ]+)\})?")
_PYTHON_DIGITS = re.compile(r"3\.?(?P<minor>\d\d?)")
# The `tf115:` before a line that only some environments have.
_CONDITION = re.compile(r"[\w{},.!-]+:\s+")


def read_tox_ini(path: Path, text: str, root: Path) -> Iterator[Dependency]:
    """Yield one line for each package. The versions of all the environments become one range."""
    document = read_ini(path, hint=INVALID_FILE_HINT)
    environments = lookup(document, "tox", "envlist") or lookup(document, "tox", "env_list") or ""
    lines = [
        replace(describe_tested_python(series, f"Python {series}"), line_number=_find_line(text, "list"))
        for series in _list_pythons(environments)
    ]

    reader = InstallLineReader(path, root)
    settings = lookup(document, "testenv") or {}
    requirements = [_CONDITION.sub("", line, count=1) for line in logical_lines(settings.get("deps", ""))]
    # tox gives all of them to one pip, so an index on one line applies to the others too.
    words = [line if line.startswith("-") else shlex.quote(line) for line in requirements]
    commands = [f"pip install {' '.join(words)}"]
    for key in ("commands_pre", "commands"):
        commands += [_CONDITION.sub("", line, count=1) for line in logical_lines(settings.get(key, ""))]
    for command in commands:
        for line in reader.read_line(command):
            lines.append(replace(line, line_number=_find_line(text, line.original_text)))
    return join_versions(lines)


def _list_pythons(environments: str) -> Iterator[str]:
    for factor in _PYTHON_FACTOR.finditer(environments):
        for choice in (factor["choices"] or "").split(","):
            digits = _PYTHON_DIGITS.fullmatch(factor["start"] + choice.strip())
            if digits:
                yield f"3.{digits['minor']}"


def _find_line(text: str, part: str) -> int:
    position = text.find(part)
    return text.count("\n", 0, position) + 1 if position >= 0 else 0
