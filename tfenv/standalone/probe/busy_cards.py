"""This module keeps the probe off the cards that other programs hold, when another card is free."""

import json
import os
import sys
from importlib.util import find_spec
from typing import Any, List, Optional

from .library_search import DRIVER_LIBRARY
from .state import JsonObject, Probe

# The driver's codes for a card that it cannot open because of another program.
_BUSY_REASONS = {
    2: "has no free memory",  # CUDA_ERROR_OUT_OF_MEMORY
    46: "is reserved by another program",  # CUDA_ERROR_DEVICE_UNAVAILABLE
}
_ENOUGH_MIB = 2048  # for the CUDA libraries to start, and for the probe's model


def start_card_check() -> Any:
    """Start `card_memory.py` in a process of its own, which runs while TensorFlow is imported."""
    import subprocess  # slow to import, and needed only with CUDA

    spec: Any = find_spec(".card_memory", __package__)
    program = spec.loader.get_source(spec.name)
    return subprocess.Popen(
        [sys.executable, "-I", "-B", "-c", program, DRIVER_LIBRARY],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def hide_busy_cards(probe: Probe) -> None:
    """Set CUDA_VISIBLE_DEVICES to the free cards, and report the busy ones. If none is free, hide none."""
    output, _ = probe.card_check.communicate()
    if probe.card_check.returncode != 0:
        return  # there is no driver, which the `driver` stage reports
    last_line = output.decode().splitlines()[-1]
    cards = json.loads(last_line)

    free_ids = []
    busy_cards = []
    for card_id, card in zip(_visible_card_ids(len(cards)), cards):
        reason = _busy_reason(card)
        if reason:
            busy_cards.append("GPU number {} ({}) {}.".format(card_id, card["name"], reason))
        else:
            free_ids.append(card_id)
    if free_ids and busy_cards:
        free_cards = ",".join(free_ids)
        os.environ["CUDA_VISIBLE_DEVICES"] = free_cards
        probe.report(busy_cards=busy_cards, free_cards=free_cards)


def _visible_card_ids(count: int) -> List[str]:
    """Return the name that CUDA_VISIBLE_DEVICES has for each visible card: its number or its UUID."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible:
        return [card_id.strip() for card_id in visible.split(",")]
    return [str(index) for index in range(count)]


def _busy_reason(card: JsonObject) -> Optional[str]:
    if card["error"]:
        return _BUSY_REASONS.get(card["error"])  # any other error is a fault, which the stages must meet
    # A small card has little free memory even when nobody uses it.
    if card["free_mib"] < min(_ENOUGH_MIB, card["total_mib"] / 2):
        return "has only {free_mib} of its {total_mib} MiB free".format(**card)
    return None
