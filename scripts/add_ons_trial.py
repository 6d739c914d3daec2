"""This module installs one version of an add-on beside TensorFlow, and makes one call into it.

The versions of all other packages come from tfenv's own planner and resolver, so a trial holds what a user
would get. The trials of one TensorFlow share a hard-linked copy of its environment, in which uv changes only
the packages that differ.
"""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfenv import api
from tfenv.errors import BadRequest, TfenvError
from tfenv.host.model import Host
from tfenv.lock.solving.python_packages import resolve_python_packages
from tfenv.lock.solving.uv_errors import BuildFailed
from tfenv.matrix import Matrix
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.matrix.records.add_ons import AddOnNeeds
from tfenv.network.settings import load_network_settings
from tfenv.network.uv import run_uv
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.platforms import interpreter_in, site_packages_in
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.files import delete_tree
from tfenv.util.process import ChildResult, run_child

PLATFORM = "linux-64"
_CALL_SECONDS = 600
_NO_SOLUTION = "Neither it nor any older version can be installed beside this TensorFlow."
_FIRST_LINE = "import numpy as np, tensorflow as tf\n"
_EXCEPTION = re.compile(
    r"^[\w.]*(?:Error|Exception)\b.*(?:\n(?!Traceback|During|The above).+)?", re.MULTILINE
)


@dataclass(frozen=True)
class Trial:
    """The outcome of one install and one call."""

    version: Version | None  # None if the resolver found none
    error: str = ""  # the main lines of the failure; empty if the call worked
    output: str = ""


def run_call(prefix: Path, call: str, folder: Path, variables: tuple[str, ...] = ()) -> ChildResult:
    """Run an add-on's call with an environment's Python. Whatever it writes goes into the folder."""
    settings = {"HOME": str(folder), "PATH": os.defpath, "HF_HUB_OFFLINE": "1", "TF_CPP_MIN_LOG_LEVEL": "2"}
    settings |= dict(variable.split("=", 1) for variable in variables)
    argv = [str(interpreter_in(prefix)), "-c", _FIRST_LINE + call]
    return run_child(argv, env=settings, cwd=folder, timeout=_CALL_SECONDS)


class TrialRunner:
    """A runner of trials, which keeps its environments in one folder."""

    def __init__(self, folder: Path, matrix: Matrix) -> None:
        self.folder = folder
        self.matrix = matrix  # it must hold no measurements, or they would steer their own test
        self.settings = load_network_settings()

    def run(self, name: str, call: str, series: Version, ceiling: Version, needs: AddOnNeeds) -> Trial:
        """Try the newest version up to the ceiling that the resolver accepts."""
        try:
            plan = self._plan(f"{name}<={ceiling}", series, needs)
            packages = resolve_python_packages(plan, self.settings, Progress())
        except (BadRequest, BuildFailed) as error:  # any other error says nothing about the add-on
            return Trial(None, _NO_SOLUTION, f"{error}\n{error.context}")
        version = Version(packages[name].version)
        if any(map(cuda_generation, packages)):
            return Trial(version, "It requires NVIDIA's wheels, so it was not installed.")

        base = self._build_base(plan.target)
        copy = _copy_once(base)
        # The base has a few packages that the resolver does not list, such as conda's pip.
        versions = _list_versions(base, plan.target) if plan.target.backend == "conda" else {}
        versions |= {package.name: package.version for package in packages.values()}
        pins = "\n".join(f"{package}=={number}" for package, number in versions.items())
        arguments = ["pip", "sync", f"--python={interpreter_in(copy)}", "-"]
        installed = run_uv(arguments, settings=self.settings, input=pins)
        if installed.returncode:
            failed_build = re.search(r"Failed to (?:download and )?build `(.+?)`", installed.stderr)
            if failed_build is None:  # the network or the disk, which says nothing about the add-on
                raise TfenvError("Cannot install", context=installed.stderr, hint="Run this again.")
            package = canonicalize_name(failed_build[1].partition("==")[0])
            problem = f"{package} has no wheel for Python {plan.target.python}, and does not build."
            return Trial(version, problem, installed.stderr)

        # The bytecode is kept outside the copy, so that it outlives a package's removal.
        variables = (*needs.variables, f"PYTHONPYCACHEPREFIX={self.folder / 'bytecode'}")
        with tempfile.TemporaryDirectory(prefix="tfenv-add-on-") as scratch:
            done = run_call(copy, call, Path(scratch), variables)
        return Trial(version, _summarize(done, copy), f"{pins}\n{done.stderr}")

    def _plan(self, line: str, series: Version, needs: AddOnNeeds) -> Plan:
        python = f"<={needs.newest_python}" if needs.newest_python else None
        request = Request(str(series), python=python, device="cpu", packages=(line, *needs.packages))
        plan = make_plan(request, Host(PLATFORM), self.matrix)
        return replace(plan, caps=(*plan.caps, *needs.caps))

    def _build_base(self, target: Target) -> Path:
        """Return the environment that holds only this TensorFlow, and build it if it is not there yet."""
        tensorflow = target.tensorflow
        base = self.folder / f"tf{tensorflow.major}.{tensorflow.minor}-py{target.python}"
        if not (base / ".tfenv" / "ready").exists():
            request = Request(str(tensorflow), python=str(target.python), device="cpu")
            api.create(request, prefix=base, verify=False, force=True)
        return base


def _copy_once(base: Path) -> Path:
    """Return the copy of an environment. It gets its name last, so an interrupted copy is made again."""
    copy = base.with_name(f"{base.name}-copy")
    if not copy.exists():
        draft = base.with_name(f"{base.name}-draft")
        delete_tree(draft)
        shutil.copytree(base, draft, symlinks=True, ignore=_list_unused_folders, copy_function=os.link)
        draft.rename(copy)
    return copy


def _list_versions(prefix: Path, target: Target) -> dict[str, str]:
    found = distributions(path=[str(site_packages_in(prefix, target.python))])
    return {canonicalize_name(distribution.name): distribution.version for distribution in found}


def _list_unused_folders(folder: str, _names: list[str]) -> list[str]:
    """Name the bytecode and TensorFlow's C++ headers, which are most of an environment's files."""
    return ["__pycache__", "include"] if Path(folder).name == "tensorflow" else ["__pycache__"]


def _summarize(done: ChildResult, prefix: Path) -> str:
    """Return the last exception of a failed call on one line, with no path of this machine."""
    if done.timed_out:
        return f"The call took over {_CALL_SECONDS} seconds."
    if done.returncode == 0:
        return ""
    exceptions = _EXCEPTION.findall(done.stderr)
    if not exceptions:
        return f"Python ended with status {done.returncode}."
    text = re.sub(re.escape(str(prefix)) + r"\S*?site-packages/", "", exceptions[-1])
    return " ".join(text.split())
