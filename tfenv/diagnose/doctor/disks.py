"""This module checks that the disks have room for an environment."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.finding import Finding
from tfenv.host.model import Host
from tfenv.progress import format_size

# Roughly the largest environment of each kind, with its downloads.
_NEEDED_BYTES = {"GPU": 10 * 10**9, "CPU": 3 * 10**9}


def measure_free_space(folders: Sequence[Path]) -> dict[Path, int]:
    """Return the free bytes for the first of these folders on each disk. They need not exist yet."""
    free_bytes = {}
    measured_disks = set()
    for folder in folders:
        for ancestor in (folder, *folder.parents):
            try:
                disk = ancestor.stat().st_dev
                usage = shutil.disk_usage(ancestor)
            except OSError:
                continue
            if disk not in measured_disks:
                measured_disks.add(disk)
                free_bytes[folder] = usage.free
            break
    return free_bytes


def check_free_space(free_bytes: Mapping[Path, int], host: Host) -> Iterator[Finding]:
    """Report each disk that is too full for the kind of environment that this machine would get."""
    device = "GPU" if host.has_nvidia_card else "CPU"
    needed = _NEEDED_BYTES[device]
    for folder, free in free_bytes.items():
        if free < needed:
            seen = f"{format_size(free)} free for {folder}"
            yield make_finding("disk-low", seen, device=device, needed=format_size(needed))
