"""A report as the terminal shows it."""

import textwrap

from tfenv.cli.explain import describe_findings
from tfenv.cli.output import table
from tfenv.diagnose.verify.report import Report
from tfenv.diagnose.verify.summary import library_rows, verdict_sentence
from tfenv.probe.model import Stage


def describe_stage(stage: Stage) -> str:
    node = f"{stage.node}: " if stage.node else ""
    seconds = "" if stage.status == "skipped" else f"{stage.seconds:.1f} s"
    line = f"{node}{stage.status:8}{stage.name:12}{seconds:>7}  {stage.detail}".rstrip()
    if rows := library_rows(stage):
        return f"{line}\n{textwrap.indent(table(rows[0], rows[1:]), ' ' * 10)}"
    return line


def describe_outcome(report: Report) -> str:
    parts = [describe_findings(report.findings)] if report.findings else []
    nodes = [node for node in report.nodes if node.run.node]
    if nodes:
        rows = [(str(node.run.node), node.verdict, verdict_sentence(node)) for node in nodes]
        parts.append(table(("Node", "Verdict", ""), rows))
    parts.append(f"{report.verdict}: {verdict_sentence(report.worst_node)}")
    return "\n" + "\n\n".join(parts)
