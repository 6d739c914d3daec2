"""This module finds the errors of pip, uv, conda, R, argparse and native code in a log."""

import re
from collections.abc import Iterator, Mapping

from tfenv.diagnose.explain.segments import Segment
from tfenv.diagnose.explain.structure.model import SOLVERS, Failure, Tool

# The words with which each tool starts to report a failure that it has found itself.
_OWN_FAILURES: Mapping[Tool, str] = {
    "pip": (
        r"Could not find a version that satisfies|No matching distribution found|The conflict is caused by"
        r"|have conflicting dependencies|ResolutionImpossible|requires a different Python"
        r"|which is incompatible|version solving failed|is not a supported wheel|any downloads that satisfy"
    ),
    "uv": r"No solution found when resolving|your (?:project's )?requirements are unsatisfiable",
    "conda": (
        r"PackagesNotFoundError|ResolvePackageNotFound|UnsatisfiableError|Could not solve for environment"
        r"|Encountered problems while solving|not available from current channels"
    ),
    "usage": (
        r"^[\w.-]{1,80}: error: (?:the following arg|unrecognized arg|argument |too few|one of the|invalid )"
        r"|FATAL Flags parsing error|^Error: (?:Missing|No such|Invalid value|Got unexpected)|can't open file"
        r"|You must give at least one requirement|is not installable\. |Could not open requirements file|no such option"
        r"|is not recognized as (?:an internal|the name)|: command not found|can't read /var/mail|syntax error near unexpected|does not appear to be a Python project"
    ),
    "native": (
        r"^(?:[-\d :.]{20,30} F |F\d{4} \d\d:|F tensorflow/)|terminate called |Segmentation fault"
        r"|\(core dumped\)|Killed$|Fatal Python error"
    ),
}
FAILED_BUILD = re.compile(
    r"Failed building wheel|Failed to build|did not run successfully|metadata-generation-failed"
    r"|Command errored out|output from command \S*python\S* setup\.py|failed with error code \d+ in|Microsoft Visual C\+\+ [\d.]+ (?:or greater )?is required"
    r"|command '\S+' failed with exit (?:status|code)|Running setup\.py install for \S+ \.\.\. error"
)
# These may only pass on the failure of something that they ran. The first that is found counts.
_OUTER_FAILURES: Mapping[Tool, str] = {
    "pip": FAILED_BUILD.pattern,
    "r": r"^Error in [\w.:]+\(",
    "tfenv": r"^error: (?=(?:.*\n){1,16}?hint: )(?=(?s:.{0,1500}?)(?:tfenv|TensorFlow \d|'--(?:tf|with)\b))",
    "other": r"^(?i:error): (?=.)",
}
# Any text that one of the patterns here or in `python_errors` can find has one of these.
FAILURE_WORDS = re.compile(
    r"Error|Exception|ERROR|Traceback|FATAL|Fatal|Killed|Segmentation|dumped|No (?:matching|solution)|Failed"
    r"|\nerror|: error| F |\nF|terminate|conflict|incompatible|Could not|wheel|Visual|exit |NotFound|solving|unsatisfiable|open file|must give|installable|no such opt|not recognized|not found|does not appear|setup\.py|/var/mail|syntax error"
)

_LENGTH_OF_SOLVER_REPORT = 20_000
_LENGTH_OF_OTHER_REPORT = 1500


def list_own_failures(excerpt: Segment) -> Iterator[tuple[Failure, int]]:
    """Yield the last failure of each tool that has found one itself, with its offset."""
    for tool, pattern in _OWN_FAILURES.items():
        matches = list(re.finditer(pattern, excerpt.normalized, re.MULTILINE))
        if matches:
            yield _read_report(tool, matches, excerpt), matches[-1].start()


def find_outer_failure(excerpt: Segment) -> Failure | None:
    """Return an error that says little about its cause, such as that pip could not build a package."""
    for tool, pattern in _OUTER_FAILURES.items():
        matches = list(re.finditer(pattern, excerpt.normalized, re.MULTILINE))
        if matches:
            return _read_report(tool, matches if tool != "other" else matches[:1], excerpt)
    return None


def is_from_conda(error: Failure) -> bool:
    """Tell whether an error is one of conda's, which look like Python's."""
    return re.search(_OWN_FAILURES["conda"], error.line) is not None


def _read_report(tool: Tool, matches: list[re.Match[str]], excerpt: Segment) -> Failure:
    """Join a tool's last lines into one report. A solver explains itself both before and after them."""
    last = matches[-1]
    length = _LENGTH_OF_SOLVER_REPORT if tool in SOLVERS else _LENGTH_OF_OTHER_REPORT
    first = next(match for match in matches if last.start() - match.start() < length)
    start = excerpt.normalized.rfind("\n", 0, first.start()) + 1
    if tool in SOLVERS:
        start = max(0, first.start() - _LENGTH_OF_OTHER_REPORT)
    message = excerpt.normalized[max(start, first.start() - length) : last.end() + length].strip()
    return Failure(tool, excerpt.quote_line(first.start(), first.end()), message, text=message)
