"""How two locks differ, and how a lock differs from what is asked for now. Neither needs the network."""

from collections.abc import Sequence
from dataclasses import fields, replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfenv.lock.model import Lock, Package, PlatformLock
from tfenv.lock.record import identity
from tfenv.network.settings import without_credentials
from tfenv.plan.model import Plan
from tfenv.request import Request

_LABELS = {"as_of": "as-of", "allow_unsupported": "allow-unsupported"}


def describe_changes(old: Lock, new: Lock) -> list[str]:
    """A line for each change. One that only some platforms have names them."""
    before = {locked.target.platform: locked for locked in old.platforms}
    after = {locked.target.platform: locked for locked in new.platforms}
    lines = [f"+ platform {name}" for name in after if name not in before]
    lines += [f"- platform {name}" for name in before if name not in after]
    places: dict[str, list[str]] = {}
    for platform in after:
        if platform in before:
            for line in _package_changes(before[platform], after[platform]):
                places.setdefault(line, []).append(platform)
    for line, platforms in sorted(places.items(), key=lambda item: item[0][2:]):
        lines.append(line if len(platforms) == len(after) else f"{line} ({', '.join(platforms)})")
    return lines


def staleness(lock: Lock, request: Request) -> list[str]:
    """A line for each way in which the request has moved on. Spelling and order do not count."""
    locked, wanted = _comparable(lock.request), _comparable(request)
    if wanted.backend is None or wanted.backend == lock.platforms[0].target.backend:
        wanted = replace(wanted, backend=locked.backend)
    lines = []
    for name in (field.name for field in fields(Request)):
        old, new, label = getattr(locked, name), getattr(wanted, name), _LABELS.get(name, name)
        if isinstance(old, tuple):
            lines += [f"{label}: {item} is asked for, and not in the lock" for item in new if item not in old]
            lines += [
                f"{label}: {item} is in the lock, and no longer asked for" for item in old if item not in new
            ]
        elif old != new:
            lines.append(f"{label}: locked for {old or 'the default'}, and now {new or 'the default'}")
    return lines


def missing_platforms(lock: Lock, plans: Sequence[Plan]) -> list[str]:
    """A request that names no platform means this machine's, which a lock from another machine may lack."""
    locked = {part.target.platform for part in lock.platforms}
    wanted = (plan.target.platform for plan in plans)
    return [f"platforms: {name} is asked for, and not in the lock" for name in wanted if name not in locked]


def departures(lock: Lock, plan: Plan) -> list[str]:
    """Return a line for each way in which this plan differs from the one that the lock was made from."""
    platform = plan.target.platform
    locked = next((part for part in lock.platforms if part.target.platform == platform), None)
    if locked is None:
        return []
    was = locked.target.as_json()
    moved = ((key, was[key], now) for key, now in plan.target.as_json().items() if was[key] != now)
    lines = [f"{key}: locked for {old}, and now {new} ({platform})" for key, old, new in moved]
    return lines + [f"caps: {cap} is new ({platform})" for cap in plan.caps if cap not in locked.pins]


def storable(request: Request) -> Request:
    return replace(request, packages=tuple(map(without_credentials, request.packages)))


def comparable_line(line: str) -> str:
    line = without_credentials(line.strip())
    try:
        requirement = Requirement(line)
    except (InvalidRequirement, RecursionError):
        return line
    requirement.name = canonicalize_name(requirement.name)
    return str(requirement)


def _comparable(request: Request) -> Request:
    return replace(
        request,
        tensorflow=request.tensorflow and request.tensorflow.replace(" ", "").lower(),
        python=request.python and request.python.replace(" ", ""),
        device="gpu" if request.device == "auto" else request.device,  # as `lock` reads it
        platforms=tuple(name.lower() for name in request.platforms),
        gpus=tuple(" ".join(name.upper().split()) for name in request.gpus),
        packages=tuple(map(comparable_line, request.packages)),
    )


def _package_changes(old: PlatformLock, new: PlatformLock) -> list[str]:
    before = {identity(package): package for package in old.packages}
    after = {identity(package): package for package in new.packages}
    lines = [f"+ {one.name} {_version(one)}" for key, one in after.items() if key not in before]
    lines += [f"- {one.name} {_version(one)}" for key, one in before.items() if key not in after]
    for was, now in ((before[key], after[key]) for key in after if key in before):
        if _version(was) != _version(now):
            lines.append(f"~ {now.name} {_version(was)} -> {_version(now)}")
        elif was.sha256 != now.sha256:
            lines.append(f"~ {now.name} {now.version}: now {now.filename}, sha256 {now.sha256[:12]}")
    return list(dict.fromkeys(lines))


def _version(package: Package) -> str:
    return f"{package.version} at {package.commit[:12]}" if package.commit else package.version
