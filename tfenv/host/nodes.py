"""This module describes a cluster's nodes, by running jobs on each through a launcher such as srun."""

import sys
import time
from collections.abc import Callable, Sequence

from tfenv import standalone
from tfenv.errors import TfenvError
from tfenv.host.driver_problems import describe_reader_failure
from tfenv.host.events import JobEvent
from tfenv.host.launch import EventStream, Jobs, start_jobs
from tfenv.host.model import Host
from tfenv.host.nvidia_smi import SMI_CAPABILITY_COMMAND, SMI_CARDS_COMMAND, parse_smi
from tfenv.host.packing import program_arguments
from tfenv.host.readings import host_from_readings, parse_readings

_READER_JOB = "host"
_SMI_CARDS_JOB = "smi"
_SMI_CAPABILITY_JOB = "smi-capability"
_JOBS = (_READER_JOB, _SMI_CARDS_JOB, _SMI_CAPABILITY_JOB)


def read_nodes(
    launcher: Sequence[str], timeout: float, on_message: Callable[[str], None] | None
) -> list[Host]:
    """Describe each node on which the `launcher` runs a command."""
    try:
        return _read_nodes_with(sys.executable, launcher, timeout, on_message)
    except TfenvError as error:
        # A node that cannot see tfenv's own Python names that path in its complaint.
        if sys.executable not in error.context:
            raise
    return _read_nodes_with("python3", launcher, timeout, on_message)


def host_jobs(python: str) -> Jobs:
    """Return the jobs that read a node with this Python. A `NodeReader` takes their events.

    `nvidia-smi` runs whether or not it is needed, because a second launch might wait in the cluster's queue.
    """
    return {
        _READER_JOB: [python, "-I", "-S", "-B", *program_arguments(standalone.FOLDER / "read_host.py")],
        _SMI_CARDS_JOB: SMI_CARDS_COMMAND,
        _SMI_CAPABILITY_JOB: SMI_CAPABILITY_COMMAND,
    }


class NodeReader:
    """A collector of what the `host_jobs` print on one node. Its time limit runs from when it is made."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._start_time = time.monotonic()
        self._outputs = dict.fromkeys(_JOBS, b"")
        self._exit_codes: dict[str, int] = {}

    @property
    def finished(self) -> bool:
        """Whether all the jobs have ended."""
        return len(self._exit_codes) == len(_JOBS)

    @property
    def overdue(self) -> bool:
        """Whether a job is still running after the time limit."""
        return not self.finished and time.monotonic() - self._start_time > self._timeout

    def add(self, event: JobEvent) -> None:
        """Record an event from this node. One that belongs to some other job is ignored."""
        if event.job in _JOBS:
            self._outputs[event.job] += event.output
            if event.exit_code is not None:
                self._exit_codes[event.job] = event.exit_code

    def output_of(self, job: str) -> str:
        """Return all that a job has printed so far."""
        return self._outputs[job].decode(errors="replace").replace("\r", "")

    def host(self) -> Host | None:
        """Describe the node from the output so far, or return None if even its system is not known."""
        readings = parse_readings(self.output_of(_READER_JOB))
        if "system" not in readings:
            return None
        readings["smi"] = parse_smi(self.output_of(_SMI_CARDS_JOB), self.output_of(_SMI_CAPABILITY_JOB))
        failure = describe_reader_failure(self._exit_codes.get(_READER_JOB), self._timeout)
        return host_from_readings(readings, failure)


def _read_nodes_with(
    python: str, launcher: Sequence[str], timeout: float, on_message: Callable[[str], None] | None
) -> list[Host]:
    with start_jobs(
        host_jobs(python), launcher=launcher, relay_python=python, on_message=on_message
    ) as events:
        readers = _collect_output(events, timeout)
    hosts = []
    for name, reader in readers.items():
        host = reader.host()
        if host is None:
            raise TfenvError(
                f"tfenv could not read the hardware of the node {name}",
                context=reader.output_of(_READER_JOB).strip(),
                hint="Check that the node has Python 3. Or name its card with `--gpu` and `--driver`.",
            )
        hosts.append(host)
    return hosts


def _collect_output(events: EventStream, timeout: float) -> dict[str, NodeReader]:
    """Follow the events until the launcher ends, or until every node that is left has hung."""
    readers: dict[str, NodeReader] = {}
    for event in events:
        if event and event.node:
            if event.node not in readers:
                readers[event.node] = NodeReader(timeout)
            readers[event.node].add(event)
        unfinished = [reader for reader in readers.values() if not reader.finished]
        if unfinished and all(reader.overdue for reader in unfinished):
            break
    return readers
