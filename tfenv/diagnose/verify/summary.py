"""This module puts the parts of a report into words, for the terminal and for Markdown alike."""

from typing import NamedTuple

from tfenv.diagnose.verify.report import NodeReport
from tfenv.probe.facts import LibraryFile, read_libraries_facts
from tfenv.probe.model import Stage


class LibraryRow(NamedTuple):
    """A row in the table of the libraries and tools that TensorFlow would use."""

    name: str
    version: str
    file: str  # with its problem, if it has one


def verdict_sentence(node: NodeReport) -> str:
    """Say where the model trained, or else why it did not."""
    facts = node.run.facts
    trained = f"TensorFlow {facts.import_.version or ''} trained a model"
    if node.verdict == "gpu-trained":
        names = ", ".join(gpu.name or "a GPU" for gpu in facts.devices.gpus)
        return f"{trained} on {names or 'a GPU'}."
    if node.verdict == "cpu-trained":
        return f"{trained} on the CPU."
    if node.verdict == "gpu-unproven":
        loaded = ", and its CUDA libraries load" if node.run.stage("libraries").status == "passed" else ""
        return f"{trained} on the CPU{loaded}. There is no GPU here: verify it again on a machine with one."
    if node.findings:
        return node.findings[0].summary
    return "The probe did not finish."


def library_rows(stage: Stage) -> list[LibraryRow]:
    """Return a row for each library and XLA tool of the `libraries` stage, but for absent optional ones."""
    facts = read_libraries_facts(stage.facts)
    rows = []
    for library in facts.libraries:
        if library.required or library.path:
            rows.append(LibraryRow(library.name, library.version or "-", _describe_file(library)))
    for name, tool in facts.xla_tools.items():
        if tool is None:
            rows.append(LibraryRow(name, "-", "(missing)"))
        else:
            rows.append(LibraryRow(name, tool.version or "-", tool.path or "(missing)"))
    return rows


def _describe_file(library: LibraryFile) -> str:
    parts = []
    if library.path:
        parts.append(str(library.path))
    if library.problem:
        parts.append(f"({library.problem})")
    return " ".join(parts)
