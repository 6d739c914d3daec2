"""This module splits a script into commands and words, much as a shell would. It runs nothing."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from tfenv.importer.syntax.common import UNKNOWN_TEXT

# The values that each variable can have. A CI file's matrix gives one several.
Variables = Mapping[str, Sequence[str]]

_MAX_COMMAND_CHARACTERS = 20_000
_MAX_VALUE_CHARACTERS = 1000
_MAX_EXPANSIONS = 64
_MAX_VARIABLES_IN_A_LINE = 40

# `${{ matrix.tf }}`, `<< parameters.tf >>`, `${TF:-2.4}`, `$(tf.version)` or `$TF`.
_VARIABLE = re.compile(
    r"\$\{\{ *\w+\.(?P<github>[\w.-]+) *\}\}|<< *parameters\.(?P<circle>[\w-]+) *>>"
    r"|\$\{(?P<braced>\w+)(?::?[-=](?P<default>[^{}$]*))?\}|\$\((?P<azure>[\w.]+)\)|\$(?P<plain>\w+)"
)
# `${{ a || b }}`, `${X%.*}`, `$(which python)`, `{name}` in a notebook, and `<your version>` in a README.
_UNKNOWN_PART = re.compile(
    r"\$\{\{[^{}]*\}\}|\$?\{[^{}]*\}|\$\([^()]*\)|`[^`]*`|<[A-Za-z][^<>]*>|%[A-Za-z_]+%|(?<!\S)\[[^\[\]]*\](?!\S)"
)
_COMMENT = re.compile(r"(?:^|\s)#.*")
# People write `tensorflow == 1.14`, and mean one word.
_SPACED_VERSION = re.compile(r"(?<=[\w\]]) ?(?P<operator>[=><~]=) ?(?=\d)")
_SEPARATORS = ";&|()"
_REDIRECTION = re.compile(r"\d?>|<")


def join_continued_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, joining a line that ends in a backslash to the next."""
    parts: list[str] = []
    first_number = 1
    for number, line in enumerate((*text.split("\n"), ""), start=1):
        if not parts:
            first_number = number
        elif line.lstrip().startswith("#"):
            continue  # Docker allows a comment between two parts of a line
        line = line.rstrip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            joined = "".join(parts).strip()
            parts = []
            if joined and len(joined) <= _MAX_COMMAND_CHARACTERS:
                yield first_number, joined


def expand_variables(text: str, variables: Variables) -> Iterator[str]:
    """Yield the text once for each choice of values for the variables in it."""
    return islice(_expand(text, variables, _MAX_VARIABLES_IN_A_LINE), _MAX_EXPANSIONS)


def split_commands(line: str) -> Iterator[list[str]]:
    """Yield the words of each command in a line, without quotes, comments and redirections."""
    line = _UNKNOWN_PART.sub(UNKNOWN_TEXT, _COMMENT.sub("", line.replace("\xa0", " ")))
    lexer = shlex.shlex(_SPACED_VERSION.sub(r"\g<operator>", line), posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace_split = True
    lexer.commenters = ""  # the `#` of `lab.git#egg=lab` starts no comment
    words: list[str] = []
    is_redirected = False
    try:
        for word in lexer:
            if word and not word.strip(_SEPARATORS):
                yield words
                words, is_redirected = [], False
            elif is_redirected or _REDIRECTION.match(word):
                is_redirected = True
            else:
                words.append(word)
    except ValueError:  # a quote is never closed, so the last command is not whole
        return
    yield words


def _expand(text: str, variables: Variables, steps_left: int) -> Iterator[str]:
    match = _VARIABLE.search(text)
    if match is None:
        yield text
    elif not steps_left or len(text) > _MAX_COMMAND_CHARACTERS:  # a variable's value may name itself
        yield _VARIABLE.sub(UNKNOWN_TEXT, text)
    else:
        name = next(filter(None, match.groups()))
        default = UNKNOWN_TEXT if match["default"] is None else match["default"]
        for value in variables.get(name) or [default]:
            known_value = value if len(value) <= _MAX_VALUE_CHARACTERS else UNKNOWN_TEXT
            yield from _expand(_substitute(text, match[0], known_value), variables, steps_left - 1)


def _substitute(text: str, variable: str, value: str) -> str:
    """Replace each use of a variable, and leave a longer name such as `$TF_GPU` beside `$TF` alone."""
    return _VARIABLE.sub(lambda other: value if other[0] == variable else other[0], text)
