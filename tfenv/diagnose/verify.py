"""Run the probe in an interpreter, and turn what it saw into a report. Nothing is changed."""

from collections.abc import Callable, Sequence
from pathlib import Path

from tfenv.diagnose.explain import explain_text
from tfenv.diagnose.locate import owning_environment
from tfenv.diagnose.report import NodeReport, Report
from tfenv.diagnose.verdict import Expectation, judge
from tfenv.host.model import Host
from tfenv.probe.model import Stage
from tfenv.probe.runner import run_probe

__all__ = ["Report", "verify"]


def verify(
    python: Path,
    host: Host,
    *,
    cpu_requested: bool = False,
    timeout: float,
    via: Sequence[str] = (),
    on_stage: Callable[[Stage], None] | None = None,
    on_message: Callable[[str], None] | None = None,
) -> Report:
    expected = Expectation(cpu_requested=cpu_requested)
    if (environment := owning_environment(python)) and not cpu_requested:
        target = environment.target
        expected = Expectation(target.device == "gpu", target.cuda, target.cudnn, environment.cpu_requested)
    runs = run_probe(
        python,
        cuda=expected.cuda,
        cudnn=expected.cudnn,
        expect_gpu=None if via and not expected.cpu_requested else expected.needs_gpu(host),
        timeout=timeout,
        via=tuple(via),
        on_stage=on_stage,
        on_message=on_message,
    )
    nodes = []
    for run in runs:
        findings = explain_text("".join(stage.output for stage in run.failed))
        nodes.append(NodeReport(run, run.host or host, judge(run, expected, run.host or host), (*findings,)))
    return Report(python, tuple(nodes), expected)
