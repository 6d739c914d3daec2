"""This module finds the files that have changed since an environment was built.

An install writes nothing for this. The packages' own records give each file's size and hash, and the time
of the environment's ready file says when the build ended. Only a file that was touched after that is read.
A copy of an environment has new dates throughout, so all of its files are read.
"""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfenv.install.installed_packages import CondaPackage, Distribution
from tfenv.install.recorded_files import RecordedFile, hash_file, read_recorded_files
from tfenv.store import Environment
from tfenv.util.files import long_path

# `chmod -R` or a restored backup touches every file, but keeps its date. Then only small ones are read.
_LARGEST_FILE_READ_WITH_OLD_DATE = 1 << 20
# On Windows, `st_ctime` is when a file was made. A file that is copied over it keeps that, and its own date.
_CTIME_TRACKS_CHANGES = os.name != "nt"


@dataclass(frozen=True)
class ChangedFile:
    """A package's file that is not as the package's record says."""

    name: str  # relative to the environment, with forward slashes
    owners: tuple[CondaPackage | Distribution, ...]  # the packages that list it; nearly always one
    is_missing: bool = False


def find_changed_files(environment: Environment) -> list[ChangedFile]:
    """Return the packages' files that were edited, replaced or deleted. The environment must be ready."""
    built_at = read_build_time(environment)
    trust_dates = not environment.has_moved
    records_by_name = defaultdict(list)
    for record in read_recorded_files(environment.prefix):
        if not record.name.endswith(".pyc"):  # Python writes these again as it likes
            records_by_name[record.name].append(record)

    root = f"{long_path(environment.prefix)}{os.sep}"  # pathlib would take longer than the system calls
    changed = []
    for name, records in records_by_name.items():
        path = root + name.replace("/", os.sep)
        try:
            is_missing = False
            if not _has_changed(path, records, built_at, trust_dates=trust_dates):
                continue
        except (FileNotFoundError, NotADirectoryError):
            is_missing = True
        except OSError:
            continue  # this account may not read it, so nothing is known
        changed.append(ChangedFile(name, tuple(record.owner for record in records), is_missing))
    return sorted(_without_files_that_pip_removed(changed), key=lambda file: file.name)


def read_build_time(environment: Environment) -> int:
    """Return when the environment's build ended, in nanoseconds."""
    return environment.ready_file.stat().st_mtime_ns


def _has_changed(path: str, records: Sequence[RecordedFile], built_at: int, *, trust_dates: bool) -> bool:
    """Tell whether a file matches none of its records. If two packages ship it, only one of them has won."""
    status = os.lstat(path)
    if not _CTIME_TRACKS_CHANGES and _is_module_of_other_size(path, status.st_size, records):
        trust_dates = False
    # A package that pip installed after the build counts from its own install.
    installed_at = max(built_at, *(record.recorded_at for record in records))

    has_new_date = status.st_mtime_ns > installed_at
    # A file that was moved here keeps its modification time, but gets a new time of its last status change.
    is_untouched = trust_dates and max(status.st_mtime_ns, status.st_ctime_ns) < installed_at
    # A shared file's status also changes with each new hard link, so only its date counts.
    if is_untouched or (status.st_nlink > 1 and not has_new_date):
        # Some packages record wrong sizes, so the time counts for more. But a power cut can empty a file.
        return status.st_size == 0 and all(record.size for record in records)

    if stat.S_ISLNK(status.st_mode) and any(record.is_link for record in records):
        # No record has a link's target, and copies seldom keep its date. A package's own links are relative.
        return has_new_date and Path(path).readlink().is_absolute()

    candidates = [record for record in records if record.size in (None, status.st_size)]
    if not trust_dates:  # every file comes this far, so a wrong recorded size must not decide
        candidates = candidates or [record for record in records if record.sha256]
    if not candidates:
        return True
    if not stat.S_ISREG(status.st_mode) or not all(record.sha256 for record in candidates):
        return has_new_date
    if trust_dates and not has_new_date and status.st_size > _LARGEST_FILE_READ_WITH_OLD_DATE:
        return False
    digest = hash_file(Path(path))
    return not any(record.has_hash(digest) for record in candidates)


def _is_module_of_other_size(path: str, size: int, records: Sequence[RecordedFile]) -> bool:
    """Tell whether a module's size is unlike its records. Scripts do not count: tfenv changes some itself."""
    is_module = path.endswith(".py") and "/site-packages/" in records[0].name
    return is_module and all(record.sha256 and record.size not in (None, size) for record in records)


def _without_files_that_pip_removed(changed: Sequence[ChangedFile]) -> Iterator[ChangedFile]:
    """Leave out what is gone from a conda package that pip has replaced. conda's record still lists it."""
    replaced = {
        owner
        for file in changed
        if file.is_missing and file.name.endswith(("-info/METADATA", "-info/PKG-INFO"))
        for owner in file.owners
        if isinstance(owner, CondaPackage)
    }
    for file in changed:
        if not (file.is_missing and replaced.issuperset(file.owners)):
            yield file
