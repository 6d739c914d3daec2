"""Bytecode, compiled once for each package and Python, kept in the cache and linked like the rest."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from tfenv.cache import tree
from tfenv.cache.entries import Entry
from tfenv.cache.locking import READ_ONLY, writing
from tfenv.cache.tree import Tree
from tfenv.errors import TfenvError
from tfenv.progress import Progress
from tfenv.util.files import long_path
from tfenv.util.process import interrupt_children, run_child
from tfenv.util.workers import Stop, core_count, run_all

_MOST_COMPILERS = 8
_CONDA_MODULE = re.compile(r"(site-packages|Lib|lib/python[\d.]+)/(?!test/|idlelib/)")
_WHEEL_DATA = re.compile(r"[^/]+\.data/(?:(?:pure|plat)lib/)?")

# For the environment's own Python, 3.6 or later. Python corrects the stored file name on import.
_COMPILER = """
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


def cached_bytecode(trees: Mapping[Entry, Tree]) -> dict[Entry, Tree]:
    found = ((entry, tree.intact(entry.bytecode, made_from=files.stamp)) for entry, files in trees.items())
    return {entry: code for entry, code in found if code}


def compile_bytecode(trees: Mapping[Entry, Tree], python: Path, progress: Progress) -> dict[Entry, Tree]:
    wanted = {entry: files for entry, files in trees.items() if _modules(entry, files)}
    try:
        return _compile(wanted, python, progress)
    except OSError as error:
        if error.errno not in READ_ONLY:
            raise
        progress.detail("The cache is read-only, so Python will compile some modules on first use.")
        return {}


def link_bytecode(entry: Entry, code: Tree, prefix: Path, site: str) -> None:
    def installed(name: str) -> str:
        if entry.package.kind != "conda":
            data = _WHEEL_DATA.match(name)
            return f"{site}/{name[data.end() :] if data else name}"
        return site + name.removeprefix("site-packages") if name.startswith("site-packages/") else name

    tree.link_files(code.root, long_path(prefix), ((name, installed(name)) for name in code.files))


def _compile(trees: Mapping[Entry, Tree], python: Path, progress: Progress) -> dict[Entry, Tree]:
    done, todo, stop = {}, {}, Stop()
    with ExitStack() as locks:
        for entry in sorted(trees, key=lambda entry: entry.name):  # one order for all runs: no deadlock
            locks.enter_context(writing(entry, progress, stop))
            if code := tree.intact(entry.bytecode, made_from=trees[entry].stamp):
                done[entry] = code
            else:
                todo[entry] = tree.emptied(entry.bytecode)
        jobs = [
            (str(trees[entry].root / name), str(folder / _bytecode_name(entry, name)), name)
            for entry, folder in todo.items()
            for name in _modules(entry, trees[entry])
        ]
        if jobs:
            count = min(core_count(), _MOST_COMPILERS, len(jobs))
            shares = [jobs[start::count] for start in range(count)]
            with progress.step(f"Compiling {len(jobs)} modules"):
                try:
                    run_all(lambda share: _run_compiler(python, share), shares, threads=count, stop=stop)
                except BaseException:
                    interrupt_children()
                    raise
        return done | {entry: tree.seal(todo[entry], made_from=trees[entry].stamp) for entry in todo}


def _run_compiler(python: Path, jobs: list[tuple[str, str, str]]) -> None:
    finished = run_child([python, "-I", "-S", "-B", "-c", _COMPILER], input=json.dumps(jobs))
    if finished.stdout.strip().isdigit():
        code = int(finished.stdout)
        raise OSError(code, os.strerror(code), jobs[0][1])
    if finished.returncode:
        raise TfenvError(
            f"The environment's Python does not run here (exit code {finished.returncode})",
            context=finished.stderr[-2000:],
            hint="Check that the lock is for this system, and that programs may run from this disk.",
        )


def _modules(entry: Entry, files: Tree) -> list[str]:
    """Those that an import may want. Test suites are a large share of some packages, and are left out."""
    shipped = set(files.files)
    return [
        name
        for name in files.files
        if name.endswith(".py")
        and "/tests/" not in name
        and _is_importable(entry, name)
        and _bytecode_name(entry, name) not in shipped
        and not (files.root / name).is_symlink()
    ]


def _is_importable(entry: Entry, name: str) -> bool:
    if entry.package.kind == "conda":
        return bool(_CONDA_MODULE.match(name))
    data = _WHEEL_DATA.match(name)
    return not data or data[0].endswith("lib/")


def _bytecode_name(entry: Entry, source: str) -> str:
    folder, slash, file = source.rpartition("/")
    python = entry.target.python
    return f"{folder}{slash}__pycache__/{file.removesuffix('.py')}.cpython-{python.major}{python.minor}.pyc"
