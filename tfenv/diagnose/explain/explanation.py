"""From a log to its findings, likeliest cause first."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import get_args

from tfenv.diagnose.catalog import Clue, Recipe, finding, load_clues
from tfenv.diagnose.exit_codes import decode_exit, describe_exit
from tfenv.diagnose.explain.log_scan import Sighting, scan
from tfenv.diagnose.explain.log_versions import quoted_values, release_values
from tfenv.diagnose.finding import Finding, Severity
from tfenv.matrix import load_matrix

SYMPTOM_RANK = 80  # from here on, a finding gives way to any error that names a cause
HARMLESS = "harmless"
_WINDOWS = "windows"
_FAILURE = "failure"  # the clue for an error line of any kind


@dataclass(frozen=True)
class Explanation:
    findings: tuple[Finding, ...]
    unexplained: str | None = None  # an error line that no finding accounts for
    is_empty: bool = False


def explain_text(
    text: str, *, exit_code: int | None = None, values: Mapping[str, str] | None = None
) -> list[Finding]:
    """For a process that the caller watched: where its output ends proves nothing."""
    return list(explain_log([text], exit_code=exit_code, values=values, judge_ending=False).findings)


def explain_log(
    chunks: Iterable[str],
    *,
    exit_code: int | None = None,
    values: Mapping[str, str] | None = None,
    judge_ending: bool = True,
) -> Explanation:
    """`values`, such as `tensorflow`, override what the log says."""
    clues = load_clues()
    scanned = scan(chunks, (clue for clue in clues.values() if judge_ending or not clue.endings))
    sightings = dict(scanned.sightings)
    code, exit_line = (exit_code, f"exit code {exit_code}") if exit_code else scanned.exit or (0, "")
    known_exit = decode_exit(code)
    by_exit = [clue.key for clue in clues.values() if known_exit and known_exit.name in clue.exits]
    sightings.update(dict.fromkeys(by_exit, Sighting(exit_line, {})))
    for clue in clues.values():
        # One with no signature of its own is shown by the first clue that it requires.
        if clue.requires and not clue.has_signature and clue.requires[0] in sightings:
            sightings[clue.key] = sightings[clue.requires[0]]

    recipes = _ranked(
        clue
        for key, clue in clues.items()
        if isinstance(clue, Recipe) and _holds(key, clues, sightings, frozenset())
    )
    shared = {name: found for sighting in sightings.values() for name, found in sighting.values.items()}
    given = {name: (value,) for name, value in (values or {}).items()}
    if known_exit:
        given["exit"] = (describe_exit(code),)
    implied = {}
    if any(recipe.severity != "info" for recipe in recipes):
        windows = _holds(_WINDOWS, clues, sightings, frozenset())
        implied = release_values({**shared, **given}, load_matrix(), windows=windows)
    findings = []
    for recipe in recipes:
        sighting = sightings[recipe.key]
        wording = quoted_values({**shared, **sighting.values, **given}) | implied
        findings.append(recipe.worded(sighting.evidence, wording))
    if known_exit and not any(describe_exit(code) in found.summary for found in findings):
        findings.append(finding("exit-code", exit_line, exit=describe_exit(code)))

    failure = None if any(found.severity == "error" for found in findings) else sightings.get(_FAILURE)
    return Explanation(tuple(findings), failure.evidence if failure else None, scanned.is_empty)


def _holds(
    key: str, clues: Mapping[str, Clue], sightings: Mapping[str, Sighting], asking: frozenset[str]
) -> bool:
    if key not in sightings or key in asking:
        return False

    def any_holds(keys: str) -> bool:
        return any(_holds(other.strip(), clues, sightings, asking | {key}) for other in keys.split("|"))

    return all(map(any_holds, clues[key].requires)) and not any(map(any_holds, clues[key].unless))


def _ranked(recipes: Iterable[Recipe]) -> list[Recipe]:
    """The best wording of each cause, the gravest first. Every kind of harmless line is kept."""
    best: dict[str, Recipe] = {}
    has_cause = False
    for recipe in sorted(recipes, key=lambda one: (get_args(Severity).index(one.severity), one.rank)):
        if not (has_cause and recipe.rank >= SYMPTOM_RANK):
            best.setdefault(recipe.key if recipe.id == HARMLESS else recipe.id, recipe)
        has_cause = has_cause or recipe.severity == "error"
    return list(best.values())
