"""This module finds out whether packages were refused only because the planned system is too old."""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import replace

from packaging.version import Version

from tfenv.errors import TfenvError
from tfenv.lock.model import Package
from tfenv.lock.system_needs import CONDA_SYSTEM_NEED, find_needed_os
from tfenv.plan.hardware.system import describe_os, os_flag, os_version
from tfenv.plan.model import Plan
from tfenv.platforms import system_of
from tfenv.target import Target

_Resolver = Callable[[Plan], Mapping[str, Package]]
_CondaSolver = Callable[[Target], list[Package] | None]  # None means that there is no solution

# No package needs a newer system than these.
_FAR_FUTURE = {"linux": Version("2.99"), "osx": Version("99.0")}

# uv says "no wheels with a matching platform tag" or "no usable wheels". `prefer_wheels` says "no wheel for".
_LACKS_WHEEL = re.compile(r"\bno\s+(?:usable\s+)?wheels?\b")
_UNMET_CONDA_NEED = re.compile(rf"{CONDA_SYSTEM_NEED}\S*, for which no candidates")


def on_any_system(target: Target) -> Target:
    """Return the target with a glibc or macOS that is new enough for every package."""
    return replace(target, min_os=_FAR_FUTURE.get(system_of(target.platform)))


def find_os_for_wheels(plan: Plan, explanation: str, resolve: _Resolver) -> Version | None:
    """Return the oldest system on which a failed plan can be solved, or None if a newer one is no help."""
    planned = plan.target.min_os
    if planned is None or not _LACKS_WHEEL.search(explanation):
        return None

    def try_on(target: Target) -> Mapping[str, Package] | None:
        try:
            return resolve(replace(plan, target=target))
        except TfenvError:
            return None

    def is_enough(version: Version) -> bool:
        return try_on(replace(plan.target, min_os=version)) is not None

    packages = try_on(on_any_system(plan.target))
    enough = find_needed_os(packages.values()) if packages else None
    if enough is None or enough <= planned:
        return None
    # The resolver took the newest releases, and older ones may need less.
    versions = [*_list_versions_between(planned, enough), enough]
    return versions[bisect_left(versions, True, hi=len(versions) - 1, key=is_enough)]


def find_os_for_conda(target: Target, explanation: str, solve: _CondaSolver) -> Version | None:
    """Return the oldest system on which failed conda packages can be solved, or None if none is a help.

    The solver also names the systems of builds that have other faults, so each version is tried.
    """
    planned = target.min_os
    named = {Version(match["version"]) for match in _UNMET_CONDA_NEED.finditer(explanation)}
    if planned is None or not named:
        return None
    enough = find_needed_os(solve(on_any_system(target)) or ())
    if enough is None or enough <= planned:
        return None
    older = sorted(version for version in named if planned < version < enough)
    return next((version for version in older if solve(replace(target, min_os=version))), enough)


def describe_os_obstacle(subject: str, needed: Version, plan: Plan) -> tuple[str, str]:
    """Return a message which says that the subject needs a newer system, and a hint."""
    platform = plan.target.platform
    need = f"{subject} needs {describe_os(platform, needed)} or newer"
    own_os = os_version(plan.inputs.host) if plan.inputs and plan.inputs.host.platform == platform else None
    if own_os and own_os < needed:
        hint = "Ask for an older version of the package, or use a newer system."
        return f"{need}, but this system has {own_os}", hint
    hint = (
        f"If all your machines are that new, use `{os_flag(platform, needed)}`. "
        "Otherwise ask for an older version of the package."
    )
    return f"{need}, but the packages for {platform} are chosen to run on {plan.target.min_os}", hint


def _list_versions_between(oldest: Version, newest: Version) -> list[Version]:
    """Return the versions that a wheel's tag can name, without the two ends."""
    if oldest.major == newest.major:  # glibc 2.x and macOS 10.x
        return [Version(f"{oldest.major}.{minor}") for minor in range(oldest.minor + 1, newest.minor)]
    return [Version(f"{major}.0") for major in range(oldest.major + 1, newest.major)]
