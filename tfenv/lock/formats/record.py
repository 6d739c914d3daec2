"""This module converts tfenv's record to and from plain tables.

The record is what neither standard format has keys for: the request, and each platform's target, pins and
local folders. pylock.toml could name a folder, but pip refuses a file that has both a folder and hashes.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import date
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from tfenv.lock.formats.fields import DamagedLock, MergedLock, parse_version, read_field, read_lines
from tfenv.lock.formats.package_checks import NAME_PATTERN
from tfenv.lock.formats.small_wheel import SMALL_WHEEL_KEY, read_small_wheel, small_wheel_to_record
from tfenv.lock.model import Lock, Package, PlatformLock, sort_packages
from tfenv.platforms import PLATFORMS
from tfenv.progress import format_count
from tfenv.request import Backend, Group, LocalPackage, Request
from tfenv.target import Target
from tfenv.util.requirement_lines import is_valid_name

NEWEST_RECORD_FORMAT = 2


def record_format(lock: Lock) -> int:
    """Return the oldest format that can hold a lock, so that a teammate's older tfenv reads it if it can.

    Format 2 adds conda packages that the user asked for, groups and local folders.
    """
    request = lock.request
    if request.conda_packages or request.groups or request.local_packages:
        return 2
    for platform_lock in lock.platforms:
        if platform_lock.local_packages or platform_lock.group_names:
            return 2
    return 1


def request_to_record(request: Request) -> dict[str, Any]:
    """Return the fields of a request that are set, as values that JSON and TOML can hold."""
    record = {}
    for key, value in asdict(request).items():
        if isinstance(value, tuple):
            value = list(value)
        elif isinstance(value, date):
            value = value.isoformat()
        if value:
            record[key] = value
    if request.groups:
        record["groups"] = [_group_to_record(group) for group in request.groups]
    if request.local_packages:
        record["local_packages"] = [_local_package_to_record(local) for local in request.local_packages]
    return record


def request_from_record(record: Any) -> Request:
    where = "the request"
    values: dict[str, Any] = {}
    for key in ("platforms", "gpus", "packages", "conda_packages"):
        values[key] = read_lines(record, key, where)
    for key in ("tensorflow", "python", "backend", "driver", "glibc", "macos"):
        values[key] = read_field(record, key, str, where, default="") or None
    values["device"] = read_field(record, "device", str, where, default="auto")
    if values["device"] not in ("auto", "gpu", "cpu") or values["backend"] not in (None, "conda", "pip"):
        raise DamagedLock("the request names an unknown `device` or `backend`")
    for key in ("as_of", "prefer_date"):
        values[key] = _parse_day(read_field(record, key, str, where, default=""))
    values["allow_unsupported"] = read_field(record, "allow_unsupported", bool, where, default=False)
    values["groups"] = tuple(map(_read_group, read_field(record, "groups", list, where, default=[])))
    values["local_packages"] = _read_local_packages(record, where)
    return Request(**values)


def platform_to_record(platform_lock: PlatformLock) -> dict[str, Any]:
    """Return a platform's target and pins, and a count of its packages that reveals a cut-off file."""
    target = {key: value for key, value in platform_lock.target.as_json().items() if value is not None}
    record = {**target, "pins": list(platform_lock.constraints), "count": len(platform_lock.packages)}
    if platform_lock.local_packages:
        record["local_packages"] = [_local_package_to_record(local) for local in platform_lock.local_packages]
    if platform_lock.small_wheel:
        record[SMALL_WHEEL_KEY] = small_wheel_to_record(platform_lock.small_wheel)
    return record


