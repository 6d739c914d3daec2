"""This module stores the sweep's results, and judges whether a series has passed.

A series' result has the keys `day`, `cpu` and `gpu`. The last two hold what `sweep_checks` saw of the
environment for that device.
"""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from packaging.version import Version

from tfenv.matrix import load_matrix
from tfenv.util.files import write_atomically

SeriesResult = Mapping[str, Any]
DeviceResult = Mapping[str, Any]

FORMAT = 2

# These are the tasks of user_tasks.py, with what each does.
TASKS = {
    "h5": "Fit a Keras model, save it as `.h5` and load it",
    "saved-model": "Write a SavedModel, load it and compare its answers",
    "recurrent": "Train an LSTM and a GRU",
    "tf-data": "Train from a `tf.data` pipeline",
    "tensorboard": "Log a run, start TensorBoard and read the loss from it",
    "tflite": "Convert a model to TFLite, run it and compare its answers",
}


def read_results(path: Path) -> dict[str, SeriesResult]:
    """Return the stored results by series."""
    if not path.exists():
        return {}
    stored = json.loads(path.read_text(encoding="utf-8"))
    if stored["format"] != FORMAT:
        sys.exit(f"{path} has format {stored['format']}, and this script reads format {FORMAT}")
    return dict(stored["series"])


def write_results(path: Path, results: Mapping[str, SeriesResult], known_series: Sequence[str]) -> None:
    """Write the results as JSON with one line for each series, which keeps diffs short."""
    lines = [f'  "{series}": {json.dumps(results[series])}' for series in known_series if series in results]
    body = ",\n".join(lines)
    write_atomically(path, f'{{"format": {FORMAT}, "series": {{\n{body}\n}}}}\n')


def has_passed(result: SeriesResult | None) -> bool:
    """Tell whether every check held. A series that was never swept has not passed."""
    return result is not None and _has_cpu_passed(result["cpu"]) and _has_gpu_passed(result["gpu"])


def failed_tasks(cpu: DeviceResult) -> list[str]:
    return [task for task in TASKS if not cpu["tasks"].get(task)]


def task_warnings(cpu: DeviceResult) -> dict[str, str]:
    """Return the plan's warning for each task that this release cannot do."""
    version = Version(cpu["tensorflow"])
    warnings = {}
    for limit in load_matrix().limits:
        if limit.task in TASKS and limit.applies_to(version, "linux-64", "cpu"):
            warnings[limit.task] = limit.warning
    return warnings


def needs_driver(gpu: DeviceResult) -> bool:
    """Tell whether this release's GPU build cannot even be imported without NVIDIA's driver."""
    release = load_matrix().release_of(Version(gpu["tensorflow"]))
    return release is not None and release.needs_driver


def _has_cpu_passed(cpu: DeviceResult) -> bool:
    """Tell whether it trained, and failed exactly the tasks that the plan warns of."""
    if cpu["verdict"] != "cpu-trained" or "findings" in cpu:
        return False
    return set(failed_tasks(cpu)) == set(task_warnings(cpu))


def _has_gpu_passed(gpu: DeviceResult) -> bool:
    """Tell whether it trained with its own libraries, and behaved as it should once the card was gone."""
    if gpu["verdict"] != "gpu-trained" or "findings" in gpu:
        return False
    uses_own_libraries = gpu["libraries"] > 0 and not gpu["outside"]
    expected_without_card = "failed" if needs_driver(gpu) else "gpu-unproven"
    return bool(uses_own_libraries and gpu["listed"] and gpu["no_card"] == expected_without_card)
