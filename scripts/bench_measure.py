"""Times commands, and weighs what they use. For Linux and macOS."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tfenv.progress import format_size

Command = Sequence[str | Path]

_SECONDS_BETWEEN_SAMPLES = 0.25
_GPU_UNPROVEN = 3
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # of all its processes together


@dataclass
class Table:
    rows: list[str] = field(default_factory=list)
    misses: int = 0
    peak_bytes: int = 0

    def add(
        self, case: str, ours: str, peer: str, theirs: str, result: str, target: str, met: bool | None
    ) -> None:
        self.misses += met is False
        verdict = {True: "yes", False: "NO", None: ""}[met]
        self.rows.append(f"| {' | '.join((case, ours, peer, theirs, result, target, verdict))} |")
        print(self.rows[-1], file=sys.stderr, flush=True)

    def compare(
        self, case: str, costs: Mapping[str, Cost], peer: str, limit: float | None, ours: str = "tfenv"
    ) -> None:
        ratio = costs[ours].seconds / costs[peer].seconds
        self.peak_bytes = max(self.peak_bytes, costs[ours].peak_bytes)
        met = ratio <= limit if limit else None
        self.add(case, _shown(costs[ours]), peer, _shown(costs[peer]), f"{ratio:.2f}", f"{limit or ''}", met)

    def render(self) -> str:
        heading = "| Case | tfenv: wall (CPU), memory | Beside | Its figures | Result | At most | Met |"
        return "\n".join([heading, "| --- " * 7 + "|", *self.rows])


def _shown(cost: Cost) -> str:
    digits = 0 if cost.seconds >= 20 else 2
    return f"{cost.seconds:.{digits}f} s ({cost.cpu_seconds:.{digits}f} s), {format_size(cost.peak_bytes)}"


def measure(commands: Sequence[Command], variables: Mapping[str, str | Path], cwd: Path) -> Cost:
    """Run the commands one after another. Any failure ends the benchmark."""
    costs = [_measure_one(command, {**os.environ, **variables}, cwd) for command in commands]
    return Cost(
        sum(cost.seconds for cost in costs),
        sum(cost.cpu_seconds for cost in costs),
        max(cost.peak_bytes for cost in costs),
    )


def in_turns(runners: Mapping[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """Each one's median. The order rotates, so that no tool always runs first."""
    names = list(runners)
    costs: dict[str, list[Cost]] = {name: [] for name in names}
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            costs[name].append(runners[name]())
    return {
        name: Cost(
            statistics.median(cost.seconds for cost in runs),
            statistics.median(cost.cpu_seconds for cost in runs),
            max(cost.peak_bytes for cost in runs),
        )
        for name, runs in costs.items()
    }


def disk_blocks(folder: Path) -> dict[int, int]:
    """Bytes by inode, so that a hard link counts once."""
    statuses = (path.lstat() for path in folder.rglob("*"))
    return {status.st_ino: status.st_blocks * 512 for status in statuses}


def _measure_one(command: Command, variables: Mapping[str, str | Path], cwd: Path) -> Cost:
    finished, samples = threading.Event(), [0]

    def sample(pid: int) -> None:
        while not finished.wait(_SECONDS_BETWEEN_SAMPLES):
            with suppress(psutil.Error):
                parent = psutil.Process(pid)
                samples.append(
                    sum(one.memory_info().rss for one in [parent, *parent.children(recursive=True)])
                )

    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, env=variables, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        threading.Thread(target=sample, args=(child.pid,), daemon=True).start()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        finished.set()
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, _GPU_UNPROVEN if "verify" in command else 0):
            log.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read().decode(errors='replace')[-4000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, max(*samples, usage.ru_maxrss * _RSS_UNIT))
