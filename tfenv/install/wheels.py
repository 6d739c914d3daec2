"""Installs unpacked wheels by hard links, leaving what pip and uv need to upgrade or remove them."""

import base64
import csv
import hashlib
import io
import json
import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfenv.cache.entries import Entry
from tfenv.cache.tree import Tree, link_files
from tfenv.errors import TfenvError
from tfenv.platforms import interpreter_in, site_packages_in
from tfenv.target import Target
from tfenv.util.files import long_path, write_atomically

_LONGEST_SHEBANG = 125
_WINDOWS_LAUNCHERS = {"win-64": "win-amd64"}


@dataclass(frozen=True)
class Layout:
    """Where the parts of a wheel go, relative to the prefix."""

    prefix: Path
    target: Target

    @property
    def python(self) -> Path:
        """Known before it exists."""
        if sys.platform == "win32" and self.target.backend == "pip":
            return self.prefix / self.scripts / "python.exe"
        return interpreter_in(self.prefix)

    @property
    def site(self) -> str:
        return site_packages_in(Path(), self.target.python).as_posix()

    @property
    def scripts(self) -> str:
        return "Scripts" if sys.platform == "win32" else "bin"

    def data_folder(self, kind: str, package: str) -> str:
        headers = f"include/site/python{self.target.python}/{package}/"
        folders = {"scripts": f"{self.scripts}/", "headers": headers, "data": ""}
        return folders.get(kind, f"{self.site}/")


@dataclass(frozen=True)
class Wheel:
    """What one wheel puts where. Names are relative: from the unpacked wheel, and to the prefix."""

    root: Path
    modules: tuple[tuple[str, str], ...]
    data: tuple[tuple[str, str], ...]
    written: dict[str, bytes]


def read_wheel(entry: Entry, files: Tree, layout: Layout) -> Wheel:
    site, info = layout.site, _info_folder(entry, files)
    modules, moved, written = [], {}, {}
    for name in files.files:
        top, _, inner = name.partition("/")
        if not top.endswith(".data") or "/" not in inner:
            modules.append((name, f"{site}/{name}"))
            continue
        kind, _, rest = inner.partition("/")
        moved[name] = layout.data_folder(kind, canonicalize_name(entry.package.name)) + rest
        if kind == "scripts":
            written[moved[name]] = _script(files.root / name, layout.python)
    written.update(_launchers(entry, files.root / info / "entry_points.txt", layout))
    written[f"{site}/{info}/INSTALLER"] = b"tfenv\n"
    if origin := _git_origin(entry):
        written[f"{site}/{info}/direct_url.json"] = origin
    written[f"{site}/{info}/RECORD"] = _record(files, info, moved, written, site).encode()
    data = tuple(pair for pair in moved.items() if pair[1] not in written)
    return Wheel(files.root, tuple(modules), data, written)


def link_modules(wheel: Wheel, layout: Layout) -> None:
    link_files(wheel.root, long_path(layout.prefix), wheel.modules)


def finish_wheel(wheel: Wheel, layout: Layout) -> None:
    """Add its data files, its programs and its record."""
    prefix = long_path(layout.prefix)
    link_files(wheel.root, prefix, wheel.data)
    for name, content in wheel.written.items():
        write_atomically(prefix / name, content)
        if name.startswith(f"{layout.scripts}/"):
            mode = (prefix / name).stat().st_mode
            (prefix / name).chmod(mode | (mode & 0o444) >> 2)  # whoever may read it may run it


def _info_folder(entry: Entry, files: Tree) -> str:
    found = [
        name.partition("/")[0]
        for name in files.files
        if name.endswith(".dist-info/METADATA") and name.count("/") == 1
    ]
    if len(found) != 1:
        raise TfenvError(
            f"{entry.package.filename} is not a wheel: it has {len(found)} .dist-info folders",
            hint=f"Lock another version of {entry.package.name}.",
        )
    return found[0]


def _script(source: Path, python: Path) -> bytes:
    """One that starts with `#!python` is made to start this environment's."""
    content = source.read_bytes()
    return _shebang(python) + content.partition(b"\n")[2] if content.startswith(b"#!python") else content


def _shebang(python: Path) -> bytes:
    text = str(python)
    if sys.platform == "win32" or (len(os.fsencode(text)) < _LONGEST_SHEBANG and text.split() == [text]):
        return os.fsencode(f"#!{text}\n")
    # The kernel cannot start such a path, so the shell does; Python sees only a string.
    return os.fsencode(f"#!/bin/sh\n'''exec' {shlex.quote(text)} \"$0\" \"$@\"\n' '''\n")


def _launchers(entry: Entry, entry_points: Path, layout: Layout) -> Iterator[tuple[str, bytes]]:
    if not entry_points.exists():
        return
    from importlib.metadata import PathDistribution

    from installer.scripts import Script

    kind: Any = _WINDOWS_LAUNCHERS.get(entry.target.platform, "posix")
    try:
        points = list(PathDistribution(entry_points.parent).entry_points)
    except (ValueError, TypeError) as error:
        raise TfenvError(
            f"{entry.label} has a malformed entry_points.txt", hint="Lock another version of it."
        ) from error
    for point in points:
        section: Any = {"console_scripts": "console", "gui_scripts": "gui"}.get(point.group)
        parts = point.pattern.match(point.value)
        if not section or not parts or not parts["attr"] or set(point.name) & set("/\\"):
            continue
        for name in _script_names(point.name, layout.target.python):
            script = Script(name, parts["module"], parts["attr"], section)
            filename, content = script.generate(str(layout.python), kind)
            yield f"{layout.scripts}/{filename}", content


def _script_names(name: str, python: Version) -> tuple[str, ...]:
    """pip's wheel may name the Python that built it; every installer puts the real one in its place."""
    if name == "pip":
        return name, f"pip{python.major}.{python.minor}"
    return () if name.startswith("pip3.") else (name,)


def _git_origin(entry: Entry) -> bytes | None:
    """So that `pip freeze` gives the commit: the version alone would name another package."""
    package = entry.package
    if package.kind != "git":
        return None
    origin = {
        "url": package.url,
        "vcs_info": {"vcs": "git", "commit_id": package.commit},
    }
    return json.dumps(
        origin | ({"subdirectory": package.subdirectory} if package.subdirectory else {})
    ).encode()


def _record(files: Tree, info: str, moved: dict[str, str], written: dict[str, bytes], site: str) -> str:
    """The list of installed files, with the hashes that the wheel gives for them."""
    shipped = files.root / info / "RECORD"
    text = shipped.read_text(encoding="utf-8", errors="replace") if shipped.exists() else ""
    try:
        known = {row[0]: row[1:3] for row in csv.reader(text.splitlines()) if len(row) >= 3}
    except csv.Error:
        known = {}

    def from_site(name: str) -> str:
        return os.path.relpath(name, site).replace(os.sep, "/")

    rows = {
        from_site(moved[name]) if name in moved else name: known.get(name, ["", ""]) for name in files.files
    }
    for name, content in written.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        rows[from_site(name)] = [f"sha256={digest}", str(len(content))]
    rows[f"{info}/RECORD"] = ["", ""]
    record = io.StringIO()
    csv.writer(record, lineterminator="\n").writerows([name, *rest] for name, rest in rows.items())
    return record.getvalue()
