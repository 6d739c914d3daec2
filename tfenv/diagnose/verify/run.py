"""This module holds `verify`, which runs the probe and turns what it saw into a report."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfenv import store
from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.finding import Finding, has_error
from tfenv.diagnose.installation import Installation, InterpreterStartError, inspect_interpreter
from tfenv.diagnose.locate import owning_environment
from tfenv.diagnose.packages.commands import repair_placeholders
from tfenv.diagnose.tensorflow_needs import find_tensorflow_needs
from tfenv.diagnose.verify.causes import diagnose
from tfenv.diagnose.verify.drift import Drift, check_drift, read_drift
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.diagnose.verify.packages_stage import importing_packages
from tfenv.diagnose.verify.probe_setup import ProbeSetup, probe_variables
from tfenv.diagnose.verify.report import NodeReport, Report
from tfenv.diagnose.verify.second_runs import prove_cause
from tfenv.diagnose.verify.under_test import EnvironmentUnderTest
from tfenv.diagnose.verify.verdict import Expectation, judge
from tfenv.host.model import Host
from tfenv.matrix.versions import series_of
from tfenv.probe.model import STAGES, ProbeRun, Stage

_OLDEST_PYTHON = Version("3.6")  # the probe does not run on an older one
_BITS_OF_EVERY_WHEEL = 64


def verify(
    python: Path,
    host: Host,
    *,
    cpu_requested: bool = False,
    gpu_required: bool = False,
    timeout: float,
    via: Sequence[str] = (),
    kernel: str | None = None,
    on_stage: Callable[[Stage], None] | None = None,
    on_message: Callable[[str], None] | None = None,
) -> Report:
    """Train a small model with this interpreter, and report the verdict and its causes. Nothing is changed.

    `host` is this machine. With a launcher in `via`, such as `["srun"]`, the probe runs on each node of
    the job, and each is judged by what the job reads there. With `kernel`, it runs in the Jupyter kernel
    of that name. `timeout` is in seconds for each stage, and `on_stage` is told of each as it ends.
    """
    # 1. Read what is installed, and stop if the probe cannot run on this Python.
    environment = owning_environment(python)
    requested = Expectation(cpu_requested=cpu_requested, gpu_required=gpu_required)
    variables = probe_variables(python, kernel=kernel, launcher=via, cpu_requested=cpu_requested)
    try:
        installation = inspect_interpreter(python, timeout=timeout, variables=variables)
    except InterpreterStartError as error:
        node = _fail_without_probe(_report_broken_python(error, python, environment), host, on_stage)
        return Report(python, (node,), requested)
    unusable_python = _check_python_is_usable(installation)
    if unusable_python:
        node = _fail_without_probe(unusable_python, host, on_stage)
        return Report(python, (node,), requested, installation)

    # 2. Decide what counts as a pass. A launcher's nodes are unknown until the job has run.
    needs = find_tensorflow_needs(installation, installation.tensorflow)
    under_test = EnvironmentUnderTest(installation, needs, environment, requested)
    expected = under_test.expectation(None if via else host)
    # A node with no card may turn out to need no CUDA, and must not be shown as failing to load it.
    node_without_card = Host(host.platform)
    show_stages_later = bool(via) and expected != under_test.expectation(node_without_card)
    on_live_stage = None if show_stages_later else on_stage

    # 3. Run the probe. Meanwhile, compare the environment with its lock, and import the user's packages.
    probe = ProbeSetup(
        python=python,
        host=host,
        expected=expected,
        target=under_test.target,
        timeout=timeout,
        variables=variables,
    )
    with (
        importing_packages(under_test, variables, timeout=timeout, runs_elsewhere=bool(via)) as packages,
        ThreadPoolExecutor(max_workers=1) as pool,
    ):
        pending_drift = pool.submit(read_drift, environment, installation) if environment else None
        runs = probe.run(launcher=via, kernel=kernel, on_stage=on_live_stage, on_message=on_message)
        drift = pending_drift.result() if pending_drift else Drift()
        packages.wait(runs)

    # 4. Judge each node, and look for the cause of a failure.
    nodes = []
    for run in runs:
        evidence = under_test.gather_evidence(run, run.host or host, drift)
        if show_stages_later:
            _show_stages(evidence.run.stages, on_stage)
        node = _judge_node(evidence, drift)
        if node.verdict == "failed" and not via:
            proven_cause = prove_cause(evidence, probe, in_kernel=kernel is not None)
            if proven_cause:
                node = replace(node, findings=(proven_cause, *node.findings))
        nodes.append(packages.add_to(node))
    _show_stages(packages.stages, on_stage)
    return Report(python, tuple(nodes), expected, installation)


def _judge_node(evidence: Evidence, drift: Drift) -> NodeReport:
    verdict = judge(evidence.run, evidence.expected, evidence.host)
    drift_findings = check_drift(drift, evidence.placeholders)
    findings = diagnose(evidence, failed=verdict == "failed", drift=drift_findings)
    # Every stage can pass on a machine with no GPU while a tool that the GPU needs is gone.
    if has_error(findings):
        verdict = "failed"
    return NodeReport(evidence.run, evidence.host, verdict, tuple(findings))


def _report_broken_python(
    error: InterpreterStartError, python: Path, environment: store.Environment | None
) -> Finding:
    # `tfenv repair` can rebuild only an environment that tfenv made.
    placeholders = repair_placeholders(python, environment) if environment else {}
    return make_finding("interpreter-broken", str(error), **placeholders)


def _check_python_is_usable(installation: Installation) -> Finding | None:
    """Report a Python that is too old for the probe, or for which TensorFlow has no wheel at all."""
    tensorflow = installation.tensorflow
    seen = f"{installation.python} is Python {installation.version}, {installation.bits}-bit"
    if installation.version < _OLDEST_PYTHON:
        series = series_of(tensorflow.version) if tensorflow else None
        return make_finding(
            "interpreter-broken/too-old", seen, version=installation.version, tensorflow=series
        )
    if installation.bits < _BITS_OF_EVERY_WHEEL and not tensorflow:
        return make_finding("no-wheel-for-python/32-bit", seen)
    return None


def _fail_without_probe(cause: Finding, host: Host, on_stage: Callable[[Stage], None] | None) -> NodeReport:
    """Show and return a result in which the first stage failed for this cause, and no other was reached."""
    first_name, *later_names = STAGES
    stages = [Stage(first_name, "failed", detail=cause.summary)]
    stages += [Stage(name, "skipped", detail=f"the {first_name} stage failed") for name in later_names]
    _show_stages(stages, on_stage)
    return NodeReport(ProbeRun(node=None, stages=tuple(stages)), host, "failed", (cause,))


def _show_stages(stages: Iterable[Stage], on_stage: Callable[[Stage], None] | None) -> None:
    if on_stage:
        for stage in stages:
            on_stage(stage)
