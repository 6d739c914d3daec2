"""This module tells which of a machine's cards CUDA_VISIBLE_DEVICES lets a program use.

That variable's value, called the "setting" here, lists cards by number or by UUID, as in `0,GPU-8932f937`.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from tfenv.host.model import Gpu, Host

_CARD_PREFIX = "GPU-"
_SLICE_PREFIX = "MIG-"  # MIG divides a data-centre card into slices
_SHORT_UUID_LENGTH = len("GPU-8932f937")  # the driver accepts the start of a UUID


def visible_gpus(host: Host) -> tuple[Gpu, ...]:
    """Return the cards that TensorFlow will see, in the order in which it numbers them.

    The driver's own answer is used where there is one. Otherwise the setting is read as the driver would
    read it, and if that cannot tell which card a UUID means, every card counts as visible.
    """
    if host.visible_devices is None or not host.gpus:
        return host.gpus
    if host.selected_gpus is not None:
        return host.selected_gpus
    gpus = _in_cuda_order(host)
    positions = _selected_positions(host.visible_devices, gpus)
    if positions is None:
        return host.gpus
    unique_positions = dict.fromkeys(positions)
    return tuple(gpus[position] for position in unique_positions)


def with_visible_gpus(host: Host) -> Host:
    """Return the machine without its hidden cards. If all are hidden, they stay, as the ones to plan for."""
    visible = visible_gpus(host)
    if not visible or len(visible) == len(host.gpus):
        return host
    return replace(host, gpus=visible, selected_gpus=visible)


def count_visible(setting: str, card_count: int) -> int:
    """Count the cards that a setting selects, on a machine of which only the number of cards is known."""
    unique_entries = set(_parse_setting(setting, card_count))
    return min(len(unique_entries), card_count)


def setting_that_selects(gpus: tuple[Gpu, ...]) -> str | None:
    """Return a value of CUDA_VISIBLE_DEVICES for these cards, or None if their UUIDs are not known.

    Numbers would not be safe, because CUDA and `nvidia-smi` number the cards differently.
    """
    if not all(gpu.uuid for gpu in gpus):
        return None
    return ",".join(gpu.uuid[:_SHORT_UUID_LENGTH] for gpu in gpus)


def _selected_positions(setting: str, gpus: Sequence[Gpu]) -> list[int] | None:
    """Return the position in `gpus` of each card that the setting names, or None if that cannot be told."""
    uuids_are_known = all(gpu.uuid for gpu in gpus)
    positions = []
    for entry in _parse_setting(setting, len(gpus)):
        if isinstance(entry, int):
            positions.append(entry)
            continue
        # A slice is written `MIG-GPU-<its card's UUID>/1/2`, or has a UUID of its own, which names no card.
        uuid_start, _, _slice = entry.removeprefix(_SLICE_PREFIX).partition("/")
        if not uuid_start.startswith(_CARD_PREFIX) or not uuids_are_known:
            return None
        matches = [position for position, gpu in enumerate(gpus) if gpu.uuid.startswith(uuid_start)]
        if len(matches) != 1:
            break  # the driver ignores this entry and all that follow
        positions.append(matches[0])
    return positions


def _parse_setting(setting: str, card_count: int) -> list[int | str]:
    """Return the numbers and UUIDs in the setting. The driver stops at the first that names no card."""
    entries: list[int | str] = []
    for text in setting.split(","):
        entry = text.strip()
        number = re.match(r"[0-9]{1,9}", entry)
        if number and int(number[0]) < card_count:
            entries.append(int(number[0]))
        elif entry.startswith((_CARD_PREFIX, _SLICE_PREFIX)):
            entries.append(entry)
        else:
            break
    return entries


def _in_cuda_order(host: Host) -> list[Gpu]:
    """Return the cards in the order in which CUDA numbers them, which by default is the fastest first."""
    if host.device_order == "PCI_BUS_ID":
        return list(host.gpus)
    return sorted(host.gpus, key=_guess_speed, reverse=True)


def _guess_speed(gpu: Gpu) -> tuple[Version, int]:
    """Rank a card by its generation and then by its memory. NVIDIA does not publish its own rule."""
    return gpu.capability or Version("0"), gpu.memory_mib or 0
