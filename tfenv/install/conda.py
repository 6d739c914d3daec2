"""Links unpacked conda packages into a prefix, with rattler."""

import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tfenv.cache.entries import Entry, packages_dir
from tfenv.errors import TfenvError
from tfenv.install.conda_child import link
from tfenv.install.windows import name_the_interpreter
from tfenv.network.rattler import ChildFailed, call_in_child
from tfenv.util.files import delete_tree

_FIRST_REVISION = (1).to_bytes(8, "big")


def link_conda(entries: Sequence[Entry], prefix: Path) -> None:
    """Every package is unpacked in the cache already, so rattler makes no request."""
    if not entries:
        return
    scratch = prefix / "conda-meta" / ".linking"
    scratch.mkdir(parents=True)
    try:
        layers = dict.fromkeys([scratch, *(_offer(entry, scratch) for entry in entries)])
        job = {
            "prefix": str(prefix),
            "platform": entries[0].target.platform,
            "layers": [str(layer) for layer in layers],
            "packages": [
                {**asdict(entry.package), "filename": entry.package.filename, "index": _index(entry)}
                for entry in entries
            ],
        }
        call_in_child(link, job)
    except ChildFailed as failure:
        raise _explained(failure.context, prefix) from failure
    finally:
        delete_tree(scratch)
    name_the_interpreter(prefix)


def _index(entry: Entry) -> Any:
    try:
        return json.loads((entry.unpacked / "info" / "index.json").read_bytes())
    except (OSError, ValueError) as error:
        raise TfenvError(
            f"{entry.package.filename} is not a conda package: it has no readable info/index.json",
            hint=f"Lock another version of {entry.package.name}.",
        ) from error


def _offer(entry: Entry, scratch: Path) -> Path:
    """Lay the package out as rattler's own cache would, and return that cache's folder.

    rattler locks its cache as a whole and writes to it, so each install gets its own, made of links.
    """
    name = entry.unpacked.name
    if sys.platform == "win32":  # a symbolic link takes a privilege there
        layer = packages_dir() / entry.name / entry.unpacked.parent.name
    else:
        layer = scratch
        (layer / name).symlink_to(entry.unpacked)
    note, digest = layer / f"{name}.lock", bytes.fromhex(entry.package.sha256)
    if not note.exists() or not note.stat().st_size:
        note.write_bytes(_FIRST_REVISION + digest)
    return layer


def _explained(text: str, prefix: Path) -> Exception:
    if not (match := re.search(r"\(os error (\d+)\)", text)):
        hint = "Run the same command again. If it fails alike, run `tfenv cache clean` first."
        return TfenvError(f"Cannot link the conda packages into {prefix}", context=text, hint=hint)
    code = int(match[1])
    if sys.platform == "win32":
        return OSError(0, f"Windows error {code}", str(prefix), code)
    return OSError(code, os.strerror(code), str(prefix))
