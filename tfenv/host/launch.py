"""This module runs a few jobs side by side, here or on a cluster's nodes, and follows their output.

A launcher is a command such as `srun` or `ssh node1`, which runs the rest of its command line elsewhere. The
user gives it with `--via`. It runs `standalone/relay.py` on each node, and that starts the jobs there.
"""

import os
import queue
import shlex
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from tfenv import standalone
from tfenv.errors import BadRequest, TfenvError
from tfenv.host.events import FrameParser, JobEvent
from tfenv.host.packing import program_arguments
from tfenv.progress import child_may_prompt
from tfenv.util.process import quote_command, start_child

Jobs = Mapping[str, Sequence[str]]  # the command of each job, by the job's name
EventStream = Iterator[JobEvent | None]  # None means that a moment has passed without an event

# When a launcher ends, the last event has this job. Its output is the launcher's own last messages.
LAUNCHER_JOB = "launcher"

_POLL_SECONDS = 0.25
_LAST_OUTPUT_SECONDS = 2
_READ_BYTES = 64 * 1024
_MAX_QUEUED_EVENTS = 256  # a job that floods its output must wait, and so cannot fill the memory
_KEPT_MESSAGES = 20
_MAX_MESSAGE_LENGTH = 300


@contextmanager
def start_jobs(
    jobs: Jobs,
    *,
    launcher: Sequence[str] = (),
    relay_python: str = "python3",
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    on_message: Callable[[str], None] | None = None,
    stdin: IO[bytes] | int | None = subprocess.DEVNULL,
    hint: str = "Give the path of a working Python.",
) -> Iterator[EventStream]:
    """Start the jobs, here or through the `launcher`, and give their events until all have ended.

    The stream holds None whenever a moment passes without an event, so that the caller can check its time
    limits. `relay_python` is the Python that runs the relay on each node, and `on_message` gets each line of
    the launcher's own. Only jobs on this machine get `stdin`, where None is tfenv's own input. `hint` is for
    the user if one of them cannot start.

    Leaving the block ends the jobs. A launcher gets SIGTERM, on which srun cancels its job.
    """
    if launcher:
        launcher_job = {LAUNCHER_JOB: _launcher_command(launcher, relay_python, jobs)}
        is_ssh = _is_ssh(launcher)  # it may ask for a password, or whether to trust the host
        if is_ssh:
            child_may_prompt.set()
        try:
            with _start_here(
                launcher_job, env, cwd, hint="Check the first word of `--via`.", shares_terminal=is_ssh
            ) as launcher_events:
                yield _node_events(launcher_events, launcher, on_message)
        finally:
            child_may_prompt.clear()
    else:
        with _start_here(jobs, env, cwd, hint=hint, stdin=stdin) as events:
            yield events


def _is_ssh(launcher: Sequence[str]) -> bool:
    return Path(launcher[0]).stem.lower() == "ssh"


def _launcher_command(launcher: Sequence[str], relay_python: str, jobs: Jobs) -> list[str]:
    relay = [relay_python, "-I", "-S", "-B", *program_arguments(standalone.FOLDER / "relay.py", jobs)]
    if _is_ssh(launcher):  # unlike other launchers, it hands its arguments to a shell
        relay = [shlex.quote(argument) for argument in relay]
    return [*launcher, *relay]


@contextmanager
def _start_here(
    jobs: Jobs,
    env: Mapping[str, str] | None,
    cwd: Path | None,
    *,
    hint: str,
    stdin: IO[bytes] | int | None = subprocess.DEVNULL,
    shares_terminal: bool = False,
) -> Iterator[EventStream]:
    """Start the jobs on this machine. The hint is for the user, if one of them cannot start."""
    events: queue.Queue[JobEvent] = queue.Queue(maxsize=_MAX_QUEUED_EVENTS)
    with ExitStack() as children:
        for job, argv in jobs.items():
            try:
                child = children.enter_context(
                    start_child(
                        argv,
                        env=env,
                        cwd=cwd,
                        shares_terminal=shares_terminal,
                        stdin=stdin,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.STDOUT,
                    )
                )
            except OSError as error:
                raise BadRequest(f"Cannot run {argv[0]}: {error.strerror}", hint=hint) from error
            threading.Thread(target=_follow_job, args=(job, child, events), daemon=True).start()
        yield _stream_events(events, running_jobs=len(jobs))


def _follow_job(job: str, child: "subprocess.Popen[bytes]", events: "queue.Queue[JobEvent]") -> None:
    """Queue a job's output as it comes, and then its exit code."""
    reader = threading.Thread(target=_queue_output, args=(job, child.stdout, events), daemon=True)
    reader.start()
    exit_code = child.wait()
    reader.join(_LAST_OUTPUT_SECONDS)  # a process that the job started may keep the pipe open for ever
    events.put(JobEvent(node=None, job=job, exit_code=exit_code))


def _queue_output(job: str, pipe: IO[bytes], events: "queue.Queue[JobEvent]") -> None:
    with pipe:
        while output := os.read(pipe.fileno(), _READ_BYTES):
            events.put(JobEvent(node=None, job=job, output=output))


def _stream_events(events: "queue.Queue[JobEvent]", running_jobs: int) -> EventStream:
    yield JobEvent(node=None)  # this machine is running
    while running_jobs:
        try:
            event = events.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            yield None
            continue
        if event.exit_code is not None:
            running_jobs -= 1
        yield event


def _node_events(
    launcher_events: EventStream, launcher: Sequence[str], on_message: Callable[[str], None] | None
) -> EventStream:
    """Turn the output of a launcher into the events of the jobs on its nodes."""
    output = _LauncherOutput(on_message)
    for event in launcher_events:
        if event is None:
            yield None
        elif event.exit_code is None:
            yield from output.feed(event.output)
        else:
            yield from output.feed(b"\n")  # its last line may have no end
            messages = "\n".join(output.last_messages)
            if not output.any_node_answered:
                raise _no_node_error(launcher, event.exit_code, messages)
            yield JobEvent(node=None, job=LAUNCHER_JOB, output=messages.encode(), exit_code=event.exit_code)


class _LauncherOutput:
    """A reader that divides a launcher's output into the relays' frames and the launcher's own messages."""

    def __init__(self, on_message: Callable[[str], None] | None) -> None:
        self.any_node_answered = False
        self.last_messages: deque[str] = deque(maxlen=_KEPT_MESSAGES)
        self._on_message = on_message
        self._frames = FrameParser()
        self._unfinished_line = b""

    def feed(self, output: bytes) -> Iterator[JobEvent]:
        """Take the next piece of output, and yield the events in the lines that it completes."""
        *raw_lines, self._unfinished_line = (self._unfinished_line + output).split(b"\n")
        for raw_line in raw_lines:
            line = raw_line.decode(errors="replace").strip()
            event = self._frames.parse(line)
            if event:
                self.any_node_answered = True
                child_may_prompt.clear()  # the login is over
                yield event
            elif line:
                self._add_message(line[:_MAX_MESSAGE_LENGTH])

    def _add_message(self, message: str) -> None:
        self.last_messages.append(message)
        if self._on_message:
            self._on_message(message)


def _no_node_error(launcher: Sequence[str], exit_code: int, messages: str) -> TfenvError:
    return TfenvError(
        f"`{quote_command(launcher)}` ended with status {exit_code}, and no node answered",
        context=messages,
        hint="Use a command that runs a program on the node and shows its output. srun does that, but "
        "sbatch does not. The node must also have this Python at the same path.",
    )
