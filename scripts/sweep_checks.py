"""This module runs the sweep's checks on one series. They record what they see; `sweep_results` judges it."""

import json
import os
import runpy
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import Version
from sweep_results import TASKS

from tfenv.host.model import Gpu, Host
from tfenv.matrix import load_matrix
from tfenv.plan.planner import runnable_series
from tfenv.platforms import interpreter_in
from tfenv.util.files import delete_tree
from tfenv.util.process import ChildResult, run_child

SIMULATOR = Path(__file__).parent.parent / "tests" / "sim_gpu" / "__init__.py"
USER_TASKS = Path(__file__).with_name("user_tasks.py")
TIMEOUT_SECONDS = 3600

# The simulator plays the first card that the series runs on. Every series runs on the last.
CARDS = (Gpu("NVIDIA GeForce RTX 3060", Version("8.6")), Gpu("Tesla T4", Version("7.5")))

# This program stands for a user's script that asks TensorFlow for its GPUs.
LIST_GPUS = """
import tensorflow as tf
listing = getattr(getattr(getattr(tf, "config", None), "experimental", None), "list_physical_devices", None)
if listing:
    print("listed", len(listing("GPU")))
else:  # it can only list by opening the card; its log names the card first
    tf.test.is_gpu_available()
"""


@dataclass(frozen=True)
class _Creation:
    """The outcome of one `tfenv create`."""

    prefix: Path
    result: dict[str, Any]  # the start of what the sweep stores; each check adds to it
    report: dict[str, Any]  # the JSON of its verification, which is empty if it was not built


class SeriesChecker:
    """A runner of the checks, with a simulated GPU and a home for tfenv in a scratch folder."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._simulator = runpy.run_path(str(SIMULATOR))  # a script cannot import from tests/
        self._simulator_folder: Path = self._simulator["build"](scratch / "simulator")
        self._environ = {**os.environ, "TFENV_HOME": str(scratch / "home")}

    def run_tfenv(self, *arguments: str, variables: Mapping[str, str] | None = None) -> ChildResult:
        """Run a tfenv command, with these variables added."""
        command = [sys.executable, "-m", "tfenv", *arguments]
        environ = dict(self._environ)
        environ.update(variables or {})
        return run_child(command, env=environ, cwd=self._scratch, timeout=TIMEOUT_SECONDS)

    def check_gpu(self, series: str) -> dict[str, Any]:
        """Create the series on the simulated GPU, with no word about the device. Then take the card away."""
        card = _choose_card(series)
        gpu_variables = self._simulator["gpu_variables"](
            self._simulator_folder, name=card.name, cc=card.capability
        )
        with self._temporary_environment(series, "gpu", flags=[], variables=gpu_variables) as creation:
            result = creation.result
            result["card"] = card.name
            if creation.report:
                loaded_libraries = [library for library in creation.report["libraries"] if library["path"]]
                result["libraries"] = len(loaded_libraries)
                result["outside"] = _list_files_outside(creation.prefix, creation.report)
                result["listed"] = _script_lists_card(creation.prefix, card, gpu_variables)
                without_card = self.run_tfenv("verify", str(creation.prefix), "--json")
                result["no_card"] = json.loads(without_card.stdout)["verdict"]
        return result

    def check_cpu(self, series: str) -> dict[str, Any]:
        """Create the series for the CPU, and do in it what users do next."""
        with self._temporary_environment(series, "cpu", flags=["--device", "cpu"], variables={}) as creation:
            result = creation.result
            if creation.report:
                result["tasks"] = {task: _run_task(task, series, creation.prefix) for task in TASKS}
        return result

    @contextmanager
    def _temporary_environment(
        self, series: str, device: str, *, flags: Sequence[str], variables: Mapping[str, str]
    ) -> Iterator[_Creation]:
        """Create an environment, and remove it when the block ends."""
        prefix = self._scratch.resolve() / f"{series}-{device}"
        arguments = ["create", "--tf", series, *flags, "--prefix", str(prefix), "--json"]
        child = self.run_tfenv(*arguments, variables=variables)
        answer = json.loads(child.stdout or "{}")
        report = answer.get("report") or {}
        result = _summarize(answer.get("plan") or {}, report)
        if result["verdict"] in ("failed", "not built"):
            print(child.stderr, file=sys.stderr, flush=True)
            result["cause"] = _find_cause(report, child.stderr).replace(str(prefix), "ENV")
        try:
            yield _Creation(prefix, result, report)
        finally:
            self.run_tfenv("remove", str(prefix), "--yes")
            delete_tree(prefix)


def _choose_card(series: str) -> Gpu:
    for card in CARDS:
        if Version(series) in runnable_series(Host("linux-64", gpus=(card,)), load_matrix()):
            return card
    raise ValueError(f"TensorFlow {series} runs on none of the simulated cards.")


def _summarize(plan: Mapping[str, Any], report: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parts of the JSON of `tfenv create` that the sweep stores."""
    plan_keys = ("tensorflow", "python", "backend", "cuda", "cudnn")
    result = {key: plan[key] for key in plan_keys if plan.get(key)}
    result["verdict"] = report.get("verdict", "not built")
    findings = [finding["id"] for finding in report.get("findings", ()) if finding["severity"] != "info"]
    if findings:
        result["findings"] = findings
    skipped_stages = [stage["name"] for stage in report.get("stages", ()) if stage["status"] == "skipped"]
    if skipped_stages:
        result["skipped"] = skipped_stages
    return result


