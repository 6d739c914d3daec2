"""This module turns a log into findings, with the likeliest cause first."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tfenv.diagnose.catalog import FindingTemplate, load_clues, make_finding
from tfenv.diagnose.exit_codes import decode_exit, describe_exit
from tfenv.diagnose.explain.choice import choose_templates
from tfenv.diagnose.explain.log_scan import (
    Captures,
    LogScan,
    ReportedExit,
    Sighting,
    scan_log,
)
from tfenv.diagnose.explain.masking import hide_in_finding, hide_in_quote
from tfenv.diagnose.explain.placeholders import (
    find_stated_tensorflow,
    quoted_placeholders,
    release_placeholders,
)
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.installed_packages import adapt_to_environment
from tfenv.diagnose.explain.rules.reasoning import list_packages_in_traceback, list_suspects
from tfenv.diagnose.explain.rules.versions import KnownEnvironment, Setup
from tfenv.diagnose.explain.sightings import gather_sightings, is_confirmed
from tfenv.diagnose.explain.structure.model import Failure
from tfenv.diagnose.finding import Finding, has_error, sort_by_severity
from tfenv.matrix import load_matrix

_WINDOWS_CLUE = "windows"  # the log comes from Windows


@dataclass(frozen=True)
class Explanation:
    """What tfenv makes of a log."""

    findings: tuple[Finding, ...]
    unexplained: str | None = None  # an error line that no finding accounts for
    is_empty: bool = False


@dataclass(frozen=True)
class Analysis:
    """An explanation, with the steps that led to it. `verify` needs those, and they are not public."""

    explanation: Explanation
    failure: Failure | None
    cause: Cause | None  # what the rules concluded, unless a signature has given a likelier cause
    setup: Setup

    def list_suspects(self) -> list[str]:
        """Return the packages that the failure points at, the likeliest first."""
        error_ids = [finding.id for finding in self.explanation.findings if finding.severity == "error"]
        return list_suspects(self.failure, self.setup, self.cause, error_ids) if self.failure else []

    def list_packages_in_traceback(self) -> list[str]:
        """Return every package that was running when the program failed, the innermost first."""
        return list_packages_in_traceback(self.failure, self.setup) if self.failure else []


def explain_text(
    text: str, *, exit_code: int | None = None, values: Mapping[str, str] | None = None
) -> list[Finding]:
    """Return the findings in the output of a process that the caller watched.

    The caller knows how the process ended, so nothing is concluded from where the output stops.
    """
    explanation = explain_log([text], exit_code=exit_code, values=values, judge_ending=False)
    return list(explanation.findings)


def explain_log(
    chunks: Iterable[str],
    *,
    exit_code: int | None = None,
    values: Mapping[str, str] | None = None,
    judge_ending: bool = True,
) -> Explanation:
    """Explain a log, which may come in any number of chunks.

    `exit_code` and `values`, such as `{"tensorflow": "2.8"}`, override what the log says.
    With `judge_ending`, a log that stops at a telling place counts as a crash or a hang.
    """
    return analyze_log(chunks, exit_code=exit_code, values=values, judge_ending=judge_ending).explanation


def analyze_log(
    chunks: Iterable[str],
    *,
    exit_code: int | None = None,
    values: Mapping[str, str] | None = None,
    judge_ending: bool = True,
    known: KnownEnvironment | None = None,
    has_crashed: bool = False,
) -> Analysis:
    """Explain a log as `explain_log` does. With a `known` environment, use what is really installed.

    With `has_crashed`, the caller saw the process die, so it had survived any error in the log.
    """
    clues = load_clues()
    scan = scan_log(chunks, [clue for clue in clues.values() if judge_ending or not clue.endings])
    if scan.printed_findings:
        return Analysis(Explanation(_prepare_to_show(scan.printed_findings)), None, None, Setup(""))
    if has_crashed and scan.failure and scan.failure.tool != "native":
        scan = replace(scan, failure=None)
    reported_exit = ReportedExit(exit_code, f"exit code {exit_code}") if exit_code else scan.exit
    sightings = gather_sightings(scan, reported_exit, clues)

    overrides = {name: (value,) for name, value in (values or {}).items()}
    setup = _read_setup(scan, {**_merge_captures(sightings), **overrides})
    setup, notes = _add_environment(setup, known)
    if setup.installation and setup.installation.tensorflow:
        overrides["tensorflow"] = (str(setup.installation.tensorflow.version),)
    if reported_exit and decode_exit(reported_exit.code):
        overrides["exit"] = (describe_exit(reported_exit.code),)

    chosen, cause = choose_templates(scan.failure, setup, clues, sightings)
    if cause and scan.failure:
        sightings[cause.key] = Sighting(cause.seen or scan.failure.line, captures={})
    findings = _fill_templates(chosen, cause, sightings, overrides, setup)
    if reported_exit and _needs_own_finding(reported_exit, findings):
        findings.append(make_finding("exit-code", reported_exit.line, exit=describe_exit(reported_exit.code)))

    unexplained = None
    if scan.failure and scan.failure.is_reported and not (cause or has_error(findings)):
        unexplained = hide_in_quote(scan.failure.line)
    explanation = Explanation(_prepare_to_show(findings + notes), unexplained, scan.is_empty)
    return Analysis(explanation, scan.failure, cause, setup)


def _prepare_to_show(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sort_by_severity(map(hide_in_finding, findings)))


def _read_setup(scan: LogScan, captures: Captures) -> Setup:
    chain = scan.failure.chain if scan.failure else ()
    frames = tuple(frame for error in reversed(chain) for frame in error.frames)
    return Setup(scan.excerpt, frames, find_stated_tensorflow(captures))


def _add_environment(setup: Setup, known: KnownEnvironment | None) -> tuple[Setup, list[Finding]]:
    """Add a known environment to the setup. One that is only assumed and does not fit gets a warning."""
    if known and known.is_assumed and setup.contradicts(known.installation):
        return setup, [make_finding("other-environment", str(known.installation.python))]
    return replace(setup, known=known), []


def _fill_templates(
    templates: Sequence[FindingTemplate],
    cause: Cause | None,
    sightings: Mapping[str, Sighting],
    overrides: Captures,
    setup: Setup,
) -> list[Finding]:
    """Fill in each template, with the values from the log and from the rules."""
    all_captures = _merge_captures(sightings)
    about_release: dict[str, str] = {}
    if any(template.severity != "info" for template in templates):  # notes do not need the matrix loaded
        is_windows = is_confirmed(_WINDOWS_CLUE, load_clues(), sightings)
        about_release = release_placeholders({**all_captures, **overrides}, load_matrix(), windows=is_windows)

    findings = []
    for template in templates:
        sighting = sightings[template.key]
        values = {**quoted_placeholders({**all_captures, **sighting.captures, **overrides}), **about_release}
        if cause and cause.key == template.key:
            findings.append(template.fill(sighting.line, {**values, **cause.values}))
        else:
            findings.append(adapt_to_environment(template.fill(sighting.line, values), setup))
    return findings


def _merge_captures(sightings: Mapping[str, Sighting]) -> dict[str, tuple[str, ...]]:
    return {name: values for sighting in sightings.values() for name, values in sighting.captures.items()}


def _needs_own_finding(reported_exit: ReportedExit, findings: Sequence[Finding]) -> bool:
    """Tell whether the exit code has a known meaning that no finding states."""
    if decode_exit(reported_exit.code) is None:
        return False
    description = describe_exit(reported_exit.code)
    return not any(description in finding.summary for finding in findings)
