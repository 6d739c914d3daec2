"""This module finds the cards that a piece of text names, by the patterns in `matrices/gpus.toml`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfenv.matrix.records import CardPattern, OtherVendor

# These patterns stay as text, because `plan` often needs none of them and compiling takes time.
# A space goes wherever this one matches, since people leave out the spaces in a name such as `rtx3060ti`.
_WORD_BREAK = (
    r"(?<=[GR]TX)(?=\d)"  # RTX|3060
    r"|(?<=\d)(?=TI\b|SUPER\b|TISUPER\b)"  # 3060|TI
    r"|(?<=GEFORCE)(?=[A-Z0-9])"  # GEFORCE|RTX
    r"|[^A-Z0-9]+"  # any punctuation
)
_NOT_A_MODEL = r"PCI 10DE:\w{4}|\b\d+ ?MIB\b"  # the digits of `PCI 10DE:2080` or `4090 MIB` name no card
_NVIDIA_BRAND = "NVIDIA|GEFORCE|[GR]TX|TESLA|QUADRO"
_MEMORY_SIZE = r"\b\d+ ?(?:[GM]I?B|G)\b"  # 80GB, 24 G

# This replaces the words of a card that was found, so that no pattern can match across the gap.
_GAP = "|"


@dataclass(frozen=True)
class NamedCard:
    """A card that a text names."""

    words: str  # the words that matched, in capitals
    capability: Version


@dataclass(frozen=True)
class FoundCards:
    """The result of searching a text for cards."""

    cards: tuple[NamedCard, ...]  # in the order of the patterns
    rest: str  # the words that belong to none of them, in capitals
    other_vendor: OtherVendor | None = None  # set if the text names a card that NVIDIA did not make


def find_cards(text: str, cards: Sequence[CardPattern], other_vendors: Sequence[OtherVendor]) -> FoundCards:
    """Find every card in the text. A word counts for the first pattern that matches it, and for no other."""
    words = _normalize(text)
    for vendor in other_vendors:
        # In a computer's description, such as `Intel i7 RTX 3060`, the other vendor made the processor.
        if match_words(vendor.pattern, words) and not match_words(_NVIDIA_BRAND, words):
            return FoundCards(cards=(), rest=words, other_vendor=vendor)

    found = []
    for card in cards:
        while match := match_words(card.pattern, words):
            if not match[0].strip(" " + _GAP):
                break  # a pattern that can match no word at all would match for ever
            found.append(NamedCard(match[0], card.capability))
            words = words[: match.start()] + _GAP + words[match.end() :]
    return FoundCards(cards=tuple(found), rest=re.sub(_MEMORY_SIZE, "", words))


def match_words(pattern: str, words: str) -> re.Match[str] | None:
    """Return the first match of the pattern that starts and ends at the edge of a word."""
    return compile_word_pattern(pattern).search(words)


def compile_word_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a pattern so that it matches only whole words."""
    return re.compile(rf"\b(?:{pattern})\b")


def _normalize(text: str) -> str:
    """Return the text in capitals, with spaces between its words and no punctuation."""
    without_other_numbers = re.sub(_NOT_A_MODEL, " ", text.upper())
    return re.sub(_WORD_BREAK, " ", without_other_numbers)
