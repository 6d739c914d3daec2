"""Saying in plain words which of the user's packages does not fit, and which version would."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date

from packaging.requirements import InvalidRequirement, Requirement

from tfenv.errors import TfenvError
from tfenv.lock.model import Package
from tfenv.lock.resolver import NO_UPLOAD_TIMES, NoSolution
from tfenv.matrix import load_matrix
from tfenv.plan.model import Plan
from tfenv.util.requirement_lines import line_name

Attempt = Callable[[Plan], Mapping[str, Package]]

_MOST_ATTEMPTS = 4
_MOST_LINES = 12


def explained(failure: NoSolution, plan: Plan, as_of: date | None, attempt: Attempt) -> NoSolution:
    """`attempt` resolves a changed plan, so that the advice is known to work."""
    account, target = failure.explanation, plan.target
    stack = f"TensorFlow {target.tensorflow} on Python {target.python} ({target.platform})"
    suspects = [line for line in plan.packages if _mentions(account, line_name(line))]
    unknown = re.search(r"([\w.-]+) was not found in the package registry", account)
    if as_of and NO_UPLOAD_TIMES in account:
        return failure.reworded(
            f"Cannot resolve as of {as_of}",
            NO_UPLOAD_TIMES,
            "Leave `--as-of` out, or use an index that has upload times.",
        )
    if unknown:
        return failure.reworded(
            f"The index has no package named {unknown[1]}",
            "" if unknown[1] in map(line_name, plan.packages) else _shortened(account),
            "Check the spelling, and the index that is set for pip or uv.",
        )
    later_day = ", or give a later `--as-of`" if as_of else ""
    context = "\n".join([*failure.notes, *_caps_involved(plan, account), _shortened(account)])
    if not suspects:
        hint = f"Choose another `--tf` or `--python`{later_day}. A mirror may hold only part of the index."
        return failure.reworded(f"The index cannot supply {stack}", context, hint)
    for line in suspects[:_MOST_ATTEMPTS]:
        if version := _version_that_fits(line, plan, attempt):
            name = line_name(line)
            hint = f"The newest that fits is {name} {version}: ask for '{name}=={version}' or plain '{name}'"
            others = [other for other in suspects if other != line]
            beside = f" beside {', '.join(others)}" if others else ""
            return failure.reworded(f"{line} does not fit {stack}{beside}", context, f"{hint}{later_day}.")
    verb, which = ("does not fit", "it") if len(suspects) == 1 else ("together do not fit", "one")
    hint = f"Leave {which} out, or choose another `--tf` or `--python`{later_day}."
    return failure.reworded(f"{', '.join(suspects)} {verb} {stack}", context, hint)


def _version_that_fits(line: str, plan: Plan, attempt: Attempt) -> str | None:
    try:
        if not Requirement(line).specifier:
            return None
        name = line_name(line)
        found = attempt(replace(plan, packages=tuple(name if one == line else one for one in plan.packages)))
    except (InvalidRequirement, TfenvError):
        return None
    return found[name].version if name in found else None


def _caps_involved(plan: Plan, account: str) -> list[str]:
    frameworks = [build.name for build in plan.frameworks]  # the notes explain those
    caps = (
        cap for cap in plan.caps if line_name(cap) not in frameworks and _mentions(account, line_name(cap))
    )
    version = plan.target.tensorflow
    reasons = {cap.line: cap.reason for cap in load_matrix().caps_for(version, tools=True)}
    return [f"TensorFlow {version} needs {cap}. {reasons.get(cap, '')}".strip() for cap in caps]


def _mentions(account: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", account))


def _shortened(account: str) -> str:
    """uv may list hundreds of versions; its conclusion comes last."""
    account = re.sub(
        r"(?:all of|one of)?:(?:\n {4,}([\w.-]+)[<>=]\S+)+\n? *", r" some releases of \1 ", account
    )
    account = re.sub(
        r"versions of \S+ are available some releases of (\S+)",
        r"some releases of \1 are available,",
        account,
    )
    account = re.sub(r"\(>=(\d+\.\d+)\.99\)", r"(\1)", account).replace("only the following", "only")
    lines = [" ".join(line.split()) for line in account.splitlines() if "`--" not in line]  # uv's own flags
    if len(lines) > _MOST_LINES:
        lines = [*lines[:3], "...", *lines[4 - _MOST_LINES :]]
    return "The resolver says: " + "\n".join(lines)