def platform_from_record(
    record: Any, backend: Backend, packages: Sequence[Package], *, lenient: bool
) -> PlatformLock:
    """Join a platform's record to the packages that the file lists for that platform.

    With `lenient`, which is for one side of a merge conflict, the packages are not counted.
    """
    target = _read_target(record, backend)
    where = f"the record for {target.platform}"
    local_packages = _read_local_packages(record, where)
    if lenient:
        salvaged = PlatformLock(target, sort_packages(packages), local_packages=local_packages)
        with suppress(DamagedLock):
            return replace(salvaged, small_wheel=read_small_wheel(record, salvaged))
        return salvaged
    count = read_field(record, "count", int, where)
    if len(packages) != count:
        error = MergedLock if len(packages) > count else DamagedLock
        listed = format_count(len(packages), "package")
        raise error(f"it lists {listed} for {target.platform}, and should list {count}")
    if len({package.qualified_name for package in packages}) != count:
        raise DamagedLock(f"it lists a package twice for {target.platform}")
    constraints = read_lines(record, "pins", where)
    for pin in constraints:
        if not _is_version_constraint(pin):
            raise DamagedLock(f"the pin {pin!r} is not a version constraint")
    if not all(local.name for local in local_packages):
        raise DamagedLock(f"a folder in {where} has no `name`")
    platform_lock = PlatformLock(target, sort_packages(packages), constraints, local_packages)
    return replace(platform_lock, small_wheel=read_small_wheel(record, platform_lock))


def check_group_name(name: str) -> str:
    """Return the name of a group or of an extra, or raise DamagedLock if it is not one."""
    if not is_valid_name(name):
        raise DamagedLock(f"{name!r} is not the name of a group or an extra")
    return name


def _group_to_record(group: Group) -> dict[str, Any]:
    return {"name": group.name, "packages": list(group.packages)}


def _read_group(record: Any) -> Group:
    name = check_group_name(read_field(record, "name", str, "a group"))
    return Group(name, read_lines(record, "packages", f"the group {name}"))


def _local_package_to_record(local: LocalPackage) -> dict[str, Any]:
    record = asdict(local) | {"extras": list(local.extras), "groups": list(local.groups)}
    return {key: value for key, value in record.items() if value}


def _read_local_packages(record: Any, where: str) -> tuple[LocalPackage, ...]:
    return tuple(map(_read_local_package, read_field(record, "local_packages", list, where, default=[])))


def _read_local_package(record: Any) -> LocalPackage:
    path = read_field(record, "path", str, "a local folder")
    if not path or not path.isprintable():
        raise DamagedLock(f"{path!r} is not the path of a folder")
    where = f"the folder {path}"
    name = read_field(record, "name", str, where, default="")
    if name and not NAME_PATTERN.fullmatch(name):
        raise DamagedLock(f"{name!r} is not a package name")
    extras = tuple(map(check_group_name, read_lines(record, "extras", where)))
    groups = tuple(map(check_group_name, read_lines(record, "groups", where)))
    fingerprint = read_field(record, "fingerprint", str, where, default="")
    return LocalPackage(path, name, extras, fingerprint, groups)


def _parse_day(text: str) -> date | None:
    if not text:
        return None
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise DamagedLock(f"{text!r} is not a date") from None


def _is_version_constraint(line: str) -> bool:
    try:
        return not Requirement(line).url
    except (InvalidRequirement, RecursionError):
        return False


def _read_target(record: Any, backend: Backend) -> Target:
    where = "a platform's record"
    values: dict[str, Any] = {}
    for key in ("distribution", "device", "backend", "platform"):
        values[key] = read_field(record, key, str, where)
    allowed_values = {"device": ("gpu", "cpu"), "backend": (backend,), "platform": PLATFORMS}
    for key, allowed in allowed_values.items():
        if values[key] not in allowed:
            raise DamagedLock(f"its {key} is {values[key]!r}, not {' or '.join(allowed)}")
    if not NAME_PATTERN.fullmatch(values["distribution"]):
        raise DamagedLock(f"{values['distribution']!r} is not a package name")
    optional_versions = [key for key in ("cuda", "cudnn", "min_os") if key in record]
    for key in ("tensorflow", "python", *optional_versions):
        values[key] = parse_version(read_field(record, key, str, where))
    return Target(**values)
