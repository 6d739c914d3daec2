"""This module chooses the installs that `scripts/names.py` measures, and makes them with uv."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from tfenv.errors import TfenvError
from tfenv.matrix import Matrix
from tfenv.matrix.versions import series_of
from tfenv.network.uv import run_uv

PLATFORM = "linux-64"
PYTHONS = ("3.13", "3.12", "3.10", "3.7")  # an install gets the first of these that it has wheels for
OLDEST_WITH_CPU_WHEEL = Version("2.1")  # `tensorflow-cpu` has the same names, and is much smaller
OLDEST_WITH_OWN_KERAS = Version("2.6")  # from here on, TensorFlow requires the package `keras`

# The releases of stand-alone Keras, by the series of TensorFlow that they are measured beside.
STAND_ALONE_KERAS = {
    "1.13": ("2.0.5", "2.0.9", "2.1.2", "2.1.6", "2.2.0", "2.2.4"),
    "1.15": ("2.2.5", "2.3.1"),
    "2.3": ("2.4.3",),
}

# The last patch of each series of these libraries, by the Python that it is measured on.
OTHER_RELEASES = {
    "numpy": {
        "3.7": "1.14.6 1.15.4 1.16.6 1.17.5 1.18.5 1.19.5 1.20.3 1.21.6",
        "3.10": "1.22.4 1.23.5 1.24.4 1.25.2 1.26.4 2.0.2 2.1.3 2.2.6",
        "3.13": "2.3.5 2.4.6 2.5.5 2.6.0",
    },
    "scipy": {
        "3.7": "1.1.0 1.2.3 1.3.3 1.4.1 1.5.4 1.6.3 1.7.3",
        "3.10": "1.8.1 1.9.3 1.10.1 1.11.4 1.12.0 1.13.1 1.14.1 1.15.3",
        "3.13": "1.16.3 1.17.1 1.18.1",
    },
    "pillow": {
        "3.7": "5.4.1 6.2.2 7.2.0 8.4.0 9.5.0",
        "3.10": "10.0.1 10.4.0 11.3.0 12.3.0",
        "3.13": "13.0.0",
    },
}

# What a library needs beside it to show all its names: `scipy.misc.imread` exists only with Pillow.
BESIDE = {("scipy", "3.7"): ("pillow", "numpy<1.20"), ("scipy", "3.10"): ("pillow", "numpy<1.24")}


@dataclass(frozen=True)
class Install:
    """One environment, and the libraries to measure in it."""

    library: str
    release: str  # as the table names it
    python: str
    requirements: tuple[str, ...]
    limits: tuple[str, ...]  # arguments of `uv pip install` that hold for all that goes into the environment
    brings_keras: bool = False
    keras_releases: tuple[str, ...] = ()  # each is then installed in turn, and measured

    @property
    def name(self) -> str:
        """Its name on the command line and in the work folder, such as `tensorflow-2.10`."""
        return f"{self.library}-{self.release}"


def list_installs(matrix: Matrix) -> list[Install]:
    """Return every install that the tables come from. Those of one library are in order of age."""
    installs = [_plan_tensorflow(release.series, matrix) for release in matrix.releases]
    for library, releases_by_python in OTHER_RELEASES.items():
        for python, releases in releases_by_python.items():
            for release in releases.split():
                requirements = (f"{library}=={release}", *BESIDE.get((library, python), ()))
                installs.append(Install(library, release, python, requirements, limits=("--no-build",)))
    return installs


def create_environment(install: Install, prefix: Path, work: Path) -> Path:
    """Make an install's environment, and return its Python."""
    _run_uv(["venv", "--clear", "--python", str(_get_python(install.python, work)), str(prefix)], work)
    python = prefix / "bin" / "python"
    add_packages(python, [*install.requirements, *install.limits], work)
    return python


def add_packages(python: Path, arguments: Sequence[str], work: Path) -> None:
    """Install packages into the environment of this Python."""
    _run_uv(["pip", "install", "--python", str(python), *arguments], work)


def _plan_tensorflow(series: Version, matrix: Matrix) -> Install:
    """Plan the last patch of a series, with the packages of its era and with tfenv's caps."""
    patch = max(version for version in matrix.versions if series_of(version) == series)
    python = next(python for python in PYTHONS if Version(python) in matrix.pythons(patch, PLATFORM))
    distribution = "tensorflow-cpu" if series >= OLDEST_WITH_CPU_WHEEL else "tensorflow"
    limits = ["--exclude-newer", str(matrix.era(patch))]
    for cap in matrix.caps_for(patch, tools=True):
        limits.append(cap.line)
        if cap.current:
            limits += ["--exclude-newer-package", f"{cap.name}=false"]
    return Install(
        library="tensorflow",
        release=str(series),
        python=python,
        requirements=(f"{distribution}=={patch}",),
        limits=tuple(limits),
        brings_keras=series >= OLDEST_WITH_OWN_KERAS,
        keras_releases=STAND_ALONE_KERAS.get(str(series), ()),
    )


def _get_python(version: str, work: Path) -> Path:
    """Return a Python from conda-forge, and install it first if this is its first use."""
    prefix = work / "pythons" / version
    if not prefix.exists():
        command = ["micromamba", "create", "--quiet", "--yes", "--root-prefix", str(work / "mamba")]
        command += ["--prefix", str(prefix), "--channel", "conda-forge", f"python={version}"]
        subprocess.run(command, check=True)
    return prefix / "bin" / "python"


def _run_uv(arguments: Sequence[str], work: Path) -> None:
    result = run_uv([*arguments, "--cache-dir", str(work / "uv")])
    if result.returncode != 0:
        raise TfenvError(
            f"`uv {' '.join(arguments)}` failed",
            context=result.stderr,
            hint="Run the script again. It keeps what it has measured.",
        )
