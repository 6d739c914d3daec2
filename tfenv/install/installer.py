"""Fills a prefix from a lock."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tfenv.cache import tree
from tfenv.cache.bytecode import cached_bytecode, compile_bytecode, link_bytecode
from tfenv.cache.entries import Entry, entries_of
from tfenv.cache.locking import using
from tfenv.cache.tree import Tree
from tfenv.errors import TfenvError
from tfenv.install.conda import link_conda
from tfenv.install.inventory import base_prefix
from tfenv.install.pins import write_pins
from tfenv.install.python import base_interpreter, make_venv
from tfenv.install.wheels import Layout, Wheel, finish_wheel, link_modules, read_wheel
from tfenv.lock.model import PlatformLock
from tfenv.progress import Progress


def install(locked: PlatformLock, prefix: Path, progress: Progress, *, offline: bool = False) -> None:
    """Install every package, with its bytecode and the pins. The prefix holds at most `.tfenv`."""
    entries = entries_of(locked)
    with using(entries, progress):
        trees = cached_trees(entries, progress, offline=offline)
        with progress.step(f"Installing {len(entries)} packages"):
            _Linking(entries, trees, Layout(prefix, locked.target), progress, offline).run()
    write_pins(locked, prefix)


def cached_trees(entries: Sequence[Entry], progress: Progress, *, offline: bool) -> dict[Entry, Tree]:
    """Every package's files, fetched if need be, but for source packages that are still to be built."""
    trees = {entry: files for entry in entries if (files := tree.intact(entry.unpacked))}
    missing = [entry for entry in entries if entry not in trees]
    if not missing:
        return trees
    from tfenv.cache.fetch import fetch  # a warm install does without the network's libraries

    for entry in missing:
        if tree.seal_of(entry.unpacked).exists():
            progress.note(f"The cached files of {entry.label} have changed, so they are unpacked again.")
    unbuilt = [entry for entry in missing if not (entry.is_source and tree.intact(entry.built))]
    fetch(unbuilt, progress, offline=offline)
    for entry in missing:
        if files := tree.intact(entry.unpacked):
            trees[entry] = files
        elif not entry.is_source:
            raise TfenvError(
                f"The cached files of {entry.label} changed as soon as they were unpacked",
                hint="Exempt the cache from any virus scanner or sync tool, or move it with TFENV_CACHE_DIR.",
            )
    return trees


@dataclass(frozen=True)
class _Linking:
    entries: Sequence[Entry]
    trees: dict[Entry, Tree]
    layout: Layout
    progress: Progress
    offline: bool

    def run(self) -> None:
        layout, trees = self.layout, self.trees
        conda = [entry for entry in self.entries if entry.package.kind == "conda"]
        others = [entry for entry in self.entries if entry.package.kind != "conda"]
        with ThreadPoolExecutor(1) as background:
            # While child processes set Python up, link all that they do not touch.
            making_python = background.submit(self._make_python, conda)
            bytecode = cached_bytecode(trees)
            self._link_bytecode(conda, bytecode)
            taken = self._taken_by(conda)
            apart = [
                entry
                for entry in others
                if not entry.is_source and not any(name.startswith(taken) for name in trees[entry].files)
            ]
            early = self._link_wheels(apart)
            self._link_bytecode(early, bytecode)
            python = making_python.result()
        for entry in others:
            if entry not in trees:
                from tfenv.cache.source_builds import built_files

                trees[entry] = built_files(entry, python, self.progress, offline=self.offline)
        uncompiled = {entry: files for entry, files in trees.items() if entry not in bytecode}
        compiled = compile_bytecode(uncompiled, python, self.progress)
        self._link_bytecode([*conda, *early], compiled)
        late = [entry for entry in others if entry not in early]
        wheels = early | self._link_wheels(late)
        self._link_bytecode(late, bytecode | compiled)
        for wheel in wheels.values():
            finish_wheel(wheel, layout)

    @property
    def _conda_prefix(self) -> Path:
        prefix = self.layout.prefix
        return prefix if self.layout.target.backend == "conda" else base_prefix(prefix)

    def _make_python(self, conda: Sequence[Entry]) -> Path:
        link_conda(conda, self._conda_prefix)
        python = base_interpreter(conda, self._conda_prefix, self.layout.target)
        if self.layout.target.backend == "pip":
            make_venv(python, self.layout.prefix)
        return python

    def _link_wheels(self, entries: Sequence[Entry]) -> dict[Entry, Wheel]:
        # The smallest first: where two ship one file, the real package wins over a stub.
        ordered = sorted(entries, key=lambda entry: (len(self.trees[entry].files), entry.name))
        wheels = {entry: read_wheel(entry, self.trees[entry], self.layout) for entry in ordered}
        for wheel in wheels.values():
            link_modules(wheel, self.layout)
        return wheels

    def _link_bytecode(self, entries: Iterable[Entry], bytecode: Mapping[Entry, Tree]) -> None:
        for entry in entries:
            if code := bytecode.get(entry):
                prefix = self._conda_prefix if entry.package.kind == "conda" else self.layout.prefix
                link_bytecode(entry, code, prefix, self.layout.site)

    def _taken_by(self, conda: Sequence[Entry]) -> tuple[str, ...]:
        """The files and folders that conda packages put directly into the environment's site-packages."""
        if self.layout.target.backend != "conda":
            return ()
        inside = (name.partition("site-packages/")[2] for entry in conda for name in self.trees[entry].files)
        return tuple({"".join(name.partition("/")[:2]) for name in inside if name})
