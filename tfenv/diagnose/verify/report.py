"""This module holds the result of `verify`, and its form as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.verify.verdict import EXIT_CODES, Expectation, Verdict, worst_verdict
from tfenv.host.model import Host
from tfenv.probe.model import ProbeRun, Stage

if TYPE_CHECKING:  # it is slow to import, and only an environment of tfenv's has such results
    from tfenv.diagnose.verify.imports.outcome import ImportOutcome


@dataclass(frozen=True)
class NodeReport:
    """The result on one machine: this one, or a node of a launcher's job."""

    run: ProbeRun
    host: Host
    verdict: Verdict
    findings: tuple[Finding, ...] = ()  # the cause first, then its symptoms, warnings and notes
    imports: "tuple[ImportOutcome, ...]" = ()  # the modules of the `packages` stage

    def as_json(self) -> dict[str, object]:
        """Return the node's part of `verify --json`."""
        facts = self.run.facts
        ptxas, libdevice = facts.libraries.ptxas, facts.libraries.libdevice
        return {
            "node": self.run.node,
            "verdict": self.verdict,
            "trained_on": self.run.trained_on,
            "tensorflow": facts.import_.version,
            "gpus": [gpu.as_json() for gpu in facts.devices.gpus],
            "stages": [_stage_as_json(stage) for stage in self.run.stages],
            "imports": [outcome.as_json() for outcome in self.imports],
            "libraries": [library.as_json() for library in facts.libraries.libraries],
            "ptxas": ptxas.as_json() if ptxas else None,
            "libdevice": libdevice.as_json() if libdevice else None,
            "findings": [finding.as_json() for finding in self.findings],
        }


@dataclass(frozen=True)
class Report:
    """The result of verifying one environment, on every machine that the probe ran on."""

    python: Path
    nodes: tuple[NodeReport, ...]  # just one without a launcher
    expected: Expectation
    installation: Installation | None = None  # None if the interpreter does not start

    @property
    def verdict(self) -> Verdict:
        """The worst verdict of any node."""
        return worst_verdict(node.verdict for node in self.nodes)

    @property
    def exit_code(self) -> int:
        """The code that `tfenv verify` exits with."""
        return EXIT_CODES[self.verdict]

    @property
    def worst_node(self) -> NodeReport:
        """The first node that has the worst verdict."""
        verdict = self.verdict
        return next(node for node in self.nodes if node.verdict == verdict)

    @property
    def findings(self) -> Sequence[Finding]:
        """The findings of the worst node, and then those that the other nodes add."""
        findings = list(self.worst_node.findings)
        for node in self.nodes:
            findings += node.findings
        return list(dict.fromkeys(findings))

    def as_json(self) -> dict[str, object]:
        """Return what `verify --json` prints. The keys at the top describe the worst node."""
        return {
            "interpreter": str(self.python),
            **self.worst_node.as_json(),
            "findings": [finding.as_json() for finding in self.findings],
            "nodes": [node.as_json() for node in self.nodes if node.run.node is not None],
        }


def _stage_as_json(stage: Stage) -> dict[str, object]:
    return {
        "name": stage.name,
        "status": stage.status,
        "seconds": round(stage.seconds, 3),
        "detail": stage.detail,
        "exit_code": stage.exit_code,
        "hung": stage.hung,
    }
