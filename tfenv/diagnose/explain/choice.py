"""This module chooses the findings of a log, from what the signatures have seen and the rules conclude."""

from collections.abc import Collection, Mapping

from tfenv.diagnose.catalog import Clue, FindingTemplate, load_templates
from tfenv.diagnose.dependencies import PACKAGE_IDS
from tfenv.diagnose.explain.log_scan import Sighting, find_clues, find_messages
from tfenv.diagnose.explain.ranking import NOT_ENVIRONMENT_ID, rank_templates
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.reasoning import find_cause
from tfenv.diagnose.explain.rules.versions import Setup
from tfenv.diagnose.explain.segments import Segment
from tfenv.diagnose.explain.sightings import is_confirmed
from tfenv.diagnose.explain.structure.model import SOLVERS, Failure
from tfenv.diagnose.explain.structure.tool_errors import is_in_failed_build

OWN_MESSAGE_ID = "tfenv-message"  # it is only a note, but a whole answer
_GPU_FAILURE_CLUE = "gpu-failure"  # the words of the failure are about the GPU
# After these, nothing shows whether a problem with the GPU was to blame.
_VAGUE_TOOLS = ("native", "other", "fragment")


def choose_templates(
    failure: Failure | None, setup: Setup, clues: Mapping[str, Clue], sightings: Mapping[str, Sighting]
) -> tuple[list[FindingTemplate], Cause | None]:
    """Return the templates of the findings in their order, and the rules' cause if it is one of them."""
    templates = load_templates()
    confirmed = [template for key, template in templates.items() if is_confirmed(key, clues, sightings)]
    if failure is None:
        return rank_templates(confirmed), None
    if failure.tool == "tfenv":  # its hint says what to do
        return [templates[OWN_MESSAGE_ID]], Cause(OWN_MESSAGE_ID)
    if _is_about_installing(failure, setup):
        confirmed = [template for template in confirmed if template.id != NOT_ENVIRONMENT_ID]

    in_failure = _find_keys_in_failure(failure, confirmed, sightings)
    by_signature = rank_templates(confirmed, in_failure=in_failure)
    error_ids = [template.id for template in by_signature if template.severity == "error"]
    cause = find_cause(failure, setup, error_ids)
    if cause is None or _is_ruled_out(cause, clues, sightings):
        return by_signature, None

    if cause.is_compared_with_installed:
        # The comparison replaces what the signatures could only guess about the packages.
        confirmed = [template for template in confirmed if template.id not in PACKAGE_IDS]
    if in_failure is not None:
        in_failure.add(cause.key)
    reasoned = templates[cause.key]
    chosen = rank_templates([reasoned, *confirmed], in_failure=in_failure, rule_key=cause.key)
    return chosen, cause if reasoned in chosen else None


def _is_about_installing(failure: Failure, setup: Setup) -> bool:
    """Tell whether a package was being installed or imported. The user's data plays no part in that."""
    return failure.is_inside_import or failure.tool in SOLVERS or is_in_failed_build(failure, setup.log)


def _find_keys_in_failure(
    failure: Failure, templates: Collection[FindingTemplate], sightings: Mapping[str, Sighting]
) -> set[str] | None:
    """Return the keys that the failure itself shows, or None if the lines before it count just as much."""
    if failure.tool in _VAGUE_TOOLS or failure.is_cut_off or _GPU_FAILURE_CLUE in sightings:
        return None
    return {*find_messages(templates, failure), *find_clues(templates, Segment(failure.text))}


def _is_ruled_out(cause: Cause, clues: Mapping[str, Clue], sightings: Mapping[str, Sighting]) -> bool:
    """Tell whether the log has a clue that the finding of a rule lists under `unless`."""
    with_cause = {**sightings, cause.key: Sighting(cause.seen, captures={})}
    return not is_confirmed(cause.key, clues, with_cause)
