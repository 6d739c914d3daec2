"""This module puts the probe's stages, and the report of `verify`, into words."""

import textwrap

from tfenv.cli.finding_text import describe_findings
from tfenv.cli.output import format_table
from tfenv.diagnose.verify.report import Report
from tfenv.diagnose.verify.summary import library_rows, verdict_sentence
from tfenv.probe.model import Stage

_TABLE_INDENT = " " * 10


def describe_stage(stage: Stage) -> str:
    """Return a line with the stage's status and time, and a table of any libraries that it loaded."""
    node = f"{stage.node}: " if stage.node else ""
    seconds = "" if stage.status == "skipped" else f"{stage.seconds:.1f} s"
    line = f"{node}{stage.status:8}{stage.name:12}{seconds:>7}  {stage.detail}".rstrip()
    table = library_rows(stage)
    if not table:
        return line
    header, *rows = table
    return f"{line}\n{textwrap.indent(format_table(header, rows), _TABLE_INDENT)}"


def describe_report(report: Report) -> str:
    """Return the findings, then the verdict of each cluster node, and last the verdict of the whole."""
    paragraphs = []
    if report.findings:
        paragraphs.append(describe_findings(report.findings))
    node_rows = []
    for node in report.nodes:
        if node.run.node:
            node_rows.append((node.run.node, node.verdict, verdict_sentence(node)))
    if node_rows:
        paragraphs.append(format_table(("Node", "Verdict", ""), node_rows))
    paragraphs.append(f"{report.verdict}: {verdict_sentence(report.worst_node)}")
    return "\n" + "\n\n".join(paragraphs)
