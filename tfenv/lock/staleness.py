"""This module says how a lock differs from what is asked for now. It needs no network.

Each `describe` function returns a line for each difference, so an empty list means a current lock.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import fields, replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfenv.lock.model import Lock
from tfenv.network.credentials import without_credentials
from tfenv.plan.model import Plan
from tfenv.request import Group, LocalPackage, Request
from tfenv.util.spellings import standard_request

_SPACE_AROUND_OPERATOR = re.compile(r"\s*([<>=!~,|;])\s*")


def describe_staleness(lock: Lock, request: Request) -> list[str]:
    """Compare a request with the one that the lock records. Spelling and order do not count."""
    if request.backend in (None, lock.platforms[0].target.backend):
        # The lock serves it, whoever chose its back end.
        request = replace(request, backend=lock.request.backend)
    return _describe_request_differences(lock.request, request)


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
            lines.append(f"the version limit {cap} is new ({platform})")
    return lines


def was_asked_for(lock: Lock, requirements: Sequence[str]) -> bool:
    """Tell whether the lock's request has every one of these requirements, however each is spelled."""
    recorded = {normalize_requirement(line) for line in lock.request.packages}
    return all(normalize_requirement(line) in recorded for line in requirements)


def request_without_credentials(request: Request) -> Request:
    """Return a request in the form that a lock records."""
    groups = [Group(group.name, tuple(map(without_credentials, group.packages))) for group in request.groups]
    return replace(
        request,
        packages=tuple(map(without_credentials, request.packages)),
        conda_packages=tuple(map(without_credentials, request.conda_packages)),
        groups=tuple(groups),
    )


def with_packages_of(request: Request, other: Request) -> Request:
    """Return a request with another's packages of every kind: Python, conda, groups and local folders."""
    return replace(
        request,
        packages=other.packages,
        conda_packages=other.conda_packages,
        groups=other.groups,
        local_packages=other.local_packages,
    )


def has_same_packages(request: Request, other: Request) -> bool:
    """Tell whether two requests ask for the same packages of every kind, however they are spelled."""
    return not _describe_request_differences(request, with_packages_of(request, other))


def has_same_dates(request: Request, other: Request) -> bool:
    """Tell whether two requests take their packages from the same day, and with the same strictness."""
    return request.as_of == other.as_of and request.effective_prefer_date == other.effective_prefer_date


def normalize_requirement(line: str) -> str:
    """Respell a requirement so that two lines with the same meaning compare equal."""
    line = without_credentials(line.strip())
    try:
        requirement = Requirement(line)
    except (InvalidRequirement, RecursionError):
        return line
    requirement.name = canonicalize_name(requirement.name)
    return str(requirement)


def _describe_request_differences(recorded: Request, wanted: Request) -> list[str]:
    recorded = _normalize_request(recorded)
    wanted = _normalize_request(wanted)
    lines = []
    for field in fields(Request):
        label = field.name.replace("_", "-")
        old = getattr(recorded, field.name)
        new = getattr(wanted, field.name)
        if field.name == "groups":
            lines += _describe_group_differences(old, new)
        elif field.name == "local_packages":
            lines += _describe_folder_differences(old, new)
        elif isinstance(old, tuple):
            lines += _describe_list_differences(label, old, new)
        elif old != new:
            lines.append(f"{label}: locked for {old or 'the default'}, and now {new or 'the default'}")
    return lines


def _normalize_request(request: Request) -> Request:
    request = standard_request(request)
    if request.tensorflow:
        request = replace(request, tensorflow=request.tensorflow.replace(" ", "").lower())
    if request.python:
        request = replace(request, python=request.python.replace(" ", ""))
    if request.device == "auto":
        request = replace(request, device="gpu")  # as `tfenv lock` reads it
    return replace(
        request,
        prefer_date=request.effective_prefer_date,
        platforms=tuple(name.lower() for name in request.platforms),
        gpus=tuple(" ".join(name.upper().split()) for name in request.gpus),
        packages=tuple(map(normalize_requirement, request.packages)),
        conda_packages=tuple(map(_normalize_conda_spec, request.conda_packages)),
        groups=tuple(map(_normalize_group, request.groups)),
        local_packages=tuple(map(_normalize_local_package, request.local_packages)),
    )


def _normalize_conda_spec(spec: str) -> str:
    spec = " ".join(without_credentials(spec).lower().split())
    return _SPACE_AROUND_OPERATOR.sub(r"\1", spec).removeprefix("conda-forge::")


def _normalize_group(group: Group) -> Group:
    return Group(canonicalize_name(group.name), tuple(map(normalize_requirement, group.packages)))


def _normalize_local_package(local: LocalPackage) -> LocalPackage:
    extras = sorted({canonicalize_name(extra) for extra in local.extras})
    return replace(local, path=posixpath.normpath(local.path), extras=tuple(extras))


def _describe_group_differences(old: Sequence[Group], new: Sequence[Group]) -> list[str]:
    before = {group.name: group.packages for group in old}
    after = {group.name: group.packages for group in new}
    lines = []
    for name in after | before:
        changes = _describe_list_differences(f"group {name}", before.get(name, ()), after.get(name, ()))
        lines += changes
        if not changes and (name in before) != (name in after):  # an empty group has come or gone
            was, now = ([name], []) if name in before else ([], [name])
            lines += _describe_list_differences("groups", was, now)
    return lines


def _describe_folder_differences(old: Sequence[LocalPackage], new: Sequence[LocalPackage]) -> list[str]:
    was, now = [_name_folder(local) for local in old], [_name_folder(local) for local in new]
    lines = _describe_list_differences("editable", was, now)
    fingerprints = {local.path: local.fingerprint for local in old}
    for local in new:
        if fingerprints.get(local.path, local.fingerprint) != local.fingerprint:
            lines.append(f"editable: the requirements of {_name_folder(local)} have changed")
    return lines


def _name_folder(local: LocalPackage) -> str:
    folder = "the project's own package" if local.path == "." else f"the folder {local.path}"
    if local.extras:
        folder += f" (with {', '.join(local.extras)})"
    if local.groups:
        folder += f" (only for {', '.join(local.groups)})"
    return folder


def _describe_list_differences(label: str, old: Sequence[str], new: Sequence[str]) -> list[str]:
    added = [f"{label}: {item} is asked for, and not in the lock" for item in new if item not in old]
    removed = [f"{label}: {item} is in the lock, and no longer asked for" for item in old if item not in new]
    return added + removed
