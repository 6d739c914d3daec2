"""This module finds a package by the name that the user typed: in a request's lists, or in its locks."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from tfenv.install.installed_packages import distributions_in
from tfenv.lock.model import Lock, Package
from tfenv.matrix.distributions import is_tensorflow_wheel
from tfenv.platforms import site_packages_in
from tfenv.request import Request
from tfenv.store import Environment
from tfenv.util.requirement_lines import (
    normalize_name,
    parse_conda_name,
    parse_requirement_name,
    split_requirement,
)
from tfenv.util.words import join_words
from tfenv.workflows.steps.added_packages import AddedPackages

_MOST_DEPENDENTS_NAMED = 3


@dataclass(frozen=True)
class ListedPackage:
    """This is one entry of a request's lists of packages."""

    name: str  # normalised; it is empty for a folder whose name only a build can tell
    line: str  # as the user wrote it, or a folder's path
    kind: Literal["python", "conda", "folder"]
    group: str | None = None


@dataclass(frozen=True)
class Dependent:
    """This is a package that requires another."""

    name: str
    requirement: str  # what it asks for, such as `numpy<2`


def list_requested(request: Request) -> list[ListedPackage]:
    """Return every package that a request names, of every kind."""
    listed = [ListedPackage(parse_requirement_name(line), line, "python") for line in request.packages]
    for group in request.groups:
        for line in group.packages:
            listed.append(ListedPackage(parse_requirement_name(line), line, "python", group.name))
    for spec in request.conda_packages:
        listed.append(ListedPackage(normalize_name(parse_conda_name(spec)), spec, "conda"))
    for local in request.local_packages:
        for group_name in local.groups or (None,):
            listed.append(ListedPackage(normalize_name(local.name), local.path, "folder", group_name))
    return listed


def names_tensorflow(line: str) -> bool:
    """Tell whether a requirement asks for TensorFlow itself, under any of its names."""
    return is_tensorflow_wheel(parse_requirement_name(line))


def read_tensorflow_version(line: str) -> str | None:
    """Return the value for `--tf` that a line such as `tensorflow==2.15` means, if it has a version."""
    parts = split_requirement(line)
    if parts.has_address:
        return None
    return parts.versions.lstrip("= ").removesuffix(".*") or None


def list_added_names(environment: Environment) -> set[str]:
    """Return the names of the packages, of every kind, that were added to this environment alone."""
    added = AddedPackages.from_record(environment.record).add_to(Request())
    return {package.name for package in list_requested(added)}


def list_locked(locks: Iterable[Lock]) -> list[Package]:
    """Return the packages of every platform of these locks."""
    packages: list[Package] = []
    for lock in locks:
        for platform_lock in lock.platforms:
            packages += platform_lock.packages
    return packages


def find_locked(name: str, locks: Iterable[Lock]) -> list[Package]:
    """Return the locked package of this normalised name, once for each platform that has it."""
    return [package for package in list_locked(locks) if normalize_name(package.name) == name]


def find_dependents(name: str, locks: Iterable[Lock], environment: Environment | None) -> list[Dependent]:
    """Return the packages that are known to require the one of this normalised name.

    A lock records this only for conda packages. Python packages tell it once they are installed.
    """
    dependents = []
    locked_packages = list_locked(locks)
    for package in locked_packages:
        for spec in package.depends:
            if normalize_name(parse_conda_name(spec)) == name:
                dependents.append(Dependent(package.name, spec))
    if environment is not None:
        python = environment.target.python
        for distribution in distributions_in(site_packages_in(environment.prefix, python)):
            for requirement in distribution.requirements(python):
                if normalize_name(requirement.name) == name:
                    dependents.append(Dependent(distribution.name, f"{name}{requirement.specifier}"))
    return sorted(set(dependents), key=lambda dependent: (dependent.name, dependent.requirement))


def describe_dependents(dependents: Iterable[Dependent]) -> str:
    """Return words such as "pandas and scipy need it". They are vague if no dependent is known."""
    names = list(dict.fromkeys(dependent.name for dependent in dependents))
    if not names:
        return "TensorFlow or another package needs it"
    if len(names) == 1:
        return f"{names[0]} needs it"
    if len(names) > _MOST_DEPENDENTS_NAMED + 1:
        names = [*names[:_MOST_DEPENDENTS_NAMED], f"{len(names) - _MOST_DEPENDENTS_NAMED} others"]
    return f"{join_words(names)} need it"
