"""What is only a warning, how long a stage may take, and the findings about the settings round a run."""

import json
from dataclasses import replace

import pytest
from packaging.version import Version

from tests.unit.made_up_runs import (
    GPU_STACK,
    RTX_3060,
    add_distribution,
    evidence_of,
    installation_at,
    raised,
    run_on,
)
from tests.unit.test_diagnosis import findings_of, ids, libraries, linux_only, touch
from tests.unit.test_store import SAMPLE, lay_down
from tfenv.diagnose.build_info import BuildInfo
from tfenv.diagnose.verify.checks.gpu import needs_slow_start
from tfenv.diagnose.verify.run import EnvironmentUnderTest
from tfenv.diagnose.verify.verdict import Expectation, judge
from tfenv.host.model import Gpu, Host
from tfenv.probe.limits import is_only_a_warning, time_limit
from tfenv.probe.model import Stage
from tfenv.repair.goals import find_repair_goals
from tfenv.wiring.wire import wire

H100 = replace(RTX_3060, gpus=(Gpu("NVIDIA H100", Version("9.0")),))
JETSON = Host("linux-aarch64", (Gpu("Orin", Version("8.7")),), "540.4.0")
WRAPT_ERROR = "TypeError: this __dict__ descriptor does not support '_DictWrapper' objects"


def made_by_tfenv(prefix, **target):
    """An environment with tfenv's record, and what `verify` would read from its Python."""
    record = json.loads(SAMPLE)
    record["target"] |= {"platform": "linux-64", "backend": "pip", **target}
    environment = lay_down(prefix, record=json.dumps({**record, "cpu_requested": False}))
    add_distribution(prefix / "site", "tensorflow", record["target"]["tensorflow"])
    return environment, installation_at(prefix)


@pytest.mark.parametrize(("name", "facts", "training", "is_warning"), [
    ("multi-gpu", {}, {"device_type": "GPU"}, True),
    ("xla", {}, {"uses_xla": False}, True),
    ("xla", {}, {"uses_xla": True}, False),
    ("driver", {}, {"device_type": "GPU"}, True),
    ("driver", {}, {"device_type": "CPU"}, False),
    ("save-load", {"is_export": True, "error": {"type": "TypeError"}}, {}, True),
    ("save-load", {"is_export": True, "mismatch": True}, {}, False),
    ("save-load", {"is_export": False, "error": {"type": "TypeError"}}, {}, False),
    ("gradients", {}, {"device_type": "GPU"}, False),
    ("libraries", {}, {"device_type": "GPU"}, False),
])  # fmt: skip
def test_only_what_training_does_not_depend_on_is_a_warning(name, facts, training, is_warning):
    failed = Stage(name, "failed", facts=facts)
    assert is_only_a_warning(failed, {"training": Stage("training", "passed", facts=training)}) == is_warning
    assert not is_only_a_warning(failed, {"training": Stage("training", "failed", facts=training)})


@pytest.mark.parametrize(("stage", "finding"), [
    (Stage("driver", "warning", detail="CUDA cannot start: error 100"), "driver-check-failed"),
    (Stage("xla", "warning", exit_code=-6), "xla-failed"),
    (Stage("multi-gpu", "warning", hung=True), "multi-gpu-failed"),
    (Stage("multi-gpu", "warning", facts={"mismatch": True}), "multi-gpu-failed"),
])  # fmt: skip
def test_a_warning_is_reported_and_does_not_fail_the_run(tmp_path, stage, finding):
    case = evidence_of(installation_at(tmp_path), run_on("GPU", stage), GPU_STACK, RTX_3060)
    assert judge(case.run, case.expected, case.host) == "gpu-trained"
    assert ids(findings_of(case)) == [(finding, "warning")]


def test_a_saved_model_that_fails_is_laid_to_wrapt_and_repair_changes_it(tmp_path):
    add_distribution(tmp_path / "site", "tensorflow", "2.19.1", "wrapt>=1.11.0")
    add_distribution(tmp_path / "site", "wrapt", "1.17.3")
    run = run_on("CPU", replace(raised("save-load", WRAPT_ERROR), status="warning"))
    case = evidence_of(installation_at(tmp_path, build=BuildInfo(False)), run)
    findings = findings_of(case)
    assert ids(findings) == [("saved-model-failed", "warning"), ("wrapt-mismatch", "warning")]
    (requirement,) = find_repair_goals(case, tuple(findings)).requirements
    assert requirement.startswith("wrapt!=1.15.*")

    # Where the lock itself holds that wrapt, going back to the lock would not help.
    assert findings_of(replace(case, update_advice="Update the lock."))[1].fix == "Update the lock."


@pytest.mark.parametrize(("stage", "timeout", "slow_start", "seconds"), [
    ("training", 300, False, 300),
    ("matmul", 300, True, 3600),
    ("import", 300, True, 300),
    ("multi-gpu", 300, True, 60),
    ("multi-gpu", 10, False, 10),
])  # fmt: skip
def test_time_limits(stage, timeout, slow_start, seconds):
    assert time_limit(stage, timeout, slow_start=slow_start) == seconds


