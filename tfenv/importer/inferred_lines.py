"""This module checks the lines that tfenv added because the code imports them.

The project did not ask for them, so they must never cost it a pin of its own or make the install fail.
"""

from collections.abc import Sequence
from dataclasses import replace

from tfenv.errors import BadRequest
from tfenv.importer.conflicts import describe_culprits, is_blamed, is_missing
from tfenv.importer.dependency import ANY_VERSION, Dependency
from tfenv.importer.trials import Trials
from tfenv.lock.solving.uv_errors import BuildFailed
from tfenv.util.requirement_lines import parse_requirement_name
from tfenv.util.words import join_words


def works_as_it_is(packages: Sequence[Dependency], trials: Trials) -> bool:
    """Tell whether the packages can all be installed as they are, which leaves nothing to check."""
    try:
        if trials.try_resolving(packages):
            return False
        has_examples = any(package.is_for_examples for package in packages)
        if has_examples and trials.find_heavy_packages(packages):
            return False
        return not trials.find_compiled_sources(packages)
    except BadRequest:
        return False


def check_inferred_lines(
    inferred: Sequence[Dependency], own: Sequence[Dependency], trials: Trials
) -> list[Dependency]:
    """Return the inferred lines in the same order. Drop each one that cannot join the project's own."""
    if trials.try_resolving(own):
        return list(inferred)  # the project's own lines fail, and the lock will say why
    checked = _add_those_that_fit(inferred, own, trials)
    return [checked[package] for package in inferred]


def _add_those_that_fit(
    candidates: Sequence[Dependency], accepted: Sequence[Dependency], trials: Trials
) -> dict[Dependency, Dependency]:
    """Return what becomes of each candidate. Try all at once, and split them only if that fails."""
    obstacle = _find_obstacle(candidates, accepted, trials) if candidates else None
    if obstacle is None:
        return {package: package for package in candidates}
    reason, suspects = obstacle
    if len(candidates) == 1:
        return {candidates[0]: _loosen_or_drop(candidates[0], reason, accepted, trials)}

    if len(suspects) in (0, len(candidates)):
        suspects = list(candidates[len(candidates) // 2 :])
    first = _add_those_that_fit([one for one in candidates if one not in suspects], accepted, trials)
    return first | _add_those_that_fit(suspects, [*accepted, *first.values()], trials)


def _loosen_or_drop(
    package: Dependency, reason: str, accepted: Sequence[Dependency], trials: Trials
) -> Dependency:
    """Drop a line, unless another version will do: the code has more use for that than for none."""
    if package.specifier and not _find_obstacle([replace(package, specifier=ANY_VERSION)], accepted, trials):
        return package.unpin(f"it cannot have {package.specifier}, because {reason}")
    return package.drop(reason)


def _find_obstacle(
    candidates: Sequence[Dependency], accepted: Sequence[Dependency], trials: Trials
) -> tuple[str, list[Dependency]] | None:
    """Return why the candidates cannot be added, and those of them that seem to be the cause.

    The reason is worded for a single candidate.
    """
    packages = [*accepted, *candidates]
    try:
        failure = trials.try_resolving(packages)
    except BadRequest as refusal:
        return str(refusal), []
    package = candidates[0]

    if failure is None:
        heavy = trials.find_heavy_packages(packages) - trials.find_heavy_packages(accepted)
        if heavy and any(one.is_for_examples for one in candidates):
            return f"only an example needs it, and it brings the very large {min(heavy)}", []
        compiled = trials.find_compiled_sources(packages)
        if compiled:
            compiled -= trials.find_compiled_sources(accepted)
        if not compiled:
            return None
        subject = "it" if package.name in compiled else f"it needs {join_words(sorted(compiled))}, which"
        suspects = [one for one in candidates if one.name in compiled]
        return f"{subject} comes only as source code that needs a compiler", suspects

    suspects = [one for one in candidates if is_blamed(one, failure)]
    if isinstance(failure, BuildFailed):
        name = parse_requirement_name(failure.requirement)
        subject = "it" if name == package.name else f"it needs {name}, which"
        return f"{subject} comes only as source code, and its build failed", suspects
    if is_missing(package, failure):
        return "no package of that name is on the package index", suspects
    culprits = describe_culprits(failure, package, packages)
    if culprits:
        return f"it conflicts with {culprits}", suspects
    return "it does not work with this TensorFlow and Python", suspects
