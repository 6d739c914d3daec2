"""This module tells the user which of a platform's packages will be built from source."""

from packaging.specifiers import SpecifierSet

from tfenv.lock.model import Package, PlatformLock
from tfenv.lock.solving.by_date.releases import ReleaseIndex
from tfenv.lock.solving.prefer_wheels import is_from_index
from tfenv.lock.solving.source_metadata import known_source_packages, read_learned_metadata
from tfenv.progress import Progress
from tfenv.target import Target
from tfenv.util.words import join_words


def report_source_packages(locked: PlatformLock, index: ReleaseIndex, progress: Progress) -> None:
    """List the source packages in one line, which is a warning if a compiler is probably needed.

    The ones that TensorFlow itself needs are left out, since they are known to build anywhere.
    """
    sources = [
        package
        for package in locked.python_packages
        if package.kind != "wheel" and (package.name, package.version) not in known_source_packages()
    ]
    if not sources:
        return
    target = locked.target
    labels = join_words(f"{package.name} {package.version}" for package in sources)
    line = f"On {target.platform}, {labels} will be built from source."
    compiled = [package.name for package in sources if needs_compiler(package, target, index)]
    if not compiled:
        progress.note(line)
        return
    progress.warn(
        f"{line} Building {join_words(compiled)} probably needs a C compiler. "
        f"Install one there, or choose versions that have wheels for Python {target.python}."
    )


def needs_compiler(package: Package, target: Target, index: ReleaseIndex) -> bool:
    """Judge by the archive's files if tfenv has seen them, and else by the wheels for other platforms."""
    if not is_from_index(package):
        return False
    learned = read_learned_metadata(target, index.settings).get((package.name, package.version))
    if learned:
        return learned.has_compiled_code
    releases = index.list_releases(package.name, target, SpecifierSet(f"=={package.version}"))
    return any(release.is_compiled for release in releases)
