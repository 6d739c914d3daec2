"""This module checks for libdevice and ptxas, which XLA needs in order to compile for an NVIDIA card."""

from collections.abc import Iterator
from pathlib import Path

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.checks.own_libraries import is_wiring_off, wiring_placeholders
from tfenv.diagnose.verify.evidence import Evidence


def check_xla_tools(evidence: Evidence) -> Iterator[Finding]:
    """Report a tool that XLA does not find, or that it takes from elsewhere although the lock has one.

    Only XLA on a GPU needs these tools, so this is an error only where it is known to matter.
    """
    searched_tools = evidence.run.facts.libraries.xla_tools
    for name in ("libdevice", "ptxas"):
        if name not in searched_tools:
            continue
        tool = searched_tools[name]
        path = tool.path if tool else ""
        is_locked = _is_in_lock(evidence, name)
        if path and (not is_locked or _is_intended_copy(evidence, Path(path))):
            continue

        finding = _report_tool(evidence, name, path)
        caused_failure = finding.id in evidence.logged_cause_ids()
        if caused_failure or (is_locked and evidence.run.trained_on != "gpu"):
            yield finding
        elif is_locked or not evidence.environment:
            yield finding.with_severity("warning")


def _is_in_lock(evidence: Evidence, tool_name: str) -> bool:
    """Tell whether the environment's lock has a package that brings this tool."""
    if tool_name == "libdevice" and "cudatoolkit" in evidence.locked_names:
        return True
    return any("nvcc" in name for name in evidence.locked_names)


def _is_intended_copy(evidence: Evidence, path: Path) -> bool:
    """Tell whether a tool is the environment's own, or the user has told XLA where to look."""
    user_chose_folder = "xla_gpu_cuda_data_dir" in evidence.variables.get("XLA_FLAGS", "")
    return evidence.installation.contains(path) or user_chose_folder


def _report_tool(evidence: Evidence, name: str, fallback_path: str) -> Finding:
    key = f"{name}-missing/installed"
    seen = f"XLA would use {fallback_path} instead" if fallback_path else f"XLA finds no {name}"
    if is_wiring_off(evidence):
        return evidence.make_finding(key, seen, repair_advice=wiring_placeholders(evidence)["library_advice"])
    return evidence.make_finding(key, seen)
