"""This module finds the errors of pip, uv, conda, R, argparse and native code in a log.

Each pattern starts with plain text, so that most of a long log can be passed over without a search.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from tfenv.diagnose.explain.phrases import parse_phrase
from tfenv.diagnose.explain.segments import Segment
from tfenv.diagnose.explain.structure.model import SOLVERS, Failure, Tool

_PIP = (
    "Could not find a version that satisfies",
    "Could not find any downloads that satisfy",
    "No matching distribution found",
    "The conflict is caused by",
    "have conflicting dependencies",
    "ResolutionImpossible",
    "requires a different Python",
    "is not a supported wheel",
    "version solving failed",  # Poetry, whose report reads like pip's
)
_UV = ("No solution found when resolving", "requirements are unsatisfiable")
_CONDA = (
    "PackagesNotFoundError",
    "ResolvePackageNotFound",
    "UnsatisfiableError",
    "Could not solve for environment",
    "Encountered problems while solving",
    "not available from current channels",
)
_USAGE = (
    # argparse, absl and click
    ": error: (?:the following arguments|unrecognized arguments|argument |too few|one of the|invalid choice)",
    "FATAL Flags parsing error",
    "Error: (?:Missing (?:argument|option)|No such (?:option|command)|Invalid value for '|Got unexpected)",
    # pip and conda
    "You must give at least one requirement",
    r"is not installable\. ",
    "Could not open requirements file",
    "does not appear to be a Python project",
    "no such option",
    "SpecNotFound",
    "EnvironmentFileNotFound",
    # Python and the shell
    "can't open file",
    "can't read /var/mail",  # the shell has run a Python file, and `from` is a mail program
    "syntax error near unexpected",
)
_NATIVE = (
    ": F tensorflow",
    r": F \./",
    ": F external/",
    "Check failed: ",
    "terminate called ",
    "Fatal Python error",
    "Segmentation fault",
    r"\(core dumped\)",
    "Killed$",
)
_BROKEN_REQUIREMENT = "which is incompatible"  # pip installs all the same
_MISSING_COMMAND = (
    ": command not found",
    "command not found: ",
    "is not recognized as (?:an internal|the name)",
)
_FAILED_BUILD = (
    "Failed building wheel",
    "Failed to build",
    "did not run successfully",
    "metadata-generation-failed",
    "Command errored out",
    r"output from command \S*python\S* setup\.py",
    r"failed with error code \d+ in",
    r"Microsoft Visual C\+\+ [\d.]+ (?:or greater )?is required",
    r"command '\S+' failed with exit (?:status|code)",
    r"setup\.py install for \S+ \.\.\. error",
)
# With these, a tool reports a failure that it has found itself.
_OWN_FAILURES: Mapping[Tool, Sequence[str]] = {
    "pip": _PIP,
    "uv": _UV,
    "conda": _CONDA,
    "usage": _USAGE,
    "native": _NATIVE,
}

# tfenv ends its own errors with a hint. So do pip and uv, but they do not name tfenv or its options.
_TFENV_ERROR = r"^error: (?=(?:.*\n){1,16}?hint: )(?=(?s:.{0,1500}?)(?:tfenv|TensorFlow \d|'--(?:tf|with)\b))"
# These may only pass on another failure, or the program may have gone on. The first that is found counts.
_OUTER_FAILURES: Mapping[Tool, Sequence[str]] = {
    "pip": (*_FAILED_BUILD, _BROKEN_REQUIREMENT),
    "shell": _MISSING_COMMAND,
    "r": [r"^Error in [\w.:]+\("],
    "tfenv": [_TFENV_ERROR],
    "other": [r"^(?i:error): (?=.)"],
}
# These are in the outer failures other than those of pip and the shell, and in all of Python's errors.
_GENERAL_WORDS = (
    "Error:",
    "Error\n",
    "Error (",
    "Error in ",
    "Exception",
    "Traceback",
    "File '",
    "\nerror: ",
    "\nERROR: ",
    ".error: ",
)

_FILE_OF_BUILD = re.compile(r"setup\.py|pip[-/]|setuptools|distutils|<string>")
_LENGTH_OF_SOLVER_REPORT = 20_000
_LENGTH_OF_OTHER_REPORT = 1500


def may_show_failure(segment: Segment) -> bool:
    """Tell quickly whether a segment has any of the words of a failure."""
    if segment.normalized.endswith("Error") or any(word in segment.normalized for word in _GENERAL_WORDS):
        return True
    patterns = [
        pattern
        for own in (*_OWN_FAILURES.values(), _OUTER_FAILURES["pip"], _MISSING_COMMAND)
        for pattern in own
    ]
    return any(segment.contains(parse_phrase(pattern).prefix) for pattern in patterns)


def list_own_failures(excerpt: Segment) -> Iterator[tuple[Failure, int]]:
    """Yield the last failure of each tool that has found one itself, with its offset."""
    for tool, patterns in _OWN_FAILURES.items():
        matches = _find_all(patterns, excerpt.normalized)
        if matches:
            yield _read_report(tool, matches, excerpt), matches[-1].start()


def find_outer_failure(excerpt: Segment) -> Failure | None:
    """Return an error that says little about its cause, such as that pip could not build a package."""
    for tool, patterns in _OUTER_FAILURES.items():
        matches = _find_all(patterns, excerpt.normalized)
        if matches:
            return _read_report(tool, matches, excerpt)
    return None


def is_from_conda(error: Failure) -> bool:
    """Tell whether an error is one of conda's, which look like Python's."""
    return bool(_find_all(_CONDA, error.line))


def is_in_failed_build(failure: Failure, log: str) -> bool:
    """Tell whether a failure happened as pip built a package from its source code."""
    if failure.frames and not any(_FILE_OF_BUILD.search(frame.file) for frame in failure.frames):
        return False  # the build was an earlier step
    return bool(_find_all(_FAILED_BUILD, log))


def _find_all(patterns: Sequence[str], text: str) -> list[re.Match[str]]:
    matches = [match for pattern in patterns for match in re.finditer(pattern, text, re.MULTILINE)]
    return sorted(matches, key=lambda match: match.start())


def _read_report(tool: Tool, matches: Sequence[re.Match[str]], excerpt: Segment) -> Failure:
    """Join a tool's last lines into one report. A solver explains itself both before and after them."""
    last = matches[-1]
    length = _LENGTH_OF_SOLVER_REPORT if tool in SOLVERS else _LENGTH_OF_OTHER_REPORT
    first = next(match for match in matches if last.start() - match.start() < length)
    start = max(0, first.start() - _LENGTH_OF_OTHER_REPORT)
    if tool not in SOLVERS:
        start = max(start, excerpt.normalized.rfind("\n", start, first.start()))
    message = excerpt.normalized[start : last.end() + length].strip()
    return Failure(tool, excerpt.quote_line(first.start(), first.end()), message, text=message)
