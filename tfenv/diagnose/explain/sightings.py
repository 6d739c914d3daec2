"""This module gathers the sightings of the catalogue's clues, and decides which of them count."""

from collections.abc import Mapping

from tfenv.diagnose.catalog import Clue
from tfenv.diagnose.exit_codes import decode_exit
from tfenv.diagnose.explain.log_scan import LogScan, ReportedExit, Sighting, find_messages

_FAILURE_CLUE = "failure"  # the log has an error of some kind


def gather_sightings(
    scan: LogScan, reported_exit: ReportedExit | None, clues: Mapping[str, Clue]
) -> dict[str, Sighting]:
    """Return the sightings in the log, in the words of its failure and in its exit code, by key."""
    sightings = find_messages(clues.values(), scan.failure) if scan.failure else {}
    sightings.update(scan.sightings)
    if scan.failure and scan.failure.is_reported:
        sightings[_FAILURE_CLUE] = Sighting(scan.failure.line, captures={})
    sightings.update(_sightings_from_exit(reported_exit, clues))
    _add_inherited_sightings(sightings, clues)
    return sightings


def is_confirmed(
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
        return any(is_confirmed(other, clues, sightings, in_progress | {key}) for other in alternatives)

    clue = clues[key]
    if not all(is_met(condition) for condition in clue.requires):
        return False
    return not any(is_met(condition) for condition in clue.unless)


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
