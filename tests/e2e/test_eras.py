"""One release of each era, over both back ends. The other tests here use 2.8."""

import json
import sys
from pathlib import Path

import pytest

from tfenv.files import delete_tree
from tfenv.matrix import load_matrix

NEWEST = str(load_matrix().releases[-1].series)


@pytest.mark.skipif(sys.platform != "linux", reason="the newest GPU build is for Linux")
@pytest.mark.parametrize(
    ("series", "device", "backend", "verdicts"),
    [
        ("1.15", "cpu", "conda", {"cpu-trained"}),
        ("2.15", "cpu", "pip", {"cpu-trained"}),
        (NEWEST, "gpu", "pip", {"gpu-unproven", "gpu-trained"}),
    ],
)
def test_a_release_of_each_era_trains(tfenv, tmp_path, series, device, backend, verdicts):
    prefix = tmp_path.resolve() / "env"
    try:
        done = tfenv("create", "--tf", series, "--device", device, "--prefix", prefix, "--json")
        plan, report = (json.loads(done.stdout).get(key, {}) for key in ("plan", "report"))
        assert report.get("verdict") in verdicts, done.stderr
        assert report["tensorflow"] == plan["tensorflow"]
        assert plan["tensorflow"].startswith(f"{series}.")
        assert (prefix / ("pyvenv.cfg" if backend == "pip" else "conda-meta/history")).exists()
        assert [finding for finding in report["findings"] if finding["severity"] != "info"] == []
        required = [library["path"] for library in report["libraries"] if library["required"]]
        assert bool(required) == (device == "gpu")
        assert all(Path(path).is_relative_to(prefix) for path in required)
    finally:
        delete_tree(prefix)
