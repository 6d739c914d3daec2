"""What the sweep does with one series. Each check stores what it saw, and `sweep_table` judges it."""

import json
import os
import runpy
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from packaging.version import Version
from sweep_table import TASKS

from tfenv.host.model import Gpu, Host
from tfenv.matrix import load_matrix
from tfenv.plan.planner import runnable_releases
from tfenv.platforms import interpreter_in
from tfenv.util.files import delete_tree
from tfenv.util.process import Finished, run_child

SIMULATOR = Path(__file__).parent.parent / "tests" / "sim_gpu" / "__init__.py"
USER_TASKS = Path(__file__).with_name("user_tasks.py")
SECONDS = 3600

# The simulator plays the first card that the series runs on. Every series runs on the last.
CARDS = (Gpu("NVIDIA GeForce RTX 3060", Version("8.6")), Gpu("Tesla T4", Version("7.5")))

LIST_GPUS = """
import tensorflow as tf
listing = getattr(getattr(getattr(tf, "config", None), "experimental", None), "list_physical_devices", None)
if listing:
    print("listed", len(listing("GPU")))
else:  # it can only list by opening the card; its log names the card first
    tf.test.is_gpu_available()
"""


class Sweeper:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.simulator = runpy.run_path(str(SIMULATOR))
        self.simulator_folder: Path = self.simulator["build"](scratch / "simulator")
        self.variables = {**os.environ, "TFENV_HOME": str(scratch / "home")}

    def tfenv(self, *words: str, variables: Mapping[str, str] | None = None) -> Finished:
        command = [sys.executable, "-m", "tfenv", *words]
        return run_child(
            command, env={**self.variables, **(variables or {})}, cwd=self.scratch, timeout=SECONDS
        )

    def gpu(self, series: str) -> dict[str, Any]:
        """Create the series on the simulated GPU, with no word about the device. Then take the card away."""
        card = _card_for(series)
        settings = {"name": card.name, "cc": card.capability}
        simulated = self.simulator["gpu_variables"](self.simulator_folder, **settings)
        with self._created(series, "gpu", [], simulated) as (prefix, result, report):
            result["card"] = card.name
            if report:
                files = [*report["libraries"], report["ptxas"] or {}, report["libdevice"] or {}]
                paths = [Path(file["path"]) for file in files if file.get("path")]
                result["libraries"] = sum(bool(library["path"]) for library in report["libraries"])
                result["outside"] = [path.name for path in paths if not path.is_relative_to(prefix)]
                result["listed"] = self._lists_card(prefix, card, simulated)
                with_no_card = json.loads(self.tfenv("verify", str(prefix), "--json").stdout)
                result["no_card"] = with_no_card["verdict"]
        return result

    def cpu(self, series: str) -> dict[str, Any]:
        """Create the series for the CPU, and do in it what users do next."""
        with self._created(series, "cpu", ["--device", "cpu"], {}) as (prefix, result, report):
            if report:
                runs = {task: self._unactivated(prefix, [USER_TASKS, task], {}) for task in TASKS}
                result["tasks"] = {task: done.returncode == 0 for task, done in runs.items()}
                for task, done in runs.items():
                    if done.returncode:
                        print(f"{series} {task}: {done.stderr[-2000:]}", file=sys.stderr, flush=True)
        return result

    @contextmanager
    def _created(
        self, series: str, device: str, options: Sequence[str], variables: Mapping[str, str]
    ) -> Iterator[tuple[Path, dict[str, Any], dict[str, Any]]]:
        """Create an environment for the block. Yield its folder, the result so far and the report."""
        prefix = self.scratch.resolve() / f"{series}-{device}"
        words = ["create", "--tf", series, *options, "--prefix", str(prefix), "--json"]
        done = self.tfenv(*words, variables=variables)
        answer = json.loads(done.stdout or "{}")
        plan, report = answer.get("plan") or {}, answer.get("report") or {}
        result = {
            key: plan[key] for key in ("tensorflow", "python", "backend", "cuda", "cudnn") if plan.get(key)
        }
        result["verdict"] = report.get("verdict", "not built")
        stages = report.get("stages", ())
        if findings := [found["id"] for found in report.get("findings", ()) if found["severity"] != "info"]:
            result["findings"] = findings
        if skipped := [stage["name"] for stage in stages if stage["status"] == "skipped"]:
            result["skipped"] = skipped
        if result["verdict"] in ("failed", "not built"):
            print(done.stderr, file=sys.stderr, flush=True)
            failed = (
                f"{stage['name']}: {stage['detail']}" for stage in stages if stage["status"] == "failed"
            )
            result["cause"] = next(failed, _last_line(done.stderr)).replace(str(prefix), "ENV")
        try:
            yield prefix, result, report
        finally:
            self.tfenv("remove", str(prefix), "--yes")
            delete_tree(prefix)

    def _lists_card(self, prefix: Path, card: Gpu, simulated: Mapping[str, str]) -> bool:
        variables = {name: value for name, value in simulated.items() if name != "PATH"}
        done = self._unactivated(prefix, ["-c", LIST_GPUS], variables)
        if "listed" in done.stdout:
            listed = "listed 1" in done.stdout
        else:
            listed = f"name: {card.name}" in done.stderr and "Adding visible gpu devices: 0" in done.stderr
        if not listed:
            print(done.stderr, file=sys.stderr, flush=True)
        return listed

    def _unactivated(
        self, prefix: Path, arguments: Sequence[str | Path], variables: Mapping[str, str]
    ) -> Finished:
        """Run the environment's Python in an empty folder, with these variables alone."""
        folder = prefix.with_name(f"{prefix.name}-work")
        folder.mkdir()
        try:
            command = [interpreter_in(prefix), *arguments]
            return run_child(command, env={"HOME": str(folder), **variables}, cwd=folder, timeout=SECONDS)
        finally:
            delete_tree(folder)


def _card_for(series: str) -> Gpu:
    matrix = load_matrix()
    return next(
        card for card in CARDS if Version(series) in runnable_releases(Host("linux-64", (card,)), matrix)
    )


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:300]
