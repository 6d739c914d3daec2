"""This module runs the tools that tfenv is timed beside. Each installs the packages of tfenv's own lock."""

import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import tomlkit
from bench_measure import Command, Cost, measure
from bench_workspace import Workspace
from packaging.version import Version
from uv import find_uv_bin

from tfenv.cache.entries import cache_entries
from tfenv.cache.unpacked_packages import ensure_unpacked
from tfenv.install.conda import link_conda_packages
from tfenv.lock.model import PlatformLock
from tfenv.lock.solving.conda import solve_conda
from tfenv.network.settings import load_network_settings
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.util.files import delete_tree

# With these, pixi and uv do as tfenv does: they trust the system's certificates and download no Python.
_PEER_VARIABLES = {"PIXI_TLS_ROOT_CERTS": "system", "UV_SYSTEM_CERTS": "1", "UV_PYTHON_DOWNLOADS": "never"}
# pixi maps conda's names to PyPI's. Without a file for that, even an empty one, it asks a web service.
_PIXI_NAME_MAP = "map.json"
_PIXI_ARCHIVE_URL = re.compile(r"- (?:conda|pypi): (http\S+)")  # a line of pixi.lock
_ORIGIN = re.compile(r"https?://[^/\s]+")


class Pixi:
    """A runner of `pixi install`, in a new project each time."""

    def __init__(self, program: Path, lock: PlatformLock, workspace: Workspace) -> None:
        self._program = program
        self._workspace = workspace
        self._folder = workspace.root / "pixi"
        self._manifest = _render_pixi_manifest(lock)
        self._lock_text = ""

    def install_with_empty_cache(self) -> Cost:
        """Solve, download and install."""
        self._workspace.clear_folder("pixi")
        return self._run(self._create_project(), "install")

    def install_from_earlier_lock(self) -> Cost:
        """Install from the lock and the cache that an earlier install left."""
        project = self._create_project()
        earlier_lock = next(self._folder.glob("p*/pixi.lock"))
        shutil.copy(earlier_lock, project)
        return self._run(project, "install", "--frozen")

    def write_lock(self) -> list[str]:
        """Solve for `install_from_mirror`, and return the addresses of the archives that pixi chose."""
        self._workspace.clear_folder("pixi")
        project = self._create_project()
        self._run(project, "lock")
        self._lock_text = (project / "pixi.lock").read_text()
        return _PIXI_ARCHIVE_URL.findall(self._lock_text)

    def install_from_mirror(self, address: str) -> Cost:
        """Install the lock with an empty cache, and with every address in it changed to the mirror's."""
        self._workspace.clear_folder("pixi")
        project = self._create_project()
        (project / "pixi.lock").write_text(_ORIGIN.sub(address, self._lock_text))
        return self._run(project, "install", "--frozen")

    def _create_project(self) -> Path:
        project = self._folder / f"p{self._workspace.next_number()}"
        project.mkdir()
        (project / _PIXI_NAME_MAP).write_text("{}")
        (project / "pixi.toml").write_text(self._manifest)
        return project

    def _run(self, project: Path, *arguments: str) -> Cost:
        variables = {**_PEER_VARIABLES, "PIXI_CACHE_DIR": str(self._folder / "cache")}
        return measure([[self._program, *arguments]], variables, cwd=project)


class Micromamba:
    """A runner of `micromamba create` for the conda packages, followed by `pip install` for the wheels."""

    def __init__(self, program: Path, lock: PlatformLock, workspace: Workspace) -> None:
        self._program = program
        self._lock = lock
        self._workspace = workspace

    def install_with_empty_cache(self) -> Cost:
        """Solve, download and install. Delete the result afterwards, which is not timed."""
        folder = self._workspace.clear_folder("micromamba")
        prefix = folder / "env"

        create: list[str | Path] = [self._program, "create", "-y", "-p", prefix, "-c", "conda-forge"]
        ca_bundle = load_network_settings().combine_ca_bundles()
        if ca_bundle:
            create += ["--ssl-verify", str(ca_bundle)]
        create += _conda_pins(self._lock)
        python = prefix / "bin" / "python"
        pip_install: Command = [python, "-m", "pip", "install", "--no-deps", *_wheel_pins(self._lock)]
        variables: dict[str, str | Path] = {
            "MAMBA_ROOT_PREFIX": folder,
            "CONDA_PKGS_DIRS": folder / "pkgs",
            "PIP_CACHE_DIR": folder / "pip",
            "PIP_CONSTRAINT": os.devnull,  # the machine's own constraints might forbid these versions
        }
        cost = measure([create, pip_install], variables, cwd=folder)

        # Deleting the folder alone would leave the environment in conda's list.
        remove: Command = [self._program, "env", "remove", "-y", "-p", prefix]
        measure([remove], {"MAMBA_ROOT_PREFIX": folder}, cwd=folder)
        delete_tree(folder)
        return cost


