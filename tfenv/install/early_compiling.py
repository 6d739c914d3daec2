"""This module compiles the packages that have arrived while the others are still being downloaded.

It only saves time. Whatever it fails to compile is compiled again by the install, which reports the fault.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tfenv.cache.bytecode import compile_bytecode, select_uncompiled
from tfenv.cache.entries import CacheEntry
from tfenv.cache.tree import SealedTree
from tfenv.errors import TfenvError
from tfenv.install.scratch_python import python_and_its_dependencies, scratch_python_in_cache
from tfenv.progress import Progress
from tfenv.util.process import interrupt_children
from tfenv.util.workers import Stopped, StopSignal


@contextmanager
def compile_in_background(
    entries: Sequence[CacheEntry], progress: Progress
) -> Iterator[Callable[[CacheEntry, SealedTree], None]]:
    """Yield the function to call with each package's files, and wait for their bytecode at the end."""
    with ExitStack() as cleanup, ThreadPoolExecutor(1) as background:
        compiler = _Compiler(entries, cleanup, progress)

        def take_package(entry: CacheEntry, tree: SealedTree) -> None:
            if compiler.add(entry, tree):
                background.submit(compiler.compile_waiting)

        try:
            yield take_package
            with progress.step("Compiling the Python files"):
                background.shutdown()
        except BaseException:
            compiler.give_up()
            interrupt_children()
            raise


class _Compiler:
    """The packages that wait to be compiled, and the Python for that once its own packages are there."""

    def __init__(self, entries: Sequence[CacheEntry], cleanup: ExitStack, progress: Progress) -> None:
        self._python_entries = python_and_its_dependencies(entries)
        self._target = entries[0].target
        self._cleanup = cleanup
        self._progress = progress
        self._python: Path | None = None
        self._stop = StopSignal()

        # The threads share what follows, and use it only while they hold this mutex.
        self._state_lock = threading.Lock()
        self._awaited_for_python = set(self._python_entries)
        self._waiting: dict[CacheEntry, SealedTree] = {}

    def add(self, entry: CacheEntry, tree: SealedTree) -> bool:
        """Take a package's files, and tell whether compiling can begin."""
        with self._state_lock:
            self._waiting[entry] = tree
            self._awaited_for_python.discard(entry)
            return not self._awaited_for_python and not self._stop.is_set()

    def give_up(self) -> None:
        """Start no more work."""
        self._stop.set()

    def compile_waiting(self) -> None:
        """Compile all the packages that have arrived since the last call."""
        with self._state_lock:
            trees, self._waiting = self._waiting, {}
        try:
            self._stop.check()
            uncompiled = select_uncompiled(trees)
            if uncompiled:
                python = self._provide_python()
                self._stop.check()
                compile_bytecode(uncompiled, python, Progress(), self._stop)  # the download has the screen
        except Stopped:
            return
        except (TfenvError, OSError) as error:
            self._progress.detail(f"Cannot compile during the download: {error}")
            self.give_up()

    def _provide_python(self) -> Path:
        if self._python is None:
            python = scratch_python_in_cache(self._python_entries, self._target, self._progress)
            self._python = self._cleanup.enter_context(python)
        return self._python
