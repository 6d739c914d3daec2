"""This module compares the packages in an environment with its lock, and says how to keep any extra ones."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tfenv import store
from tfenv.install.editables import find_editables, find_moved_local_packages, folder_of
from tfenv.install.installed_packages import conda_packages
from tfenv.lock.model import Package, PlatformLock
from tfenv.util.process import quote_command

# The version of each package, with keys such as `("pip", "numpy")` and `("conda", "ffmpeg")`.
Installed = Mapping[tuple[str, str], str]

# Matches a path such as `lib/python3.10/site-packages/numpy-1.23.5.dist-info/METADATA`.
_PYTHON_METADATA = re.compile(r"site-packages/(?P<name>[^/-]+)-[^/]+\.(dist|egg)-info")


@dataclass(frozen=True, order=True)
class ExtraPackage:
    """An installed package that the lock does not put into this environment."""

    name: str
    version: str
    tool: str  # "pip" or "conda"


def describe_changed_packages(locked: Sequence[Package], installed: Installed) -> list[str]:
    """Return a line for each locked package that is missing, or has another version."""
    versions: Installed = {
        (tool, canonicalize_name(name)): version for (tool, name), version in installed.items()
    }
    lines = []
    for package in locked:
        version = versions.get(_key_of(package))
        if version is None:
            lines.append(f"{package.name} is missing; the lock has {package.version}")
        elif package.version and not _is_same_version(version, package.version):
            lines.append(f"{package.name} is {version}; the lock has {package.version}")
    return lines


def find_other_versions(locked: Sequence[Package], installed: Installed) -> dict[ExtraPackage, str]:
    """Return the locked packages that are installed at another version, each with the lock's version."""
    locked_versions = {_key_of(package): package.version for package in locked}
    others = {}
    for (tool, name), version in sorted(installed.items()):
        locked_version = locked_versions.get((tool, canonicalize_name(name)))
        if locked_version and not _is_same_version(version, locked_version):
            others[ExtraPackage(name, version, tool)] = locked_version
    return others


def has_version(locked: Sequence[Package], package: ExtraPackage) -> bool:
    """Tell whether one of the locked packages has this name and version, from conda or from pip."""
    name = canonicalize_name(package.name)
    versions = [one.version for one in locked if canonicalize_name(one.name) == name]
    return any(_is_same_version(version, package.version) for version in versions)


def describe_changed_local_packages(environment: store.Environment, platform_lock: PlatformLock) -> list[str]:
    """Return a line for each local package that Python does not import from the folder in the lock.

    Their versions are not locked, since they change as the user works.
    """
    project_dir = environment.project_dir
    return [
        f"{package.name} is not installed from {folder_of(package, project_dir)}, as the lock says"
        for package in find_moved_local_packages(environment.prefix, platform_lock, project_dir)
    ]


def find_extra_packages(platform_lock: PlatformLock, installed: Installed) -> list[ExtraPackage]:
    """Return the packages that the lock lacks. conda's `graphviz` and pip's are two different packages."""
    locked_keys = {_key_of(package) for package in platform_lock.packages}
    locked_keys |= {("pip", canonicalize_name(package.name)) for package in platform_lock.local_packages}
    return sorted(
        ExtraPackage(name, version, tool)
        for (tool, name), version in installed.items()
        if (tool, canonicalize_name(name)) not in locked_keys
    )


def find_replaced_conda_packages(prefix: Path, extras: Sequence[ExtraPackage]) -> dict[ExtraPackage, str]:
    """Return the pip packages that took the place of a conda package, each with the version that conda had.

    The names can differ (conda's `pytables` is pip's `tables`), so conda's list of files decides.
    """
    from_pip = {extra.name: extra for extra in extras if extra.tool == "pip"}
    if not from_pip:
        return {}
    replaced = {}
    for package in conda_packages(prefix).values():
        for file in package.read_files() or ():
            metadata = _PYTHON_METADATA.search(file)
            name = canonicalize_name(metadata["name"]) if metadata else ""
            if name in from_pip:
                replaced[from_pip[name]] = package.version
    return replaced


def describe_replaced_packages(replaced: Mapping[ExtraPackage, str]) -> list[str]:
    """Return a line for each conda package that pip has replaced with another version."""
    return [
        f"{extra.name} is {extra.version} from pip; the lock has {conda_version} from conda"
        for extra, conda_version in replaced.items()
        if not _is_same_version(extra.version, conda_version)
    ]


def list_commands_to_keep(
    extras: Sequence[ExtraPackage], environment: store.Environment, whole_lock: PlatformLock
) -> list[str]:
    """Return the commands that make these packages a part of the environment's lock.

    `whole_lock` has every group. A package of a group that is not installed needs only that group.
    """
    editable_folders = {editable.name: editable.folder for editable in find_editables(environment.prefix)}
    groups_by_key = {_key_of(package): package.groups for package in whole_lock.packages}
    is_in_project = environment.record.project is not None
    add: list[str | Path] = ["tfenv", "add"]
    if not is_in_project:
        add += ["--name", store.get_name_or_prefix(environment)]

    commands = []
    names_by_tool: dict[str, list[str]] = {"pip": [], "conda": []}
    for extra in extras:
        groups = groups_by_key.get((extra.tool, extra.name))
        if extra.tool == "pip" and extra.name in editable_folders:
            commands.append(quote_command([*add, "-e", editable_folders[extra.name]]))
        elif groups and is_in_project:
            commands.append(quote_command(["tfenv", "create", "--group", groups[0]]))
        else:
            names_by_tool[extra.tool].append(extra.name)
    if names_by_tool["pip"]:
        commands.append(quote_command([*add, *_names_or_placeholder(names_by_tool["pip"])]))
    if names_by_tool["conda"]:
        commands.append(quote_command([*add, "--conda", *_names_or_placeholder(names_by_tool["conda"])]))
    return list(dict.fromkeys(commands))


def _names_or_placeholder(names: Sequence[str]) -> Sequence[str]:
    """Name one package. Of several, most are dependencies, so the user must say which they wanted."""
    return names if len(names) == 1 else ["PACKAGE"]


def _key_of(package: Package) -> tuple[str, str]:
    return ("conda" if package.kind == "conda" else "pip", canonicalize_name(package.name))


def _is_same_version(first: str, second: str) -> bool:
    try:
        return Version(first) == Version(second)
    except InvalidVersion:  # conda allows versions such as `9e`
        return first == second
