"""This module reads a README or an INSTALL page: its install lines, and the versions that it states."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.install_lines import InstallLineReader
from tfenv.importer.readers.statements import Paragraph, read_statements
from tfenv.importer.syntax.shell import join_continued_lines

_CODE_SPAN = re.compile(r"`+(?P<code>[^`]+)`+|<code>(?P<html>[^<]+)</code>")
_LIST_MARK = re.compile(r"(?:[-*+>]|\d+[.)])\s+")
# `(lab) ada@host:~/lab$ `, `(lab) C:\lab> ` or `(lab) `.
_PROMPT = re.compile(r"(?:\([\w.-]+\) ?)?(?:[\w@:~/\\.-]*[$>] )?")
_INSTALL_COMMAND = re.compile(r"\b(?:pip[\d.]*|conda|mamba|micromamba) (?:install|create|activate)\b")
_HEADING = re.compile(r"(?P<level>#+)\s*(?P<title>.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}|~{3,}")
# The versions in such a section are those of another time, or of another project.
_OTHER_SECTION = re.compile(
    r"change ?log|history|\bnews\b|what'?s new|\bupdates?\b|release notes|to-? ?do|road ?map|related"
    r"|other implementations|citation|references|acknowledg|benchmark|troubleshoot",
    re.IGNORECASE,
)
_UNDERLINED_LEVEL = 6  # any later heading ends an underlined section, since its level is not known


def read_readme(path: Path, text: str, root: Path) -> Iterator[Dependency]:
    """Yield what the page's commands install, and then the versions that its sentences give."""
    reader = InstallLineReader(path, root)
    installed = []
    for number, line in join_continued_lines(text):
        for command in _list_commands(line):
            installed += [replace(dependency, line_number=number) for dependency in reader.read_line(command)]
    yield from dict.fromkeys(installed)
    yield from read_statements(_list_paragraphs(text))


def _list_commands(line: str) -> list[str]:
    """Return the parts of a line that may be commands: each span of code, or else the whole line."""
    spans = [span["code"] or span["html"] for span in _CODE_SPAN.finditer(line)]
    commands = spans or [_strip_start(_LIST_MARK, line)]
    return [_strip_start(_PROMPT, command.strip()) for command in commands]


def _strip_start(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return text[match.end() :] if match else text


def _list_paragraphs(text: str) -> Iterator[Paragraph]:
    """Yield the paragraphs. Each heading, item of a list, row of a table and line of code is one."""
    lines: list[str] = []
    first_number = 0
    for number, line, stands_alone in _list_own_lines(text):
        is_next_line = number == first_number + len(lines)
        if lines and (stands_alone or not is_next_line or _LIST_MARK.match(line)):
            yield Paragraph("\n".join(lines), first_number)
            lines = []
        if stands_alone:
            yield Paragraph(line, number)
            continue
        if not lines:
            first_number = number
        lines.append(line)
    if lines:
        yield Paragraph("\n".join(lines), first_number)


def _list_own_lines(text: str) -> Iterator[tuple[int, str, bool]]:
    """Yield the lines about the project as it is: the number, the text, and whether it stands alone."""
    lines = [line.strip() for line in text.split("\n")]
    is_code = False
    skipped_level = 0  # of the heading whose section is being passed over
    for number, (line, next_line) in enumerate(zip(lines, [*lines[1:], ""], strict=True), start=1):
        if line.startswith("```") and line.count("```") == 1:
            is_code = not is_code
            continue
        level = 0 if is_code else _find_heading_level(line, next_line)
        if level and (not skipped_level or level <= skipped_level):
            is_title = number <= 2
            skipped_level = level if _OTHER_SECTION.search(line) and not is_title else 0
        if line and not skipped_level and not _INSTALL_COMMAND.search(_CODE_SPAN.sub("", line)):
            yield number, line, is_code or bool(level) or line.startswith("|")


def _find_heading_level(line: str, next_line: str) -> int:
    heading = _HEADING.fullmatch(line)
    if heading:
        return len(heading["level"])
    return _UNDERLINED_LEVEL if line and _UNDERLINE.fullmatch(next_line) else 0
