"""This module lists the differences between two locks, in lines that start with `+`, `-` or `~`."""

from collections.abc import Sequence

from tfenv.lock.model import Lock, Package, PlatformLock
from tfenv.request import LocalPackage

_SHORT_HASH = 12


def describe_changes(old: Lock, new: Lock) -> list[str]:
    """Return a line for each change. One that only some platforms have names them."""
    lines = [f"+ platform {name}" for name in new.platform_names if name not in old.platform_names]
    lines += [f"- platform {name}" for name in old.platform_names if name not in new.platform_names]

    platforms_by_change: dict[str, list[str]] = {}
    for platform_lock in new.platforms:
        earlier = old.find_platform(platform_lock.target.platform)
        if earlier is not None:
            changes = _describe_package_changes(earlier, platform_lock)
            changes += _describe_folder_changes(earlier.local_packages, platform_lock.local_packages)
            for change in changes:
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

    lines = [f"+ {_describe_package(package)}" for package in added]
    lines += [f"- {_describe_package(package)}" for package in removed]
    for package in kept:
        earlier = before[package.qualified_name]
        if _version_text(earlier) != _version_text(package):
            lines.append(f"~ {package.name} {_version_text(earlier)} -> {_version_text(package)}")
        elif earlier.sha256 != package.sha256:
            new_file = f"{package.filename}, sha256 {package.sha256[:_SHORT_HASH]}"
            lines.append(f"~ {package.name} {package.version}: now {new_file}")
        if earlier.groups != package.groups:
            lines.append(f"~ {package.name} {package.version}: now {_groups_text(package) or 'for everyone'}")
    # A conda package and a wheel of one name can give the same line.
    return list(dict.fromkeys(lines))


def _describe_package(package: Package) -> str:
    remark = "from conda" if package.kind == "conda" else _groups_text(package)
    return f"{package.name} {_version_text(package)} {remark}".rstrip()


def _groups_text(package: Package | LocalPackage) -> str:
    if not package.groups:
        return ""
    noun = "group" if len(package.groups) == 1 else "groups"
    return f"in the {noun} {', '.join(package.groups)}"


def _describe_folder_changes(old: Sequence[LocalPackage], new: Sequence[LocalPackage]) -> list[str]:
    before = {local.name: local for local in old}
    after = {local.name: local for local in new}
    lines = [f"+ {name} {_folder_text(local)}" for name, local in after.items() if name not in before]
    lines += [f"- {name} {_folder_text(local)}" for name, local in before.items() if name not in after]
    for name in sorted(before.keys() & after.keys()):
        if _folder_text(before[name]) != _folder_text(after[name]):
            lines.append(f"~ {name}: now {_folder_text(after[name])}")
        elif before[name].fingerprint != after[name].fingerprint and after[name].path != ".":
            # Every `tfenv add` changes the project's own package, so that is not worth a line.
            lines.append(f"~ {name}: its requirements or scripts have changed")
    return lines


def _folder_text(local: LocalPackage) -> str:
    text = "from the project's folder" if local.path == "." else f"from the folder {local.path}"
    if local.extras:
        text += f", with [{','.join(local.extras)}]"
    if local.groups:
        text += f", {_groups_text(local)}"
    return text


def _version_text(package: Package) -> str:
    if package.commit:
        return f"{package.version} at {package.commit[:_SHORT_HASH]}"
    return package.version
