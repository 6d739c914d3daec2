"""This module turns the phrases of the catalogue's signatures into regular expressions."""

import re
from dataclasses import dataclass
from functools import cache

from tfenv.diagnose.catalog import FORMAT_HINT
from tfenv.diagnose.explain.cleanup import normalize_punctuation
from tfenv.errors import BadRequest

_GAP = ".{0,300}?"  # what ` ... ` stands for in a phrase
_MIN_PREFIX_LENGTH = 3
# A capital letter, or else syntax whose case matters, such as `\S` and `(?P`.
_CAPITAL_OR_SYNTAX = re.compile(r"(?P<syntax>\\.|\(\?P)|[^\W\da-z]")
# The plain text that a pattern starts with: `libcudnn\.so` in `libcudnn\.so\.?\d+`.
_LITERAL_PREFIX = re.compile(r"(?:(?:[^\\.^$*+?{}\[\]|()]|\\\W)(?![*?{]))*")
_ESCAPED_CHARACTER = re.compile(r"\\(.)")


@dataclass(frozen=True)
class Phrase:
    """A phrase of a signature, made to match text that is in lower case and has no white space."""

    pattern: str
    prefix: str  # the plain text that every match starts with


@cache
def parse_phrase(written: str) -> Phrase:
    """Parse a phrase as the catalogue writes it. It must start with plain text, to keep the search fast."""
    pattern = phrase_to_pattern(written)
    prefix = _literal_prefix(pattern)
    if len(prefix) < _MIN_PREFIX_LENGTH:
        raise BadRequest(f"The phrase {written!r} does not start with plain text", hint=FORMAT_HINT)
    return Phrase(pattern, prefix)


@cache
def phrase_to_pattern(written: str) -> str:
    """Return the regular expression for a phrase, in text that is in lower case and has no white space."""
    with_gaps = normalize_punctuation(written).replace(" ... ", _GAP)
    compact = "".join(with_gaps.split())
    return _CAPITAL_OR_SYNTAX.sub(_lower_unless_syntax, compact)


@cache
def compile_signature(pattern: str) -> re.Pattern[str]:
    """Compile a signature's pattern, or refuse it if it is not valid."""
    try:
        return re.compile(pattern, re.MULTILINE | re.ASCII)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadRequest(f"The signature {pattern!r} is not valid: {error}", hint=FORMAT_HINT) from error


def _lower_unless_syntax(match: re.Match[str]) -> str:
    return match["syntax"] or match[0].lower()


def _literal_prefix(pattern: str) -> str:
    match = _LITERAL_PREFIX.match(pattern)
    if match is None:
        return ""
    return _ESCAPED_CHARACTER.sub(r"\1", match[0])