def test_a_start_is_slow_only_on_a_card_that_the_wheel_has_no_machine_code_for(tmp_path):
    environment, _ = made_by_tfenv(tmp_path, tensorflow="2.8.4", cuda="11.8", cudnn="8.9")
    assert needs_slow_start(environment.target, H100)
    assert not needs_slow_start(environment.target, RTX_3060)


def test_wrong_numbers_from_metal_point_to_the_cpu(tmp_path):
    add_distribution(tmp_path / "site", "tensorflow-macos", "2.13.0")
    wrong = Stage("gradients", "failed", detail="Dense with ReLU on GPU:0", facts={"mismatch": True})
    installation = installation_at(tmp_path, build=BuildInfo(False))
    (found,) = findings_of(
        evidence_of(installation, run_on("GPU", wrong), Expectation(True), Host("osx-arm64"))
    )
    assert (found.id, found.severity) == ("wrong-results", "error")
    assert "`tfenv create --tf 2.13 --device cpu`" in found.fix


@pytest.mark.parametrize(("host", "wish", "verdict", "severity"), [
    pytest.param(JETSON, Expectation(), "cpu-trained", "info", id="the-planners-own-choice"),
    pytest.param(JETSON, Expectation(gpu_required=True), "failed", "error", id="gpu-required"),
    pytest.param(RTX_3060, Expectation(), "failed", "error", id="a-gpu-build-exists"),
])  # fmt: skip
def test_the_cpu_passes_beside_a_card_that_tfenv_has_no_build_for(tmp_path, host, wish, verdict, severity):
    environment, installation = made_by_tfenv(
        tmp_path, tensorflow="2.22.0", device="cpu", cuda=None, cudnn=None, platform=host.platform
    )
    case = evidence_of(installation, run_on("CPU"), host=host)
    expected = EnvironmentUnderTest(installation, case.needs, environment, wish).expectation(host)
    case = replace(case, expected=expected, environment=environment)
    (found,) = findings_of(case)
    assert (judge(case.run, expected, host), found.id, found.severity) == (verdict, "gpu-unused", severity)
    assert ("Jetson" in found.fix) == (host is JETSON)


@linux_only
@pytest.mark.parametrize(
    ("loaded", "expected"), [("9.3.0", []), ("9.29.0", [("library-not-planned", "warning")])]
)
def test_a_cudnn_that_is_not_the_planned_one_is_reported(tmp_path, loaded, expected):
    environment, installation = made_by_tfenv(tmp_path, tensorflow="2.19.1", cuda="12.5", cudnn="9.3")
    path = touch(tmp_path / "site/nvidia/cudnn/lib/libcudnn.so.9")
    cudnn = {"name": "libcudnn.so.9", "component": "cudnn", "path": path, "version": loaded}
    case = evidence_of(installation, run_on("GPU", libraries(cudnn, status="passed")), GPU_STACK, RTX_3060)
    assert ids(findings_of(replace(case, environment=environment))) == expected


@pytest.mark.parametrize(("release", "host", "lacking"), [
    ("2.3.4", RTX_3060, '"memory growth" is off'),
    ("1.15.5", RTX_3060, "TFLite conversion"),
    ("2.8.4", H100, "compiles GPU code at every start"),
    ("2.8.4", replace(RTX_3060, gpus=(Gpu("Tesla T4", Version("7.5")),)), None),
])  # fmt: skip
def test_the_first_wiring_is_reported_where_it_is_known_to_fall_short(tmp_path, release, host, lacking):
    environment, installation = made_by_tfenv(tmp_path, tensorflow=release, cuda="11.8", cudnn="8.9")

    def findings_with(variables):
        wired = Stage("interpreter", "passed", facts={"wiring": "on"})
        run = run_on("GPU", wired, Stage("import", "passed", facts={"gpu_variables": variables}))
        return findings_of(replace(evidence_of(installation, run, GPU_STACK, host), environment=environment))

    findings = findings_with({"TF_FORCE_GPU_ALLOW_GROWTH": None, "CUDA_CACHE_MAXSIZE": None})
    assert ids(findings) == ([("wiring-outdated", "warning")] if lacking else [])
    assert all(lacking in found.evidence and "tfenv repair" in found.fix for found in findings)

    wire(tmp_path, environment.target)
    assert findings_with({"TF_FORCE_GPU_ALLOW_GROWTH": "true", "CUDA_CACHE_MAXSIZE": "1"}) == []


def test_another_keras_back_end_that_is_installed_is_a_warning(tmp_path):
    choice = {"backend": "jax", "backend_source": "KERAS_BACKEND", "backend_installed": True}
    run = run_on("CPU", Stage("training", "passed", facts={"keras_choice": choice}))
    assert ids(findings_of(evidence_of(installation_at(tmp_path), run))) == [("keras-setting", "warning")]
