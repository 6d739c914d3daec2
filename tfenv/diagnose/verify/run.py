"""Run the probe in an interpreter, and turn what it saw into a report. Nothing is changed."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from tfenv import store
from tfenv.diagnose.catalog import finding
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installed import CannotStart, Installation, inspect
from tfenv.diagnose.verify import activation
from tfenv.diagnose.verify.causes import diagnose
from tfenv.diagnose.verify.checks.gpu import needs_slow_start
from tfenv.diagnose.verify.drift import Drift, read_drift
from tfenv.diagnose.verify.evidence import Case, advice
from tfenv.diagnose.verify.locate import owning_environment
from tfenv.diagnose.verify.report import NodeReport, Report
from tfenv.diagnose.verify.second_runs import proven_cause
from tfenv.diagnose.verify.stack import Stack, gpu_target, holds_cuda, stack_of
from tfenv.diagnose.verify.verdict import Expectation, judge
from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.probe.limits import SLOW_START_FACTOR
from tfenv.probe.model import STAGES, ProbeRun, Stage
from tfenv.probe.runner import run_probe
from tfenv.target import Target

_OLDEST_PYTHON = Version("3.6")  # that the probe runs on
_SLOW_START = (
    "TensorFlow's kernels have no machine code for this card, so the driver compiles them on the first "
    "start. That can be slow, so each GPU stage may take up to {minutes:.0f} minutes."
)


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
    """`host` is this machine. With a launcher, each node is judged by what the probe's job reads there."""
    environment = owning_environment(python)
    wish = Expectation(cpu_requested=cpu_requested, gpu_required=gpu_required)
    variables = _variables(python, kernel, via, cpu_requested)
    try:
        installation = inspect(python, timeout=timeout, variables=variables)
    except CannotStart as fault:
        values = advice(python, environment) if environment else {}
        return _not_run(python, host, wish, finding("interpreter-broken", str(fault), **values), on_stage)
    if obstacle := _obstacle(installation):
        return replace(_not_run(python, host, wish, obstacle, on_stage), installation=installation)

    subject = _Subject(installation, stack_of(installation, installation.tensorflow), environment, wish)
    probe = _Probe(
        python, host, subject.expectation(None if via else host), subject.target, timeout, variables
    )
    # Whether a node should have had CUDA is known only once its job has ended.
    undecided = bool(via) and probe.expected != subject.expectation(Host(host.platform))
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read_drift, environment) if environment else None
        runs = probe.run(
            via=via, kernel=kernel, on_stage=None if undecided else on_stage, on_message=on_message
        )
        drift = reading.result() if reading else Drift()

    nodes = []
    for run in runs:
        case = subject.case(run, run.host or host, drift)
        if undecided and on_stage:
            for stage in case.run.stages:
                on_stage(stage)
        node = _judged(case, drift)
        if node.verdict == "failed" and not via:
            cause = proven_cause(case, variables, probe.passes_with, in_kernel=kernel is not None)
            if cause:
                node = replace(node, findings=(cause, *node.findings))
        nodes.append(node)
    return Report(python, tuple(nodes), probe.expected, installation)


@dataclass(frozen=True)
class _Subject:
    installation: Installation
    stack: Stack
    environment: store.Environment | None
    wish: Expectation

    @property
    def target(self) -> Target | None:
        return self.environment.target if self.environment else gpu_target(self.installation, self.stack)

    def expectation(self, host: Host | None) -> Expectation:
        """`host` is None while the machine is unknown."""
        wish, stack = self.wish, self.stack
        if wish.cpu_requested:
            return wish
        if self.environment:
            target = self.environment.target
            # On a Jetson or a GH200 the planner had no GPU build to choose, so the card may go unused.
            no_choice = target.device == "cpu" and not load_matrix().has_cuda_stack(target.platform)
            on_purpose = (self.environment.cpu_requested or no_choice) and not wish.gpu_required
            return Expectation(
                target.device == "gpu", target.cuda, target.cudnn, on_purpose, wish.gpu_required
            )
        if host is None or wish.needs_gpu(host) or holds_cuda(self.installation, stack):
            return replace(wish, for_gpu=True, cuda=stack.cuda, cudnn=stack.cudnn)
        return replace(wish, for_gpu=self.installation.find("tensorflow-metal") is not None)

    def case(self, run: ProbeRun, host: Host, drift: Drift) -> Case:
        expected = self.expectation(host)
        if not expected.for_gpu and run.stage("libraries").status != "skipped":
            needless = Stage(
                "libraries", "skipped", detail="no card here, so no CUDA is needed", node=run.node
            )
            run = replace(run, stages=tuple(needless if it.name == "libraries" else it for it in run.stages))
        case = Case(self.installation, self.stack, expected, host, run, self.environment)
        return replace(case, locked_names=drift.locked_names, update_advice=drift.update_advice)


