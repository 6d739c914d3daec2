"""This module compiles each package's modules once for each Python, and keeps the bytecode in the cache.

A package's bytecode is a sealed tree of its own, laid out like the unpacked package. Environments link
to it as they do to the package's files, so their first import is as fast as any later one.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from tfenv.cache.entries import CacheEntry
from tfenv.cache.file_locks import exclusive_entry_access
from tfenv.cache.tree import SealedTree, clear_folder, find_intact_tree, seal_folder
from tfenv.cache.wheel_folders import find_wheel_folders
from tfenv.errors import TfenvError
from tfenv.progress import Progress, format_count
from tfenv.util.claims import READ_ONLY_ERRNOS
from tfenv.util.process import interrupt_children, run_child
from tfenv.util.workers import StopSignal, core_count, run_in_threads

_MOST_COMPILERS = 8
_SHOWN_OUTPUT_CHARACTERS = 2000
# Matches `site-packages/six.py` and `lib/python3.11/os.py`, but not Python's own tests or IDLE.
_CONDA_MODULE = re.compile(r"(site-packages|Lib|lib/python[\d.]+)/(?!test/|idlelib/)")

# The environment's own Python runs this, so it must be valid on 3.6. It reads a list of `_CompileJob`,
# and prints nothing but the errno of a failed write.
_COMPILER_PROGRAM = """
import gc, json, os, py_compile, sys, warnings
warnings.simplefilter("ignore")
gc.disable()
os.environ.pop("SOURCE_DATE_EPOCH", None)
for source, output, name in json.load(sys.stdin):
    try:
        py_compile.compile(source, output, name, doraise=True)
    except py_compile.PyCompileError:
        pass  # such as a module for Python 2, which nothing imports
    except OSError as error:
        print(error.errno)
        break
"""


class _CompileJob(NamedTuple):
    source: str
    output: str
    name: str  # the file name that is stored in the bytecode; Python corrects it on import


def find_cached_bytecode(trees: Mapping[CacheEntry, SealedTree]) -> dict[CacheEntry, SealedTree]:
    """Return the bytecode of those packages that have already been compiled."""
    bytecode = {}
    for entry, tree in trees.items():
        compiled = find_intact_tree(entry.bytecode_folder, made_from=tree.stamp)
        if compiled:
            bytecode[entry] = compiled
    return bytecode


def select_uncompiled(trees: Mapping[CacheEntry, SealedTree]) -> dict[CacheEntry, SealedTree]:
    """Return those packages that have modules, and no bytecode of them yet."""
    compiled = find_cached_bytecode(trees)
    return {
        entry: tree for entry, tree in trees.items() if entry not in compiled and _list_modules(entry, tree)
    }


def compile_bytecode(
    trees: Mapping[CacheEntry, SealedTree], python: Path, progress: Progress, stop: StopSignal | None = None
) -> dict[CacheEntry, SealedTree]:
    """Compile the packages into the cache, and return the bytecode of those that have modules.

    `stop` ends a wait for another run that is writing to one of the packages.
    """
    with_modules = {entry: tree for entry, tree in trees.items() if _list_modules(entry, tree)}
    try:
        with ExitStack() as locks:
            # Every run takes the locks in the same order, so two runs cannot deadlock.
            for entry in sorted(with_modules, key=lambda entry: entry.name):
                locks.enter_context(exclusive_entry_access(entry, progress, stop or StopSignal()))
            return _compile_packages(with_modules, python, progress)
    except OSError as error:
        if error.errno not in READ_ONLY_ERRNOS:
            raise
        progress.detail("The cache is read-only, so Python will compile some modules on first use.")
        return {}


def _compile_packages(
    trees: Mapping[CacheEntry, SealedTree], python: Path, progress: Progress
) -> dict[CacheEntry, SealedTree]:
    """Compile and seal each package's bytecode. The caller must hold the entries' locks."""
    bytecode = find_cached_bytecode(trees)  # another run may have compiled some while this one waited
    uncompiled = {entry: tree for entry, tree in trees.items() if entry not in bytecode}
    jobs = []
    for entry, tree in uncompiled.items():
        folder = entry.bytecode_folder
        clear_folder(folder)
        for name in _list_modules(entry, tree):
            output = folder / _bytecode_name(entry, name)
            jobs.append(_CompileJob(source=str(tree.root / name), output=str(output), name=name))
    if not jobs:
        return bytecode
    with progress.step(f"Compiling {format_count(len(jobs), 'Python file')}"):
        _run_compilers(python, jobs)
        for entry, tree in uncompiled.items():
            bytecode[entry] = seal_folder(entry.bytecode_folder, made_from=tree.stamp)
    return bytecode


def _run_compilers(python: Path, jobs: Sequence[_CompileJob]) -> None:
    """Share the jobs among child processes, one for each core."""
    count = min(core_count(), _MOST_COMPILERS, len(jobs))
    shares = [jobs[start::count] for start in range(count)]
    try:
        run_in_threads(lambda share: _run_compiler(python, share), shares, threads=count, stop=StopSignal())
    except BaseException:
        interrupt_children()
        raise


def _run_compiler(python: Path, jobs: Sequence[_CompileJob]) -> None:
    result = run_child([python, "-I", "-S", "-B", "-c", _COMPILER_PROGRAM], input=json.dumps(jobs))
    if result.stdout.strip().isdigit():
        error_number = int(result.stdout)
        raise OSError(error_number, os.strerror(error_number), jobs[0].output)
    if result.returncode:
        raise TfenvError(
            f"The environment's Python does not run here (exit code {result.returncode})",
            context=result.stderr[-_SHOWN_OUTPUT_CHARACTERS:],
            hint="Check that the lock is for this system, and that this disk lets programs run.",
        )


def _list_modules(entry: CacheEntry, tree: SealedTree) -> list[str]:
    """Return the modules that an import may want, and that would otherwise have no bytecode."""
    # Test suites are a large share of some packages, and nothing imports them.
    sources = [name for name in tree.files if name.endswith(".py") and "/tests/" not in name]
    if not entry.is_conda:
        folders = find_wheel_folders(entry, tree)
        return [name for name in sources if folders.path_in_site_packages(name)]
    shipped = set(tree.files)
    modules = []
    for name in sources:
        needs_bytecode = _CONDA_MODULE.match(name) and _bytecode_name(entry, name) not in shipped
        if needs_bytecode and not (tree.root / name).is_symlink():
            modules.append(name)
    return modules


def _bytecode_name(entry: CacheEntry, module: str) -> str:
    """Return a name such as `a/__pycache__/b.cpython-311.pyc` for `a/b.py`."""
    folder, slash, file_name = module.rpartition("/")
    stem = file_name.removesuffix(".py")
    python = entry.target.python
    return f"{folder}{slash}__pycache__/{stem}.cpython-{python.major}{python.minor}.pyc"