def _find_cause(report: Mapping[str, Any], stderr: str) -> str:
    """Return the probe's first failed stage, or failing that the start of tfenv's last line."""
    for stage in report.get("stages", ()):
        if stage["status"] == "failed":
            return f"{stage['name']}: {stage['detail']}"
    _, _, last_line = stderr.strip().rpartition("\n")
    return last_line[:300]


def _list_files_outside(prefix: Path, report: Mapping[str, Any]) -> list[str]:
    """Return the names of the CUDA files that TensorFlow took from outside its environment."""
    files = [*report["libraries"], report["ptxas"], report["libdevice"]]
    paths = [Path(file["path"]) for file in files if file and file.get("path")]
    return [path.name for path in paths if not path.is_relative_to(prefix)]


def _script_lists_card(prefix: Path, card: Gpu, gpu_variables: Mapping[str, str]) -> bool:
    """Tell whether a plain script sees the simulated card."""
    variables = {name: value for name, value in gpu_variables.items() if name != "PATH"}
    child = _run_without_activation(prefix, ["-c", LIST_GPUS], variables)
    if "listed" in child.stdout:
        is_listed = "listed 1" in child.stdout
    else:
        is_listed = f"name: {card.name}" in child.stderr and "Adding visible gpu devices: 0" in child.stderr
    if not is_listed:
        print(child.stderr, file=sys.stderr, flush=True)
    return is_listed


def _run_task(task: str, series: str, prefix: Path) -> bool:
    """Run one of the user's tasks, and tell whether it worked."""
    child = _run_without_activation(prefix, [USER_TASKS, task], variables={})
    if child.returncode != 0:
        print(f"{series} {task}: {child.stderr[-2000:]}", file=sys.stderr, flush=True)
    return child.returncode == 0


def _run_without_activation(
    prefix: Path, arguments: Sequence[str | Path], variables: Mapping[str, str]
) -> ChildResult:
    """Run the environment's Python in an empty folder, with these variables alone."""
    folder = prefix.with_name(f"{prefix.name}-work")
    folder.mkdir()
    try:
        command = [interpreter_in(prefix), *arguments]
        return run_child(command, env={"HOME": str(folder), **variables}, cwd=folder, timeout=TIMEOUT_SECONDS)
    finally:
        delete_tree(folder)
