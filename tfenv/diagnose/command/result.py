"""This module holds what became of the user's command, and the report that includes it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

from tfenv.diagnose.exit_codes import describe_exit
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.report import NodeReport, Report
from tfenv.diagnose.verify.verdict import Verdict


@dataclass(frozen=True)
class CommandResult:
    """How the user's command ended. The fields are JSON keys."""

    words: tuple[str, ...]
    status: Literal["passed", "failed", "skipped"]  # it is skipped if the environment failed its own test
    exit_code: int | None = None  # None if it was skipped, or if a cluster's job ended before it did
    seconds: float = 0.0
    node: str | None = None  # with a launcher, the node that the other fields describe
    output: str = ""  # only the end of a long output
    findings: tuple[Finding, ...] = ()
    unexplained: str | None = None  # the last error, if no finding accounts for the failure

    def describe(self) -> str:
        """Say in one sentence how the command ended."""
        if self.status == "skipped":
            return "Your command was not run, because the environment failed its own test."
        if self.status == "passed":
            return f"Your command ran to its end in {self.seconds:.1f} s."
        where = f" on {self.node}" if self.node else ""
        if self.exit_code is None:
            return f"The job ended before your command did{where}."
        return f"Your command ended{where} with {describe_exit(self.exit_code)}."

    def as_json(self) -> dict[str, object]:
        """Return the `command` of `verify --json`."""
        findings = [finding.as_json() for finding in self.findings]
        return {
            **vars(self),
            "words": list(self.words),
            "seconds": round(self.seconds, 3),
            "findings": findings,
        }


@dataclass(frozen=True, kw_only=True)
class CommandReport(Report):
    """A report on an environment, and on the command that the user ran in it. Both must pass."""

    command: CommandResult

    @property
    def verdict(self) -> Verdict:
        """The verdict on the environment, or `failed` if the command did not pass."""
        return self._without_command.verdict if self.command.status == "passed" else "failed"

    @property
    def worst_node(self) -> NodeReport:
        """The node on which the probe did worst."""
        return self._without_command.worst_node

    @property
    def findings(self) -> Sequence[Finding]:
        """The findings about the command, and then those about the environment."""
        return [*self.command.findings, *self._without_command.findings]

    def as_json(self) -> dict[str, object]:
        """Return what `verify --json -- COMMAND` prints."""
        return {**super().as_json(), "verdict": self.verdict, "command": self.command.as_json()}

    @property
    def _without_command(self) -> Report:
        return Report(**{field.name: getattr(self, field.name) for field in fields(Report)})
