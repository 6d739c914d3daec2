"""This module breaks a long line between words, so that it fits a terminal.

A command, a path or an address is never broken. If it is too long, the terminal itself folds it, and it can
still be copied in one piece. `textwrap` cannot keep such a group of words together.
"""

import re
from unicodedata import combining, east_asian_width

_SMALL_INDENT = 2
_NARROWEST_COLUMN = 24  # a narrower column of text is hard to read

# The later rows of a line are indented past its bullet or label, or else past a table's earlier columns.
_BULLET_OR_LABEL = re.compile(r"[ ]*(?:[-+~*][ ]|[a-z-]{3,12}:[ ]+)(?=\S)")
_EARLIER_COLUMNS = re.compile(r"[^`]*[ ]{2}(?=\S)")

# The spaces before a word, and the word. Only the last kind of part has no spaces inside.
_WORD = re.compile(
    r"""
    (?P<gap>\s*)
    (?P<word>(?:
        `[^`]+`                                       # `tfenv create --force`
      | (?<!\w)'[^'`]{1,30}'(?!\w)                    # 'RTX 3060'
      | (?<!\w)"[^"`]{1,30}"(?!\w)                    # "RTX 3060"
      | (?<![\w/])(?:[A-Za-z]:|~|\.{1,2})?[/\\][^\s`]+  # C:\Users\Ada Lovelace\envs
        (?:(?<![.,;:])(?:[ ][^\s/\\`,;:]+){1,3}[/\\][^\s`]*)*
      | \d[ ](?:[kMG]i?B|s|min)\b                     # 1.3 GB
      | \S
    )+)
    """,
    re.VERBOSE,
)

# A command with no backticks: it starts with a program, and does not end as a sentence does.
_BARE_COMMAND = re.compile(
    r"""
    (?:\$|tfenv|pip|uv|conda|mamba|micromamba|python3?|git|sudo|export|docker|apptainer|wsl
       |(?:['"][^'"]*|\S*)[/\\](?:python|pip)[\d.]*(?:\.exe)?['"]?)
    [ ][^`]*
    (?<![\w)'"][.:?,])
    """,
    re.VERBOSE,
)


def wrap_line(line: str, width: int) -> list[str]:
    """Return the rows of one line. Later rows are indented to where the text of the first one starts."""
    if measure(line) <= width:
        return [line]
    lead, words = _split_line(line)
    small_indent = len(line) - len(line.lstrip(" ")) + _SMALL_INDENT
    indent = measure(lead)
    if indent > width - _NARROWEST_COLUMN:
        indent = small_indent

    rows = [lead]
    for gap, word in words:
        is_first_word = rows == [lead]
        if measure(rows[-1] + gap + word) <= width:
            rows[-1] += gap + word
        elif indent + measure(word) <= width:
            rows.append(" " * indent + word)
        elif is_first_word and small_indent + measure(word) > width:
            rows[-1] += word  # it fits nowhere, so a row of its own would gain nothing
        else:
            rows.append(" " * min(indent, small_indent) + word)
    return [row.rstrip() for row in rows if row.strip()]


def measure(text: str) -> int:
    """Return the number of columns that the text takes. A Chinese letter takes two, and an accent none."""
    if text.isascii():
        return len(text)
    letters = [letter for letter in text if not combining(letter)]
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in letters)


def _split_line(line: str) -> tuple[str, list[tuple[str, str]]]:
    """Return what leads up to the line's text, and each piece that must stay whole with the gap before it."""
    label = _BULLET_OR_LABEL.match(line)
    lead = label or _EARLIER_COLUMNS.match(line)
    start = lead.end() if lead else 0
    text = line[start:].rstrip()
    # After a label, "tfenv has no..." is a sentence, even without a full stop.
    if not label and _BARE_COMMAND.fullmatch(text):
        return line[:start], [("", text)]
    return line[:start], _WORD.findall(text)
