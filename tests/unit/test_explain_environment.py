"""Given an environment, `explain` uses what is really installed. `verify` blames by the same reasoning."""

import json
import sys
from dataclasses import replace

import pytest

from tests.unit.made_up_logs import first_finding, frame, raised
from tests.unit.made_up_runs import add_distribution, evidence_of, installation_at, run_on
from tests.unit.made_up_runs import raised as failed_stage
from tfenv.diagnose.explain import KnownEnvironment, analyze_log
from tfenv.diagnose.verify.causes import diagnose
from tfenv.diagnose.verify.drift import Drift, find_brought_along

NEEDS = ("keras<2.16,>=2.15", "numpy<2,>=1.23.5", "ml-dtypes~=0.3.1", "absl-py")
LOCKED = {"keras": "2.15.0", "numpy": "1.26.4", "ml-dtypes": "0.3.2", "absl-py": "2.1.0", "pip": "25.0"}
NUMPY_ERROR = "ImportError: numpy.core.multiarray failed to import"


@pytest.fixture
def install(tmp_path):
    def make(**changed):
        add_distribution(tmp_path / "site", "tensorflow", "2.15.1", *NEEDS)
        for name, version in {
            **LOCKED,
            **{key.replace("_", "-"): one for key, one in changed.items()},
        }.items():
            add_distribution(tmp_path / "site", name, version)
        return installation_at(tmp_path)

    return make


def through(module, error):
    return raised(
        error, "model.save()", frame(f"/env/lib/python3.10/site-packages/{module}/a.py", "f()", "save")
    )


def test_the_installed_version_decides_the_direction(install):
    error = "ModuleNotFoundError: No module named 'keras.legacy_tf_layers'"
    assert "not enough to be sure" in first_finding(error).summary
    assert first_finding(error, KnownEnvironment(install())).summary.endswith("2.6 to 2.12. You have 2.15.0.")


def test_a_fix_is_for_that_environments_python_and_tensorflow(install):
    installation = install()
    finding = first_finding("No module named 'tensorflow_text'", KnownEnvironment(installation))
    assert str(installation.python) in finding.fix
    assert "tensorflow-text==2.15.*" in finding.fix


def test_a_package_that_the_environment_has_means_another_python(install):
    finding = first_finding("No module named 'tensorflow'", KnownEnvironment(install()))
    assert (finding.id, "but the environment does" in finding.summary) == ("tensorflow-missing", True)


def test_a_guess_about_numpy_gives_way_to_the_package_that_does_not_fit(install):
    log = through("keras", NUMPY_ERROR)
    assert first_finding(log).id == "numpy-abi-mismatch"
    (finding,) = analyze_log([log], known=KnownEnvironment(install(keras="3.16.0"))).explanation.findings
    assert finding.summary == "TensorFlow 2.15.1 needs Keras 2.15 or newer, but below 2.16. You have 3.16.0."


def test_a_wrong_version_is_not_blamed_for_the_users_mistake(install):
    log = through("keras", "ValueError: Shapes (1, 2) and (1, 3) are incompatible")
    assert first_finding(log, KnownEnvironment(install(keras="2.14.0"))).id == "not-environment"


def test_a_projects_environment_is_not_used_for_a_log_of_another(install):
    known = KnownEnvironment(install(), is_assumed=True)
    error = "AttributeError: module 'tensorflow' has no attribute 'log'"
    assert "You have 2.15.1" in first_finding(error, known).summary
    findings = analyze_log([f"TensorFlow version: 2.8.4\n{error}"], known=known).explanation.findings
    assert [finding.id for finding in findings] == ["tensorflow-1-code", "other-environment"]
    assert "You have 2.8" in findings[0].summary


def test_the_option_takes_any_python_and_refuses_an_unknown_name(cli, tmp_path):
    (tmp_path / "a.log").write_text("ModuleNotFoundError: No module named 'pytest'")
    (finding,) = json.loads(cli("explain", tmp_path / "a.log", "--name", sys.executable, "--json").stdout)[
        "findings"
    ]
    assert "but the environment does" in finding["summary"]
    refused = cli("explain", tmp_path / "a.log", "--name", "absent")
    assert (refused.returncode, "There is no environment named" in refused.stderr) == (2, True)


@pytest.mark.parametrize(("module", "error", "cause", "blamed"), [
    ("keras", NUMPY_ERROR, "keras-mismatch", "Keras"),
    ("ml_dtypes", "TypeError: odd", "dependency-outside-range", "comes from ml-dtypes"),
    ("absl", "TypeError: odd", "lock-drift", "comes from absl-py"),
])  # fmt: skip
def test_of_several_changed_packages_verify_blames_the_one_in_the_traceback(
    install, module, error, cause, blamed
):
    installation = install(keras="3.16.0", ml_dtypes="0.5.4", absl_py="2.5.1")
    evidence = evidence_of(installation, run_on("CPU", failed_stage("save-load", through(module, error))))
    changed = {name: f"{name} has changed" for name in ("absl-py", "keras", "ml-dtypes")}
    findings = diagnose(replace(evidence, changed_packages=changed), failed=True)
    (first,) = [finding for finding in findings if finding.severity == "error"]
    assert (first.id, blamed in first.summary) == (cause, True)


def test_a_signature_that_the_environment_contradicts_says_so(install):
    finding = first_finding("AttributeError: _ARRAY_API not found", KnownEnvironment(install()))
    assert finding.summary.endswith("you have numpy 1.26.4, which TensorFlow accepts.")
    assert "`tfenv repair`" not in finding.fix


def test_what_came_along_with_a_changed_package_is_not_offered_for_the_lock(install, tmp_path):
    add_distribution(tmp_path / "site", "lab", "2.0", "namex")
    add_distribution(tmp_path / "site", "namex", "0.1")
    add_distribution(tmp_path / "site", "pandas", "2.2")
    drift = Drift(changed=("lab is 2.0; the lock has 1.0",))
    assert find_brought_along(drift, install()) == {"lab", "namex"}
