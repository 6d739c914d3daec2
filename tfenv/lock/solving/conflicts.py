"""This module says in plain words which of the user's packages does not fit, and which version would."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date

from packaging.requirements import InvalidRequirement, Requirement

from tfenv.errors import TfenvError
from tfenv.lock.model import Package
from tfenv.lock.solving.newer_system import describe_os_obstacle, find_os_for_wheels
from tfenv.lock.solving.uv_errors import NO_UPLOAD_TIMES, NoSolution
from tfenv.matrix import load_matrix
from tfenv.plan.model import Plan
from tfenv.util.requirement_lines import parse_requirement_name

_Resolver = Callable[[Plan], Mapping[str, Package]]

_MOST_TRIALS = 4  # each is another run of the resolver
_FIRST_LINES_SHOWN = 3
_LAST_LINES_SHOWN = 8

_UNKNOWN_PACKAGE = re.compile(r"(?P<name>[\w.-]+) was not found in the package registry")
# `one of:`, and below it an indented line such as `pandas==1.5.0` for each release.
_VERSION_LIST = re.compile(r"(?:all of|one of)?:(?:\n {4,}(?P<name>[\w.-]+)[<>=]\S+)+\n? *")
# What is left of `the following versions of pandas are available:` once its list has been replaced.
_GARBLED_AVAILABLE = re.compile(r"versions of \S+ are available some releases of (?P<name>\S+)")
# The resolver is given Python 3.10 as 3.10.99, and repeats that.
_PADDED_PYTHON = re.compile(r"\(>=(?P<python>\d+\.\d+)\.99\)")


def explain_conflict(
    failure: NoSolution, plan: Plan, as_of: date | None, resolve: _Resolver, origins: Mapping[str, str]
) -> NoSolution:
    """Reword the resolver's failure. Any version that the hint names has been tried with `resolve`.

    `origins` has a sentence, by name, for each package that is not in the user's plain list.
    """
    explanation = failure.explanation
    origin_notes = [sentence for name, sentence in origins.items() if mentions(explanation, name)]
    if as_of and NO_UPLOAD_TIMES in explanation:
        return failure.reword(
            f"tfenv cannot choose the versions of {as_of}",
            context=NO_UPLOAD_TIMES,
            hint="Leave out `--as-of`, or use a package index that gives the dates of its files.",
        )
    unknown = _UNKNOWN_PACKAGE.search(explanation)
    if unknown:
        is_named_by_user = unknown["name"] in map(parse_requirement_name, plan.packages)
        return failure.reword(
            f"The package index has no package named {unknown['name']}",
            context=origins.get(unknown["name"], "") if is_named_by_user else _shorten(explanation),
            hint="Check the spelling. If it is right, check the package index in your pip or uv settings.",
        )
    context = "\n".join(
        [*origin_notes, *failure.notes, *_describe_caps(plan, explanation), _shorten(explanation)]
    )
    message, hint = _find_culprit(plan, explanation, as_of, resolve)
    return failure.reword(message, context=context, hint=hint)


def _find_culprit(plan: Plan, explanation: str, as_of: date | None, resolve: _Resolver) -> tuple[str, str]:
    """Return a message that says what does not fit, and a hint."""
    target = plan.target
    stack = f"TensorFlow {target.tensorflow} on Python {target.python} ({target.platform})"
    or_later_day = ", or give a later `--as-of`" if as_of else ""
    other_stack = f"another `--tf` or `--python`{or_later_day}"
    suspects = [line for line in plan.packages if mentions(explanation, parse_requirement_name(line))]
    needed_os = find_os_for_wheels(plan, explanation, resolve)
    if needed_os:
        subject = suspects[0] if len(suspects) == 1 else "One of the packages"
        return describe_os_obstacle(subject, needed_os, plan)
    if not suspects:
        hint = f"Choose {other_stack}. If you use a mirror, it may have only some packages."
        return f"The package index does not have all the packages for {stack}", hint

    for line in suspects[:_MOST_TRIALS]:
        version = _find_version_that_fits(line, plan, resolve)
        if version is None:
            continue
        message = f"{line} does not fit {stack}"
        others = [other for other in suspects if other != line]
        if others:
            message += f" together with {', '.join(others)}"
        name = parse_requirement_name(line)
        advice = f"ask for `{name}=={version}` or just `{name}`{or_later_day}"
        return message, f"The newest that fits is {name} {version}: {advice}."

    if len(suspects) == 1:
        return f"{suspects[0]} does not fit {stack}", f"Leave it out, or choose {other_stack}."
    return f"{', '.join(suspects)} together do not fit {stack}", f"Leave one out, or choose {other_stack}."


def _find_version_that_fits(line: str, plan: Plan, resolve: _Resolver) -> str | None:
    """Resolve again with this requirement's version range removed, and return the version that it gets."""
    name = parse_requirement_name(line)
    loosened = tuple(name if other == line else other for other in plan.packages)
    try:
        if not Requirement(line).specifier:
            return None
        packages = resolve(replace(plan, packages=loosened))
    except (InvalidRequirement, TfenvError):
        return None
    return packages[name].version if name in packages else None


def _describe_caps(plan: Plan, explanation: str) -> list[str]:
    """Give the reason for each of the plan's caps that the resolver's explanation mentions."""
    tensorflow = plan.target.tensorflow
    reasons = {cap.line: cap.reason for cap in load_matrix().caps_for(tensorflow, tools=True)}
    frameworks = [build.name for build in plan.frameworks]  # the failure's notes explain their caps
    sentences = []
    for cap in plan.caps:
        name = parse_requirement_name(cap)
        if name not in frameworks and mentions(explanation, name):
            sentences.append(f"TensorFlow {tensorflow} needs {cap}. {reasons.get(cap, '')}".strip())
    return sentences


def mentions(explanation: str, name: str) -> bool:
    """Tell whether the resolver's explanation names this package."""
    whole_name = rf"(?<![\w.-]){re.escape(name)}(?![\w-])"
    return re.search(whole_name, explanation) is not None


def _shorten(explanation: str) -> str:
    """Cut uv's explanation down to a few lines. It may list hundreds of versions before its conclusion."""
    text = _VERSION_LIST.sub(r" some releases of \g<name> ", explanation)
    text = _GARBLED_AVAILABLE.sub(r"some releases of \g<name> are available,", text)
    text = text.replace("only the following", "only")
    text = _PADDED_PYTHON.sub(r"(\g<python>)", text)
    lines = []
    for line in text.splitlines():
        if "`--" not in line:  # advice on uv's own flags is of no use to a user of tfenv
            lines.append(" ".join(line.split()))
    shortened = [*lines[:_FIRST_LINES_SHOWN], "...", *lines[-_LAST_LINES_SHOWN:]]
    if len(shortened) < len(lines):
        lines = shortened
    return "uv, which chooses the versions, says: " + "\n".join(lines)
