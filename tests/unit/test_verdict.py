from dataclasses import replace
from pathlib import Path

import pytest

from tests.unit.made_up_runs import CPU_STACK, GPU_STACK, NO_CARD, RTX_3060, run_on
from tfenv.cli.report_text import describe_report, describe_stage
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.report import NodeReport, Report
from tfenv.diagnose.verify.verdict import Expectation, judge
from tfenv.host.model import DriverProblem, Host
from tfenv.probe.model import STAGES, ProbeRun, Stage

NO_DRIVER = Host("linux-64", driver_problem=DriverProblem("driver-missing", "no libcuda"))
CPU_ON_PURPOSE = Expectation(cpu_requested=True)


@pytest.mark.parametrize(("device", "expected", "host", "verdict"), [
    pytest.param("GPU", GPU_STACK, RTX_3060, "gpu-trained", id="gpu"),
    pytest.param("GPU", Expectation(for_gpu=True), Host("osx-arm64"), "gpu-trained", id="metal"),
    pytest.param("CPU", Expectation(for_gpu=True), Host("osx-arm64"), "failed", id="metal-unused"),
    pytest.param("CPU", CPU_STACK, NO_CARD, "cpu-trained", id="no-card"),
    pytest.param("CPU", CPU_ON_PURPOSE, RTX_3060, "cpu-trained", id="asked-for-the-cpu"),
    pytest.param("CPU", GPU_STACK, NO_CARD, "gpu-unproven", id="login-node"),
    pytest.param("CPU", GPU_STACK, RTX_3060, "failed", id="silent-fall-back"),
    pytest.param("CPU", CPU_STACK, RTX_3060, "failed", id="unused-card"),
    pytest.param("CPU", GPU_STACK, NO_DRIVER, "failed", id="card-with-no-driver"),
    pytest.param("CPU", replace(GPU_STACK, gpu_required=True), NO_CARD, "failed", id="gpu-required"),
])  # fmt: skip
def test_a_run_that_passed_is_judged_by_what_was_expected(device, expected, host, verdict):
    assert judge(run_on(device), expected, host) == verdict


@pytest.mark.parametrize("name", STAGES)
def test_any_failed_stage_fails_the_run(name):
    assert judge(run_on("GPU", Stage(name, "failed")), GPU_STACK, RTX_3060) == "failed"


@pytest.mark.parametrize("name", STAGES)
def test_only_the_driver_xla_and_the_step_across_cards_may_be_skipped(name):
    verdict = judge(run_on("GPU", Stage(name, "skipped")), GPU_STACK, RTX_3060)
    assert verdict == ("gpu-trained" if name in ("driver", "xla", "multi-gpu") else "failed")


@pytest.mark.parametrize("name", ["matmul", "convolution", "gradients", "training", "xla"])
@pytest.mark.parametrize("host", [RTX_3060, NO_CARD])
def test_one_stage_on_the_cpu_is_no_gpu_success(name, host):
    assert (
        judge(run_on("GPU", Stage(name, "passed", facts={"device_type": "CPU"})), GPU_STACK, host) == "failed"
    )


def test_a_run_with_no_stages_fails():
    assert judge(ProbeRun(None, ()), CPU_STACK, NO_CARD) == "failed"


def test_each_node_has_a_verdict_and_the_worst_decides():
    cause = Finding("driver-missing", "error", "No driver is loaded", "", "Load it.")
    good = NodeReport(run_on("GPU", node="n1"), RTX_3060, "gpu-trained")
    bad = NodeReport(run_on("CPU", Stage("driver", "failed"), node="n2"), NO_DRIVER, "failed", (cause,))
    report = Report(Path("python"), (good, bad), GPU_STACK)

    shown = report.as_json()
    assert (shown["verdict"], report.exit_code, shown["findings"]) == ("failed", 1, [cause.as_json()])
    assert [(node["node"], node["verdict"]) for node in shown["nodes"]] == [
        ("n1", "gpu-trained"),
        ("n2", "failed"),
    ]
    assert describe_report(report).splitlines()[-5:] == [
        "Node  Verdict",
        "n1    gpu-trained  TensorFlow 2.8.4 trained a model on NVIDIA GeForce RTX 3060.",
        "n2    failed       No driver is loaded",
        "",
        "failed: No driver is loaded",
    ]


@pytest.mark.parametrize(
    ("verdict", "code"), [("gpu-trained", 0), ("cpu-trained", 0), ("gpu-unproven", 3), ("failed", 1)]
)
def test_exit_codes(verdict, code):
    assert Report(Path("python"), (NodeReport(run_on("CPU"), NO_CARD, verdict),), CPU_STACK).exit_code == code


def test_the_libraries_stage_shows_each_file():
    libraries = [
        {"name": "libcudnn.so.8", "version": "8.1.0", "path": "libcudnn.so.8"},
        {"name": "libcudnn_ops_infer.so.8", "problem": "missing"},
        {"name": "libnccl.so.2", "required": False, "problem": "missing"},
    ]
    stage = Stage("libraries", "failed", 0.42, "one is missing", {"libraries": libraries, "ptxas": None})
    assert describe_stage(stage).splitlines() == [
        "failed  libraries     0.4 s  one is missing",
        "          libcudnn.so.8            8.1.0  libcudnn.so.8",
        "          libcudnn_ops_infer.so.8  -      (missing)",
        "          ptxas                    -      (missing)",
    ]
