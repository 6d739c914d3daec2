"""This module converts between groups and the categories of `conda-lock.yml`.

An entry has one category, so a package that two groups need is listed twice, as conda-lock itself does it.
"""

from collections.abc import Iterable
from dataclasses import replace

from tfenv.lock.formats.fields import DamagedLock
from tfenv.lock.formats.record import check_group_name
from tfenv.lock.model import Package, PlatformLock

MAIN_CATEGORY = "main"  # what every environment installs
_GROUP_NAMED_MAIN = "main_group"  # a group's name is normalised, so no other group has this one


def categories_of(package: Package) -> list[str]:
    """Return the category of each entry that the file needs for this package."""
    categories = [_GROUP_NAMED_MAIN if group == MAIN_CATEGORY else group for group in package.groups]
    return categories or [MAIN_CATEGORY]


def count_entries(platform_lock: PlatformLock) -> int:
    return sum(len(categories_of(package)) for package in platform_lock.packages)


def merge_categories(entries: Iterable[tuple[Package, str]]) -> list[Package]:
    """Return each package once, with its groups. Every entry is a package and its category."""
    categories_by_package: dict[Package, list[str]] = {}
    for package, category in entries:
        categories_by_package.setdefault(package, []).append(category)
    packages = []
    for package, categories in categories_by_package.items():
        if categories == [MAIN_CATEGORY]:
            packages.append(package)
            continue
        if MAIN_CATEGORY in categories or len(set(categories)) != len(categories):
            raise DamagedLock(f"it lists {package.name} twice")
        groups = [MAIN_CATEGORY if name == _GROUP_NAMED_MAIN else name for name in categories]
        packages.append(replace(package, groups=tuple(sorted(map(check_group_name, groups)))))
    return packages
