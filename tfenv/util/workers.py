"""Work on several threads that ends promptly on the first failure, or on Ctrl+C."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_TO_WIND_DOWN = 3


class Stopped(Exception):
    """Another job has failed, or the user has interrupted."""


class Stop(threading.Event):
    def check(self, *, after: float = 0) -> None:
        if self.wait(after) if after else self.is_set():
            raise Stopped


def core_count() -> int:
    """The cores that this process may use: on a cluster, far fewer than the node has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_all(
    job: Callable[[Item], Result], items: Sequence[Item], *, threads: int, stop: Stop
) -> list[Result]:
    """Start the jobs in order. The threads are daemons, so that a stalled socket cannot hold up the exit."""
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def work() -> None:
        while not stop.is_set():
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = job(item)
            except Stopped:
                return
            except BaseException as error:
                failures.append(error)
                stop.set()

    workers = [threading.Thread(target=work, daemon=True) for _ in range(min(threads, len(items)))]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            while worker.is_alive() and not stop.is_set():
                worker.join(0.1)
    except BaseException:
        stop.set()
        raise
    finally:
        deadline = time.monotonic() + _SECONDS_TO_WIND_DOWN
        for worker in workers:
            if worker.is_alive():
                worker.join(max(deadline - time.monotonic(), 0))
    if failures:
        raise failures[0]
    stop.check()
    return [results[index] for index in range(len(items))]
