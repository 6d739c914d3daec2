"""A report to post in public: Markdown, with the user's name and home folder taken out."""

import getpass
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from tfenv import __version__
from tfenv.diagnose.verify.dependencies import closure
from tfenv.diagnose.verify.report import NodeReport, Report
from tfenv.diagnose.verify.summary import library_rows, verdict_sentence
from tfenv.host.model import Host

TITLE = "# tfenv verify: "

_OUTPUT_LINES = 40
_CREDENTIAL = re.compile(r"(?<=://)[^/\s]+@")
_HOME_OF_ANYONE = re.compile(r"(?i)((?:/home|/Users|[a-z]:[\\/]+Users)[\\/]+)[^\\/\s:;\"'|,]+")


def render_report(report: Report) -> str:
    return "\n\n".join(_sections(report)) + "\n"


def anonymous(text: str) -> str:
    home = os.path.expanduser("~")  # noqa: PTH111 - Path.home raises for an account with no home
    homes = [home, os.path.realpath(home)]
    names = [os.path.basename(home), *(os.environ.get(name, "") for name in ("USER", "LOGNAME", "USERNAME"))]  # noqa: PTH119
    with suppress(OSError, KeyError, ImportError):
        names.append(getpass.getuser())
    return scrub(text, homes, names)


def scrub(text: str, homes: Iterable[str], names: Iterable[str]) -> str:
    """A home folder goes in any spelling: a traceback doubles each backslash, and Windows ignores case."""
    for home in sorted(set(homes), key=len, reverse=True):
        if parts := [re.escape(part) for part in re.split(r"[\\/]+", home) if part]:
            start = r"(?<![\w.-])" + (r"[\\/]+" if home[0] in "\\/" else "")
            text = re.sub(start + r"[\\/]+".join(parts) + r"(?![\w-])", "~", text, flags=re.IGNORECASE)
    for name in sorted(set(filter(None, names)), key=len, reverse=True):
        # A short name is also a common word or part of a version, so it goes only as a folder's name.
        before, after = (r"(?<=[\\/])", r"(?![\w.-])") if len(name) < 3 else (r"(?<![^\W_])", r"(?![^\W_])")
        text = re.sub(before + re.escape(name) + after, "USER", text, flags=re.IGNORECASE)
    return _CREDENTIAL.sub("****@", _HOME_OF_ANYONE.sub(r"\1USER", text))


def _sections(report: Report) -> Iterator[str]:
    yield TITLE + report.verdict
    yield verdict_sentence(report.worst_node)
    rows = [("tfenv", __version__), ("Interpreter", str(report.python))]
    if installation := report.installation:
        rows += [("Python", f"{installation.version} ({installation.kind})")]
        rows += [("TensorFlow", ", ".join(map(str, installation.tensorflows)) or "none")]
    yield _table(("Environment", ""), rows)
    for node in report.nodes:
        if node.run.node:
            yield f"# Node {node.run.node}: {node.verdict}"
        yield from _node_sections(node)
    if installation := report.installation:
        needed = closure(installation, installation.tensorflows)
        wheels = [
            found for found in installation.distributions if found.name in needed or "nvidia" in found.name
        ]
        lines = sorted(f"{found.name}=={found.version}" for found in wheels)
        conda = (
            found for found in installation.conda.values() if re.match("cud|libcu|tensorflow", found.name)
        )
        lines += [f"{found.name} {found.version} {found.build} (conda)" for found in conda]
        yield f"## TensorFlow's packages\n\n{_code(lines)}"


def _node_sections(node: NodeReport) -> Iterator[str]:
    yield _table(("Machine", ""), _machine(node.host))
    if node.findings:
        yield "## Findings"
    for finding in node.findings:
        yield f"**{finding.severity}** `{finding.id}`: {finding.summary}"
        yield _code(finding.evidence.splitlines())
        yield f"Fix: {finding.fix}"
    stages = [(stage.name, stage.status, f"{stage.seconds:.1f}", stage.detail) for stage in node.run.stages]
    yield "## Stages\n\n" + _table(("Stage", "Status", "Seconds", "Detail"), stages)
    if libraries := library_rows(node.run.stage("libraries")):
        yield "## Libraries\n\n" + _table(("Library", "Version", "File"), libraries)
    if variables := node.run.stage("interpreter").facts.get("variables"):
        yield "## Variables\n\n" + _code([f"{name}={value}" for name, value in sorted(variables.items())])
    for stage in (*node.run.failed, *node.run.warned):
        if lines := stage.output.strip().splitlines():
            yield f"## The end of the {stage.name} stage's output\n\n{_code(lines[-_OUTPUT_LINES:])}"


def _machine(host: Host) -> list[tuple[str, str]]:
    traits = {"WSL2": host.wsl, "a container": host.container, "no AVX": host.avx is False}
    rows = [("Platform", ", ".join([host.platform, *(name for name, holds in traits.items() if holds)]))]
    rows += [("GPU", f"{gpu.name}, compute capability {gpu.capability or 'unknown'}") for gpu in host.gpus]
    known = {
        "Driver": host.driver,
        "Driver's CUDA": host.driver_cuda,
        "glibc": host.glibc,
        "macOS": host.macos,
    }
    return rows + [(name, str(value)) for name, value in known.items() if value]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in line) + " |"
        for line in lines
    )


def _code(lines: Sequence[str]) -> str:
    body = "\n".join(line[:1000] for line in lines)
    fence = "`" * max(3, max(map(len, re.findall("`+", body)), default=0) + 1)
    return f"{fence}text\n{body}\n{fence}"
