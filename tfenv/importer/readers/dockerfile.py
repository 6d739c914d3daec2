"""This module reads a Dockerfile: the image that it starts from, and what its RUN lines install."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.install_lines import InstallLineReader
from tfenv.importer.syntax.images import parse_image
from tfenv.importer.syntax.install_commands import ASSIGNMENT
from tfenv.importer.syntax.shell import join_continued_lines

# `RUN --mount=type=cache pip install six`, without the instruction's own options.
_INSTRUCTION = re.compile(r"(?P<name>[A-Za-z]+)\s+(?:--\S+\s+)*(?P<rest>.*)")
# The `<<EOF` that starts a script of several lines.
_HERE_DOCUMENT = re.compile(r"""<<-?["']?(?P<end>\w+)""")
# `bash -c "pip install six"` or `conda run -n lab pip install six`.
_WRAPPER = re.compile(
    r"""\S*sh\s+-\w*c\s+(?P<quote>["'])(?P<quoted>.*)(?P=quote)|conda run (?:-n|--name) \S+ (?P<plain>.*)"""
)


def read_dockerfile(path: Path, text: str, root: Path) -> Iterator[Dependency]:
    """Yield the packages that the file installs, and then the versions that its images have.

    The images come last, because a RUN line can install another TensorFlow over theirs.
    """
    reader = InstallLineReader(path, root)
    images = []
    lines = join_continued_lines(text)
    for number, line in lines:
        instruction = _INSTRUCTION.fullmatch(line)
        if instruction is None:
            continue
        name, rest = instruction["name"].upper(), instruction["rest"]
        if name in ("ARG", "ENV"):
            _set_variables(next(reader.expand(rest)), reader.variables, is_default=name == "ARG")
        elif name == "FROM":
            image = next(reader.expand(rest)).partition(" ")[0]
            images += [replace(one, line_number=number) for one in parse_image(image, f"FROM {image}")]
        elif name == "RUN":
            for command_number, command in [(number, _unwrap(rest)), *_take_here_document(rest, lines)]:
                yield from reader.read_script(command, command_number)
    yield from images


def _set_variables(text: str, variables: dict[str, list[str]], *, is_default: bool) -> None:
    """Follow `ENV A=1 B=2`, `ENV A 1` or `ARG A=1`. An ARG with no value keeps the one that it had."""
    with suppress(ValueError):  # a quote is never closed
        words = shlex.split(text)
        if words and "=" not in words[0] and not is_default:
            variables[words[0]] = [" ".join(words[1:])]
            return
        for assignment in filter(None, map(ASSIGNMENT.fullmatch, words)):
            variables[assignment["name"]] = [assignment["value"]]


def _unwrap(command: str) -> str:
    """Return the script in a RUN line, which may be a JSON list of words, or be given to another shell."""
    if command.startswith("["):
        with suppress(ValueError, TypeError, RecursionError):
            command = shlex.join(json.loads(command))
    wrapper = _WRAPPER.fullmatch(command)
    return (wrapper["quoted"] or wrapper["plain"] or "") if wrapper else command


def _take_here_document(command: str, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    start = _HERE_DOCUMENT.search(command)
    if start is None:
        return
    for number, line in lines:
        if line == start["end"]:
            return
        yield number, line
