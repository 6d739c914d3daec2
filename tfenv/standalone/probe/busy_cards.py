"""Keeps the probe off the cards that other programs hold, when another card is free."""

import json
import os
import sys
from importlib.util import find_spec
from typing import Any, Optional

from .library_search import DRIVER_LIBRARY
from .state import Facts, Probe

# What the driver answers when it cannot open a card because of another program.
_REFUSALS = {2: "has no free memory", 46: "is reserved by another program"}
_ENOUGH_MIB = 2048  # for the CUDA libraries to start, and for the probe's model


def start_card_check() -> Any:
    """Start the process that reads the cards' memory. It runs while TensorFlow is imported."""
    import subprocess

    spec: Any = find_spec(".card_memory", __package__)
    program = spec.loader.get_source(spec.name)
    return subprocess.Popen(
        [sys.executable, "-I", "-B", "-c", program, DRIVER_LIBRARY],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def hide_busy_cards(probe: Probe) -> None:
    """Set CUDA_VISIBLE_DEVICES to the free cards, and note the busy ones. If none is free, hide none."""
    output, _ = probe.card_check.communicate()
    if probe.card_check.returncode != 0:
        return  # there is no driver, which the `driver` stage reports
    cards = json.loads(output.decode().splitlines()[-1])
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    numbers = visible.split(",") if visible else [str(index) for index in range(len(cards))]

    free, busy = [], []
    for number, card in zip(numbers, cards):
        reason = why_busy(card)
        if reason:
            busy.append("Card {} ({}) {}.".format(number.strip(), card["name"], reason))
        else:
            free.append(number.strip())
    if free and busy:
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(free)
        probe.note(busy_cards=busy, free_cards=",".join(free))


def why_busy(card: Facts) -> Optional[str]:
    if card["error"]:
        return _REFUSALS.get(card["error"])  # any other error is a fault, which the stages must meet
    # A small card has little free memory even when nobody uses it.
    if card["free_mib"] < min(_ENOUGH_MIB, card["total_mib"] / 2):
        return "has only {free_mib} of its {total_mib} MiB free".format(**card)
    return None
