"""This module holds a step that is running, and puts its progress into words: bytes, speed and time left."""

from collections import deque
from dataclasses import dataclass, field

from tfenv.progress import format_size

_SECONDS_OF_SPEED = 10  # the speed is the average over this time, so that it follows a changing network


@dataclass(eq=False)
class Step:
    """A piece of work that is running. Its times are those of `time.monotonic`."""

    label: str
    start_time: float
    total_bytes: int | None = None
    bytes_done: int = 0
    last_line_time: float | None = None  # when it last got a plain line; None if it has had none
    _samples: deque[tuple[float, int]] = field(default_factory=deque)  # a time, and the bytes done by then

    @property
    def fraction_done(self) -> float | None:
        """How much is done, from 0 to 1, or None if the size is not known."""
        return min(self.bytes_done / self.total_bytes, 1) if self.total_bytes else None

    def record_sample(self, now: float) -> None:
        """Remember how far the step has come, for `measure_speed`."""
        self._samples.append((now, self.bytes_done))

    def measure_speed(self, now: float) -> float:
        """Return the bytes per second of the last few seconds."""
        since_time, since_bytes = self.start_time, 0
        while len(self._samples) > 1 and self._samples[1][0] <= now - _SECONDS_OF_SPEED:
            self._samples.popleft()
        if self._samples and self._samples[0][0] <= now - _SECONDS_OF_SPEED:
            since_time, since_bytes = self._samples[0]
        seconds = now - since_time
        return (self.bytes_done - since_bytes) / seconds if seconds > 0 else 0


def describe_progress(step: Step, now: float) -> str:
    """Return text such as `1.2 GB of 3.1 GB, 45 MB/s, 42 s left`, or only the time if no bytes are known."""
    if not step.total_bytes and not step.bytes_done:
        return format_duration(now - step.start_time)
    speed = step.measure_speed(now)
    size = format_size(step.bytes_done)
    speed_text = f"{format_size(round(speed))}/s"
    # A lock may lack the size of some files, and then more arrives than was expected.
    if not step.total_bytes or step.bytes_done > step.total_bytes:
        return f"{size}, {speed_text}"
    text = f"{size} of {format_size(step.total_bytes)}, {speed_text}"
    if speed > 0:
        text += f", {format_duration((step.total_bytes - step.bytes_done) / speed)} left"
    return text


def describe_end(step: Step, now: float) -> str:
    """Return the line that a finished step leaves."""
    size = f"{format_size(step.bytes_done)} " if step.bytes_done else "done "
    return f"{step.label}: {size}in {format_duration(now - step.start_time)}"


def format_duration(seconds: float) -> str:
    """Return a time as people say it, such as `42 s`, `3 min` or `1.5 h`."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
