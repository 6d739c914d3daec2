"""Source archives and git commits, built once into wheels that the cache keeps."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfenv.cache import tree
from tfenv.cache.entries import Entry
from tfenv.cache.fetch import not_in_cache, unpack_into_cache, unpack_package
from tfenv.cache.locking import writing
from tfenv.cache.tree import Tree
from tfenv.errors import TfenvError
from tfenv.lock.faults import build_failure
from tfenv.network.settings import Sources, load_sources
from tfenv.network.uv import run_uv
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.util.files import delete_tree
from tfenv.util.process import run_child
from tfenv.util.workers import Stop


def built_wheel(entry: Entry) -> Path | None:
    built = tree.intact(entry.built)
    return built.root / built.files[0] if built and built.files else None


def built_files(entry: Entry, python: Path, progress: Progress, *, offline: bool) -> Tree:
    """The unpacked wheel of a source package whose archive is in the cache."""
    stop = Stop()
    with writing(entry, progress, stop):
        if files := tree.intact(entry.unpacked):
            return files
        wheel = built_wheel(entry) or build_wheel(entry, python, progress, offline=offline)
        return unpack_into_cache(entry, wheel, stop)


def build_wheel(entry: Entry, python: Path, progress: Progress, *, offline: bool = False) -> Path:
    """The caller holds the entry's lock."""
    package, sources = entry.package, load_sources()
    if offline and package.kind == "git":
        raise not_in_cache([entry])
    work = Path(tempfile.mkdtemp(prefix="tfenv-build-"))
    try:
        with progress.step(f"Building {entry.label}"):
            root = _checkout(entry, work, sources) if package.kind == "git" else _extract(entry, work)
            command: list[str | Path] = ["build", "--wheel", "--no-sources", "--python", python]
            command += [*["--offline"] * offline, "--out-dir", work / "out", root / package.subdirectory]
            finished = run_uv(command, sources=sources, cwd=work)
            wheel = next(work.glob("out/*.whl"), None)
            if finished.returncode or not wheel:
                if offline and re.search("network (was|is) disabled|offline", finished.stderr, re.IGNORECASE):
                    raise not_in_cache([entry], "lacks a built wheel of")
                raise build_failure(entry.label, sources.redact(finished.stdout + finished.stderr))
        if entry.target.platform != current_platform() and not wheel.name.endswith("-none-any.whl"):
            raise TfenvError(
                f"{entry.label} has compiled parts, which must be built on {entry.target.platform}",
                hint=f"Run `tfenv cache fetch` on a connected {entry.target.platform} machine.",
            )
        shutil.copyfile(wheel, tree.emptied(entry.built) / wheel.name)
        tree.seal(entry.built)
        return entry.built / wheel.name
    finally:
        delete_tree(work)


def _extract(entry: Entry, work: Path) -> Path:
    folder = work / "source"
    folder.mkdir()
    unpack_package(entry, entry.archive, folder, Stop())
    top = list(folder.iterdir())
    return top[0] if len(top) == 1 and top[0].is_dir() else folder


def _checkout(entry: Entry, work: Path, sources: Sources) -> Path:
    package, clone = entry.package, work / "clone"
    if not shutil.which("git"):
        raise TfenvError(f"Cannot fetch {entry.label}: it needs git", hint="Install git, and put it on PATH.")

    def git(arguments: Sequence[str | Path], *, required: bool = True) -> bool:
        finished = run_child(["git", *arguments], env={**os.environ, "GIT_TERMINAL_PROMPT": "0"})
        if finished.returncode and required:
            raise TfenvError(
                f"Cannot fetch commit {package.commit[:12]} of {package.name}",
                context=sources.redact(finished.stderr),
                hint="Check that `git clone` works for this repository, and that it still has the commit.",
            )
        return not finished.returncode

    # With its history and tags, from which many packages work out their version.
    git(["clone", "--quiet", "--no-checkout", "--", package.url, clone])
    checkout: list[str | Path] = ["-C", clone, "checkout", "--quiet", "--detach", f"{package.commit}^0"]
    if not git(checkout, required=False):  # on no branch, as that of a pull request is
        git(["-C", clone, "fetch", "--quiet", "origin", package.commit])
        git(checkout)
    git(["-C", clone, "submodule", "update", "--quiet", "--init", "--recursive"])
    return clone
