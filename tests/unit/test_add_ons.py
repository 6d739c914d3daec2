"""The planner's rules for add-ons, on made-up measurements, and the shipped measurements themselves."""

import os
import subprocess
import sys
from datetime import date

import pytest
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.importer.import_project import import_project
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.request import Request
from tfenv.wiring.add_on_variables import add_on_variables_file, write_add_on_variables

MEASUREMENTS = """
result = [
  { name = "lab", tensorflow = "2.10", version = "3.0", failed = { "9.0" = "ImportError: no Model" }, measured = 2026-01-01 },
  { name = "lab", tensorflow = "2.15", version = "6.0", failed = { "9.0" = "ImportError: no Model" }, measured = 2026-01-01 },
  { name = "lab", tensorflow = "2.16", version = "7.0", failed = { "9.0" = "ImportError: no Model", "8.0" = "KeyError" }, packages = ["tf-keras"], caps = ["onnx<1.18"], variables = ["LAB_MODE=old"], newest_python = "3.11", measured = 2026-01-01 },
  { name = "lab", tensorflow = "2.22", failed = { "9.0" = "ImportError: no Model" }, measured = 2026-01-01 },
  { name = "easy", tensorflow = "2.10", version = "2.0", measured = 2026-01-01 },
]
history = [
  { name = "lab", versions = { "2.4" = "1.5", "2.11" = "2.9", "2.13" = "4.5", "2.14" = "6.5", "2.18" = "9.0" } },
  { name = "easy", versions = { "1.15" = "1.0", "2.4" = "1.2" } },
]
"""  # noqa: E501


@pytest.fixture
def measured(tmp_path, monkeypatch):
    (tmp_path / "matrices").mkdir()
    (tmp_path / "matrices" / "add-ons.toml").write_text(MEASUREMENTS)
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(tmp_path))


def plan(series, *packages, **fields):
    return make_plan(
        Request(series, device="cpu", packages=packages, **fields), Host("linux-64"), load_matrix()
    )


def warnings_about(name, made):
    return [warning for warning in made.warnings if warning.startswith(name)]


@pytest.mark.parametrize(
    ("series", "asked", "planned"),
    [
        pytest.param("2.10", "lab", "lab<=3.0", id="measured"),
        pytest.param("2.10", "Lab[all]>=2", "lab[all]<=3.0,>=2", id="open-range"),
        pytest.param("2.10", "lab==1.0", "lab==1.0", id="old-pin"),
        pytest.param("2.10", "lab==4.0", "lab==4.0", id="untested-pin"),
        pytest.param(
            "2.10", "lab @ https://code.example/a.zip", "lab @ https://code.example/a.zip", id="address"
        ),
        pytest.param("2.4", "lab", "lab<=1.5", id="of-its-time"),
        pytest.param("2.4", "lab>=2", "lab<=3.0,>=2", id="asked-for-a-later-time"),
        pytest.param("2.4", "lab<2.5", "lab<2.5", id="own-upper-bound"),
        pytest.param("2.4", "lab==9.0", "lab==9.0", id="no-evidence"),
        pytest.param("2.11", "lab", "lab<=3.0", id="no-older-than-the-series-before"),
        pytest.param("2.13", "lab", "lab<=4.5", id="between"),
        pytest.param("2.14", "lab", "lab<=6.0", id="no-newer-than-the-series-after"),
        pytest.param("2.4", "easy", "easy<=2.0", id="never-failed"),
        pytest.param("1.15", "easy", "easy<=1.0", id="other-major-version"),
        pytest.param("2.15", "easy", "easy", id="after-the-last-result"),
    ],
)
def test_an_add_on_gets_an_upper_limit_and_no_warning(measured, series, asked, planned):
    made = plan(series, asked)
    assert made.packages == (planned,)
    assert not warnings_about(asked[:3], made)


@pytest.mark.parametrize("field", ["as_of", "prefer_date"])
def test_the_users_date_wins_over_a_guess(measured, field):
    assert plan("2.4", "lab", **{field: date(2022, 6, 1)}).packages == ("lab<=3.0",)


def test_an_add_on_brings_what_its_test_needed(measured):
    made = plan("2.16", "lab")
    assert (made.packages, str(made.target.python)) == (("lab<=7.0", "tf-keras==2.16.*"), "3.11")
    assert "onnx<1.18" in made.caps
    assert any(reason.startswith("LAB_MODE=old, for lab") for reason in made.reasons)


