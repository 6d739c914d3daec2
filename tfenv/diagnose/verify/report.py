"""The result of `verify`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installed import Installation
from tfenv.diagnose.verify.verdict import EXIT_CODES, Expectation, Verdict, worst
from tfenv.host.model import Host
from tfenv.probe.model import ProbeRun, Stage


@dataclass(frozen=True)
class LibraryFile:
    """One CUDA or cuDNN library, as the probe met it."""

    name: str
    component: str = ""
    part: bool = False  # cuDNN loads it late
    required: bool = True
    path: Path | None = None
    version: str | None = None
    problem: str | None = None  # missing, cut-off, unloadable or mismatch
    error: str | None = None
    found_by: str | None = None
    copies: tuple[Path, ...] = ()  # other files of this name

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "version": self.version,
            "path": self.path and str(self.path),
            "required": self.required,
            "problem": self.problem,
            "copies": [str(copy) for copy in self.copies],
        }


def library_files(stage: Stage) -> list[LibraryFile]:
    return [_library_file(seen) for seen in stage.facts.get("libraries") or ()]


def _library_file(seen: Mapping[str, Any]) -> LibraryFile:
    plain = ("name", "component", "part", "required", "version", "problem", "error", "found_by")
    return LibraryFile(
        **{key: seen[key] for key in plain if key in seen},
        path=Path(seen["path"]) if seen.get("path") else None,
        copies=tuple(map(Path, seen.get("copies") or ())),
    )


@dataclass(frozen=True)
class NodeReport:
    run: ProbeRun
    host: Host
    verdict: Verdict
    findings: tuple[Finding, ...] = ()  # the cause first, then its symptoms, warnings and notes

    def as_json(self) -> dict[str, object]:
        libraries = self.run.stage("libraries")
        return {
            "node": self.run.node,
            "verdict": self.verdict,
            "trained_on": self.run.trained_on,
            "tensorflow": self.run.stage("import").facts.get("version"),
            "gpus": self.run.stage("devices").facts.get("gpus") or [],
            "stages": [_stage_json(stage) for stage in self.run.stages],
            "libraries": [library.as_json() for library in library_files(libraries)],
            "ptxas": libraries.facts.get("ptxas"),
            "libdevice": libraries.facts.get("libdevice"),
            "findings": [finding.as_json() for finding in self.findings],
        }


@dataclass(frozen=True)
class Report:
    python: Path
    nodes: tuple[NodeReport, ...]
    expected: Expectation
    installation: Installation | None = None  # None if the interpreter does not start

    @property
    def verdict(self) -> Verdict:
        return worst(node.verdict for node in self.nodes)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    @property
    def worst_node(self) -> NodeReport:
        return next(node for node in self.nodes if node.verdict == self.verdict)

    @property
    def findings(self) -> Sequence[Finding]:
        """Those of the worst node, then what the others add."""
        nodes = (self.worst_node, *self.nodes)
        return list(dict.fromkeys(finding for node in nodes for finding in node.findings))

    def as_json(self) -> dict[str, object]:
        return {
            "interpreter": str(self.python),
            **self.worst_node.as_json(),
            "findings": [finding.as_json() for finding in self.findings],
            "nodes": [node.as_json() for node in self.nodes if node.run.node is not None],
        }


def _stage_json(stage: Stage) -> dict[str, object]:
    return {
        "name": stage.name,
        "status": stage.status,
        "seconds": round(stage.seconds, 3),
        "detail": stage.detail,
        "exit_code": stage.exit_code,
        "hung": stage.hung,
    }
