"""This module turns the output of one of the probe's processes into stages.

Among its other output, the process prints events: `@tfenv-event` and a JSON object, on one line. Each event
has `facts` about the current stage. The one that ends a stage also has its `status` and `detail`.
"""

import json
import time
from collections.abc import Sequence
from typing import Any

from tfenv.probe.model import Stage, Status

_EVENT_MARK = b"@tfenv-event "  # see `format_event` in standalone/probe/main.py
_KEPT_BYTES = 128 * 1024  # kept from the start of a stage's output, and again from its end
_MAX_LINE_BYTES = 4 * 1024 * 1024


class Recorder:
    """This class collects the stages of one process, which runs them in a known order.

    The first stage without a result is the current one, so a crash or a hang counts as its failure.
    """

    def __init__(self, stage_names: Sequence[str], node: str | None) -> None:
        self.stages: list[Stage] = []  # those that have ended
        self._stage_names = stage_names
        self._node = node
        self._unfinished_line = b""
        self._start_stage()

    @property
    def finished(self) -> bool:
        """Whether every stage has a result."""
        return len(self.stages) == len(self._stage_names)

    @property
    def current_stage(self) -> str:
        """The name of the stage that is running. There is none once the recorder has finished."""
        return self._stage_names[len(self.stages)]

    def record_output(self, output: bytes) -> None:
        """Take the next piece of the process's output, which may end in the middle of a line."""
        *lines, self._unfinished_line = (self._unfinished_line + output).split(b"\n")
        if len(self._unfinished_line) > _MAX_LINE_BYTES:
            lines.append(self._unfinished_line)
            self._unfinished_line = b""
        for line in lines:
            text, event = _split_event(line.rstrip(b"\r"))
            if text or event is None:
                self._keep_output(text + b"\n")
            if event is not None and not self.finished:
                self._record_event(event)

    def record_exit(self, exit_code: int) -> None:
        """Fail the current stage, if there is one, because the process has ended."""
        self._abort(f"Python ended with exit code {exit_code}", exit_code=exit_code)

    def record_launcher_exit(self, launcher_output: str) -> None:
        """Fail the current stage, if there is one, because the launcher's job has ended."""
        self._keep_output(launcher_output.encode() + b"\n")
        self._abort("the job ended before this stage did")

    def enforce_time_limit(self, seconds: float) -> None:
        """Fail the current stage as hung if it has run for longer than this."""
        if time.monotonic() - self._start_time > seconds:
            self._abort(f"no answer in {seconds:g} s", hung=True)

    def _record_event(self, event: dict[str, Any]) -> None:
        self._facts.update(event["facts"])
        if event.get("status") in ("passed", "failed", "skipped"):
            self._end_stage(event["status"], str(event.get("detail", "")))

    def _keep_output(self, text: bytes) -> None:
        """Add to the current stage's output. Of a flood, keep only the start and the end."""
        self._output += text
        if len(self._output) > 3 * _KEPT_BYTES:
            self._output[_KEPT_BYTES:-_KEPT_BYTES] = b"\n[...]\n"

    def _abort(self, detail: str, *, exit_code: int | None = None, hung: bool = False) -> None:
        """Fail the current stage, and skip all the later ones."""
        if self.finished:
            return
        self._keep_output(self._unfinished_line)
        failed_stage = self.current_stage
        library = self._facts.get("loading")
        if library:
            detail += f" while loading {library}"
        self._end_stage("failed", detail, exit_code=exit_code, hung=hung)
        while not self.finished:
            self._end_stage("skipped", f"the {failed_stage} stage failed")

    def _start_stage(self) -> None:
        self._start_time = time.monotonic()
        self._facts: dict[str, Any] = {}
        self._output = bytearray()

    def _end_stage(
        self, status: Status, detail: str, *, exit_code: int | None = None, hung: bool = False
    ) -> None:
        stage = Stage(
            name=self.current_stage,
            status=status,
            seconds=round(time.monotonic() - self._start_time, 3),
            detail=detail,
            facts=self._facts,
            output=self._output.decode(errors="replace"),
            exit_code=exit_code,
            hung=hung,
            node=self._node,
        )
        self.stages.append(stage)
        self._start_stage()


def _split_event(line: bytes) -> tuple[bytes, dict[str, Any] | None]:
    """Return a line's plain text, and its event if it has one. An event may follow text with no line end."""
    text, mark, event_json = line.partition(_EVENT_MARK)
    if not mark:
        return line, None
    try:
        event = json.loads(event_json)
    except (ValueError, RecursionError):
        return line, None
    if isinstance(event, dict) and isinstance(event.get("facts"), dict):
        return text, event
    return line, None
