"""This module parses a pip requirement that gives a URL or a path in place of a version."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import unquote

from tfenv.importer.dependency import Dependency
from tfenv.importer.syntax.common import parse_standard_requirement, python_in_build_tag, with_version_range
from tfenv.network.urls import file_url_to_path
from tfenv.util.requirement_lines import build_git_url, is_archive

# The start of `https://host`, `file:x`, `git+git@host`, `./x`, `~/x` or `C:\x`.
_URL_OR_PATH_START = re.compile(r"(?:[a-z][a-z0-9+]*://|file:|git\+|[.~/\\]|[a-z]:[\\/])", re.IGNORECASE)
# `libs/lab` or `libs/lab[test]`. No name on an index has a slash.
_RELATIVE_PATH = re.compile(r"[\w.-]+[/\\][\w./\\-]*(?:\[[\w,-]*\])?")
# `lab-1.0-py3-none-any.whl` or `lab-1.0.tar.gz`
_ARCHIVE_NAME = re.compile(
    r"(?P<name>[A-Za-z0-9][\w.-]*?)-(?P<version>\d[\w.+!]*?)(?:-.*\.whl|\.zip|\.tar\.gz|\.tar\.bz2|\.tgz)"
)
# What a lock can hold: `https://host/lab.zip` or `git+ssh://git@host/lab`.
_REMOTE_URL = re.compile(r"(?:git\+(?:https?|ssh|git)|https?)://\S+$")
# The version in `#egg=lab-1.0` or `#egg=lab==1.0`.
_EGG_VERSION = re.compile(r"-\d.*|==.*")
# `pip freeze` lists a conda package by where it was built: `tqdm @ file:///C:/ci/tqdm_1635330843403/work`.
_CONDA_BUILD_FOLDER = re.compile(r"/work(?:/|$)|/conda-bld/|/feedstock_root/|/croot/")

_OTHER_VERSION_CONTROL = ("hg+", "svn+", "bzr+")


@dataclass(frozen=True)
class _Location:
    """The parts of a URL or a path that an import uses."""

    url_without_egg: str
    path: str  # decoded, with forward slashes and no query
    egg_name: str  # from `#egg=`, or empty
    is_remote: bool

    @property
    def filename(self) -> str:
        return self.path.rpartition("/")[2]


def looks_like_url(text: str) -> bool:
    """Return whether a requirement is a bare URL or path, with no name before it."""
    return bool(_URL_OR_PATH_START.match(text) or _RELATIVE_PATH.fullmatch(text)) or is_archive(text)


def parse_url_requirement(original_text: str, url: str, *, package: str, marker: str) -> Dependency:
    """Parse a URL or a path. `package` is the name and extras before the `@`, or empty if there are none.

    A local file comes back dropped, but with the name and version that its file name shows: a local
    TensorFlow wheel still says which release the project used.
    """
    url = _normalize_git_url(url)
    location = _split_url(url)
    dependency = _identify_package(original_text, location, package=package, marker=marker)
    if dependency.dropped:
        return dependency
    if "${" in url:
        return dependency.drop("a part of its address comes from an environment variable")
    if location.is_remote:
        return replace(dependency, url=location.url_without_egg)
    if url.startswith(_OTHER_VERSION_CONTROL):
        return dependency.drop("it is not in git, and tfenv supports no other version control system")
    if dependency.name and _CONDA_BUILD_FOLDER.search(location.path):
        return dependency.with_reason("its address is only the folder where conda built it", from_conda=True)
    return dependency.drop("it is a local file or folder", local_path=_to_local_path(url))


def _to_local_path(url: str) -> str:
    """Return the path in a `file:` address or a plain path, without any `#egg=`."""
    path, _, _fragment = url.partition("#")
    if path.startswith("file://"):
        with suppress(ValueError, OSError):
            return str(file_url_to_path(path))
    return path.removeprefix("file:").replace("\\", "/")


def _normalize_git_url(url: str) -> str:
    """Rewrite the two forms of a git URL that only an old pip accepted."""
    if url.startswith("git://"):
        return f"git+{url}"
    return build_git_url({"git": url}) if url.startswith("git+") else url


def _split_url(url: str) -> _Location:
    base, _, fragment = url.partition("#")
    options = [option for option in fragment.split("&") if option]
    eggs = [option.removeprefix("egg=") for option in options if option.startswith("egg=")]
    other_options = "&".join(option for option in options if not option.startswith("egg="))
    path, _, _query = base.partition("?")
    return _Location(
        url_without_egg=f"{base}#{other_options}" if other_options else base,
        path=unquote(path).replace("\\", "/"),
        egg_name=_EGG_VERSION.sub("", eggs[0]) if eggs else "",
        is_remote=_REMOTE_URL.match(url) is not None,
    )


def _identify_package(original_text: str, location: _Location, *, package: str, marker: str) -> Dependency:
    """Return a dependency with as much as the location shows of its name, version and Python."""
    archive = _ARCHIVE_NAME.fullmatch(location.filename)
    # A remote source archive can be called anything, such as `release-2021.zip`.
    trust_filename = location.filename.endswith(".whl") or not location.is_remote

    package = package or location.egg_name
    if not package and archive and trust_filename:
        package = archive["name"]
    if not package:
        # The marker still has to be checked, and the parser wants a name to go with it.
        return replace(parse_standard_requirement(original_text, "unnamed", marker), name="")

    dependency = parse_standard_requirement(original_text, package, marker)
    if dependency.dropped or not archive:
        return dependency
    if trust_filename:
        # The file is what gets installed, so an odd version in its name is no change to report.
        dependency = replace(with_version_range(dependency, f"=={archive['version']}"), reasons=())
    return replace(dependency, built_for_python=python_in_build_tag(location.filename))
