"""tfenv's own record inside a lock, and the checks that every lock passes as it is read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import date
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfenv.lock.model import Package, PlatformLock
from tfenv.platforms import PLATFORMS
from tfenv.request import Backend, Request
from tfenv.target import Target

FORMAT = 1

_NAME = r"[A-Za-z0-9_][A-Za-z0-9._+-]{0,199}"
_VERSION = r"[A-Za-z0-9][A-Za-z0-9._+!-]{0,99}"
_FILE_NAME = r"[A-Za-z0-9_][A-Za-z0-9._+!=~@ ()-]{0,254}"
_SCHEMES = {"git": ("https", "http", "ssh", "git", "file")}

T = TypeVar("T")


class Damaged(Exception):
    """What is wrong with a lock, as a clause."""


class Foreign(Exception):
    """Another tool wrote the file."""


class Newer(Exception):
    """The format that the file claims."""


def field(table: Any, key: str, kind: type[T], where: str, default: T | None = None) -> T:
    if not isinstance(table, dict):
        raise Damaged(f"{where} is not a table")
    value = table.get(key, default)
    if value is None:
        raise Damaged(f"{where} has no `{key}`")
    if type(value) is not kind:
        raise Damaged(f"`{key}` of {where} is of the wrong type")
    return value


def texts(table: Any, key: str, where: str) -> tuple[str, ...]:
    values = field(table, key, list, where, [])
    if not all(isinstance(value, str) and value.isprintable() for value in values):
        raise Damaged(f"`{key}` of {where} is not a list of single lines")
    return tuple(values)


def check_format(claimed: object, ours: int, what: str) -> None:
    major = re.fullmatch(r"([0-9]{1,6})(\.[0-9]+)?", str(claimed))
    if not major or int(major[1]) < ours:
        raise Damaged(f"it has no valid {what}")
    if int(major[1]) > ours:
        raise Newer(f"Its {what} is {claimed}; this tfenv reads {ours}.")


def request_record(request: Request) -> dict[str, Any]:
    values = {**asdict(request), "as_of": request.as_of and request.as_of.isoformat()}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items() if value}


def read_request(record: Any) -> Request:
    where = "the request"
    values: dict[str, Any] = {key: texts(record, key, where) for key in ("platforms", "gpus", "packages")}
    for key in ("tensorflow", "python", "backend", "driver", "glibc"):
        values[key] = field(record, key, str, where, "") or None
    values["device"] = field(record, "device", str, where, "auto")
    if values["device"] not in ("auto", "gpu", "cpu") or values["backend"] not in (None, "conda", "pip"):
        raise Damaged("the request names an unknown device or back end")
    day = field(record, "as_of", str, where, "")
    try:
        values["as_of"] = date.fromisoformat(day) if day else None
    except ValueError:
        raise Damaged(f"{day!r} is not a date") from None
    return Request(**values, allow_unsupported=field(record, "allow_unsupported", bool, where, False))


def platform_record(locked: PlatformLock) -> dict[str, Any]:
    target = {key: value for key, value in locked.target.as_json().items() if value is not None}
    return {**target, "pins": list(locked.pins), "count": len(locked.packages)}


def read_platform(record: Any, backend: Backend, packages: Sequence[Package]) -> PlatformLock:
    target = _read_target(record, backend)
    where = f"the record for {target.platform}"
    if (count := field(record, "count", int, where)) != len(packages):
        raise Damaged(f"it lists {len(packages)} packages for {target.platform}, and should list {count}")
    if len({identity(package) for package in packages}) != count:
        raise Damaged(f"it lists a package twice for {target.platform}")
    pins = texts(record, "pins", where)
    for pin in pins:
        try:
            if Requirement(pin).url:
                raise InvalidRequirement
        except (InvalidRequirement, RecursionError):
            raise Damaged(f"the pin {pin!r} is not a version constraint") from None
    return PlatformLock(target, in_order(packages), pins)


def identity(package: Package) -> str:
    """conda's `tzdata` and the index's `tzdata` are different things."""
    return f"conda/{package.name}" if package.kind == "conda" else f"pip/{canonicalize_name(package.name)}"


def in_order(packages: Sequence[Package]) -> tuple[Package, ...]:
    return tuple(sorted(packages, key=identity))


def kind_of_archive(url: str) -> Literal["wheel", "sdist"]:
    return "wheel" if url.partition("?")[0].endswith(".whl") else "sdist"


def checked(package: Package) -> Package:
    """These values become paths and arguments, so only the usual shapes pass."""
    name = package.name
    if not re.fullmatch(_NAME, name) or ".." in name:
        raise Damaged(f"{name!r} is not a package name")
    if not re.fullmatch(_VERSION, package.version):
        raise Damaged(f"{package.version!r} is not a version of {name}")
    if not _is_address(package.url, _SCHEMES.get(package.kind, ("https", "http", "file"))):
        raise Damaged(f"the address of {name} is not one that tfenv can fetch")
    if re.search(r"^[/-]|\.\.|[^\w./+-]", package.subdirectory):
        raise Damaged(f"the subdirectory of {name} is not a folder inside it")
    if package.size is not None and package.size < 0:
        raise Damaged(f"the size of {name} is negative")
    hashes = {"commit": (package.commit, 40)} if package.kind == "git" else {"sha256": (package.sha256, 64)}
    for label, (value, length) in (hashes | ({"md5": (package.md5, 32)} if package.md5 else {})).items():
        if not re.fullmatch(f"[0-9a-f]{{{length}}}", value):
            raise Damaged(f"the {label} hash of {name} is not {length} hexadecimal digits")
    if package.kind != "git":
        _check_file_name(package)
    return package


def _is_address(url: str, schemes: Sequence[str]) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    plain = url.isprintable() and not re.search(r"[\s\"\\#]", url)
    return plain and parts.scheme in schemes and not (parts.hostname or "").startswith("-")


def _check_file_name(package: Package) -> None:
    filename = package.filename
    if not re.fullmatch(_FILE_NAME, filename):
        raise Damaged(f"{filename!r} is not a file name")
    if package.kind == "conda":
        start = f"{package.name}-{package.version}-"
        matches = filename.startswith(start) and filename.endswith((".conda", ".tar.bz2"))
    elif package.kind == "wheel":
        name, version, *tags = (*filename.split("-"), "")
        same_name = canonicalize_name(name) == canonicalize_name(package.name)
        matches = same_name and len(tags) > 3 and _version(version) == _version(package.version)
    else:
        matches = True
    if not matches:
        raise Damaged(f"{filename} is not a file of {package.name} {package.version}")


def _version(text: str) -> Version:
    try:
        return Version(text)
    except ValueError:
        raise Damaged(f"{text!r} is not a version") from None


def _read_target(record: Mapping[str, Any], backend: Backend) -> Target:
    where = "a platform's record"
    values: dict[str, Any] = {
        key: field(record, key, str, where) for key in ("distribution", "device", "backend", "platform")
    }
    for key, allowed in (("device", ("gpu", "cpu")), ("backend", (backend,)), ("platform", PLATFORMS)):
        if values[key] not in allowed:
            raise Damaged(f"its {key} is {values[key]!r}, not {' or '.join(allowed)}")
    if not re.fullmatch(_NAME, values["distribution"]):
        raise Damaged(f"{values['distribution']!r} is not a package name")
    for key in ("tensorflow", "python", *(key for key in ("cuda", "cudnn", "min_os") if key in record)):
        values[key] = _version(field(record, key, str, where))
    return Target(**values)
