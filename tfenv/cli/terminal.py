"""This module connects a job to the terminal: it prints what the job reports, and asks its questions."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from tfenv.cli import output
from tfenv.cli.output import print_message, print_result
from tfenv.cli.plan_text import describe_plan
from tfenv.cli.step_display import StepDisplay
from tfenv.progress import Advance
from tfenv.workflows.user_interface import UserInterface

if TYPE_CHECKING:  # these are slow to import, and the quick commands need none of them
    from tfenv.diagnose.verify import Report
    from tfenv.plan.model import Plan
    from tfenv.probe.model import Stage


class Terminal(UserInterface):
    """This is the user of the command line. `UserInterface` and `Progress` describe its methods.

    With `as_json`, results go to standard error, so that standard output holds only the JSON answer.
    With `yes`, every question is answered without asking.
    """

    def __init__(self, *, as_json: bool = False, yes: bool = False) -> None:
        self._as_json = as_json
        self._yes = yes
        self._step_display = StepDisplay()

    @contextmanager
    def step(self, label: str, total_bytes: int | None = None) -> Iterator[Advance]:
        with self._step_display.show_step(label, total_bytes) as advance:
            yield advance

    def note(self, text: str) -> None:
        print_message(text)

    def warn(self, text: str) -> None:
        print_message(f"warning: {text}")

    def detail(self, text: str) -> None:
        if output.verbose:
            print_message(text)

    def show_result(self, text: str) -> None:
        if self._as_json:
            print_message(text)
        else:
            print_result(text)

    def show_plan(self, plan: "Plan") -> None:
        self.show_result(describe_plan(plan))
        if not self._as_json:
            print_result()

    def show_stage(self, stage: "Stage") -> None:
        from tfenv.cli.report_text import describe_stage  # the quick commands must not import `verify`

        self.show_result(describe_stage(stage))
        if stage.output:
            self.detail(stage.output.rstrip())

    def show_report(self, report: "Report") -> None:
        from tfenv.cli.report_text import describe_report  # the quick commands must not import `verify`

        self.show_result(describe_report(report))

    def confirm(self, question: str) -> bool:
        if self._yes:
            return True
        can_ask = sys.stdin is not None and sys.stdin.isatty()
        return can_ask and typer.confirm(question, err=True)
