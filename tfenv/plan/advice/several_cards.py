"""This module says which of a machine's cards holds the plan back, and how to leave that card out."""

from dataclasses import replace

from packaging.version import Version

from tfenv.host.model import Gpu
from tfenv.host.visible import setting_that_selects
from tfenv.matrix import Matrix
from tfenv.plan.candidate import Candidate
from tfenv.plan.hardware.model import describe_card
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.rejection import Rejection
from tfenv.plan.selection.search import select_candidate


def held_back_warning(candidate: Candidate, checked: CheckedRequest, matrix: Matrix) -> str | None:
    """Return a warning if the request would get a newer TensorFlow without the machine's oldest cards."""
    if not candidate.why_not_newest or candidate.stack is None:
        return None
    all_cards = checked.machine.gpus
    capabilities = sorted({gpu.capability for gpu in all_cards if gpu.capability})

    # Leave out the oldest kind of card, then the two oldest, and so on.
    best_tensorflow = candidate.tensorflow
    best_cards = all_cards
    for oldest_kept in capabilities[1:]:
        cards = tuple(gpu for gpu in all_cards if gpu.capability and gpu.capability >= oldest_kept)
        tensorflow = _select_tensorflow_for(cards, checked, matrix)
        if tensorflow and tensorflow > best_tensorflow:
            best_tensorflow = tensorflow
            best_cards = cards
    if best_cards == all_cards:
        return None

    left_out = [describe_card(gpu) for gpu in all_cards if gpu.capability and gpu not in best_cards]
    old_cards = " and ".join(dict.fromkeys(left_out))
    return (
        f"You get an older TensorFlow because of {old_cards}. For the other cards alone, "
        f"tfenv would choose TensorFlow {best_tensorflow}. To get that, {how_to_select_cards(best_cards)}."
    )


def how_to_select_cards(gpus: tuple[Gpu, ...]) -> str:
    """Return the instruction that makes tfenv, and later TensorFlow, use only these cards."""
    setting = setting_that_selects(gpus)
    if setting:
        return f"set CUDA_VISIBLE_DEVICES={setting}, both now and whenever you train"
    flags = " ".join(dict.fromkeys(f"--gpu {gpu.capability}" for gpu in gpus))
    return f"use `{flags}` and hide the other cards with CUDA_VISIBLE_DEVICES"


def _select_tensorflow_for(gpus: tuple[Gpu, ...], checked: CheckedRequest, matrix: Matrix) -> Version | None:
    """Return the TensorFlow that the request would get if the machine had only these cards."""
    machine = replace(checked.machine, gpus=gpus)
    try:
        return select_candidate(replace(checked, machine=machine), matrix).tensorflow
    except Rejection:
        return None
