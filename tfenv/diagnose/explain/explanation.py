"""This module turns the clues in a log into findings, with the likeliest cause first."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tfenv.diagnose.catalog import Clue, FindingTemplate, load_clues, make_finding
from tfenv.diagnose.exit_codes import decode_exit, describe_exit
from tfenv.diagnose.explain.log_scan import Captures, ReportedExit, Sighting, scan_log
from tfenv.diagnose.explain.placeholders import quoted_placeholders, release_placeholders
from tfenv.diagnose.finding import SEVERITIES, Finding, has_error
from tfenv.matrix import load_matrix

_FIRST_SYMPTOM_RANK = 80  # a finding of this rank or more gives way to any error that names a cause
_HARMLESS_ID = "harmless"
_WINDOWS_CLUE = "windows"  # the log comes from Windows
_FAILURE_CLUE = "failure"  # the log has an error line of some kind


@dataclass(frozen=True)
class Explanation:
    """What tfenv makes of a log."""

    findings: tuple[Finding, ...]
    unexplained: str | None = None  # an error line that no finding accounts for
    is_empty: bool = False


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
    clues = load_clues()
    sought = [clue for clue in clues.values() if judge_ending or not clue.endings]
    scan = scan_log(chunks, sought)
    reported_exit = ReportedExit(exit_code, f"exit code {exit_code}") if exit_code else scan.exit

    sightings = {**scan.sightings, **_sightings_from_exit(reported_exit, clues)}
    _add_inherited_sightings(sightings, clues)

    overrides = {name: (value,) for name, value in (values or {}).items()}
    if reported_exit and decode_exit(reported_exit.code):
        overrides["exit"] = (describe_exit(reported_exit.code),)
    findings = _make_findings(clues, sightings, overrides)
    if reported_exit and _needs_own_finding(reported_exit, findings):
        findings.append(make_finding("exit-code", reported_exit.line, exit=describe_exit(reported_exit.code)))

    unexplained = None
    if _FAILURE_CLUE in sightings and not has_error(findings):
        unexplained = sightings[_FAILURE_CLUE].line
    return Explanation(tuple(findings), unexplained, scan.is_empty)


def _sightings_from_exit(
    reported_exit: ReportedExit | None, clues: Mapping[str, Clue]
) -> dict[str, Sighting]:
    """Return a sighting for each clue that lists this exit among its `exits`."""
    if reported_exit is None:
        return {}
    known_exit = decode_exit(reported_exit.code)
    if known_exit is None:
        return {}
    sighting = Sighting(reported_exit.line, captures={})
    return {key: sighting for key, clue in clues.items() if known_exit.name in clue.exits}


def _add_inherited_sightings(sightings: dict[str, Sighting], clues: Mapping[str, Clue]) -> None:
    """Give each clue that has no signature the sighting of the first clue that it requires."""
    for clue in clues.values():
        if clue.requires and not clue.has_signature and clue.requires[0] in sightings:
            sightings[clue.key] = sightings[clue.requires[0]]


def _needs_own_finding(reported_exit: ReportedExit, findings: Sequence[Finding]) -> bool:
    """Tell whether the exit code has a known meaning that no finding states."""
    if decode_exit(reported_exit.code) is None:
        return False
    description = describe_exit(reported_exit.code)
    return not any(description in finding.summary for finding in findings)


def _make_findings(
    clues: Mapping[str, Clue], sightings: Mapping[str, Sighting], overrides: Captures
) -> list[Finding]:
    """Fill in each template that the sightings confirm, with the values from the log."""
    templates = [clue for clue in clues.values() if isinstance(clue, FindingTemplate)]
    confirmed = [template for template in templates if _is_confirmed(template.key, clues, sightings)]
    chosen = _rank_templates(confirmed)

    all_captures: dict[str, tuple[str, ...]] = {}
    for sighting in sightings.values():
        all_captures.update(sighting.captures)

    about_release: dict[str, str] = {}
    if any(template.severity != "info" for template in chosen):  # notes do not need the matrix loaded
        is_windows = _is_confirmed(_WINDOWS_CLUE, clues, sightings)
        about_release = release_placeholders({**all_captures, **overrides}, load_matrix(), windows=is_windows)

    findings = []
    for template in chosen:
        sighting = sightings[template.key]
        quoted = quoted_placeholders({**all_captures, **sighting.captures, **overrides})
        findings.append(template.fill(sighting.line, {**quoted, **about_release}))
    return findings


def _is_confirmed(
    key: str,
    clues: Mapping[str, Clue],
    sightings: Mapping[str, Sighting],
    in_progress: frozenset[str] = frozenset(),
) -> bool:
    """Tell whether a clue was seen, with all that it `requires` and nothing that it lists under `unless`.

    `in_progress` holds the clues that wait for this answer. It stops clues that name each other in a circle.
    """
    if key not in sightings or key in in_progress:
        return False

    def is_met(condition: str) -> bool:
        alternatives = [alternative.strip() for alternative in condition.split("|")]
        return any(_is_confirmed(other, clues, sightings, in_progress | {key}) for other in alternatives)

    clue = clues[key]
    if not all(is_met(condition) for condition in clue.requires):
        return False
    return not any(is_met(condition) for condition in clue.unless)


def _rank_templates(templates: Iterable[FindingTemplate]) -> list[FindingTemplate]:
    """Keep the best variant of each finding, with the most severe first. A cause drops its symptoms."""
    ranked = sorted(templates, key=lambda template: (SEVERITIES.index(template.severity), template.rank))
    best: dict[str, FindingTemplate] = {}
    has_cause = False
    for template in ranked:
        if has_cause and template.rank >= _FIRST_SYMPTOM_RANK:
            continue
        # Each variant of `harmless` is about another line of the log, so all of them are kept.
        group = template.key if template.id == _HARMLESS_ID else template.id
        best.setdefault(group, template)
        if template.severity == "error":
            has_cause = True
    return list(best.values())
