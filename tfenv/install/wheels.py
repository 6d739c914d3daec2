"""This module installs wheels from their unpacked folders in the cache.

The `installer` library knows the wheel format, and decides where each file belongs. tfenv links the files.
Each wheel goes through `plan_wheels`, then `link_modules`, and then `finish_wheels`.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import installer
from installer.exceptions import InvalidWheelSource

from tfenv.cache.entries import CacheEntry
from tfenv.cache.tree import SealedTree
from tfenv.errors import TfenvError
from tfenv.install.layout import Layout
from tfenv.install.linking import place_files
from tfenv.install.renaming import rename_wheel
from tfenv.install.wheel_destination import LinkingDestination, WheelPlan
from tfenv.install.wheel_source import UnpackedWheel
from tfenv.lock.model import DIRECT, Package
from tfenv.network.credentials import without_credentials
from tfenv.target import SMALL_DISTRIBUTION
from tfenv.util.files import long_path, write_atomically


def plan_wheels(trees: Mapping[CacheEntry, SealedTree], layout: Layout) -> list[WheelPlan]:
    """Work out what each wheel puts where, and refuse a malformed one. Conda packages are passed over."""
    return [_plan_wheel(entry, tree, layout) for entry, tree in trees.items() if not entry.is_conda]


def link_modules(wheels: Iterable[WheelPlan], layout: Layout) -> None:
    """Link the files that the wheels put into site-packages."""
    for wheel in _smallest_first(wheels):
        place_files(wheel.entry.unpacked_folder, layout.prefix, wheel.module_links)


def finish_wheels(wheels: Iterable[WheelPlan], layout: Layout) -> None:
    """Add the wheels' data files, scripts and records. The environment's Python must be set up first."""
    prefix = long_path(layout.prefix)
    for wheel in _smallest_first(wheels):
        place_files(wheel.entry.unpacked_folder, prefix, wheel.data_links)
        for name, content in wheel.scripts.items():
            write_atomically(prefix / name, content)
            _make_executable(prefix / name)
        for name, content in wheel.metadata_files.items():
            write_atomically(prefix / name, content)


def _plan_wheel(entry: CacheEntry, tree: SealedTree, layout: Layout) -> WheelPlan:
    source = UnpackedWheel(entry, tree)
    destination = LinkingDestination(entry, source.dist_info_dir, layout)
    try:
        installer.install(source, destination, _added_metadata(entry.package))
    except InvalidWheelSource as error:
        _source, reason = error.args
        raise TfenvError(
            f"Cannot install the wheel of {entry.label}",
            context=reason,
            hint=f"Choose another version of {entry.package.name}.",
        ) from error
    if entry.package.name == SMALL_DISTRIBUTION:
        return rename_wheel(destination.plan, entry.target.distribution)
    return destination.plan


def _added_metadata(package: Package) -> dict[str, bytes]:
    """Return the files that tfenv adds to a package's `.dist-info`."""
    files = {"INSTALLER": b"tfenv\n"}
    if package.kind == "git" or package.index == DIRECT:
        # With this, `pip freeze` gives the commit or the address. The version would name another package.
        files["direct_url.json"] = json.dumps(_describe_origin(package)).encode()
    return files


def _describe_origin(package: Package) -> dict[str, object]:
    """Return the content of `direct_url.json` for a package that came from no index."""
    origin: dict[str, object] = {"url": without_credentials(package.url)}
    if package.kind == "git":
        origin["vcs_info"] = {"vcs": "git", "commit_id": package.commit}
    else:
        digest = package.sha256.lower()
        # The pip of an old Python reads only `hash`.
        origin["archive_info"] = {"hash": f"sha256={digest}", "hashes": {"sha256": digest}}
    if package.subdirectory:
        origin["subdirectory"] = package.subdirectory
    return origin


def _smallest_first(wheels: Iterable[WheelPlan]) -> list[WheelPlan]:
    """Order wheels so that, where two ship one file, the real package replaces the stub's."""
    return sorted(wheels, key=lambda wheel: (len(wheel.module_links), wheel.entry.name))


def _make_executable(path: Path) -> None:
    """Let whoever may read the file run it too."""
    mode = path.stat().st_mode
    execute_bits = (mode & 0o444) >> 2
    path.chmod(mode | execute_bits)
