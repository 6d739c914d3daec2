"""This module puts the parts of a report into words, for the terminal and for Markdown alike."""

from collections.abc import Sequence
from typing import NamedTuple

from tfenv.diagnose.verify.report import NodeReport
from tfenv.probe.facts import LibraryFile, read_libraries_facts
from tfenv.probe.model import Stage

_PROBLEM_WORDS = {"cut-off": "incomplete", "unloadable": "does not load", "mismatch": "wrong version"}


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
        return f"{trained} on {_describe_gpus([gpu.name for gpu in facts.devices.gpus])}."
    if node.verdict == "cpu-trained":
        return f"{trained} on the CPU."
    if node.verdict == "gpu-unproven":
        loaded = ", and its CUDA libraries load" if node.run.stage("libraries").status == "passed" else ""
        next_step = "There is no GPU here. Run `tfenv verify` on a machine that has one."
        return f"{trained} on the CPU{loaded}. {next_step}"
    if node.findings:
        return node.findings[0].summary
    return "The test did not finish."


def _describe_gpus(names: Sequence[str | None]) -> str:
    """Name each kind of GPU once, as in `4 GPUs (NVIDIA A100)`."""
    kinds = ", ".join(dict.fromkeys(name for name in names if name))
    if len(names) <= 1:
        return kinds or "a GPU"
    return f"{len(names)} GPUs ({kinds})" if kinds else f"{len(names)} GPUs"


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
        parts.append(f"({_PROBLEM_WORDS.get(library.problem, library.problem)})")
    return " ".join(parts)
