"""This module turns a rejection into an error whose hint names the nearest requests that work."""

import re

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.plan.advice.alternatives import AlternativeSearch, RequestEdit
from tfenv.plan.advice.several_cards import how_to_select_cards
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.rejection import PlanningStep, Rejection
from tfenv.plan.selection.wheels import WSL_STEPS

# The flag that sets each field of a request which an edit can give a value to.
_FLAGS = {
    "tensorflow": "--tf",
    "python": "--python",
    "device": "--device",
    "backend": "--backend",
    "platforms": "--platform",
    "gpus": "--gpu",
    "driver": "--driver",
    "allow_unsupported": "--allow-unsupported",
}
# A word that a shell needs no quotes for, such as `numpy==1.26`.
_PLAIN_WORD = re.compile(r"[\w.=-]+")


def explain_rejection(
    rejection: Rejection, checked: CheckedRequest, host: Host, matrix: Matrix
) -> BadRequest:
    """Return the error for a rejected request."""
    search = AlternativeSearch(rejection, checked, host, matrix)
    edits = search.find_edits()
    context = rejection.context
    sentences = []
    if edits:
        sentences.append(_join_offers([_describe_edit(edit, checked) for edit in edits]))

    if rejection.step == PlanningStep.HARDWARE:
        for edit in edits:
            candidate_in_wsl = search.try_edit(edit) if "platforms" in edit else None
            if candidate_in_wsl:
                context += "\n" + WSL_STEPS.format(series=candidate_in_wsl.release.series)
        if search.try_edit({"allow_unsupported": True}):
            sentences.append("To try it anyway, add `--allow-unsupported`.")

    hint = " ".join(sentences) or "Run `tfenv matrix` to see every release."
    return BadRequest(str(rejection), context=context, hint=hint)


def _join_offers(offers: list[str]) -> str:
    """Join offers into one sentence, such as "Use `--tf 2.10`, or `--device cpu`."."""
    text = ", or ".join(offers)
    text = text.replace("`, or use `", "`, or `")  # the verb need not be repeated
    return f"{text[0].upper()}{text[1:]}."


def _describe_edit(edit: RequestEdit, checked: CheckedRequest) -> str:
    """Return what the user must do to make this edit, such as "use `--tf 2.10`"."""
    if edit.keys() == {"driver"}:
        return f"install NVIDIA driver {edit['driver']} (to plan for it now, use `{_write_flags(edit)}`)"
    if edit.keys() == {"gpus"}:
        cards = tuple(gpu for gpu in checked.machine.gpus if str(gpu.capability) in edit["gpus"])
        return how_to_select_cards(cards)

    actions = []
    flags = _write_flags(edit)
    if flags:
        actions.append(f"use `{flags}`")
    dropped_options = _list_dropped_options(edit, checked)
    if dropped_options:
        actions.append(f"leave out {', '.join(dropped_options)}")
    return " and ".join(actions)


def _write_flags(edit: RequestEdit) -> str:
    """Return the flags that an edit adds or changes."""
    words = []
    for field, value in edit.items():
        if field in ("packages", "as_of"):
            continue  # an edit only ever drops these
        words.append(_FLAGS[field])
        if isinstance(value, tuple):
            words.append(value[0])
        elif isinstance(value, str):
            words.append(value)
    return " ".join(words)


def _list_dropped_options(edit: RequestEdit, checked: CheckedRequest) -> list[str]:
    options = []
    if "packages" in edit:
        for line in checked.request.packages:
            if line not in edit["packages"]:
                options.append(f"`--with {_quote(line)}`")
    if "as_of" in edit:
        options.append("`--as-of`")
    return options


def _quote(word: str) -> str:
    return word if _PLAIN_WORD.fullmatch(word) else f"'{word}'"
