"""This module connects a job to the terminal: it prints what the job reports, and asks its questions."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from tfenv.cli import output, screen
from tfenv.cli.hints import adapt_flags
from tfenv.cli.live_rows import live_rows
from tfenv.cli.output import lay_out, print_log, print_message, print_result
from tfenv.cli.plan_text import describe_plan
from tfenv.cli.step_display import step_display
from tfenv.network.credentials import hide_credentials
from tfenv.progress import Advance
from tfenv.workflows.user_interface import UserInterface

if TYPE_CHECKING:  # these are slow to import, and the quick commands need none of them
    from tfenv.diagnose.command.result import CommandResult
    from tfenv.diagnose.verify import Report
    from tfenv.plan.model import Plan
    from tfenv.probe.model import Stage


class Terminal(UserInterface):
    """This is the user of the command line. `UserInterface` and `Progress` describe its methods.

    With `as_json`, results go to standard error, so that standard output holds only the JSON answer.
    With `yes`, every question is answered without asking.
    With `brief`, a test in which nothing goes wrong takes one line, unless the user gave `--verbose`.
    """

    def __init__(self, *, as_json: bool = False, yes: bool = False, brief: bool = False) -> None:
        self._as_json = as_json
        self._yes = yes
        self._brief = brief and not output.verbose
        self._held_stages: list[Stage] | None = None  # None if each stage is shown as soon as it ends

    @contextmanager
    def step(self, label: str, total_bytes: int | None = None) -> Iterator[Advance]:
        with step_display.show_step(label, total_bytes) as advance:
            yield advance

    def note(self, text: str) -> None:
        print_message(adapt_flags(text))

    def warn(self, text: str) -> None:
        print_message(f"warning: {adapt_flags(text)}")

    def detail(self, text: str) -> None:
        if output.verbose:
            print_message(text)

    def show_result(self, text: str) -> None:
        if self._as_json:
            print_message(text)
        else:
            print_result(text)

    def show_plan(self, plan: "Plan") -> None:
        self.show_result(describe_plan(plan, brief=not output.verbose))
        if not self._as_json:
            print_result()

    def announce_test(self) -> None:
        if self._brief:
            self.show_result("")
        self._held_stages = [] if self._brief else None
        step_display.set_activity("Starting the test")

    def show_stage(self, stage: "Stage") -> None:
        step_display.set_activity(_describe_what_follows(stage))
        is_uneventful = stage.status in ("passed", "skipped") and stage.node is None
        if self._held_stages is not None and is_uneventful:
            self._held_stages.append(stage)
            return
        self._print_held_stages()
        self._print_stage(stage)

    def show_report(self, report: "Report") -> None:
        # The quick commands must not import `verify`.
        from tfenv.cli.report_text import describe_passed_stages, describe_report

        step_display.set_activity(None)
        if self._held_stages and report.verdict != "failed":
            self.show_result(describe_passed_stages(self._held_stages))
            self._held_stages = None
        self._print_held_stages()
        self.show_result(describe_report(report, verbose=output.verbose, brief=self._brief))

    def announce_command(self, command: str) -> None:
        step_display.stop()  # a spinner would draw over the command's own progress bar
        self.show_result(f"\nRunning `{hide_credentials(command)}`")

    def show_command_output(self, text: str) -> None:
        stream = sys.stderr if self._as_json else sys.stdout
        stream.write(text)
        stream.flush()

    def show_command_result(self, result: "CommandResult") -> None:
        from tfenv.cli.command_text import describe_command_result  # the quick commands do not need it

        self.show_result(describe_command_result(result))

    def confirm(self, question: str) -> bool:
        if self._yes:
            return True
        if sys.stdin is None or not sys.stdin.isatty():
            return False
        with live_rows.erased():
            return typer.confirm(lay_out(question, sys.stderr, screen.find_width(sys.stderr)), err=True)

    def _print_held_stages(self) -> None:
        """Show in full the stages that were held back, and hold back no more."""
        for stage in self._held_stages or ():
            self._print_stage(stage)
        self._held_stages = None

    def _print_stage(self, stage: "Stage") -> None:
        from tfenv.cli.report_text import describe_stage  # the quick commands must not import `verify`

        self.show_result(describe_stage(stage, verbose=output.verbose))
        if stage.output and output.verbose:
            print_log(stage.output.rstrip())


def _describe_what_follows(ended: "Stage") -> str:
    """Return the label for the wait after this stage. Stages are always reported in the same order."""
    from tfenv.probe.model import STAGES  # it is slow to import, and the quick commands run no test

    if ended.name not in STAGES[:-1]:
        return "Checking the results"
    done_count = STAGES.index(ended.name) + 1
    return f"Test {done_count + 1} of {len(STAGES)}: {STAGES[done_count]}"
