"""Each reason of a plan is true: it names who made the choice, and no day that has not come."""

import json
import re
from datetime import date
from pathlib import Path

import pytest

from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.plan.planner import describe_latest, make_plan, make_team_plans
from tfenv.request import Request

MATRIX = load_matrix()
THREE_SYSTEMS = ("linux-64", "win-64", "osx-arm64")


@pytest.fixture
def reasons_of(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*flags):
        return json.loads(cli("plan", "--platform", "linux-64", *flags, "--json").stdout)["reasons"]

    return run


def test_no_plan_names_a_day_after_the_newest_release():
    newest_day = max(wheels.uploaded for wheels in MATRIX.wheels)
    for release in MATRIX.releases:
        plan = make_plan(Request(str(release.series)), Host("linux-64"), MATRIX)
        (day,) = re.findall(r"\d{4}-\d\d-\d\d", " ".join(plan.reasons))
        assert date.fromisoformat(day) <= newest_day


def test_the_main_reasons_are_those_of_tensorflow_python_the_device_and_cuda():
    plan = make_plan(Request("1.15", gpus=("T4",)), Host("linux-64"), MATRIX)
    assert [reason.split()[0] for reason in plan.main_reasons] == ["TensorFlow", "Python", "GPU:", "CUDA"]
    assert sorted(plan.main_reasons + plan.minor_reasons) == sorted(plan.as_json()["reasons"])


def test_a_value_from_the_projects_file_names_that_file(reasons_of):
    text = 'tf = "2.8.0"\npython = "3.9"\ndevice = "cpu"\nbackend = "pip"\nas-of = 2023-01-01\n'
    Path("tfenv.toml").write_text(text, encoding="utf-8")
    assert sum(reason.endswith(": tfenv.toml asks for it.") for reason in reasons_of()) == 5
    reasons = reasons_of("--python", "py38")
    assert [reason for reason in reasons if "you asked" in reason] == ["Python 3.8: you asked for it."]


def test_a_python_that_tfenv_picked_for_an_old_project_was_not_asked_for(reasons_of):
    Path("requirements.txt").write_text("tensorflow==2.8.0\n", encoding="utf-8")
    for flags in ([], ["--python", ">=3.8"]):
        assert not any("you asked" in reason for reason in reasons_of("--from", ".", *flags))
    assert "Python 3.8: you asked for it." in reasons_of("--from", ".", "--python", "3.8")


def test_a_team_is_told_which_platform_holds_it_back_and_what_latest_gives():
    request = Request(platforms=THREE_SYSTEMS)
    plans = make_team_plans(request, MATRIX, "linux-64")
    assert {plan.reasons[0] for plan in plans} == {
        "TensorFlow 2.10.0: the newest release that fits every platform. "
        "TensorFlow 2.11 has no GPU build for native Windows."
    }
    latest = f"TensorFlow {MATRIX.versions[-1]}, but no GPU on win-64 or osx-arm64"
    assert describe_latest(request, plans, MATRIX) == latest


@pytest.mark.parametrize("tensorflow", [None, "latest", "2.10", "2.16", ">=2.8"])
@pytest.mark.parametrize("platforms", [THREE_SYSTEMS, ("linux-64", "osx-64"), ("win-64", "linux-aarch64")])
def test_what_tfenv_chose_for_a_team_was_not_asked_for(tensorflow, platforms):
    for plan in make_team_plans(Request(tensorflow, platforms=platforms), MATRIX, "linux-64"):
        assert not any("you asked" in reason for reason in plan.reasons)


@pytest.mark.parametrize(
    "request_", [Request("2.8", platforms=THREE_SYSTEMS), Request(platforms=("linux-64",))]
)
def test_latest_is_offered_only_where_tfenv_chose_an_older_release(request_):
    assert describe_latest(request_, make_team_plans(request_, MATRIX, "linux-64"), MATRIX) is None
