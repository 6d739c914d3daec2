"""This module decides which of the errors in a log is the final, innermost failure."""

from tfenv.diagnose.explain.segments import MAX_EVIDENCE_LENGTH, Segment
from tfenv.diagnose.explain.structure.frames import find_frames
from tfenv.diagnose.explain.structure.model import Failure
from tfenv.diagnose.explain.structure.python_errors import NOTICE, blank_ignored_errors, find_python_error
from tfenv.diagnose.explain.structure.tool_errors import find_outer_failure, is_from_conda, list_own_failures

_MAX_FRAGMENT_LENGTH = 6000
# A program that has just reported an error often crashes as it ends. Such a crash is no new failure.
_LINES_TO_LATE_CRASH = 30
_ERRORS_THAT_ONLY_FOLLOW = ("CalledProcessError", "CondaEnvException")


def find_failure(excerpt: Segment) -> Failure | None:
    """Return the last failure in a stretch of a log, or None if it shows none."""
    found = list(list_own_failures(excerpt))
    python_error = find_python_error(excerpt)
    if python_error and not is_from_conda(python_error[0]):
        found.append(python_error)
    if not found:
        return find_outer_failure(excerpt)

    found.sort(key=lambda failure_and_offset: failure_and_offset[1])
    last, last_offset = found.pop()
    if found:
        before, offset = found[-1]
        is_near = excerpt.normalized.count("\n", offset, last_offset) < _LINES_TO_LATE_CRASH
        if is_near and _only_follows(last, before):
            return before
    return last


def read_fragment(log: Segment) -> Failure | None:
    """Treat a short paste with no error line as the message of an error that has lost its start."""
    if len(log.text) > _MAX_FRAGMENT_LENGTH:
        return None
    lines = blank_ignored_errors(log.normalized).splitlines()
    message = "\n".join(line for line in lines if line.strip() and not NOTICE.match(line))
    line = (log.text if message == log.normalized.strip() else message).strip().replace("\n", " ")
    frames = tuple(place.frame for place in find_frames(message))
    return Failure("fragment", line[:MAX_EVIDENCE_LENGTH], message, frames=frames, text=log.normalized)


def _only_follows(last: Failure, before: Failure) -> bool:
    """Tell whether the last failure is only how a program ended after the one before."""
    if last.tool == "python":
        return before.tool != "native" and last.kind in _ERRORS_THAT_ONLY_FOLLOW
    return last.tool == "native"