@pytest.mark.parametrize(
    ("series", "asked", "planned"),
    [
        ("2.8", "tf-agents", ("tf-agents<=0.12.1", "tensorflow-probability==0.16.*")),
        ("2.8", "tf-agents==0.12.0", ("tf-agents==0.12.0",)),
        ("2.2", "transformers==2.11", ("transformers==2.11",)),
        ("2.18", "transformers==4.44.0", ("transformers==4.44.0", "tf-keras==2.18.*")),
        ("2.19", "transformers", ("transformers<=4.57.6", "tf-keras==2.19.*")),
    ],
)
def test_the_shipped_needs_reach_other_series_but_not_old_pins(series, asked, planned):
    assert plan(series, asked).packages == planned


def test_the_users_own_choices_win_over_those_needs(measured):
    made = plan("2.16", "lab", "onnx==1.19", python="3.12")
    assert "onnx<1.18" not in made.caps
    assert str(made.target.python) == "3.12"


@pytest.mark.parametrize(("series", "pin"), [("2.16", "lab==8.5"), ("2.12", "lab>=9"), ("2.22", "lab==9.0")])
def test_a_pin_that_is_known_to_fail_stays_with_a_warning(measured, series, pin):
    made = plan(series, pin)
    assert made.packages == (pin,)
    assert "ImportError: no Model" in warnings_about(pin, made)[0]


def test_a_series_in_which_nothing_works_is_refused_with_the_error(measured):
    with pytest.raises(BadRequest, match=r"no lab that works with TensorFlow 2\.22") as refusal:
        plan("2.22", "lab")
    assert "ImportError: no Model" in refusal.value.context
    assert "`--tf 2.16`" in refusal.value.hint


def test_the_series_beside_it_only_warns(measured):
    made = plan("2.18", "lab")
    assert made.packages[0] == "lab<=7.0"
    assert "It works with TensorFlow 2.10, 2.15, 2.16." in warnings_about("lab", made)[0]


@pytest.mark.parametrize("series", [None, ">=2.12"])
def test_an_open_request_gets_a_series_that_is_known_to_work(measured, series):
    assert str(plan(series, "lab").target.tensorflow) == "2.16.2"


def test_an_add_on_is_a_companion(measured):
    companion = load_matrix().companion("lab")
    assert companion.specifier_for(Version("2.15.1")) == "<=6.0"
    assert companion.specifier_for(Version("2.22.0")) is None


@pytest.mark.parametrize(
    ("pin", "series", "carried"),
    [
        ("lab==0.1", "2.2", "lab==0.1"),
        ("lab==2.0", "2.22", "lab==2.0"),
        ("lab==9.0", "2.15", "lab"),
        ("lab", "2.22", "lab<=9.0"),
    ],
)
def test_an_old_projects_pin_goes_only_if_it_is_known_to_fail(measured, tmp_path, pin, series, carried):
    path = tmp_path / "requirements.txt"
    path.write_text(f"tensorflow==2.3.0\n{pin}\n")
    matrix = load_matrix()

    def planner(request):
        return (make_plan(request, Host("linux-64"), matrix),)

    imported = import_project(path, Request(series), matrix, planner, platform="linux-64")
    assert imported.request.packages == (carried,)


@pytest.mark.parametrize(
    ("variables", "seen"), [({}, "old"), ({"LAB_MODE": "new"}, "new"), ({"TFENV_NO_WIRING": "1"}, "None")]
)
def test_python_sets_the_variable_unless_the_user_objects(measured, tmp_path, variables, seen):
    target = plan("2.16", "lab").target
    folder = add_on_variables_file(tmp_path, target).parent
    folder.mkdir(parents=True)
    write_add_on_variables(tmp_path, target, ["Lab>=1"], {"lab", "tf-keras"})
    code = "import os, site, sys; site.addsitedir(sys.argv[1]); print(os.environ.get('LAB_MODE'))"
    output = subprocess.check_output(
        [sys.executable, "-c", code, folder], env=os.environ | variables, text=True
    )
    assert output.strip() == seen


@pytest.mark.parametrize("installed", [{"lab"}, {"tf-keras"}])
def test_the_variable_goes_with_the_add_on_or_with_what_it_needs(measured, tmp_path, installed):
    target = plan("2.16", "lab").target
    path = add_on_variables_file(tmp_path, target)
    path.parent.mkdir(parents=True)
    write_add_on_variables(tmp_path, target, ["lab"], {"lab", "tf-keras"})
    assert path.exists()
    write_add_on_variables(tmp_path, target, ["lab"], installed)
    assert not path.exists()


def test_the_planner_agrees_with_every_shipped_result():
    matrix = load_matrix()
    assert matrix.add_ons
    for add_on in matrix.add_ons:
        for result in add_on.results:
            allowed = matrix.companion(add_on.name).specifier_for(result.series)
            if result.version:
                assert result.version in allowed, result
                assert not warnings_about(add_on.name, plan(str(result.series), add_on.name)), result
            else:
                with pytest.raises(BadRequest, match=add_on.name):
                    plan(str(result.series), add_on.name)
