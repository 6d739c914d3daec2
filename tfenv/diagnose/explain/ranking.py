"""This module puts the findings of a log in order, and drops those that only follow from another."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from tfenv.diagnose.catalog import FindingTemplate
from tfenv.diagnose.finding import SEVERITIES

_FIRST_SYMPTOM_RANK = 80  # a finding of this rank or more gives way to any error that names a cause
_HARMLESS_ID = "harmless"
NOT_ENVIRONMENT_ID = "not-environment"


def rank_templates(
    templates: Iterable[FindingTemplate], *, in_failure: Collection[str] | None = None, rule_key: str = ""
) -> list[FindingTemplate]:
    """Keep the best variant of each finding, with the most severe first. A cause drops its symptoms.

    `in_failure` has the keys that the final failure itself shows. They come before the rest of the log, and
    TensorFlow's start-up errors become warnings. It is None if those errors may have caused the failure.
    `rule_key` is the key that a rule has chosen. It is dropped if a signature gives a likelier error.
    """

    def order(template: FindingTemplate) -> tuple[int, bool, int, bool]:
        is_direct_cause = template.key in (in_failure or ()) and template.rank < _FIRST_SYMPTOM_RANK
        return (
            SEVERITIES.index(template.severity),
            not is_direct_cause,
            template.rank,
            template.key != rule_key,
        )

    if in_failure is not None:
        templates = [_lower_if_survived(template, in_failure) for template in templates]
    best: dict[str, FindingTemplate] = {}
    has_cause = False
    for template in sorted(templates, key=order):
        must_be_first = template.key == rule_key or template.id == NOT_ENVIRONMENT_ID
        if has_cause and (must_be_first or template.rank >= _FIRST_SYMPTOM_RANK):
            continue
        # Each variant of `harmless` is about another line of the log, so all of them are kept.
        group = template.key if template.id == _HARMLESS_ID else template.id
        best.setdefault(group, template)
        if template.severity == "error":
            has_cause = True
    return list(best.values())


def _lower_if_survived(template: FindingTemplate, in_failure: Collection[str]) -> FindingTemplate:
    if template.at_start and template.severity == "error" and template.key not in in_failure:
        return replace(template, severity="warning")
    return template
