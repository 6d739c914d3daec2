"""This module defines how a job shows its results and asks its questions."""

from typing import TYPE_CHECKING

from tfenv.progress import Progress

if TYPE_CHECKING:  # these are slow to import, and the quick commands need none of them
    from tfenv.diagnose.command.result import CommandResult
    from tfenv.diagnose.verify import Report
    from tfenv.plan.model import Plan
    from tfenv.probe.model import Stage


class UserInterface(Progress):
    """This is the user's side of a job: it receives progress and results, and answers questions.

    This base class shows nothing and answers no. The command line passes a subclass that prints and asks.
    """

    def show_plan(self, plan: "Plan") -> None:
        """Show what is about to be installed, and why."""

    def announce_test(self) -> None:
        """Show that the probe has started. Its stages follow, and then its report."""

    def show_stage(self, stage: "Stage") -> None:
        """Show one stage of the probe, as soon as it has ended."""

    def show_report(self, report: "Report") -> None:
        """Show the findings and the verdict of a verification."""

    def announce_command(self, command: str) -> None:
        """Show that the user's own command starts. Its output follows, and then its result."""

    def show_command_output(self, text: str) -> None:
        """Show a piece of that command's output, which need not be a whole line."""

    def show_command_result(self, result: "CommandResult") -> None:
        """Show how that command ended, and why."""

    def show_result(self, text: str) -> None:
        """Show what the job has done, or what it proposes to do."""

    def confirm(self, question: str) -> bool:
        """Ask a question, and return whether the user agrees."""
        return False
