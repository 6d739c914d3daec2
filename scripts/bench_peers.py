"""The tools that tfenv is timed beside, and their manifests for the same packages."""

import sys
from dataclasses import replace
from pathlib import Path

import tomlkit
from packaging.version import Version

from tfenv.cache.entries import entries_of
from tfenv.install.conda import link_conda
from tfenv.install.installer import cached_trees
from tfenv.lock.conda_solver import solve_conda
from tfenv.lock.model import PlatformLock
from tfenv.network.settings import load_sources
from tfenv.plan.model import Plan
from tfenv.progress import Progress

# Like tfenv, they trust the system's certificates and download no Python.
PEER_VARIABLES = {"PIXI_TLS_ROOT_CERTS": "system", "UV_SYSTEM_CERTS": "1", "UV_PYTHON_DOWNLOADS": "never"}


def wheel_pins(locked: PlatformLock) -> list[str]:
    return [f"{package.name}=={package.version}" for package in locked.python_packages]


def pixi_manifest(locked: PlatformLock) -> str:
    workspace = {
        "channels": ["conda-forge"],
        "platforms": [locked.target.platform],
        "conda-pypi-map": {"conda-forge": "map.json"},  # or pixi asks a name-mapping service
    }
    # conda's pip brings a few Python packages of its own, and pixi refuses another version of those.
    specs = tuple(f"{package.name}=={package.version}" for package in locked.conda_packages)
    brought = {package.name for package in solve_conda(Plan(locked.target, specs, ()), load_sources())}
    wheels = [package for package in locked.python_packages if package.name not in brought]
    return tomlkit.dumps(
        {
            "workspace": workspace,
            "dependencies": {package.name: f"=={package.version}" for package in locked.conda_packages},
            "pypi-dependencies": {package.name: f"=={package.version}" for package in wheels},
        }
    )


def install_peers(locked: PlatformLock, prefix: Path) -> Path:
    """The newest pixi and micromamba of conda-forge. Returns the folder of their programs."""
    target = replace(locked.target, min_os=Version("2.28" if sys.platform == "linux" else "13.0"))
    packages = solve_conda(Plan(target, ("pixi", "micromamba"), ()), load_sources())
    return install_conda(PlatformLock(target, tuple(packages)), prefix)


def install_conda(locked: PlatformLock, prefix: Path) -> Path:
    """Into the user's own cache, so that it warms none of those under test."""
    entries = [entry for entry in entries_of(locked) if entry.package.kind == "conda"]
    cached_trees(entries, Progress(), offline=False)
    link_conda(entries, prefix)
    return prefix / "bin"
