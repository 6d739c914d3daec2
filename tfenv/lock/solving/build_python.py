"""This module provides the planned Python on the machine that locks, so that build scripts run with it.

It is downloaded only when a lock first has to run a build script, and the cache keeps it.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypedDict

from packaging.version import Version

from tfenv.errors import TfenvError
from tfenv.lock.model import Package
from tfenv.lock.solving.conda import solve_conda
from tfenv.lock.solving.conda_child import open_client
from tfenv.lock.solving.conda_python import is_python_package
from tfenv.network.rattler import ChildInterrupted, call_in_child
from tfenv.network.rattler_routes import Route, run_on_route
from tfenv.network.settings import NetworkSettings
from tfenv.plan.model import Plan
from tfenv.platforms import current_platform, interpreter_in
from tfenv.target import Target
from tfenv.util.files import delete_tree
from tfenv.util.paths import cache_dir

BUILDS_FOLDER = "builds-v1"

_DOWNLOAD_TIMEOUT_FACTOR = 20  # rattler's limit covers a whole download


class BuildPython(NamedTuple):
    """An interpreter that runs on this machine."""

    path: Path
    version: Version  # such as 3.7


class _InstallTask(TypedDict):
    """What the parent asks of the child. It travels as JSON."""

    prefix: str
    download_folder: str
    packages: list[dict[str, str]]  # the `name`, `version`, `filename`, `url` and `sha256` of each
    verify_tls: bool
    timeout: int  # in seconds


def provide_build_python(target: Target, settings: NetworkSettings) -> BuildPython:
    """Return the target's Python, or tfenv's own if the channel cannot give that one for this machine."""
    own = BuildPython(Path(sys.executable), Version(f"{sys.version_info.major}.{sys.version_info.minor}"))
    if own.version == target.python:
        return own
    from filelock import FileLock  # slow to import, and most locks build nothing

    folder = cache_dir() / BUILDS_FOLDER / f"python-{target.python}-{current_platform()}"
    folder.mkdir(parents=True, exist_ok=True)
    prefix, marker = folder / "prefix", folder / "ready"
    with FileLock(folder / "python.lock"):
        # A conda prefix has its path written into its files, so a cache that has moved needs a new one.
        if not marker.is_file() or marker.read_text(encoding="utf-8") != str(prefix):
            try:
                _install_python(target, prefix, settings)
            except ChildInterrupted:
                raise
            except TfenvError:
                return own
            marker.write_text(str(prefix), encoding="utf-8")
    return BuildPython(interpreter_in(prefix), target.python)


def _install_python(target: Target, prefix: Path, settings: NetworkSettings) -> None:
    this_machine = replace(target, platform=current_platform(), cuda=None, min_os=None)
    plan = Plan(this_machine, conda_specs=(f"python {target.python}.*",), requirements=())
    # Each build installs its own tools.
    packages = [package for package in solve_conda(plan, settings) if not is_python_package(package)]
    run_on_route(partial(_install_packages, packages, prefix, settings), packages[0].index, settings)


def _install_packages(packages: list[Package], prefix: Path, settings: NetworkSettings, route: Route) -> None:
    records = [
        {
            "name": package.name,
            "version": package.version,
            "filename": package.filename,
            "url": route.to_rattler(package.url),
            "sha256": package.sha256,
        }
        for package in packages
    ]
    downloads = prefix.with_name("downloads")
    task = _InstallTask(
        prefix=str(prefix),
        download_folder=str(downloads),
        packages=records,
        verify_tls=settings.verify_conda,
        timeout=round(settings.timeout) * _DOWNLOAD_TIMEOUT_FACTOR,
    )
    delete_tree(prefix)
    try:
        call_in_child(_install_with_rattler, task, variables=route.variables)
    finally:
        delete_tree(downloads)
        delete_tree(prefix / "conda-meta")  # its records hold the addresses, with their logins


async def _install_with_rattler(task: _InstallTask) -> None:
    import rattler  # only the child process may import it

    records = []
    for package in task["packages"]:
        channel, subdir, _filename = package["url"].rsplit("/", 2)
        build = package["filename"].rpartition("-")[2].removesuffix(".conda").removesuffix(".tar.bz2")
        record = rattler.PackageRecord(
            name=package["name"],
            version=package["version"],
            build=rattler.BuildString(build),
            build_number=0,
            subdir=subdir,
            sha256=bytes.fromhex(package["sha256"]) or None,
        )
        records.append(rattler.RepoDataRecord(record, package["filename"], package["url"], f"{channel}/"))
    await rattler.install(
        records,
        task["prefix"],
        cache_dir=Path(task["download_folder"]),
        installed_packages=[],
        execute_link_scripts=False,
        show_progress=False,
        client=open_client(verify_tls=task["verify_tls"], timeout=task["timeout"]),
    )
