"""This module finds an environment's editable packages, and compares them with those of its lock."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name

from tfenv.install.installed_packages import Distribution, all_distributions_in, find_site_packages
from tfenv.lock.model import PlatformLock
from tfenv.request import LocalPackage


@dataclass(frozen=True)
class Editable:
    """An installed package that Python imports from a folder of the user's."""

    name: str  # canonical
    folder: Path


def folder_of(package: LocalPackage, project_dir: Path | None) -> Path:
    """Return the absolute folder of a lock's local package. With no project, start from the working one."""
    return ((project_dir or Path.cwd()) / package.path).resolve()


def find_editables(prefix: Path) -> list[Editable]:
    """Return every editable package in an environment, whichever tool installed it."""
    editables = []
    for site_packages in find_site_packages(prefix):
        for distribution in all_distributions_in(site_packages):
            folder = _read_editable_folder(distribution)
            if folder:
                editables.append(Editable(distribution.name, folder))
        for egg_link in sorted(site_packages.glob("*.egg-link")):
            folder = _read_egg_link(egg_link)
            if folder:
                editables.append(Editable(canonicalize_name(egg_link.stem), folder))
    return editables


def find_unlocked_editables(prefix: Path, platform_lock: PlatformLock) -> list[Editable]:
    """Return the editable packages that the user installed by hand, and that a rebuild would lose."""
    locked_names = {canonicalize_name(package.name) for package in platform_lock.local_packages}
    return [editable for editable in find_editables(prefix) if editable.name not in locked_names]


def find_moved_local_packages(
    prefix: Path, platform_lock: PlatformLock, project_dir: Path | None
) -> list[LocalPackage]:
    """Return the lock's local packages that are not installed, or are installed from another folder."""
    if not platform_lock.local_packages:
        return []
    installed_folders = {editable.folder.resolve() for editable in find_editables(prefix)}
    return [
        package
        for package in platform_lock.local_packages
        if folder_of(package, project_dir) not in installed_folders
    ]


def _read_editable_folder(distribution: Distribution) -> Path | None:
    """Return the folder in a package's `direct_url.json`, if that file says that it is editable."""
    origin = distribution.read_direct_url()
    folder_details, url = origin.get("dir_info"), origin.get("url")
    if not isinstance(folder_details, dict) or not folder_details.get("editable") or not isinstance(url, str):
        return None
    if distribution.installer == "conda":
        return None  # the folder is the one in which conda-forge built the package
    from urllib.request import url2pathname  # slow to import, and most environments have no editable

    try:
        address = urlsplit(url)
        server = f"//{address.netloc}" if address.netloc not in ("", "localhost") else ""
        return Path(url2pathname(server + address.path))
    except (OSError, ValueError):
        return None


def _read_egg_link(egg_link: Path) -> Path | None:
    """Return the project folder in the file that `setup.py develop` writes, as older releases of pip do.

    Its first line is the folder to import from, and its second leads from there to `setup.py`.
    """
    try:
        lines = os.fsdecode(egg_link.read_bytes()).splitlines()
    except (OSError, ValueError):
        return None
    if not lines:
        return None
    return Path(os.path.normpath(Path(*lines[:2])))
