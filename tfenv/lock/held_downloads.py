"""This module keeps the files that a solve had to download for their hashes, until an install takes them.

The layout is a stored format:

    downloads-v1/SHA256      a whole file, named after its own hash
    downloads-v1/KEY.json    the hashes and the size of the file at one address
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tfenv.lock.model import Package
from tfenv.network.credentials import without_credentials
from tfenv.util.files import write_atomically
from tfenv.util.paths import cache_dir

DOWNLOADS_FOLDER = "downloads-v1"


class FileDetails(NamedTuple):
    """What a lock needs to know of a file's content."""

    sha256: str
    md5: str
    size: int


def measure(chunks: Iterable[bytes]) -> FileDetails:
    """Return the details of the file that has this content."""
    sha256 = hashlib.sha256()
    md5 = hashlib.md5(usedforsecurity=False)
    size = 0
    for chunk in chunks:
        sha256.update(chunk)
        md5.update(chunk)
        size += len(chunk)
    return FileDetails(sha256.hexdigest(), md5.hexdigest(), size)


def hold_download(package: Package, chunks: Iterable[bytes]) -> FileDetails:
    """Store the content of a package's file, and return its details."""
    folder = cache_dir() / DOWNLOADS_FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{os.urandom(32).hex()}.part"
    try:
        details = measure(_write_each(chunks, draft))
        with suppress(PermissionError):  # on Windows, another run may be moving the same file
            draft.replace(folder / details.sha256)
    finally:
        draft.unlink(missing_ok=True)
    write_atomically(_details_path(package), json.dumps(details._asdict()))
    return details


def find_known_details(package: Package) -> FileDetails | None:
    """Return what an earlier solve has measured, if the index's hash shows that it is the same file."""
    with suppress(OSError, ValueError, TypeError):
        details = FileDetails(**json.loads(_details_path(package).read_bytes()))
        if package.md5.lower() == details.md5 or package.sha256.lower() == details.sha256:
            return details
    return None


def take_held_download(package: Package, destination: Path) -> None:
    """Move a locked package's file to the destination, if a solve has left it. The caller must check it."""
    for path in (cache_dir() / DOWNLOADS_FOLDER).glob("*"):
        if path.name == package.sha256.lower():
            with suppress(OSError):  # then it is downloaded again
                path.replace(destination)


def _write_each(chunks: Iterable[bytes], path: Path) -> Iterable[bytes]:
    with path.open("wb") as file:
        for chunk in chunks:
            file.write(chunk)
            yield chunk


def _details_path(package: Package) -> Path:
    address, _, _signature = package.url.partition("?")
    key = hashlib.sha256(without_credentials(address).encode()).hexdigest()
    return cache_dir() / DOWNLOADS_FOLDER / f"{key}.json"
