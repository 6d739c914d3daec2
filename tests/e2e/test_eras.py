"""One release of each earlier era, over both back ends. Other files test 2.8 and the newest release."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.faults import complaints_of
from tfenv.util.files import delete_tree

USER_TASKS = Path(__file__).parents[2] / "scripts" / "user_tasks.py"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems lack some of these releases")
@pytest.mark.parametrize(
    ("series", "backend", "formats", "task"),
    [
        ("1.15", "conda", ".h5 and SavedModel", "tflite"),
        ("2.15", "pip", ".h5, .keras and SavedModel", "tensorboard"),
        pytest.param("2.19", "pip", ".h5, .keras and SavedModel", "saved-model", marks=pytest.mark.extended),
    ],
)
def test_a_release_of_each_era_trains_and_saves(tfenv, tmp_path, series, backend, formats, task):
    prefix = tmp_path.resolve() / "env"
    try:
        done = tfenv("create", "--tf", series, "--device", "cpu", "--prefix", prefix, "--json")
        plan, report = (json.loads(done.stdout).get(key, {}) for key in ("plan", "report"))
        assert report.get("verdict") == "cpu-trained", done.stderr
        assert report["tensorflow"] == plan["tensorflow"]
        assert plan["tensorflow"].startswith(f"{series}.")
        assert (prefix / ("pyvenv.cfg" if backend == "pip" else "conda-meta/history")).exists()
        assert (complaints_of(report), report["libraries"]) == ([], [])
        assert f"the same answers from {formats}" in [stage["detail"] for stage in report["stages"]]

        # With no activation, as from an editor.
        command = [prefix / "bin" / "python", USER_TASKS, task]
        subprocess.run(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, check=True)
    finally:
        delete_tree(prefix)
