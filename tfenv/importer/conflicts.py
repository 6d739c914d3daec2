"""This module relaxes the pins that the resolver cannot satisfy together, and keeps as many as it can."""

import re
from collections.abc import Callable, Sequence

from packaging.specifiers import SpecifierSet

from tfenv.importer.adjust_pins import numpy_ceilings_above
from tfenv.importer.dependency import ANY_VERSION, Dependency
from tfenv.lock.solving.conflicts import mentions
from tfenv.lock.solving.uv_errors import BuildFailed, NoSolution
from tfenv.matrix.distributions import is_tensorflow_wheel
from tfenv.util.requirement_lines import parse_requirement_name

ResolverFailure = NoSolution | BuildFailed
# A function that runs the resolver on these packages, and returns None if it succeeds.
TryResolving = Callable[[Sequence[Dependency]], ResolverFailure | None]

_MAX_CONFLICTS_NAMED = 3

# The name of a package that the resolver's explanation pins: the `tensorflow` of `tensorflow==2.8.4`.
_PINNED_NAME = re.compile(r"([\w.-]+)==")


def relax_conflicting_pins(packages: Sequence[Dependency], try_resolving: TryResolving) -> list[Dependency]:
    """Relax whichever pins the resolver blames until it succeeds, and then restore those that it can bear.

    The result has one item for each package, in the same order.
    """
    current = list(packages)
    relaxed_indexes: list[int] = []
    while failure := try_resolving(current):
        remaining = [_drop_if_unavailable(package, failure, try_resolving) for package in current]
        if remaining != current:
            current = remaining
            continue

        blamed_indexes = [index for index, package in enumerate(current) if _is_blamed_pin(package, failure)]
        if not blamed_indexes:
            return current
        for index in blamed_indexes:
            reason = _describe_conflict(failure, current[index], current)
            # Start from the original, so that a pin which is relaxed twice still has only one reason.
            current[index] = packages[index].with_reason(reason, specifier=_next_looser_pin(current[index]))
            if index not in relaxed_indexes:
                relaxed_indexes.append(index)

    # The resolver blames every side of a conflict, though relaxing one of them is often enough.
    if len(relaxed_indexes) > 1:
        for index in relaxed_indexes:
            current[index] = _try_restoring_pin(packages[index], index, current, try_resolving)
    return current


def _drop_if_unavailable(
    package: Dependency, failure: ResolverFailure, try_resolving: TryResolving
) -> Dependency:
    """Drop a package that cannot be installed at any version. The project may well run without it."""
    if is_missing(package, failure):
        return package.drop("no package of that name is on the package index")
    is_open = not package.specifier and not package.url
    is_unbuilt = is_open and isinstance(failure, BuildFailed) and is_blamed(package, failure)
    # Another line's pin may be what led to a release that does not build, so try the package alone.
    if is_unbuilt and isinstance(try_resolving([package]), BuildFailed):
        return package.drop("it comes only as source code, and its build failed")
    return package


def _try_restoring_pin(
    original: Dependency, index: int, current: Sequence[Dependency], try_resolving: TryResolving
) -> Dependency:
    """Return the original if it resolves in place of `current[index]`, and otherwise the relaxed pin."""
    relaxed = current[index]
    if relaxed.dropped:
        return relaxed
    trial = list(current)
    trial[index] = original
    failure = try_resolving(trial)
    if failure is None:
        return original
    # This failure gives the truest reason, because no other conflict is mixed into it.
    return original.with_reason(_describe_conflict(failure, original, trial), specifier=relaxed.specifier)


def _next_looser_pin(package: Dependency) -> SpecifierSet:
    """Return NumPy's next ceiling, or any version if there is none or this is another package."""
    for ceiling in numpy_ceilings_above(package):
        if ceiling.versions != package.specifier:
            return ceiling.versions
    return ANY_VERSION


def is_missing(package: Dependency, failure: ResolverFailure) -> bool:
    return is_blamed(package, failure) and _mentions(failure, f"{package.name} was not found")


def _is_blamed_pin(package: Dependency, failure: ResolverFailure) -> bool:
    return bool(package.specifier) and not package.url and is_blamed(package, failure)


def is_blamed(package: Dependency, failure: ResolverFailure) -> bool:
    return bool(package.name) and not package.dropped and _mentions(failure, package.name)


def _mentions(failure: ResolverFailure, phrase: str) -> bool:
    """Return whether the failure holds this phrase, other than as a part of a longer package name."""
    return mentions(_blame_text(failure), phrase)


def _blame_text(failure: ResolverFailure) -> str:
    """Return the text that names the packages at fault, on one line."""
    if isinstance(failure, BuildFailed):
        return parse_requirement_name(failure.requirement)
    return " ".join(failure.explanation.split())


def _describe_conflict(failure: ResolverFailure, package: Dependency, packages: Sequence[Dependency]) -> str:
    """Return the reason to give the user for relaxing this package's pin."""
    if isinstance(failure, BuildFailed):
        return "that version comes only as source code, and its build failed"
    culprits = describe_culprits(failure, package, packages)
    if not culprits:
        return "that version does not work with this TensorFlow and Python"
    return f"it conflicts with {culprits}"


def describe_culprits(failure: NoSolution, package: Dependency, packages: Sequence[Dependency]) -> str:
    """Name what a package conflicts with. The text is empty if that is no other line and not TensorFlow."""
    others = [other.line for other in packages if other.name != package.name and is_blamed(other, failure)]
    culprits = others[:_MAX_CONFLICTS_NAMED]
    if any(is_tensorflow_wheel(name) for name in _PINNED_NAME.findall(failure.explanation)):
        culprits.insert(0, "this TensorFlow")
    return ", ".join(culprits)
