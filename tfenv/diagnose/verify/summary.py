"""A report in words, for the terminal and for Markdown alike."""

from tfenv.diagnose.verify.report import LibraryFile, NodeReport, library_files
from tfenv.probe.model import Stage


def verdict_sentence(node: NodeReport) -> str:
    version = node.run.stage("import").facts.get("version") or ""
    trained = f"TensorFlow {version} trained a model"
    if node.verdict == "gpu-trained":
        names = [gpu.get("name") or "a GPU" for gpu in node.run.stage("devices").facts.get("gpus") or ()]
        return f"{trained} on {', '.join(names) or 'a GPU'}."
    if node.verdict == "cpu-trained":
        return f"{trained} on the CPU."
    if node.verdict == "gpu-unproven":
        loaded = ", and its CUDA libraries load" if node.run.stage("libraries").status == "passed" else ""
        return f"{trained} on the CPU{loaded}. There is no GPU here: verify it again on a machine with one."
    return node.findings[0].summary if node.findings else "The probe did not finish."


def library_rows(stage: Stage) -> list[tuple[str, str, str]]:
    """Name, version and file of each library and XLA tool. An optional library that is absent is left out."""
    rows = [
        (library.name, library.version or "-", _place(library))
        for library in library_files(stage)
        if library.required or library.path
    ]
    for tool in ("ptxas", "libdevice"):
        if tool in stage.facts:
            seen = stage.facts[tool] or {}
            rows.append((tool, seen.get("version") or "-", seen.get("path") or "(missing)"))
    return rows


def _place(library: LibraryFile) -> str:
    problem = f"({library.problem})" if library.problem else ""
    return f"{library.path or ''} {problem}".strip()
