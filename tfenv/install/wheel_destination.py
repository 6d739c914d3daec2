"""This module takes a wheel's files from the `installer` library, and notes where each one goes.

It writes nothing. `wheels` carries the plan out in two steps, so that modules can be linked while the
environment's Python is still being set up.
"""

import io
import os
import posixpath
import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from installer.destinations import WheelDestination
from installer.records import Hash, InvalidRecordEntry, RecordEntry
from installer.scripts import Script
from installer.utils import Scheme, construct_record_file, copyfileobj_with_hashing
from packaging.utils import canonicalize_name

from tfenv.cache.entries import CacheEntry
from tfenv.cache.wheel_folders import SITE_PACKAGES_SCHEMES
from tfenv.install.layout import Layout
from tfenv.install.wheel_source import CachedFile
from tfenv.platforms import WINDOWS, get_platform, system_of

if TYPE_CHECKING:
    from installer.scripts import LauncherKind, ScriptSection

_LONGEST_SHEBANG_PATH = 124  # Linux reads 127 bytes of the line, with its `#!` and its newline


@dataclass
class WheelPlan:
    """What one wheel puts into an environment. Each installed name is relative to the prefix."""

    entry: CacheEntry
    dist_info: str  # the name of its `.dist-info` folder
    # These two map a name in the unpacked wheel to the installed name of its link.
    module_links: dict[str, str] = field(default_factory=dict)  # everything for site-packages
    data_links: dict[str, str] = field(default_factory=dict)  # headers and data files
    # These two map an installed name to its content, which differs between environments.
    scripts: dict[str, bytes] = field(default_factory=dict)
    metadata_files: dict[str, bytes] = field(default_factory=dict)  # such as INSTALLER and RECORD


class LinkingDestination(WheelDestination):
    """A destination that fills in `plan`, with a link to the cache for every file that tfenv does not write.

    The path of each `RecordEntry` that it returns is already relative to site-packages.
    """

    def __init__(self, entry: CacheEntry, dist_info: str, layout: Layout) -> None:
        self.plan = WheelPlan(entry, dist_info)
        self._entry = entry
        self._layout = layout
        # On Windows a launcher's name has a suffix, so this maps `Scripts/tool` to `Scripts/tool.exe`.
        self._launcher_names: dict[str, str] = {}

    def write_script(self, name: str, module: str, attr: str, section: "ScriptSection") -> RecordEntry:
        """Plan the launcher of an entry point."""
        script = Script(name, module, attr, section)
        launcher_kind = _launcher_kind(self._entry.target.platform)
        file_name, content = script.generate(str(self._layout.python), launcher_kind)
        installed_name = f"{self._layout.scripts}/{file_name}"
        self.plan.scripts[installed_name] = content
        self._launcher_names[f"{self._layout.scripts}/{name}"] = installed_name
        return self._row_for_content(installed_name, content)

    def write_file(
        self, scheme: Scheme, path: str | os.PathLike[str], stream: BinaryIO, is_executable: bool
    ) -> RecordEntry:
        """Plan one file: a `CachedFile` of the wheel, or a stream of the metadata that tfenv adds."""
        path = os.fspath(path)
        installed_name = self._installed_name(scheme, path)
        file = cast("CachedFile | io.BytesIO", stream)
        if isinstance(file, io.BytesIO):
            self.plan.metadata_files[installed_name] = file.getvalue()
            return self._row_for_content(installed_name, file.getvalue())
        if scheme in SITE_PACKAGES_SCHEMES:
            self.plan.module_links[file.name] = installed_name
            return _row_for_link(path, file)
        # An entry point's launcher wins over a file of its name.
        installed_name = self._launcher_names.get(installed_name, installed_name)
        if installed_name in self.plan.scripts:
            return self._row_for_content(installed_name, self.plan.scripts[installed_name])
        if scheme == "scripts":
            content = _read_script(self._entry.unpacked_folder / file.name, self._layout.python)
            self.plan.scripts[installed_name] = content
            return self._row_for_content(installed_name, content)
        self.plan.data_links[file.name] = installed_name
        return _row_for_link(self._recorded_path(installed_name), file)

    def finalize_installation(
        self, scheme: Scheme, record_file_path: str, records: Iterable[tuple[Scheme, RecordEntry]]
    ) -> None:
        """Plan the RECORD file, by which pip and uv can upgrade or remove the package."""
        # A path comes twice if tfenv replaces one of the wheel's files, such as INSTALLER. The last wins.
        rows_by_path = {record.path: (scheme, record) for _, record in records}
        with construct_record_file(rows_by_path.values()) as record_file:
            self.plan.metadata_files[self._installed_name(scheme, record_file_path)] = record_file.read()

    def _installed_name(self, scheme: Scheme, path: str) -> str:
        if scheme in SITE_PACKAGES_SCHEMES:
            return f"{self._layout.site_packages}/{path}"
        if scheme == "scripts":
            return f"{self._layout.scripts}/{path}"
        if scheme == "headers":
            return f"{self._layout.headers}/{canonicalize_name(self._entry.package.name)}/{path}"
        return path  # the `data` scheme is the prefix itself

    def _recorded_path(self, installed_name: str) -> str:
        """Return a file's path from site-packages, as RECORD gives it: `../../../bin/tool`."""
        return posixpath.relpath(f"/{installed_name}", start=f"/{self._layout.site_packages}")

    def _row_for_content(self, installed_name: str, content: bytes) -> RecordEntry:
        """Return the row of RECORD for a file that tfenv writes itself."""
        digest, size = copyfileobj_with_hashing(io.BytesIO(content), io.BytesIO(), "sha256")
        return RecordEntry(self._recorded_path(installed_name), Hash("sha256", digest), size)


def _row_for_link(recorded_path: str, file: CachedFile) -> RecordEntry:
    """Return the row of RECORD for a linked file. It has the wheel's own hash, so no file is read."""
    try:
        return RecordEntry.from_elements(recorded_path, file.hash, file.size)
    except InvalidRecordEntry:
        return RecordEntry(recorded_path, None, None)


def _launcher_kind(platform: str) -> "LauncherKind":
    if system_of(platform) != WINDOWS.name:
        return "posix"
    return cast("LauncherKind", f"win-{get_platform(platform).wheel_processor}")


def _read_script(script: Path, python: Path) -> bytes:
    """Return a script's content. One that starts with `#!python` or `#!pythonw` gets this Python."""
    content = script.read_bytes()
    if not content.startswith(b"#!python"):
        return content
    _old_shebang, _, body = content.partition(b"\n")
    return os.fsencode(_shebang(str(python))) + body


def _shebang(python: str) -> str:
    """Return the lines that start this Python. `installer`'s own break on a long path or a space."""
    is_short = len(os.fsencode(python)) <= _LONGEST_SHEBANG_PATH
    has_space = any(character.isspace() for character in python)
    if sys.platform == "win32" or (is_short and not has_space):
        return f"#!{python}\n"
    # The kernel cannot start such a path, so the shell does. To Python, the shell's command is a string.
    return f"#!/bin/sh\n'''exec' {shlex.quote(python)} \"$0\" \"$@\"\n' '''\n"
