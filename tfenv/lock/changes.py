"""This module lists the differences between two locks, in lines that start with `+`, `-` or `~`."""

from tfenv.lock.model import Lock, Package, PlatformLock

_SHORT_HASH = 12


def describe_changes(old: Lock, new: Lock) -> list[str]:
    """Return a line for each change. One that only some platforms have names them."""
    lines = [f"+ platform {name}" for name in new.platform_names if name not in old.platform_names]
    lines += [f"- platform {name}" for name in old.platform_names if name not in new.platform_names]

    platforms_by_change: dict[str, list[str]] = {}
    for platform_lock in new.platforms:
        earlier = old.find_platform(platform_lock.target.platform)
        if earlier is not None:
            for change in _describe_package_changes(earlier, platform_lock):
                platforms_by_change.setdefault(change, []).append(platform_lock.target.platform)

    for change in sorted(platforms_by_change, key=_without_sign):
        platforms = platforms_by_change[change]
        if len(platforms) == len(new.platforms):
            lines.append(change)
        else:
            lines.append(f"{change} ({', '.join(platforms)})")
    return lines


def _without_sign(change: str) -> str:
    return change[len("+ ") :]


def _describe_package_changes(old: PlatformLock, new: PlatformLock) -> list[str]:
    before = {package.qualified_name: package for package in old.packages}
    after = {package.qualified_name: package for package in new.packages}
    added = [package for key, package in after.items() if key not in before]
    removed = [package for key, package in before.items() if key not in after]
    kept = [package for key, package in after.items() if key in before]

    lines = [f"+ {package.name} {_version_text(package)}" for package in added]
    lines += [f"- {package.name} {_version_text(package)}" for package in removed]
    for package in kept:
        earlier = before[package.qualified_name]
        if _version_text(earlier) != _version_text(package):
            lines.append(f"~ {package.name} {_version_text(earlier)} -> {_version_text(package)}")
        elif earlier.sha256 != package.sha256:
            new_file = f"{package.filename}, sha256 {package.sha256[:_SHORT_HASH]}"
            lines.append(f"~ {package.name} {package.version}: now {new_file}")
    # A conda package and a wheel of one name can give the same line.
    return list(dict.fromkeys(lines))


def _version_text(package: Package) -> str:
    if package.commit:
        return f"{package.version} at {package.commit[:_SHORT_HASH]}"
    return package.version