@dataclass(frozen=True)
class _Probe:
    python: Path
    host: Host
    expected: Expectation
    target: Target | None
    timeout: float
    variables: Mapping[str, str]

    def run(
        self,
        *,
        via: Sequence[str] = (),
        kernel: str | None = None,
        on_stage: Callable[[Stage], None] | None = None,
        on_message: Callable[[str], None] | None = None,
        until: str = STAGES[-1],
    ) -> tuple[ProbeRun, ...]:
        expected = self.expected
        node_decides = via and not (expected.cpu_requested or expected.gpu_required)
        expect_gpu = None if node_decides else expected.needs_gpu(self.host)

        def starts_slowly(node: Host | None) -> bool:
            slow = bool(expected.cuda and self.target and needs_slow_start(self.target, node or self.host))
            if slow and on_message:
                on_message(_SLOW_START.format(minutes=self.timeout * SLOW_START_FACTOR / 60))
            return slow

        if kernel is not None:
            from tfenv.probe.in_kernel import run_probe_in_kernel

            return run_probe_in_kernel(
                kernel,
                cuda=expected.cuda,
                cudnn=expected.cudnn,
                expect_gpu=expect_gpu,
                timeout=self.timeout,
                on_stage=on_stage,
                starts_slowly=starts_slowly,
            )
        return run_probe(
            self.python,
            cuda=expected.cuda,
            cudnn=expected.cudnn,
            expect_gpu=expect_gpu,
            timeout=self.timeout,
            via=via,
            env=self.variables,
            on_stage=on_stage,
            on_message=on_message,
            until=until,
            starts_slowly=starts_slowly,
        )

    def passes_with(self, variables: Mapping[str, str], stage: str) -> bool:
        """Run again with these variables, as far as the stage, and tell whether it passes."""
        (run,) = replace(self, variables=variables).run(until=stage)
        return run.stage(stage).status == "passed"


def _judged(case: Case, drift: Drift) -> NodeReport:
    verdict = judge(case.run, case.expected, case.host)
    findings = diagnose(case, failed=verdict == "failed", drift=drift.findings(case.values))
    # Every stage can pass on a machine with no GPU while a tool that the GPU needs is gone.
    faulty = any(found.severity == "error" for found in findings)
    return NodeReport(case.run, case.host, "failed" if faulty else verdict, tuple(findings))


def _variables(python: Path, kernel: str | None, via: Sequence[str], cpu_requested: bool) -> dict[str, str]:
    """As an editor would start it. A launcher may need this shell's PATH, and passes it to the job."""
    if kernel is not None:
        from tfenv.probe.in_kernel import find_kernel

        return dict(find_kernel(kernel).env)
    variables = dict(os.environ)
    for prefix in () if via else (python.parent, python.parent.parent):
        variables = activation.as_unactivated(prefix, variables)
    return {**variables, "CUDA_VISIBLE_DEVICES": "-1"} if cpu_requested else variables


def _obstacle(installation: Installation) -> Finding | None:
    evidence = f"{installation.python} is Python {installation.version}, {installation.bits}-bit"
    if installation.version < _OLDEST_PYTHON:
        version = installation.tensorflow.version if installation.tensorflow else None
        series = version and f"{version.major}.{version.minor}"
        return finding(
            "interpreter-broken/too-old", evidence, version=installation.version, tensorflow=series
        )
    if installation.bits < 64 and not installation.tensorflow:
        return finding("no-wheel-for-python/32-bit", evidence)
    return None


def _not_run(
    python: Path, host: Host, expected: Expectation, cause: Finding, on_stage: Callable[[Stage], None] | None
) -> Report:
    first = Stage(STAGES[0], "failed", detail=cause.summary)
    stages = (
        first,
        *(Stage(name, "skipped", detail=f"not reached after {first.name}") for name in STAGES[1:]),
    )
    if on_stage:
        for stage in stages:
            on_stage(stage)
    return Report(python, (NodeReport(ProbeRun(None, stages), host, "failed", (cause,)),), expected)
