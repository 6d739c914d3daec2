"""This module parses the value of `--gpu`. It never drops a named card in silence."""

import re

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Gpu
from tfenv.matrix import Matrix
from tfenv.matrix.card_names import find_cards, match_words
from tfenv.matrix.kernels import capability_from_digits

# These patterns stay as text, so that only a command that is given `--gpu` pays to compile them.

# `8,6`, as many languages write 8.6.
_DECIMAL_COMMA = r"^(\d\d?),(\d)$"
# What stands between two cards: `A100, T4` or `A100 and T4`.
_SEPARATOR = r"[,;+&/\n]|\b(?:and|or)\b"
# How many there are of a card: `2x T4` or `T4 x2`.
_COUNT = r"^(?P<before>[1-9][0-9]?) ?[x*] ?(?=\S)|(?<=\S) [x*] ?(?P<after>[1-9][0-9]?)$"
# Text that could name a card: `Z9` or `Titan`, but not `newer`.
_LOOKS_LIKE_A_CARD = r"\d|titan"

_CAPABILITY_PREFIX = r"(?:sm|compute|cc|compute capability)[_ -]?"
# `8.6`, `cc 8.6` or `9.0a`.
_DOTTED_CAPABILITY = rf"(?:{_CAPABILITY_PREFIX})?(?P<number>[12]?[0-9]\.[0-9])[af]?"
# `86`, `sm_86` or `sm_120a`.
_UNDOTTED_CAPABILITY = rf"(?P<prefix>{_CAPABILITY_PREFIX})?(?P<digits>[1-9][0-9]|[12][0-9][0-9])[af]?"

# What may stand beside a card's name without naming another card, as in `RTX 4090 / Laptop GPU`.
_DESCRIPTION = r"(?:MAX Q|MOBILE|LAPTOP|GPU|OEM|TI|SUPER|LHR|PCIE|SXM\d?|NVL|NVIDIA|REFRESH|\s)*"
# A word such as Z9 or 9090 names a model, unless it is a chip such as TU104GL or a processor such as i7.
_MODEL = r"(?!(?:G[FKMPVAHB]|TU|AD)\d{3})[A-Z]{0,3}\d{3,4}[A-Z]{0,2}|(?!I[3579])[A-Z]\d\d?"


def parse_named_cards(text: str, matrix: Matrix) -> list[Gpu]:
    """Parse names or compute capabilities, such as `RTX 3060`, `sm_86` or `2x A100, T4`.

    An unknown card comes back with no capability, and the plan warns of it. If every card is unknown,
    raise BadRequest.
    """
    text = re.sub(_DECIMAL_COMMA, r"\1.\2", text.strip())
    cards: list[Gpu] = []
    errors = []
    for part in re.split(_SEPARATOR, text, flags=re.IGNORECASE):
        count, name = _split_count(part)
        try:
            cards += count * _parse_card(name, matrix)
        except BadRequest as error:
            errors.append(error)
            if re.search(_LOOKS_LIKE_A_CARD, name, re.IGNORECASE):
                cards.append(Gpu(name))
    if any(card.capability for card in cards):
        return cards
    if errors:
        raise errors[0]
    raise _unknown_card_error(text)


def _split_count(text: str) -> tuple[int, str]:
    """Split text such as `2x T4` into its count and its name."""
    text = " ".join(text.split())
    match = re.search(_COUNT, text, re.IGNORECASE)
    if match is None:
        return 1, text
    name = text[: match.start()] + text[match.end() :]
    return int(match["before"] or match["after"]), name


def _parse_card(text: str, matrix: Matrix) -> list[Gpu]:
    capability = _parse_capability(text.lower(), matrix)
    if capability:
        return [Gpu(name="", capability=capability)]
    return _look_up_name(text, matrix)


def _parse_capability(text: str, matrix: Matrix) -> Version | None:
    dotted = re.fullmatch(_DOTTED_CAPABILITY, text)
    if dotted:
        capability = Version(dotted["number"])
        return capability if capability.major > 0 else None

    undotted = re.fullmatch(_UNDOTTED_CAPABILITY, text)
    if undotted:
        capability = capability_from_digits(undotted["digits"])
        # A bare number could be part of a name, so it counts only if some card has that capability.
        if undotted["prefix"] or any(card.capability == capability for card in matrix.cards):
            return capability
    return None


def _look_up_name(name: str, matrix: Matrix) -> list[Gpu]:
    """Return the cards in this name. There can be several, as in `GTX 1080 RTX 3090`."""
    found = find_cards(name, matrix.cards, matrix.other_vendors)
    if found.other_vendor:
        raise BadRequest(
            f"{name!r} is made by {found.other_vendor.name}, but `--gpu` is only for NVIDIA cards",
            hint=found.other_vendor.hint,
        )
    if not found.cards:
        return _look_up_unclear_name(name, found.rest, matrix)

    capabilities = {card.capability for card in found.cards}
    unknown_model = match_words(_MODEL, found.rest)
    if len(capabilities) == 1 and not unknown_model:
        return [Gpu(name, found.cards[0].capability)]
    cards = [Gpu(card.words, card.capability) for card in found.cards]
    if unknown_model:
        cards.append(Gpu(unknown_model[0]))
    return cards


def _look_up_unclear_name(name: str, words: str, matrix: Matrix) -> list[Gpu]:
    """Read a name that matches no single card. It may fit several, or only describe the card before it."""
    for ambiguous in matrix.ambiguous_cards:
        if not match_words(ambiguous.pattern, words):
            continue
        if ambiguous.assumed:
            return _look_up_name(ambiguous.assumed, matrix)  # the plan shows this full name
        options = ", ".join(f"`--gpu '{choice}'`" for choice in ambiguous.choices)
        raise BadRequest(
            f"{name!r} could be several different cards",
            context="`nvidia-smi -L` shows a card's full name.",
            hint=f"Say which one you mean: {options}.",
        )
    if re.fullmatch(_DESCRIPTION, words) and name.isascii():
        return []
    raise _unknown_card_error(name)


def _unknown_card_error(name: str) -> BadRequest:
    return BadRequest(
        f"tfenv does not know an NVIDIA card named {name!r}",
        context="`nvidia-smi --query-gpu=compute_cap --format=csv` shows a card's compute capability.",
        hint="Give the compute capability, like `--gpu 8.6`, or a name, like `--gpu 'RTX 3060'`.",
    )