class Uv:
    """A runner of `uv venv` and `uv pip install`, on a Python that is installed beforehand."""

    def __init__(self, lock: PlatformLock, workspace: Workspace) -> None:
        self._workspace = workspace
        self._python = _install_conda_packages(lock, workspace.clear_folder("python")) / "python"
        self._requirements_file = workspace.root / "requirements.txt"
        self._requirements_file.write_text(_render_hashed_requirements(lock))

    def install_with_empty_cache(self, *, compile_bytecode: bool, index: str | None = None) -> Cost:
        """Download the wheels, and install them into a new environment."""
        self._workspace.clear_folder("uv")
        return self.install(compile_bytecode=compile_bytecode, index=index)

    def install(self, *, compile_bytecode: bool, index: str | None = None) -> Cost:
        """Install the wheels into a new environment, from the cache if they are there."""
        folder = self._workspace.root / "uv"
        prefix = folder / f"e{self._workspace.next_number()}"
        uv = find_uv_bin()
        create: Command = [uv, "venv", "--python", self._python, prefix]
        install: list[str | Path] = [uv, "pip", "install", "--python", prefix]
        install += ["--no-deps", "-r", self._requirements_file]
        if compile_bytecode:
            install.append("--compile-bytecode")
        if index:
            install += ["--default-index", index]
        return measure([create, install], {**_PEER_VARIABLES, "UV_CACHE_DIR": folder / "cache"}, cwd=folder)


def install_conda_tools(lock: PlatformLock, prefix: Path) -> Path:
    """Install conda-forge's newest pixi and micromamba, and return the folder of their programs."""
    # The tools may need a newer glibc or macOS than the lock's TensorFlow does.
    min_os = Version("2.28" if sys.platform == "linux" else "13.0")
    target = replace(lock.target, min_os=min_os)
    plan = Plan(target, conda_specs=("pixi", "micromamba"), requirements=())
    packages = solve_conda(plan, load_network_settings())
    return _install_conda_packages(PlatformLock(target, tuple(packages)), prefix)


def _install_conda_packages(lock: PlatformLock, prefix: Path) -> Path:
    """Install a lock's conda packages, and return the folder of their programs.

    This goes through the user's own cache, so that it warms none of the caches under test.
    """
    entries = [entry for entry in cache_entries(lock) if entry.package.kind == "conda"]
    ensure_unpacked(entries, Progress(), offline=False)
    link_conda_packages(entries, prefix)
    return prefix / "bin"


def _conda_pins(lock: PlatformLock) -> list[str]:
    return [f"{package.name}=={package.version}" for package in lock.conda_packages]


def _wheel_pins(lock: PlatformLock) -> list[str]:
    return [f"{package.name}=={package.version}" for package in lock.python_packages]


def _render_hashed_requirements(lock: PlatformLock) -> str:
    lines = []
    for package in lock.python_packages:
        lines.append(f"{package.name}=={package.version} --hash=sha256:{package.sha256}\n")
    return "".join(lines)


def _render_pixi_manifest(lock: PlatformLock) -> str:
    # conda's pip brings a few Python packages of its own, and pixi refuses another version of those.
    plan = Plan(lock.target, conda_specs=tuple(_conda_pins(lock)), requirements=())
    names_from_conda = {package.name for package in solve_conda(plan, load_network_settings())}
    wheels = [package for package in lock.python_packages if package.name not in names_from_conda]
    manifest = {
        "workspace": {
            "channels": ["conda-forge"],
            "platforms": [lock.target.platform],
            "conda-pypi-map": {"conda-forge": _PIXI_NAME_MAP},
        },
        "dependencies": {package.name: f"=={package.version}" for package in lock.conda_packages},
        "pypi-dependencies": {package.name: f"=={package.version}" for package in wheels},
    }
    return tomlkit.dumps(manifest)
