"""This module defines the events that running jobs report, and reads them from a launcher's output.

On each node, `standalone/relay.py` prints every event as one line, called a frame:

    @tfenv-node <node> <the relay's process id> <kind> <job> <value> $

The value of an `output` is in base 64, that of an `exit` is the exit code, and `alive` has no job or value.
"""

import base64
import re
from collections import Counter
from dataclasses import dataclass

_FRAME = re.compile(
    r"@tfenv-node (?P<node>\S+) (?P<process>\d+) (?P<kind>alive|output|exit) (?P<job>\S+) (?P<value>\S+) \$"
)


@dataclass(frozen=True)
class JobEvent:
    """A piece of a job's output, or its end. An event with no job says only that its node is running."""

    node: str | None  # None for this machine
    job: str | None = None
    output: bytes = b""
    exit_code: int | None = None  # set only in a job's last event


class FrameParser:
    """A parser of the frames from one launcher, which gives each relay a name of its own."""

    def __init__(self) -> None:
        self._labels: dict[tuple[str, str], str] = {}  # by the node's name and the relay's process id
        self._tasks_on_node: Counter[str] = Counter()

    def parse(self, line: str) -> JobEvent | None:
        """Return the event in this line, or None if the line holds no frame."""
        frame = _FRAME.search(line)  # a launcher may put a prefix of its own before it
        if not frame:
            return None
        output = b""
        exit_code = None
        try:
            if frame["kind"] == "output":
                output = base64.b64decode(frame["value"])
            elif frame["kind"] == "exit":
                exit_code = int(frame["value"])
        except ValueError:
            return None
        node = self._label(frame["node"], frame["process"])
        if frame["kind"] == "alive":
            return JobEvent(node)
        return JobEvent(node, frame["job"], output, exit_code)

    def _label(self, node: str, process: str) -> str:
        """Return the node's name. If the launcher runs several tasks there, number all but the first."""
        if (node, process) not in self._labels:
            self._tasks_on_node[node] += 1
            task = self._tasks_on_node[node]
            self._labels[node, process] = node if task == 1 else f"{node} (task {task})"
        return self._labels[node, process]
