"""This module runs jobs on several threads, and ends them promptly on the first failure or on Ctrl+C."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_POLL_SECONDS = 0.1
_WIND_DOWN_SECONDS = 3


class Stopped(Exception):
    """A job has given up because another has failed, or because the user has interrupted."""


class StopSignal(threading.Event):
    """A flag that tells running jobs to give up. A long job calls `check` from time to time."""

    def check(self, *, after: float = 0) -> None:
        """Raise Stopped if the flag is set, or becomes set during a pause of `after` seconds."""
        if after:
            self.wait(after)
        if self.is_set():
            raise Stopped


def core_count() -> int:
    """Return how many cores this process may use. On a cluster, that is far fewer than the node has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_in_threads(
    job: Callable[[Item], Result], items: Sequence[Item], *, threads: int, stop: StopSignal
) -> list[Result]:
    """Call the job on each item, starting them in order, and return the results in the same order.

    The first failure sets `stop`, and is raised. The threads are daemons, unlike those of
    `concurrent.futures`, so that a stalled socket cannot hold up the exit.
    """
    queue = _JobQueue(job, items, stop)
    workers = [threading.Thread(target=queue.work, daemon=True) for _ in range(min(threads, len(items)))]
    try:
        for worker in workers:
            worker.start()
        _join_until_stopped(workers, stop)
    except BaseException:
        stop.set()
        raise
    finally:
        _join_briefly(workers)
    if queue.failures:
        raise queue.failures[0]
    stop.check()
    return [queue.results[position] for position in range(len(items))]


class _JobQueue(Generic[Item, Result]):
    """The items that wait for a thread, and what came of the others."""

    def __init__(self, job: Callable[[Item], Result], items: Sequence[Item], stop: StopSignal) -> None:
        self._job = job
        self._waiting = deque(enumerate(items))
        self._stop = stop
        self.results: dict[int, Result] = {}  # by the item's position
        self.failures: list[BaseException] = []

    def work(self) -> None:
        """Take one item after another, until none is left or the work is stopped."""
        while not self._stop.is_set():
            try:
                position, item = self._waiting.popleft()
            except IndexError:
                return
            try:
                self.results[position] = self._job(item)
            except Stopped:
                return
            except BaseException as error:
                self.failures.append(error)
                self._stop.set()


def _join_until_stopped(workers: Sequence[threading.Thread], stop: StopSignal) -> None:
    for worker in workers:
        while worker.is_alive() and not stop.is_set():
            worker.join(_POLL_SECONDS)


def _join_briefly(workers: Sequence[threading.Thread]) -> None:
    """Give the threads a moment to clear up after themselves, and abandon any that need longer."""
    deadline = time.monotonic() + _WIND_DOWN_SECONDS
    for worker in workers:
        if worker.is_alive():
            worker.join(max(deadline - time.monotonic(), 0))
