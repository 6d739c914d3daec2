"""This module installs a lock's local folders as editable packages, with uv.

uv installs each one into a scratch folder, and tfenv moves its files into the environment. If uv wrote
there itself, it could overwrite a file that is a hard link into the cache.
"""

import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfenv.cache.contents import UV_FOLDER
from tfenv.cache.tree import walk_files
from tfenv.errors import BadRequest, TfenvError
from tfenv.install.editable_paths import escape_pth_files
from tfenv.install.editables import folder_of
from tfenv.install.layout import Layout
from tfenv.install.linking import place_files
from tfenv.lock.model import PlatformLock
from tfenv.lock.tool_errors import explain_build, explain_network_failure
from tfenv.platforms import meta_dir_in
from tfenv.progress import Progress
from tfenv.request import LocalPackage
from tfenv.store.activation import program_dirs
from tfenv.util.files import delete_tree
from tfenv.util.paths import cache_dir

_BUILD_FILES = ("pyproject.toml", "setup.py")
_UV_FILES = (".lock",)  # what uv leaves in the scratch folder for itself

# These match what uv prints when it fails.
_NETWORK_WAS_OFF = re.compile(r"network (was|is|connectivity is) disabled", re.IGNORECASE)
_DOWNLOAD_FAILED = re.compile(r"Failed to (fetch|download)")
_BUILD_RAN = re.compile(r"The build backend returned an error")
_NO_EDITABLE_HOOK = re.compile(r"has no attribute 'build_editable'")


def check_local_folders(platform_lock: PlatformLock, project_dir: Path | None) -> None:
    """Refuse a lock if one of its local folders is missing, or holds no package."""
    for package in platform_lock.local_packages:
        check_local_folder(package, project_dir)


def check_local_folder(package: LocalPackage, project_dir: Path | None) -> None:
    """Refuse a local package if its folder is missing, or holds no package."""
    folder = folder_of(package, project_dir)
    if any((folder / name).is_file() for name in _BUILD_FILES):
        return
    problem = "has no pyproject.toml and no setup.py" if folder.is_dir() else "does not exist"
    raise BadRequest(
        f"Cannot install {package.name} from {folder}: that folder {problem}",
        context=f"The lock names the folder as {package.path}.",
        hint=f"Put the package there. If you no longer need it, run `tfenv uninstall {package.name}`.",
    )


def install_local_packages(
    platform_lock: PlatformLock,
    layout: Layout,
    project_dir: Path | None,
    progress: Progress,
    *,
    offline: bool,
) -> None:
    """Install each local folder as editable, without its dependencies, which the lock has already."""
    scratch = meta_dir_in(layout.prefix) / "editable-build"
    for package in platform_lock.local_packages:
        with progress.step(f"Installing your package {package.name}"):
            try:
                _build_editable(
                    package,
                    folder_of(package, project_dir),
                    layout.python,
                    scratch,
                    program_folders=program_dirs(layout.prefix),
                    offline=offline,
                )
                if sys.platform == "win32":
                    escape_pth_files(scratch / layout.site_packages)
                names = [name for name in walk_files(scratch) if name not in _UV_FILES]
                place_files(scratch, layout.prefix, {name: name for name in names})
            finally:
                delete_tree(scratch)


def fetch_build_tools(
    package: LocalPackage, project_dir: Path | None, python: Path, progress: Progress
) -> None:
    """Put the tools that build a local package, such as setuptools, into the cache for `--offline`.

    This builds the package and drops the result, since only a build shows which tools it needs.
    """
    with (
        progress.step(f"Downloading the tools that build {package.name}"),
        tempfile.TemporaryDirectory(prefix="tfenv-editable-") as scratch,
    ):
        _build_editable(package, folder_of(package, project_dir), python, Path(scratch), offline=False)


def _build_editable(
    package: LocalPackage,
    folder: Path,
    python: Path,
    scratch: Path,
    *,
    program_folders: Sequence[Path] = (),
    offline: bool,
) -> None:
    """Install this package alone into the scratch folder, which is then laid out like an environment.

    The build can run the programs in `program_folders`, such as `gdal-config`.
    """
    from tfenv.network.uv import run_uv  # slow to import, and most locks have no local package

    command: list[str | Path] = ["pip", "install", "--python", python, "--prefix", scratch]
    # The folder is given as `.`, so that uv cannot take a character of its path for syntax.
    command += ["--no-deps", "--link-mode", "copy", "--editable", "."]
    if offline:
        command.append("--offline")
    if not _can_write_to_uv_cache():
        command.append("--no-cache")
    search_path = os.pathsep.join([*map(str, program_folders), os.environ.get("PATH", os.defpath)])
    result = run_uv(command, cwd=folder, variables={"PATH": search_path})
    if result.returncode:
        raise _explain_failure(package, folder, result.stderr, offline=offline)


def _can_write_to_uv_cache() -> bool:
    """Tell whether uv can use its part of the cache. Unlike tfenv, uv cannot work with a read-only one."""
    uv_cache = cache_dir() / UV_FOLDER
    existing = next(folder for folder in (uv_cache, *uv_cache.parents) if folder.exists())
    return os.access(existing, os.W_OK)


def _explain_failure(package: LocalPackage, folder: Path, output: str, *, offline: bool) -> TfenvError:
    if offline and _NETWORK_WAS_OFF.search(output):
        return TfenvError(
            f"Cannot install {package.name} with `--offline`: the tools that build it are not in the cache",
            context=output.strip(),
            hint="Run the command once without `--offline`, or run `tfenv cache fetch` in the project's "
            "folder on a machine with a network. The cache must be writable.",
        )
    if _DOWNLOAD_FAILED.search(output) and not _BUILD_RAN.search(output):
        return explain_network_failure(f"the tools that build {package.name}", output.strip())
    if _NO_EDITABLE_HOOK.search(output):
        return TfenvError(
            f"Cannot install {package.name} as editable: the tool that builds it is too old",
            context="An editable install needs setuptools 64 or later, and that needs Python 3.7 or later.",
            hint="Use Python 3.7 or later, and allow a newer tool under `[build-system]` in pyproject.toml. "
            "On Python 3.6, build the package with `flit_core`.",
        )
    alternative = "check that the package's build settings are right. Then run the same command again."
    return explain_build(f"Cannot build {package.name} from {folder}", output, alternative)
