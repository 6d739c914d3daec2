"""This module measures the time, memory and disk that commands take, on Linux and macOS."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_SECONDS_BETWEEN_SAMPLES = 0.25
_EXIT_CODE_GPU_UNPROVEN = 3  # `tfenv verify` of a GPU environment gives it on a machine with no card
_BYTES_PER_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
_BYTES_PER_BLOCK = 512
_MOST_LOG_CHARACTERS = 4000


@dataclass(frozen=True)
class Cost:
    """What a command took, together with all the processes that it started."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int


Command = Sequence[str | Path]
# A function that does a job once, and returns what the timed part of it cost.
Runner = Callable[[], Cost]


def measure(commands: Sequence[Command], variables: Mapping[str, str | Path], cwd: Path) -> Cost:
    """Run the commands one after another, with these variables added. Any failure ends the benchmark."""
    environ = {**os.environ, **variables}
    costs = [_measure_command(command, environ, cwd) for command in commands]
    return Cost(
        seconds=sum(cost.seconds for cost in costs),
        cpu_seconds=sum(cost.cpu_seconds for cost in costs),
        peak_bytes=max(cost.peak_bytes for cost in costs),
    )


def measure_in_turns(runners: Mapping[str, Runner], rounds: int) -> dict[str, Cost]:
    """Return each runner's median times and greatest memory over some rounds.

    The order rotates with each round, so that no tool always runs first.
    """
    names = list(runners)
    costs_by_name: dict[str, list[Cost]] = {name: [] for name in names}
    for round_number in range(rounds):
        first = round_number % len(names)
        for name in names[first:] + names[:first]:
            costs_by_name[name].append(runners[name]())
    return {name: _summarize(costs) for name, costs in costs_by_name.items()}


def disk_usage_by_inode(folder: Path) -> dict[int, int]:
    """Return the bytes that each file takes on disk, by inode so that hard links count once."""
    usage = {}
    for path in folder.rglob("*"):
        status = path.lstat()
        usage[status.st_ino] = status.st_blocks * _BYTES_PER_BLOCK
    return usage


def _summarize(costs: Sequence[Cost]) -> Cost:
    return Cost(
        seconds=statistics.median(cost.seconds for cost in costs),
        cpu_seconds=statistics.median(cost.cpu_seconds for cost in costs),
        peak_bytes=max(cost.peak_bytes for cost in costs),
    )


def _measure_command(command: Command, environ: Mapping[str, str | Path], cwd: Path) -> Cost:
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, env=environ, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        sampler = _MemorySampler(child.pid)
        sampler.start()
        _, status, usage = os.wait4(child.pid, 0)  # unlike `child.wait()`, it reports the CPU time
        seconds = time.perf_counter() - start
        sampler.stop()

        child.returncode = os.waitstatus_to_exitcode(status)
        if not _has_succeeded(command, child.returncode):
            log.seek(0)
            output = log.read().decode(errors="replace")
            command_line = " ".join(str(word) for word in command)
            sys.exit(f"{command_line} failed:\n{output[-_MOST_LOG_CHARACTERS:]}")

    # The kernel knows the peak of the largest process exactly, and the sampler adds all processes up.
    largest_process_bytes = usage.ru_maxrss * _BYTES_PER_MAXRSS_UNIT
    return Cost(
        seconds=seconds,
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        peak_bytes=max(sampler.peak_bytes, largest_process_bytes),
    )


def _has_succeeded(command: Command, exit_code: int) -> bool:
    if "verify" in command and exit_code == _EXIT_CODE_GPU_UNPROVEN:
        return True
    return exit_code == 0


class _MemorySampler(threading.Thread):
    """A thread that keeps the greatest memory that a process and its descendants have held together."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self.peak_bytes = 0
        self._pid = pid
        self._finished = threading.Event()

    def run(self) -> None:
        while not self._finished.wait(_SECONDS_BETWEEN_SAMPLES):
            with suppress(psutil.Error):  # a process may end while it is read
                parent = psutil.Process(self._pid)
                processes = [parent, *parent.children(recursive=True)]
                total_bytes = sum(process.memory_info().rss for process in processes)
                self.peak_bytes = max(self.peak_bytes, total_bytes)

    def stop(self) -> None:
        self._finished.set()
