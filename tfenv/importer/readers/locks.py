"""This module reads the conda-lock.yml or pylock.toml of any tool, as a list of exact versions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.display import shorten
from tfenv.importer.readers.documents import INVALID_FILE_HINT, as_strings, lookup, table_items
from tfenv.importer.readers.indexes import drop_private_package
from tfenv.importer.rules import load_rules
from tfenv.importer.stated_versions import names_python, names_tensorflow
from tfenv.importer.syntax.common import python_in_build_tag
from tfenv.importer.syntax.conda import parse_conda_spec
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.importer.syntax.tables import parse_python_range
from tfenv.matrix.distributions import tensorflow_distributions
from tfenv.network.settings import load_network_settings
from tfenv.network.urls import origin_of
from tfenv.progress import format_count
from tfenv.project.indexes import is_usable_index
from tfenv.util.requirement_lines import build_git_url

# The public index keeps each file under its hash, as in `/ab/cd/<60 digits>/`, and so do its mirrors.
_PUBLIC_FILE_PATH = re.compile(r"/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}/")
# The `'dev' in dependency_groups` of a lock that holds several groups or extras.
_SELECTION = re.compile(r"""["'](?P<name>[\w.-]+)["']\s+in\s+(?:dependency_groups|extras)\b""")
# A run of those, with the `and` that joins it to the rest of the marker on one side.
_SELECTIONS = r"""\(?(?:["'][\w.-]+["']\s+in\s+(?:dependency_groups|extras)\b(?:\s+or\s+)?)+\)?"""
_SELECTIONS_AND_JOINT = re.compile(rf"\s+and\s+{_SELECTIONS}|{_SELECTIONS}(?:\s+and\s+)?")
# The channel in `https://host/conda-forge/linux-64/six.conda`, which may have a label after it.
_CHANNEL = re.compile(r"(?P<channel>[^/]+)(?:/label/[^/]+)?/[^/]+/[^/]+$")


def read_pylock_toml(path: Path, document: Any) -> Iterator[Dependency]:
    """Yield the Python and the packages in a parsed pylock.toml."""
    version = str(lookup(document, "lock-version"))
    if not version.startswith("1"):
        raise BadRequest(
            f"{path} has lock-version {version}, and tfenv reads version 1", hint="Upgrade tfenv."
        )
    packages = lookup(document, "packages")
    if not isinstance(packages, list):
        raise BadRequest(f"{path} has no list of `packages`", hint=INVALID_FILE_HINT)

    python = lookup(document, "requires-python")
    if python:
        yield parse_python_range(str(python), original_text=f'requires-python = "{python}"')
    default_groups = as_strings(lookup(document, "default-groups"))
    for package in packages:
        yield _read_pylock_package(package, default_groups)


def read_conda_lock(document: Any, platform: str) -> Iterator[Dependency]:
    """Yield the packages of one platform in a parsed conda-lock.yml. If it lacks that one, take its first.

    The libraries that only other packages need come back as one dropped line, since there can be hundreds.
    """
    packages = lookup(document, "package")
    platforms = [lookup(package, "platform") for package in packages]
    if platforms and platform not in platforms:
        platform = platforms[0]
    packages = [package for package in packages if lookup(package, "platform") == platform]
    needed_names = _list_needed_names(packages)
    # `tensorflow-cpu` needs `tensorflow`, which needs `tensorflow-base`. Only the first was asked for.
    tensorflow_parts = _list_needed_names(package for package in packages if _is_tensorflow(package))

    library_count = 0
    for package in packages:
        if _is_tensorflow(package) and str(lookup(package, "name")) in tensorflow_parts:
            continue
        dependency = _read_conda_lock_package(package)
        if _is_library(package, dependency) and str(lookup(package, "name")) in needed_names:
            library_count += 1
            continue
        category = str(lookup(package, "category") or "main")
        yield dependency if category == "main" else replace(dependency, optional_group=category)
    if library_count:
        line = format_count(library_count, "conda package")
        yield Dependency(line).drop("only other conda packages need these libraries")


def _list_needed_names(packages: Iterable[Any]) -> set[str]:
    return {name for package in packages for name, _ in table_items(lookup(package, "dependencies"))}


def _is_tensorflow(package: Any) -> bool:
    return str(lookup(package, "name")) in tensorflow_distributions()


def _read_pylock_package(package: Any, default_groups: list[str]) -> Dependency:
    name = str(lookup(package, "name") or "")
    marker = str(lookup(package, "marker") or "")
    selections = _SELECTION.findall(marker)
    marker = _SELECTIONS_AND_JOINT.sub("", marker)

    address = _find_pylock_address(package)
    if address:
        dependency = parse_pip_requirement(
            f"{name} @ {address} ; {marker}", original_text=f"{name} @ {address}"
        )
    else:
        version, index = lookup(package, "version"), str(lookup(package, "index") or "")
        dependency = pin_package(name, version, list_file_urls(package), marker=marker, index=index)

    if selections and not set(selections) & set(default_groups):
        return replace(dependency, optional_group=selections[0])
    return dependency


def _find_pylock_address(package: Any) -> str | None:
    """Return the URL or path of a package that does not come from an index."""
    repository = lookup(package, "vcs")
    if lookup(repository, "url"):
        source = {"git": lookup(repository, "url"), "rev": lookup(repository, "commit-id")}
        if lookup(repository, "subdirectory"):
            source["subdirectory"] = lookup(repository, "subdirectory")
        kind = str(lookup(repository, "type"))
        return kind + build_git_url(source).removeprefix("git")
    for key in ("vcs", "directory", "archive"):
        address = lookup(package, key, "url") or lookup(package, key, "path")
        if address:
            return str(address)
    return None


def _read_conda_lock_package(package: Any) -> Dependency:
    name, version, url = (str(lookup(package, key) or "") for key in ("name", "version", "url"))
    if lookup(package, "manager") == "pip":
        if lookup(package, "source", "url") or url.startswith("git+"):
            return parse_pip_requirement(f"{name} @ {url}")
        return pin_package(name, version, [url])

    dependency = replace(parse_conda_spec(url), original_text=f"{name}={version}")
    if lookup(package, "dependencies", "python") is not None:
        dependency = replace(dependency, conda_build="")  # a build string without `py` would mark a library
    channel = _CHANNEL.search(url)
    if channel is None or channel["channel"] in load_rules().conda_channels:
        return dependency
    is_tfenvs_choice = names_tensorflow(dependency) or names_python(dependency)
    if is_tfenvs_choice or url.startswith(load_network_settings().channels):
        return dependency
    return drop_private_package(dependency, f"the conda channel {channel['channel']}")


def _is_library(package: Any, dependency: Dependency) -> bool:
    """Return whether a locked package is a conda package that is not for Python and tells no version."""
    if not dependency.from_conda or names_python(dependency) or names_tensorflow(dependency):
        return False
    return (
        dependency.name not in load_rules().cuda_names and lookup(package, "dependencies", "python") is None
    )


def list_file_urls(package: Any) -> list[str]:
    """Return the addresses of the wheels and the source archive of a package in a pylock.toml or uv.lock."""
    files = lookup(package, "wheels")
    files = [*(files if isinstance(files, list) else ()), lookup(package, "sdist")]
    return [str(lookup(file, "url") or lookup(file, "path")) for file in files if file]


def pin_package(
    name: str, version: object, urls: list[str], *, marker: str = "", index: str = ""
) -> Dependency:
    """Return the pin of a package, or drop it if its index and the addresses of its files may be private."""
    line = f"{name}=={version}" if version else name
    dependency = parse_pip_requirement(f"{line}; {marker}", original_text=line)
    if dependency.dropped:
        return dependency

    pythons = {python_in_build_tag(url.rpartition("/")[2]) for url in urls} - {None}
    if len(pythons) == 1:
        dependency = replace(dependency, built_for_python=pythons.pop())
    if not (urls or index) or names_tensorflow(dependency):
        return dependency
    if any(_is_public_or_configured(url) for url in urls) or (index and is_usable_index(index)):
        return dependency
    return drop_private_package(dependency, shorten(index) or urls[0].rpartition("/")[0])


def _is_public_or_configured(url: str) -> bool:
    if _PUBLIC_FILE_PATH.search(url):
        return True
    settings = load_network_settings()
    try:
        return any(
            origin_of(url) == origin_of(index) for index in (settings.index, *settings.extra_indexes) if index
        )
    except ValueError:
        return False
