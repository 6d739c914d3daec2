"""This module converts tfenv's record to and from plain tables.

The record is what neither standard format has keys for: the request, and each platform's target and pins.
"""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from tfenv.lock.formats.fields import DamagedLock, parse_version, read_field, read_lines
from tfenv.lock.formats.package_checks import NAME_PATTERN
from tfenv.lock.model import Package, PlatformLock, sort_packages
from tfenv.platforms import PLATFORMS
from tfenv.request import Backend, Request
from tfenv.target import Target

RECORD_FORMAT = 1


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
    return record


def request_from_record(record: Any) -> Request:
    where = "the request"
    values: dict[str, Any] = {}
    for key in ("platforms", "gpus", "packages"):
        values[key] = read_lines(record, key, where)
    for key in ("tensorflow", "python", "backend", "driver", "glibc"):
        values[key] = read_field(record, key, str, where, default="") or None
    values["device"] = read_field(record, "device", str, where, default="auto")
    if values["device"] not in ("auto", "gpu", "cpu") or values["backend"] not in (None, "conda", "pip"):
        raise DamagedLock("the request names an unknown device or back end")
    values["as_of"] = _parse_day(read_field(record, "as_of", str, where, default=""))
    values["allow_unsupported"] = read_field(record, "allow_unsupported", bool, where, default=False)
    return Request(**values)


def platform_to_record(platform_lock: PlatformLock) -> dict[str, Any]:
    """Return a platform's target and pins, and a count of its packages that reveals a cut-off file."""
    target = {key: value for key, value in platform_lock.target.as_json().items() if value is not None}
    return {**target, "pins": list(platform_lock.constraints), "count": len(platform_lock.packages)}


def platform_from_record(record: Any, backend: Backend, packages: Sequence[Package]) -> PlatformLock:
    """Join a platform's record to the packages that the file lists for that platform."""
    target = _read_target(record, backend)
    where = f"the record for {target.platform}"
    count = read_field(record, "count", int, where)
    if len(packages) != count:
        raise DamagedLock(f"it lists {len(packages)} packages for {target.platform}, and should list {count}")
    if len({package.qualified_name for package in packages}) != count:
        raise DamagedLock(f"it lists a package twice for {target.platform}")
    constraints = read_lines(record, "pins", where)
    for pin in constraints:
        if not _is_version_constraint(pin):
            raise DamagedLock(f"the pin {pin!r} is not a version constraint")
    return PlatformLock(target, sort_packages(packages), constraints)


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
