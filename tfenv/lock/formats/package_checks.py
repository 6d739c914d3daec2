"""This module checks each package that enters a lock, whether from a file or from a solver.

A package's fields become paths and command arguments, so only the usual shapes pass.
"""

import re
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name

from tfenv.lock.formats.fields import DamagedLock, parse_version
from tfenv.lock.model import Package

NAME_PATTERN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._+-]{0,199}")
_VERSION_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+!-]{0,99}")
_FILE_NAME_PATTERN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._+!=~@ ()-]{0,254}")
# An absolute path, an option, a step upwards, or an unusual character.
_UNSAFE_SUBDIRECTORY = re.compile(r"^[/-]|\.\.|[^\w./+-]")
_UNSAFE_IN_URL = re.compile(r"[\s\"\\#]")

_FILE_SCHEMES = ("https", "http", "file")
_GIT_SCHEMES = (*_FILE_SCHEMES, "ssh", "git")

_FEWEST_WHEEL_NAME_PARTS = 5  # name-version-python-abi-platform


def check_package(package: Package) -> None:
    """Raise DamagedLock unless every field has its usual shape."""
    name = package.name
    if not NAME_PATTERN.fullmatch(name) or ".." in name:
        raise DamagedLock(f"{name!r} is not a package name")
    if not _VERSION_PATTERN.fullmatch(package.version):
        raise DamagedLock(f"{package.version!r} is not a version of {name}")
    if not _has_fetchable_url(package):
        raise DamagedLock(f"the address of {name} is not one that tfenv can fetch")
    if _UNSAFE_SUBDIRECTORY.search(package.subdirectory):
        raise DamagedLock(f"the subdirectory of {name} is not a folder inside it")
    if package.size is not None and package.size < 0:
        raise DamagedLock(f"the size of {name} is negative")
    _check_hashes(package)
    if package.kind != "git":
        _check_file_name(package)


def _has_fetchable_url(package: Package) -> bool:
    if not package.url.isprintable() or _UNSAFE_IN_URL.search(package.url):
        return False
    try:
        parts = urlsplit(package.url)
    except ValueError:
        return False
    if parts.hostname and parts.hostname.startswith("-"):  # ssh would take it for an option
        return False
    schemes = _GIT_SCHEMES if package.kind == "git" else _FILE_SCHEMES
    return parts.scheme in schemes


def _check_hashes(package: Package) -> None:
    def check(label: str, value: str, *, digits: int) -> None:
        if len(value) != digits or not re.fullmatch("[0-9a-f]+", value):
            raise DamagedLock(f"the {label} hash of {package.name} is not {digits} hexadecimal digits")

    if package.kind == "git":
        check("commit", package.commit, digits=40)
    else:
        check("sha256", package.sha256, digits=64)
    if package.md5:
        check("md5", package.md5, digits=32)


def _check_file_name(package: Package) -> None:
    if not _FILE_NAME_PATTERN.fullmatch(package.filename):
        raise DamagedLock(f"{package.filename!r} is not a file name")
    if not _file_name_matches(package):
        raise DamagedLock(f"{package.filename} is not a file of {package.name} {package.version}")


def _file_name_matches(package: Package) -> bool:
    """Tell whether the file's name gives the package's name and version. A source archive's need not."""
    filename = package.filename
    if package.kind == "conda":
        is_conda_archive = filename.endswith((".conda", ".tar.bz2"))
        return is_conda_archive and filename.startswith(f"{package.name}-{package.version}-")
    if package.kind == "wheel":
        parts = filename.split("-")
        if len(parts) < _FEWEST_WHEEL_NAME_PARTS:
            return False
        name, version = parts[:2]
        has_same_name = canonicalize_name(name) == canonicalize_name(package.name)
        return has_same_name and parse_version(version) == parse_version(package.version)
    return True
