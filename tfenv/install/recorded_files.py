"""This module reads the size and the hash that pip's and conda's records give for each installed file."""

import csv
import hashlib
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tfenv.install.installed_packages import (
    CondaPackage,
    Distribution,
    all_distributions_in,
    conda_packages,
    find_site_packages,
)
from tfenv.install.inventory import INSTALLERS_OVER_CONDA
from tfenv.install.layout import base_prefix
from tfenv.util.wheel_records import encode_record_digest

_RECORD_COLUMNS = 3  # the path, the hash and the size
_BYTES_READ_AT_ONCE = 1 << 20


class RecordedFile(NamedTuple):
    """What one package's record says about one file."""

    name: str  # relative to the environment, with forward slashes
    owner: CondaPackage | Distribution
    recorded_at: int  # when the record was written, in nanoseconds
    size: int | None
    sha256: str  # hexadecimal in conda's records, and base64 in pip's; empty if there is none
    is_link: bool = False

    def has_hash(self, digest: bytes) -> bool:
        """Tell whether this is the recorded SHA-256, in either spelling."""
        return self.sha256.rstrip("=") in (digest.hex(), encode_record_digest(digest))


def read_recorded_files(prefix: Path) -> Iterator[RecordedFile]:
    """Yield the files of every package in an environment. Two packages can list the same file."""
    from_conda: list[RecordedFile] = []
    for conda_prefix in (prefix, base_prefix(prefix)):
        for package in conda_packages(conda_prefix).values():
            from_conda += _read_conda_record(package, conda_prefix.relative_to(prefix).as_posix())
    yield from from_conda

    conda_names = {file.name for file in from_conda}
    for site_packages in find_site_packages(prefix):
        folder = site_packages.relative_to(prefix).as_posix()
        for distribution in all_distributions_in(site_packages):
            # The RECORD that a conda package brings describes the machine that built it.
            is_listed_by_conda = f"{folder}/{distribution.metadata_path.name}/RECORD" in conda_names
            if not is_listed_by_conda or distribution.installer in INSTALLERS_OVER_CONDA:
                yield from _read_wheel_record(distribution, folder)


def hash_file(path: Path) -> bytes:
    """Return the SHA-256 of a file of any size."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BYTES_READ_AT_ONCE):
            digest.update(block)
    return digest.digest()


def _read_conda_record(package: CondaPackage, folder: str) -> Iterator[RecordedFile]:
    recorded_at = _time_of(package.record)
    for entry in package.read_path_entries():
        name = _name_in_environment(folder, str(entry.get("_path", "")))
        if name is None or entry.get("path_type") == "directory":
            continue
        if entry.get("path_type") == "softlink":  # its size and hash are those of the link's target
            yield RecordedFile(name, package, recorded_at, None, "", is_link=True)
            continue
        size = entry.get("size_in_bytes")
        sha256 = entry.get("sha256_in_prefix") or entry.get("sha256") or ""
        # conda writes the environment's path into some files, and may record the size from before that.
        is_size_known = isinstance(size, int) and not entry.get("prefix_placeholder")
        yield RecordedFile(name, package, recorded_at, size if is_size_known else None, str(sha256))


def _read_wheel_record(distribution: Distribution, folder: str) -> Iterator[RecordedFile]:
    recorded_at = _time_of(distribution.metadata_path / "RECORD")
    with suppress(csv.Error):
        for row in csv.reader(distribution.read("RECORD").splitlines()):
            name = _name_in_environment(folder, row[0]) if len(row) == _RECORD_COLUMNS else None
            if name is None or name.endswith(".dist-info/RECORD"):  # no file can hold its own hash
                continue
            algorithm, _, digest = row[1].partition("=")
            size = int(row[2]) if row[2].isdecimal() else None
            yield RecordedFile(name, distribution, recorded_at, size, digest if algorithm == "sha256" else "")


def _name_in_environment(folder: str, path: str) -> str | None:
    """Return a recorded path as seen from the environment, or None if it leads out of it."""
    name = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
    is_outside = name.startswith(("/", "../")) or name == ".." or ":/" in name
    if not path or is_outside or "\0" in name:
        return None
    return name


def _time_of(record: Path) -> int:
    try:
        return record.stat().st_mtime_ns
    except OSError:
        return 0
