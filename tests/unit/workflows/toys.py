"""This module has the tiny packages that the workflow tests install, and ways to look at the result."""

import json
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# The channel has no Python unless a test adds one, so environments use the Python that runs the tests.
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
TENSORFLOW = "2.22.0"  # This release supports every Python that tfenv does.
NEWER_THAN_THE_MATRIX = "2.35.0"
FLAGS = ("--tf", TENSORFLOW, "--python", PYTHON, "--device", "cpu", "--backend", "pip")
LOCK = Path("pylock.toml")

_MODULE_THAT_NAMES_ITS_FOLDER = "import pathlib\n__version__ = pathlib.Path(__file__).parents[1].name\n"
_EDITABLE_BACKEND = """
import os, zipfile
def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    files = {
        "NAME.pth": os.path.abspath("src"),
        "NAME-1.0.dist-info/METADATA": "Metadata-Version: 2.1\\nName: NAME\\nVersion: 1.0\\n",
        "NAME-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        "NAME-1.0.dist-info/RECORD": "",
    }
    files["NAME-1.0.dist-info/RECORD"] = "".join(name + ",,\\n" for name in files)
    with zipfile.ZipFile(os.path.join(wheel_directory, "NAME-1.0-py3-none-any.whl"), "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "NAME-1.0-py3-none-any.whl"
"""


def publish(registry, name, version, *requires):
    """Put a wheel on the index. Its only module knows its version, and does nothing else."""
    registry.wheel(name, version, *requires, modules={f"{name}/__init__.py": f"__version__ = {version!r}\n"})


def publish_conda_python(registry, subdir):
    """Put a Python and a pip on the channel. The Python is a script for Linux, which starts the real one."""
    real_python = Path(sys.executable).resolve()
    # With these files, the real Python takes the conda prefix for its own.
    launcher = f'#!/bin/bash\nexec -a "$0" {shlex.quote(str(real_python))} "$@"\n'
    python_files = {"bin/python": launcher, "pyvenv.cfg": f"home = {real_python.parent}\n"}
    pip_files = {f"lib/python{PYTHON}/site-packages/pip/__init__.py": "__version__ = 'from conda'\n"}
    registry.conda("python", f"{PYTHON}.0", subdir=subdir, files=python_files)
    registry.conda("pip", "26.0", "python", subdir=subdir, files=pip_files)


def stock(registry):
    publish(registry, "tensorflow", TENSORFLOW, "numpy>=2")
    publish(registry, "tensorboard", "2.21.0")
    publish(registry, "numpy", "2.1.0")
    publish(registry, "pip", "26.0")
    publish(registry, "pandas", "2.2.0", "numpy")
    publish(registry, "tqdm", "4.0")
    publish(registry, "ipykernel", "6.0", "ipython")
    publish(registry, "ipython", "8.22.0")
    publish(registry, "antique", "1.0", "numpy<2")  # This one cannot be installed beside TensorFlow.


def write_local_package(folder, name, *requires):
    """Write a package whose build needs nothing from an index. Its `__version__` is its own folder."""
    folder = Path(folder)
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / "src" / f"{name}.py").write_text(_MODULE_THAT_NAMES_ITS_FOLDER)
    (folder / "backend.py").write_text(_EDITABLE_BACKEND.replace("NAME", name))
    (folder / "pyproject.toml").write_text(
        f'[project]\nname = "{name}"\nversion = "1.0"\ndependencies = {json.dumps(requires)}\n'
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )


def write_project(*packages, device="cpu", more=""):
    lines = [
        "# The team wrote this comment.",
        'name = "study"',
        f'tf = "{TENSORFLOW}"',
        f'python = "{PYTHON}"',
        f'device = "{device}"',
        'backend = "pip"',
        f"packages = {json.dumps(packages)}",
    ]
    Path("tfenv.toml").write_text("\n".join(lines) + "\n" + more)


def contents(*paths):
    """Return the bytes of each file, to compare before and after a command."""
    return {path: path.read_bytes() for path in paths}


@dataclass(frozen=True)
class Environment:
    """This is an environment as `tfenv create --json` describes it."""

    name: str
    prefix: Path
    interpreter: Path
    lockfile: Path
    installed: bool  # It is false if the command found nothing to do.

    @classmethod
    def described_by(cls, answer):
        paths = [Path(answer[key]) for key in ("prefix", "interpreter", "lockfile")]
        return cls(answer["name"], *paths, answer["installed"])

    def version_of(self, name):
        """Import a package with the environment's own Python. Return None if it is not there."""
        command = [self.interpreter, "-I", "-B", "-c", f"import {name}; print({name}.__version__)"]
        done = subprocess.run(command, capture_output=True, text=True)
        if f"No module named {name!r}" in done.stderr:
            return None
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def folder_of(self, name):
        return next(self.prefix.rglob(f"site-packages/{name}"))

    def leave_notes(self):
        """Put a file of the user's into the environment. No rebuild would keep it."""
        notes = self.prefix / "notes.txt"
        notes.write_text("These are mine.")
        return notes
