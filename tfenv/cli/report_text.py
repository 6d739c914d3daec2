"""This module puts the probe's stages, and the report of `verify`, into words."""

import textwrap
from collections.abc import Sequence

from tfenv.cli.finding_text import describe_problems, describe_what_matters
from tfenv.cli.output import format_table
from tfenv.diagnose.verify.report import Report
from tfenv.diagnose.verify.summary import library_rows, verdict_sentence
from tfenv.probe.facts import read_libraries_facts
from tfenv.probe.model import Stage

_TABLE_INDENT = " " * 10


def describe_stage(stage: Stage, *, verbose: bool = True) -> str:
    """Return a line with the stage's status and time, and a table of any libraries that it loaded.

    Without `verbose`, the table has only the libraries that have a problem.
    """
    node = f"{stage.node}: " if stage.node else ""
    seconds = "" if stage.status == "skipped" else f"{stage.seconds:.1f} s"
    line = f"{node}{stage.status:8}{stage.name:12}{seconds:>7}  {stage.detail}".rstrip()
    table = library_rows(stage)
    if not verbose:
        faulty_names = _find_faulty_files(stage)
        table = [row for row in table if row.name in faulty_names]
    if not table:
        return line
    header, *rows = table
    return f"{line}\n{textwrap.indent(format_table(header, rows), _TABLE_INDENT)}"


def describe_passed_stages(stages: Sequence[Stage]) -> str:
    """Return one line that names every stage that passed."""
    names = [stage.name for stage in stages if stage.status == "passed"]
    return f"passed  {', '.join(names)}"


def describe_report(report: Report, *, verbose: bool = False, brief: bool = False) -> str:
    """Return the findings, then the verdict of each cluster node, and last the verdict of the whole.

    With `brief`, harmless notes are cut short even if nothing else was found.
    """
    paragraphs = []
    if report.findings and brief:
        paragraphs.append(describe_problems(report.findings))
    elif report.findings:
        paragraphs.append(describe_what_matters(report.findings, verbose=verbose))
    node_rows = []
    for node in report.nodes:
        if node.run.node:
            node_rows.append((node.run.node, node.verdict, verdict_sentence(node)))
    if node_rows:
        paragraphs.append(format_table(("Node", "Verdict", ""), node_rows))
    paragraphs.append(f"{report.verdict}: {verdict_sentence(report.worst_node)}")
    return "\n" + "\n\n".join(paragraphs)


def _find_faulty_files(stage: Stage) -> set[str]:
    """Return the names of the libraries that did not load, and of the tools that are missing."""
    if stage.status == "passed":
        return set()
    facts = read_libraries_facts(stage.facts)
    names = {library.name for library in facts.libraries if library.problem}
    return names | {name for name, tool in facts.xla_tools.items() if tool is None or not tool.path}
