"""Run a few jobs side by side, here or through a launcher such as srun, and follow their output."""

import base64
import json
import os
import queue
import re
import shlex
import subprocess
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tfenv import standalone
from tfenv.errors import BadRequest, TfenvError
from tfenv.host.program_text import shortened_text
from tfenv.util.process import quote_command, started

Jobs = Mapping[str, Sequence[str]]

# The program travels as an argument: a node shares no /tmp with us, and not every launcher passes on input.
# Its own imports must not come from the working folder; the probe puts that back for TensorFlow's.
_BOOTSTRAP = (
    "import sys;STARTUP=(sys.path[:],set(sys.modules));sys.path[:]=filter(None,sys.path);"
    "import binascii,zlib;"
    "exec(compile(zlib.decompress(binascii.a2b_base64(sys.argv[1])),'<tfenv>','exec'))"
)
_FRAME = re.compile(r"@tfenv-node (\S+) (\d+) (alive|output|exit) (\S+) (\S+) \$")
_POLL_SECONDS = 0.25
_KEPT_MESSAGES = 20


@dataclass(frozen=True)
class Event:
    """A node's first event says that it has started. One with no job says nothing more."""

    node: str | None
    job: str | None = None
    output: bytes = b""
    exit_code: int | None = None


def pack(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content)).decode()


def program_arguments(source: Path, settings: object = None) -> list[str]:
    """The arguments that make any Python run this file's text."""
    return ["-c", _BOOTSTRAP, pack(shortened_text(source).encode()), pack(json.dumps(settings).encode())]


class FrameReader:
    """Tells the relay's frames from the launcher's own lines."""

    def __init__(self) -> None:
        self._labels: dict[tuple[str, str], str] = {}

    def event(self, line: str) -> Event | None:
        frame = _FRAME.search(line)
        if not frame:
            return None
        name, process, kind, job, value = frame.groups()
        try:
            output = base64.b64decode(value) if kind == "output" else b""
            exit_code = int(value) if kind == "exit" else None
        except ValueError:
            return None
        if (name, process) not in self._labels:
            tasks = sum(known == name for known, _ in self._labels)
            self._labels[name, process] = f"{name} (task {tasks + 1})" if tasks else name
        return Event(self._labels[name, process], None if kind == "alive" else job, output, exit_code)


@contextmanager
def launched(
    jobs: Jobs,
    *,
    via: Sequence[str] = (),
    relay_python: str = "python3",
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    on_message: Callable[[str], None] | None = None,
) -> Iterator[Iterator[Event | None]]:
    """Yields the events until every job has ended, and None whenever a moment passes without one.

    Leaving the block ends the jobs; a launcher gets SIGTERM, on which srun cancels its job.
    """
    if via:
        relay = [
            relay_python,
            "-I",
            "-S",
            "-B",
            *program_arguments(standalone.FOLDER / "relay.py", jobs),
        ]
        # ssh alone hands its words to a shell.
        through_shell = Path(via[0]).stem.lower() == "ssh"
        jobs = {"launcher": [*via, *(map(shlex.quote, relay) if through_shell else relay)]}
    events: queue.Queue[Event] = queue.Queue(maxsize=256)
    with ExitStack() as stack:
        for job, argv in jobs.items():
            try:
                child = stack.enter_context(
                    started(argv, env=env, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
                )
            except OSError as error:
                hint = "Check the first word of `--via`." if via else "Give the path of a working Python."
                raise BadRequest(f"Cannot run {argv[0]}: {error.strerror}", hint=hint) from error
            threading.Thread(target=_follow, args=(job, child, events), daemon=True).start()
        own = _drain(events, len(jobs))
        yield _from_nodes(own, via, on_message) if via else own


def _follow(job: str, child: "subprocess.Popen[bytes]", events: "queue.Queue[Event]") -> None:
    def forward() -> None:
        assert child.stdout
        with child.stdout as pipe:
            while output := os.read(pipe.fileno(), 1 << 16):
                events.put(Event(None, job, output))

    reader = threading.Thread(target=forward, daemon=True)
    reader.start()
    exit_code = child.wait()
    reader.join(2)  # something that it started may keep the pipe open
    events.put(Event(None, job, exit_code=exit_code))


def _drain(events: "queue.Queue[Event]", running: int) -> Iterator[Event | None]:
    yield Event(None)
    while running:
        event = None
        with suppress(queue.Empty):
            event = events.get(timeout=_POLL_SECONDS)
            running -= event.exit_code is not None
        yield event


def _from_nodes(
    launcher: Iterator[Event | None], via: Sequence[str], on_message: Callable[[str], None] | None
) -> Iterator[Event | None]:
    frames, unfinished, any_node = FrameReader(), b"", False
    messages: list[str] = []
    for own in launcher:
        if own is None:
            yield None
            continue
        *lines, unfinished = (unfinished + own.output + b"\n" * (own.exit_code is not None)).split(b"\n")
        for line in (line.decode(errors="replace").strip() for line in lines):
            if event := frames.event(line):
                any_node = True
                yield event
            elif line:
                messages = [*messages, line[:300]][-_KEPT_MESSAGES:]
                if on_message:
                    on_message(messages[-1])
        if own.exit_code is not None and not any_node:
            raise TfenvError(
                f"`{quote_command(via)}` ended with status {own.exit_code}, and no node answered",
                context="\n".join(messages),
                hint="The launcher must run the command that follows it and pass on its output, as srun does "
                "(sbatch does not). The node must see this Python at the same path.",
            )
        if own.exit_code is not None:
            yield Event(None, "launcher", "\n".join(messages).encode(), own.exit_code)
