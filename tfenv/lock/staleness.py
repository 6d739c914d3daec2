"""This module says how a lock differs from what is asked for now. It needs no network.

Each `describe` function returns a line for each difference, so an empty list means a current lock.
"""

from collections.abc import Sequence
from dataclasses import fields, replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfenv.lock.model import Lock
from tfenv.network.credentials import without_credentials
from tfenv.plan.model import Plan
from tfenv.request import Request


def describe_staleness(lock: Lock, request: Request) -> list[str]:
    """Compare a request with the one that the lock records. Spelling and order do not count."""
    recorded = _normalize_request(lock.request)
    wanted = _normalize_request(request)
    if wanted.backend in (None, lock.platforms[0].target.backend):
        wanted = replace(wanted, backend=recorded.backend)  # the lock serves it, whoever chose its back end
    lines = []
    for field in fields(Request):
        label = field.name.replace("_", "-")
        old = getattr(recorded, field.name)
        new = getattr(wanted, field.name)
        if isinstance(old, tuple):
            lines += _describe_list_differences(label, old, new)
        elif old != new:
            lines.append(f"{label}: locked for {old or 'the default'}, and now {new or 'the default'}")
    return lines


def describe_missing_platforms(lock: Lock, plans: Sequence[Plan]) -> list[str]:
    """Name the planned platforms that the lock lacks.

    A request that names no platform means this machine's, so its lock from another machine may lack one.
    """
    lines = []
    for plan in plans:
        if plan.target.platform not in lock.platform_names:
            lines.append(f"platforms: {plan.target.platform} is asked for, and not in the lock")
    return lines


def describe_plan_differences(lock: Lock, plan: Plan) -> list[str]:
    """Compare a plan's target and caps with those that the lock was made from."""
    platform = plan.target.platform
    platform_lock = lock.find_platform(platform)
    if platform_lock is None:
        return []
    lines = []
    locked_values = platform_lock.target.as_json()
    for key, planned in plan.target.as_json().items():
        if locked_values[key] != planned:
            lines.append(f"{key}: locked for {locked_values[key]}, and now {planned} ({platform})")
    for cap in plan.caps:
        if cap not in platform_lock.constraints:
            lines.append(f"caps: {cap} is new ({platform})")
    return lines


def was_asked_for(lock: Lock, requirements: Sequence[str]) -> bool:
    """Tell whether the lock's request has every one of these requirements, however each is spelled."""
    recorded = {normalize_requirement(line) for line in lock.request.packages}
    return all(normalize_requirement(line) in recorded for line in requirements)


def request_without_credentials(request: Request) -> Request:
    """Return a request in the form that a lock records."""
    return replace(request, packages=tuple(without_credentials(line) for line in request.packages))


def normalize_requirement(line: str) -> str:
    """Respell a requirement so that two lines with the same meaning compare equal."""
    line = without_credentials(line.strip())
    try:
        requirement = Requirement(line)
    except (InvalidRequirement, RecursionError):
        return line
    requirement.name = canonicalize_name(requirement.name)
    return str(requirement)


def _normalize_request(request: Request) -> Request:
    if request.tensorflow:
        request = replace(request, tensorflow=request.tensorflow.replace(" ", "").lower())
    if request.python:
        request = replace(request, python=request.python.replace(" ", ""))
    if request.device == "auto":
        request = replace(request, device="gpu")  # as `tfenv lock` reads it
    return replace(
        request,
        platforms=tuple(name.lower() for name in request.platforms),
        gpus=tuple(" ".join(name.upper().split()) for name in request.gpus),
        packages=tuple(normalize_requirement(line) for line in request.packages),
    )


def _describe_list_differences(label: str, old: Sequence[str], new: Sequence[str]) -> list[str]:
    added = [f"{label}: {item} is asked for, and not in the lock" for item in new if item not in old]
    removed = [f"{label}: {item} is in the lock, and no longer asked for" for item in old if item not in new]
    return added + removed
