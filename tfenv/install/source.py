"""Source archives and git commits, built once into wheels that the cache keeps."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from tfenv.errors import TfenvError
from tfenv.files import delete_tree
from tfenv.install import tree
from tfenv.install.cache import Entry, packages_dir
from tfenv.install.fetch import not_in_cache, unpack_into_cache
from tfenv.install.sharing import writing
from tfenv.install.tree import Tree
from tfenv.install.workers import Stop
from tfenv.platforms import current_platform
from tfenv.process import run_child
from tfenv.progress import Progress
from tfenv.sources import Sources, load_sources
from tfenv.uv import run_uv

_LINES_SHOWN = 15
_COMPILER_HINT = (
    "Install one (build-essential on Debian and Ubuntu, `xcode-select --install` on macOS, "
    "the Microsoft C++ Build Tools on Windows), or choose a version that has a wheel."
)
_ABSENT = r"(?:No such file or directory|not found)"
_COMPILER = r"(?:[\w./-]*[/-])?(?:gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?|cl\.exe)"
# What a failed build lacks: (a pattern for its output, the thing, the cure). The first match counts.
_LACKS = (
    (r"Microsoft Visual C\+\+ [\d.]+ (or greater )?is required", "a C compiler", _COMPILER_HINT),
    (r"xcrun: error|No CMAKE_C(XX)?_COMPILER|Unknown compiler\(s\)", "a C compiler", _COMPILER_HINT),
    (
        rf"(?:command|execute) '{_COMPILER}'.*{_ABSENT}|{_ABSENT}: '{_COMPILER}'",
        "a C compiler",
        _COMPILER_HINT,
    ),
    (r"can't find Rust compiler|Cargo, the Rust package manager", "a Rust compiler", "Install Rust."),
    (
        r"(?:fatal error: '?|Cannot open include file: ')(?P<name>[\w./+-]+\.h\w*)",
        "the header {name}",
        "Install the development package that has {name}, or choose a version that has a wheel.",
    ),
    (r"cannot find -l(?P<name>[\w.+-]+)", "the library {name}", "Install its development package."),
    (
        rf"command '(?P<name>[^']+)' failed: {_ABSENT}",
        "the program {name}",
        "Install {name}, or choose a version that has a wheel.",
    ),
    (
        r"(?P<name>[\w.+-]+)(?:: (?:command )?not found| executable not found| must be installed)",
        "the program {name}",
        "Install {name}, or choose a version that has a wheel.",
    ),
    (
        r"No module named '(?P<name>[\w.]+)'",
        "the module {name}, which it does not declare",
        "Choose a version that has a wheel, or that lists {name} among its build requirements.",
    ),
)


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
    if offline and entry.package.kind == "git":
        raise not_in_cache([entry])
    sources = load_sources()
    folder = packages_dir() / entry.name  # the plain spelling, which every build tool can read
    work = folder / "work"
    delete_tree(work)
    work.mkdir()
    try:
        with progress.step(f"Building {entry.label}"):
            source = (
                _checkout(entry, work, sources)
                if entry.package.kind == "git"
                else folder / entry.archive.name
            )
            options = ["--wheel", "--python", str(python), "--out-dir", str(work / "out")]
            finished = run_uv(
                ["build", *options, *["--offline"] * offline, str(source)], sources=sources, cwd=work
            )
            wheels = list(work.glob("out/*.whl"))
            if finished.returncode or not wheels:
                if offline and "network was disabled" in " ".join(finished.stderr.lower().split()):
                    raise not_in_cache([entry], "lacks a built wheel of")
                raise build_failure(entry.label, sources.redact(finished.stdout + finished.stderr))
        if entry.target.platform != current_platform() and not wheels[0].name.endswith("-none-any.whl"):
            raise TfenvError(
                f"{entry.label} has compiled parts, which must be built on {entry.target.platform}",
                hint=f"Run `tfenv cache fetch` on a connected {entry.target.platform} machine.",
            )
        wheel = wheels[0].replace(tree.emptied(entry.built) / wheels[0].name)
        tree.seal(entry.built)
        return wheel
    finally:
        delete_tree(entry.folder / "work")


def build_failure(label: str, output: str) -> TfenvError:
    context = "\n".join([line for line in output.splitlines() if line.strip()][-_LINES_SHOWN:])
    for pattern, thing, cure in _LACKS:
        if match := re.search(pattern, output[-100_000:]):
            return TfenvError(
                f"Cannot build {label} from source: it needs {thing.format_map(match.groupdict())}",
                context=context,
                hint=cure.format_map(match.groupdict()),
            )
    hint = "The end of its build log is above. Choose a version that has a wheel for this Python."
    return TfenvError(f"Cannot build {label} from source", context=context, hint=hint)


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
    git(["clone", "--quiet", "--no-checkout", "--", package.url.removeprefix("git+"), clone])
    checkout: list[str | Path] = ["-C", clone, "checkout", "--quiet", "--detach", f"{package.commit}^0"]
    if not re.fullmatch(r"[0-9a-fA-F]{40,64}", package.commit) or ".." in Path(package.subdirectory).parts:
        raise TfenvError(f"The lock names no valid commit and folder for {package.name}", hint="Lock again.")
    if not git(checkout, required=False):  # on no branch, as that of a pull request is
        git(["-C", clone, "fetch", "--quiet", "origin", package.commit])
        git(checkout)
    git(["-C", clone, "submodule", "update", "--quiet", "--init", "--recursive"])
    return clone / package.subdirectory.lstrip("/\\")
