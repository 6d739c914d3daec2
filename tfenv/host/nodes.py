"""Read the nodes that a launcher gives."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from tfenv import standalone
from tfenv.errors import TfenvError
from tfenv.host.launch import Event, Jobs, launched, program_arguments
from tfenv.host.model import Host
from tfenv.host.readings import (
    SMI_CAPABILITY_COMMAND,
    SMI_COMMAND,
    driver_failure,
    host_from_readings,
    parse_child_output,
    parse_smi,
)


def host_jobs(python: str) -> Jobs:
    return {
        "host": [python, "-I", "-S", "-B", *program_arguments(standalone.FOLDER / "read_host.py")],
        "smi": SMI_COMMAND,
        "smi-capability": SMI_CAPABILITY_COMMAND,
    }


class NodeReading:
    """What the jobs of `host_jobs` have told of one node."""

    JOBS = ("host", "smi", "smi-capability")

    def __init__(self, timeout: float) -> None:
        self._timeout, self._start = timeout, time.monotonic()
        self._output = dict.fromkeys(self.JOBS, b"")
        self._exit_codes: dict[str, int] = {}

    def add(self, event: Event) -> None:
        if event.job in self.JOBS:
            self._output[event.job] += event.output
            if event.exit_code is not None:
                self._exit_codes[event.job] = event.exit_code

    @property
    def overdue(self) -> bool:
        return not self.finished and time.monotonic() - self._start > self._timeout

    @property
    def finished(self) -> bool:
        return len(self._exit_codes) == len(self.JOBS)

    def text(self, job: str) -> str:
        return self._output[job].decode(errors="replace").replace("\r", "")

    def host(self) -> Host | None:
        readings = parse_child_output(self.text("host"))
        if "system" not in readings:
            return None
        readings["smi"] = parse_smi(self.text("smi"), self.text("smi-capability"))
        return host_from_readings(readings, driver_failure(self._exit_codes.get("host"), self._timeout))


def read_nodes(
    via: Sequence[str], timeout: float, on_message: Callable[[str], None] | None
) -> dict[str, Host]:
    try:
        return _read_with(sys.executable, via, timeout, on_message)
    except TfenvError as error:
        if sys.executable not in error.context:
            raise
    return _read_with("python3", via, timeout, on_message)  # the node does not see tfenv's own Python


def _read_with(
    python: str, via: Sequence[str], timeout: float, on_message: Callable[[str], None] | None
) -> dict[str, Host]:
    nodes: dict[str, NodeReading] = defaultdict(lambda: NodeReading(timeout))
    with launched(host_jobs(python), via=via, relay_python=python, on_message=on_message) as events:
        for event in events:
            if event and event.node:
                nodes[event.node].add(event)
            waiting = [node for node in nodes.values() if not node.finished]
            if waiting and all(node.overdue for node in waiting):
                break
    hosts = {}
    for name, node in nodes.items():
        if (host := node.host()) is None:
            raise TfenvError(
                f"Cannot read the node {name}",
                context=node.text("host").strip(),
                hint="Describe its card instead, with `--gpu` and `--driver`.",
            )
        hosts[name] = host
    return hosts
