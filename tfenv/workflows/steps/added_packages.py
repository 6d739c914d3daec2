"""This module describes the packages that were added to one environment alone, and not to its project."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from tfenv.progress import Progress
from tfenv.request import LocalPackage, Request
from tfenv.store import EnvironmentRecord
from tfenv.util.requirement_lines import merge_conda_specs, merge_requirements

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class AddedPackages:
    """These packages belong to one environment. The fields are those of `Request`."""

    packages: tuple[str, ...] = ()
    conda_packages: tuple[str, ...] = ()
    local_packages: tuple[LocalPackage, ...] = ()  # with absolute paths

    def __bool__(self) -> bool:
        return bool(self.packages or self.conda_packages or self.local_packages)

    @classmethod
    def from_record(cls, record: EnvironmentRecord) -> "AddedPackages":
        """Return the packages that an environment remembers."""
        return cls(record.added_packages, record.added_conda_packages, record.added_local_packages)

    def merge(self, more: "AddedPackages") -> "AddedPackages":
        """Return both sets as one, in which a new entry replaces an old one for the same package."""
        return AddedPackages(
            merge_requirements(self.packages, more.packages),
            merge_conda_specs(self.conda_packages, more.conda_packages),
            _merge_local_packages(self.local_packages, more.local_packages),
        )

    def add_to(self, request: Request) -> Request:
        """Return the request with these packages in it."""
        asked = AddedPackages(request.packages, request.conda_packages, request.local_packages)
        merged = asked.merge(self)
        return replace(
            request,
            packages=merged.packages,
            conda_packages=merged.conda_packages,
            local_packages=merged.local_packages,
        )

    def after_change(self, old: Request, new: Request) -> "AddedPackages":
        """Return the added packages of an environment whose request changes from `old` to `new`."""
        return AddedPackages(
            _select_added(self.packages, old.packages, new.packages),
            _select_added(self.conda_packages, old.conda_packages, new.conda_packages),
            _select_added(self.local_packages, old.local_packages, new.local_packages),
        )

    def takes_other_packages_away(self, old: Request, new: Request) -> bool:
        """Tell whether the `new` request lacks something that the `old` one had before any addition."""
        old_entries = {*old.packages, *old.conda_packages, *old.local_packages, *old.groups}
        new_entries = {*new.packages, *new.conda_packages, *new.local_packages, *new.groups}
        added_entries = {*self.packages, *self.conda_packages, *self.local_packages}
        return bool(old_entries - added_entries - new_entries)

    def have_folders_changed(self) -> bool:
        """Tell whether a local package's folder is gone, or declares other things than it did."""
        return self.read_folders_again(Progress()) != self

    def read_folders_again(self, progress: Progress) -> "AddedPackages":
        """Return the local packages as their folders are now. Leave one out if its folder is gone."""
        if not self.local_packages:
            return self
        from tfenv.project.local_packages import format_entry, read_local_package  # slow to import

        current = []
        for package in self.local_packages:
            if Path(package.path).is_dir():
                current.append(read_local_package(Path(format_entry(package)), None))
            else:
                progress.warn(f"The folder {package.path} is gone, so its editable package is left out.")
        return replace(self, local_packages=tuple(current))


def _merge_local_packages(
    existing: Sequence[LocalPackage], added: Sequence[LocalPackage]
) -> tuple[LocalPackage, ...]:
    added_paths = {package.path for package in added}
    added_names = {package.name for package in added if package.name}
    kept = [one for one in existing if one.path not in added_paths and one.name not in added_names]
    return (*kept, *added)


def _select_added(added: Sequence[_Item], old: Sequence[_Item], new: Sequence[_Item]) -> tuple[_Item, ...]:
    """Return the entries of the new list that were added earlier, or that are added now."""
    return tuple(entry for entry in new if entry in added or entry not in old)
