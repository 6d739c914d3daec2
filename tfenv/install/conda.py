"""This module links unpacked conda packages into a prefix, with rattler."""

import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tfenv.cache.entries import CacheEntry, packages_dir
from tfenv.errors import TfenvError
from tfenv.install.conda_child import LinkJob, OwnFiles, link_with_rattler
from tfenv.network.rattler import ChildFailed, call_in_child
from tfenv.util.files import delete_tree, write_atomically

# Beside each cached package, rattler keeps a lock file that holds a revision number and the package's hash.
_FIRST_REVISION = (1).to_bytes(8, "big")
# Matches Rust's `No space left on device (os error 28)`, and Python's `[Errno 28]` and `[WinError 112]`.
_OS_ERROR = re.compile(r"(?P<kind>\(os error|\[Errno|\[WinError) (?P<code>\d+)")


def link_conda_packages(
    entries: Sequence[CacheEntry], prefix: Path, own_files: OwnFiles | None = None
) -> None:
    """Link conda packages into a prefix. They must be unpacked in the cache, so rattler makes no request.

    Every file is a hard link into the cache, unless `own_files` lists it.
    """
    if not entries:
        return
    scratch = prefix / "conda-meta" / ".linking"
    scratch.mkdir(parents=True)
    try:
        job = LinkJob(
            prefix=str(prefix),
            platform=entries[0].target.platform,
            cache_layers=_make_rattler_cache(entries, scratch),
            packages=[_describe_package(entry) for entry in entries],
            own_files=own_files or {},
        )
        call_in_child(link_with_rattler, job)
    except ChildFailed as failure:
        raise _translate_failure(failure.context, prefix) from failure
    finally:
        delete_tree(scratch)
    _fix_windows_launchers(prefix)


def _make_rattler_cache(entries: Sequence[CacheEntry], scratch: Path) -> list[str]:
    """Lay the packages out as rattler's own cache would, and return the folders that it should search.

    rattler locks its cache as a whole and writes to it, so each install gets its own, made of links.
    """
    layers = [scratch]
    for entry in entries:
        name = entry.unpacked_folder.name
        if sys.platform == "win32":
            # A symbolic link takes a privilege there, so each package's own folder becomes a layer.
            layer = packages_dir() / entry.name / entry.unpacked_folder.parent.name
        else:
            layer = scratch
            (layer / name).symlink_to(entry.unpacked_folder)
        if layer not in layers:
            layers.append(layer)
        lock_file = layer / f"{name}.lock"
        if not lock_file.exists() or lock_file.stat().st_size == 0:
            lock_file.write_bytes(_FIRST_REVISION + bytes.fromhex(entry.package.sha256))
    return [str(layer) for layer in layers]


def _describe_package(entry: CacheEntry) -> dict[str, Any]:
    """Return what the lock says about a package, with its file name and its own `index.json`."""
    package = entry.package
    try:
        index_json = json.loads((entry.unpacked_folder / "info" / "index.json").read_bytes())
    except (OSError, ValueError) as error:
        raise TfenvError(
            f"{package.filename} is not a conda package: it has no readable info/index.json",
            hint=f"Choose another version of {package.name}.",
        ) from error
    return {**asdict(package), "filename": package.filename, "index_json": index_json}


def _translate_failure(message: str, prefix: Path) -> Exception:
    """Turn rattler's message into an OSError if it has one, so that a full disk is reported as such."""
    os_error = _OS_ERROR.search(message)
    if not os_error:
        return TfenvError(
            f"Cannot install the conda packages into {prefix}",
            context=message,
            hint="Run the same command again. If it still fails, run `tfenv cache clean` first.",
        )
    code = int(os_error["code"])
    if sys.platform == "win32" and os_error["kind"] != "[Errno":
        return OSError(0, f"Windows error {code}", str(prefix), code)  # Python derives the errno
    return OSError(code, os.strerror(code), str(prefix))


def _fix_windows_launchers(prefix: Path) -> None:
    """Write the interpreter's path into conda's scripts, if the prefix is not ASCII.

    Otherwise a launcher such as `pip.exe` works the path out for itself, and garbles it.
    """
    if sys.platform != "win32" or str(prefix).isascii():
        return
    shebang = f'#!"{prefix / "python.exe"}"\n'.encode()
    for script in prefix.glob("Scripts/*-script.py"):
        content = script.read_bytes()
        if not content.startswith(b"#!"):
            write_atomically(script, shebang + content.lstrip())
