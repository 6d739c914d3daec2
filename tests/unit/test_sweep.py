"""How the sweep judges its results, and that the support table shows them."""

from importlib import import_module
from pathlib import Path

import pytest

from tfenv.matrix import load_matrix

ROOT = Path(__file__).parents[2]
CPU = {"verdict": "cpu-trained", "script": True}
GPU = {"verdict": "gpu-unproven", "libraries": 16, "outside": [], "stand_in_listed": True}


@pytest.fixture
def sweep(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return import_module("sweep")


@pytest.mark.parametrize(
    ("cpu", "gpu", "passed", "settled"),
    [
        ({}, {}, True, True),
        ({"script": False}, {}, False, False),
        ({"verdict": "failed"}, {}, False, False),
        ({}, {"verdict": "not built"}, False, False),
        ({}, {"libraries": 0}, False, False),
        ({}, {"outside": ["ptxas"]}, False, False),
        ({}, {"stand_in_listed": False}, False, False),
        ({}, {"verdict": "failed", "script_with_driver": True}, False, True),
    ],
)
def test_each_check_can_fail_a_series(sweep, cpu, gpu, passed, settled):
    result = {"cpu": {**CPU, **cpu}, "gpu": {**GPU, **gpu}}
    assert (sweep.has_passed(result), sweep.is_settled(result)) == (passed, settled)


def test_the_support_table_is_what_the_results_say(sweep):
    results = sweep.read_results(ROOT / "docs" / "support.json")
    known = [str(release.series) for release in load_matrix().releases]
    assert sweep.render_table(results, known) == (ROOT / "docs" / "support.md").read_text(encoding="utf-8")
