"""This module writes a report as Markdown, for a user to post when asking for help."""

import re
from collections.abc import Iterator, Sequence

from tfenv import __version__
from tfenv.diagnose.dependencies import dependency_closure
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.verify.report import NodeReport, Report
from tfenv.diagnose.verify.summary import library_rows, verdict_sentence
from tfenv.host.model import Host
from tfenv.probe.model import ProbeRun

TITLE = "# tfenv verify: "

_OUTPUT_LINES = 40
_MAX_LINE_LENGTH = 1000
_SHORTEST_FENCE = 3
_SHOWN_CONDA_PREFIXES = ("cud", "libcu", "tensorflow")


def render_report(report: Report) -> str:
    """Return the report as Markdown. It names the user's folders until it has been through `anonymize`."""
    blocks = [
        TITLE + report.verdict,
        verdict_sentence(report.worst_node),
        _table(("Environment", ""), _environment_rows(report)),
    ]
    for node in report.nodes:
        blocks += _node_blocks(node)
    if report.installation:
        blocks += ["## TensorFlow's packages", code_block(_package_lines(report.installation))]
    return "\n\n".join(blocks) + "\n"


def _environment_rows(report: Report) -> list[tuple[str, str]]:
    rows = [("tfenv", __version__), ("Interpreter", str(report.python))]
    installation = report.installation
    if installation:
        tensorflows = ", ".join(str(distribution) for distribution in installation.tensorflows)
        rows.append(("Python", f"{installation.version} ({installation.kind})"))
        rows.append(("TensorFlow", tensorflows or "none"))
    return rows


def _package_lines(installation: Installation) -> list[str]:
    """List TensorFlow, its dependencies and the CUDA packages. The user's other packages stay private."""
    needed_names = dependency_closure(installation, installation.tensorflows)
    lines = sorted(
        f"{distribution.name}=={distribution.version}"
        for distribution in installation.distributions
        if distribution.name in needed_names or "nvidia" in distribution.name
    )
    for package in installation.conda.values():
        if package.name.startswith(_SHOWN_CONDA_PREFIXES):
            lines.append(f"{package.name} {package.version} {package.build} (conda)")
    return lines


def _node_blocks(node: NodeReport) -> Iterator[str]:
    if node.run.node:
        yield f"# Node {node.run.node}: {node.verdict}"
    yield _table(("Machine", ""), _machine_rows(node.host))
    if node.findings:
        yield "## Findings"
    for finding in node.findings:
        yield from finding_blocks(finding)
    yield from _run_blocks(node.run)


def finding_blocks(finding: Finding) -> Iterator[str]:
    """Yield the paragraphs about one finding."""
    yield f"**{finding.severity}** `{finding.id}`: {finding.summary}"
    yield code_block(finding.evidence.splitlines())
    yield f"Fix: {finding.fix}"


def _run_blocks(run: ProbeRun) -> Iterator[str]:
    stage_rows = [(stage.name, stage.status, f"{stage.seconds:.1f}", stage.detail) for stage in run.stages]
    yield "## Stages"
    yield _table(("Stage", "Status", "Seconds", "Detail"), stage_rows)

    libraries = library_rows(run.stage("libraries"))
    if libraries:
        yield "## Libraries"
        yield _table(("Library", "Version", "File"), libraries)

    variables = run.facts.interpreter.variables
    if variables:
        yield "## Variables"
        yield code_block([f"{name}={value}" for name, value in sorted(variables.items())])

    for stage in (*run.failed, *run.warned):
        lines = stage.output.strip().splitlines()
        if lines:
            yield f"## The end of the {stage.name} stage's output"
            yield code_block(lines[-_OUTPUT_LINES:])


def _machine_rows(host: Host) -> list[tuple[str, str]]:
    traits = [host.platform]
    if host.wsl:
        traits.append("WSL2")
    if host.container:
        traits.append("a container")
    if host.avx is False:
        traits.append("no AVX")
    rows = [("Platform", ", ".join(traits))]
    for gpu in host.gpus:
        rows.append(("GPU", f"{gpu.name}, compute capability {gpu.capability or 'unknown'}"))
    versions = {
        "Driver": host.driver,
        "Driver's CUDA": host.driver_cuda,
        "glibc": host.glibc,
        "macOS": host.macos,
    }
    rows += [(name, str(version)) for name, version in versions.items() if version]
    return rows


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = ["---"] * len(header)
    lines = []
    for row in (header, rule, *rows):
        cells = " | ".join(_table_cell(text) for text in row)
        lines.append(f"| {cells} |")
    return "\n".join(lines)


def _table_cell(text: str) -> str:
    on_one_line = " ".join(text.split())
    return on_one_line.replace("|", r"\|")


def code_block(lines: Sequence[str]) -> str:
    """Put the lines between fences that are longer than any run of backticks in them."""
    body = "\n".join(line[:_MAX_LINE_LENGTH] for line in lines)
    longest_run = max((len(run) for run in re.findall("`+", body)), default=0)
    fence = "`" * max(_SHORTEST_FENCE, longest_run + 1)
    return f"{fence}text\n{body}\n{fence}"
