"""This module fills the cache for a later install that has no network."""

import tempfile
from pathlib import Path

from tfenv.cache.entries import cache_entries
from tfenv.cache.fetch import fetch
from tfenv.cache.file_locks import claim_entries, exclusive_entry_access
from tfenv.cache.source_builds import build_wheel, find_built_wheel
from tfenv.cache.unpacked_packages import ensure_unpacked
from tfenv.errors import TfenvError
from tfenv.install.local_packages import check_local_folder, fetch_build_tools
from tfenv.install.scratch_python import python_and_its_dependencies, set_up_scratch_python
from tfenv.install.space import check_space
from tfenv.lock.model import PlatformLock
from tfenv.lock.solver_files import claim_solver_files
from tfenv.network.settings import load_network_settings
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.util.workers import StopSignal


def prefetch(platform_lock: PlatformLock, progress: Progress, *, project_dir: Path | None = None) -> None:
    """Download and check every package. Build the source packages too, since a build needs the network.

    The lock's local folders are relative to `project_dir`. The cache gets the tools that build them.
    """
    check_space(platform_lock, prefix=None)
    entries = cache_entries(platform_lock)
    with claim_entries(entries, progress):
        fetch(entries, progress, offline=False, download_only=True)
        unbuilt = [entry for entry in entries if entry.is_source and not find_built_wheel(entry)]
        if not unbuilt and not platform_lock.local_packages:
            return
        # The Python for another platform, and the build tools, are among the solvers' files.
        with claim_solver_files(progress), tempfile.TemporaryDirectory(prefix="tfenv-python-") as scratch:
            python = _set_up_build_python(platform_lock, Path(scratch), progress)
            for entry in unbuilt:
                with exclusive_entry_access(entry, progress, StopSignal()):
                    if not find_built_wheel(entry):  # another run may have just built it
                        build_wheel(entry, python, progress)
            _fetch_tools_of_local_packages(platform_lock, project_dir, python, progress)


def _fetch_tools_of_local_packages(
    platform_lock: PlatformLock, project_dir: Path | None, python: Path, progress: Progress
) -> None:
    """Fetch the tools that build each local package, and warn where `--offline` may lack them.

    The rest of the cache is of use without them, and this machine may not have the folders at all.
    """
    platform = platform_lock.target.platform
    for package in platform_lock.local_packages:
        try:
            check_local_folder(package, project_dir)
            fetch_build_tools(package, project_dir, python, progress)
        except TfenvError as error:
            progress.warn(f"{error}. So the cache may lack the tools that build it, which `--offline` needs.")
            progress.detail(error.context)
            continue
        if platform != current_platform():
            progress.warn(
                f"The tools that build {package.name} were downloaded for this machine, and {platform} may "
                f"need others. To be sure, run `tfenv cache fetch` on a {platform} machine."
            )


def _set_up_build_python(platform_lock: PlatformLock, scratch: Path, progress: Progress) -> Path:
    """Return a Python to build wheels with: the lock's own, or else the same version for this machine."""
    if platform_lock.target.platform != current_platform():
        from tfenv.lock.solving.build_python import provide_build_python  # slow to import, and rarely needed

        # It can build pure Python, and any other wheel is refused.
        return provide_build_python(platform_lock.target, load_network_settings()).path
    python_entries = python_and_its_dependencies(cache_entries(platform_lock))
    ensure_unpacked(python_entries, progress, offline=False)
    with progress.step(f"Setting up Python {platform_lock.target.python} to build packages"):
        return set_up_scratch_python(python_entries, scratch, platform_lock.target)
