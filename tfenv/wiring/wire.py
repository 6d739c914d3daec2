"""This module writes an environment's wiring, and tells whether the wiring that it has is current."""

from pathlib import Path

from tfenv.errors import TfenvError
from tfenv.platforms import site_packages_in
from tfenv.target import Target
from tfenv.util.files import write_atomically
from tfenv.wiring.add_on_variables import add_on_variables_file
from tfenv.wiring.conda_hook import conda_hook_files
from tfenv.wiring.cuda_hook import (
    OWN_LIBDEVICE,
    cuda_hook_files,
    find_misplaced_libdevice,
    is_equivalent_hook,
)
from tfenv.wiring.project_paths import project_paths_file
from tfenv.wiring.search_path import program_path_files, python_dll_files


def wire(prefix: Path, target: Target, *, with_conda_packages: bool = False) -> None:
    """Make the environment's Python find its own CUDA, DLLs and programs, whoever starts it.

    `with_conda_packages` says that the user asked for conda packages, such as ffmpeg, which it must find too.
    """
    contents = _wiring_contents(prefix, target)
    if with_conda_packages:
        contents |= {prefix / name: content for name, content in conda_hook_files(target).items()}
    for path, content in contents.items():
        try:
            if not _has_content(path, content):
                write_atomically(path, content)
        except OSError as error:
            raise TfenvError(
                f"Cannot write {path}: {error.strerror}",
                hint="Run this as the environment's owner, and check that its disk has room.",
            ) from error


def wiring_files(prefix: Path, target: Target) -> tuple[Path, ...]:
    """Return the files of the wiring. Most environments with no CUDA need none.

    Those for conda packages, add-ons and a project's own code are listed only if the environment has them.
    """
    optional_files = [prefix / name for name in conda_hook_files(target)]
    optional_files.append(project_paths_file(prefix, target))
    optional_files.append(add_on_variables_file(prefix, target))
    return (*_wiring_contents(prefix, target), *(path for path in optional_files if path.exists()))


def stale_wiring(prefix: Path, target: Target) -> tuple[Path, ...]:
    """Return the files that are missing, damaged or out of date.

    A hook from an older tfenv is not out of date if it behaves as today's does.
    """
    stale_files = []
    for path, content in _wiring_contents(prefix, target).items():
        if not _has_content(path, content) and not is_equivalent_hook(path):
            stale_files.append(path)
    return tuple(stale_files)


def missing_program_wiring(prefix: Path, target: Target) -> bool:
    """Tell whether this release needs its programs on PATH, and the environment does not put them there."""
    site_packages = site_packages_in(prefix, target.python)
    return any(not (site_packages / name).exists() for name in program_path_files(target))


def _wiring_contents(prefix: Path, target: Target) -> dict[Path, bytes]:
    """Return each file of the wiring with its content, in the order in which to write them."""
    site_packages = site_packages_in(prefix, target.python)
    contents = {}
    libdevice = find_misplaced_libdevice(prefix, target)
    if libdevice:
        contents[site_packages / OWN_LIBDEVICE] = libdevice.read_bytes()
    files = python_dll_files(target) | program_path_files(target) | cuda_hook_files(target)
    for name, content in files.items():
        contents[site_packages / name] = content
    return contents


def _has_content(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
