"""This module reports TensorFlow's dependencies that are missing or out of range, and which is to blame.

Many working environments have a package out of range. So one is an error only if the failure points at it.
"""

import re
from collections.abc import Iterator, Sequence

from tfenv.diagnose.dependencies import Violation, find_violations, key_for_violation
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.evidence import IDS_OF_ANY_PACKAGE, Evidence
from tfenv.diagnose.wording import describe_allowed_versions
from tfenv.util.process import quote_command


def check_package_versions(evidence: Evidence) -> Iterator[Finding]:
    """Report the packages that are to blame, the likeliest first, and then the others out of range."""
    violations = find_violations(evidence.installation, evidence.needs)
    blamed = _find_blamed(evidence, violations)
    requirements = [violation.requirement for violation in _add_next_to_break(blamed, violations)]
    for violation in blamed:
        yield _report_blamed(evidence, violation, requirements)
    changed = _find_changed_suspect(evidence)
    if changed and not blamed:
        seen = f"{evidence.changed_packages[changed]}\n{evidence.broken_stages[0].detail}"
        yield evidence.make_finding("lock-drift/blamed", seen, name=changed)

    already_reported = blamed
    if evidence.run.warned and not blamed:
        already_reported = find_packages_to_fix(evidence)  # these are reported beside the warning
    if evidence.broken_stages:
        key = "dependency-outside-range/suspect"
    else:
        key = "dependency-outside-range/harmless"
    for violation in violations:
        if violation not in already_reported:
            yield _report_violation(evidence, key, violation, [violation.requirement])


def find_packages_to_fix(evidence: Evidence) -> list[Violation]:
    """Return the packages that are to blame for a failure or a warning, and those that would break next."""
    for stage in evidence.run.warned:
        evidence = evidence.with_failed(stage)
    violations = find_violations(evidence.installation, evidence.needs)
    return _add_next_to_break(_find_blamed(evidence, violations), violations)


def _add_next_to_break(blamed: list[Violation], violations: Sequence[Violation]) -> list[Violation]:
    """Add the packages that are known to break TensorFlow too, so that one command fixes them all."""
    if not blamed:
        return []
    return blamed + [violation for violation in violations if violation.is_capped and violation not in blamed]


def _find_blamed(evidence: Evidence, violations: Sequence[Violation]) -> list[Violation]:
    """Return the packages that the failure points at, the likeliest first.

    Of several that differ from the lock, the traceback decides. What has not changed is then not to blame.
    If the output shows no known cause, any package that it names is a suspect.
    """
    by_name = {violation.name: violation for violation in violations}
    changed = _find_changed_suspect(evidence)
    suspects = [changed] if changed else evidence.logged_suspects()
    pointed_at = [by_name[name] for name in suspects if name in by_name]
    if pointed_at or changed or set(evidence.logged_cause_ids()) - set(IDS_OF_ANY_PACKAGE):
        return pointed_at[:1]
    output = "".join(stage.output + stage.detail for stage in evidence.broken_stages)
    return _named_in_output(violations, output)


def _find_changed_suspect(evidence: Evidence) -> str | None:
    """Return the first package that the failure points at, of those that differ from the lock."""
    return next((name for name in evidence.logged_suspects() if name in evidence.changed_packages), None)


def _named_in_output(violations: Sequence[Violation], output: str) -> list[Violation]:
    """Return the packages that the output names, the last first: a traceback ends nearest to the fault."""
    last_mention = {violation.name: _find_last_mention(violation.name, output) for violation in violations}
    named = [violation for violation in violations if last_mention[violation.name] > 0]
    return sorted(named, key=lambda violation: last_mention[violation.name], reverse=True)


def _find_last_mention(package_name: str, output: str) -> int:
    """Return the offset at which the output's last mention of a package ends, or 0 if it has none."""
    # `absl-py` is imported as `absl`, and `typing-extensions` as `typing_extensions`.
    module = re.escape(package_name.removesuffix("-py")).replace(r"\-", "[-_.]")
    # `tensorflow/python/keras` and `tf.keras` are parts of TensorFlow, and not the package `keras`.
    mention = re.compile(rf"(?<![a-z0-9_])(?<!python[/\\.])(?<!tf\.){module}(?![a-z0-9])", re.IGNORECASE)
    return max((match.end() for match in mention.finditer(output)), default=0)


def _report_blamed(evidence: Evidence, violation: Violation, requirements: Sequence[str]) -> Finding:
    key = key_for_violation(violation, evidence.logged_cause_ids())
    symptom = evidence.broken_stages[0].detail if violation.installed else ""
    return _report_violation(evidence, key, violation, requirements, symptom=symptom)


def _report_violation(
    evidence: Evidence, key: str, violation: Violation, requirements: Sequence[str], *, symptom: str = ""
) -> Finding:
    """Return the finding of this key for a package. Its fix is to install `requirements`."""
    installed = violation.installed
    if installed:
        seen = f"{installed} is in {installed.folder}. {violation.reason}"
    else:
        seen = f"{violation.name} is not installed. {violation.reason}"
    if symptom:
        seen += f"\n{symptom}"
    needed = describe_allowed_versions(violation.allowed, installed.version if installed else None)
    return evidence.make_finding(
        key,
        seen,
        name=violation.name,
        needed=needed,
        name_and_versions=f"{violation.name} {needed}".strip(),
        version=installed.version if installed else None,
        requirement=violation.requirement,
        install=_describe_install(evidence, violation, requirements),
    )


def _describe_install(evidence: Evidence, violation: Violation, requirements: Sequence[str]) -> str:
    """Recommend pip where pip manages the package, and `tfenv repair` everywhere else."""
    installation = evidence.installation
    if evidence.environment or violation.name in installation.conda or not installation.find("pip"):
        return evidence.placeholders["repair_advice"]
    command = quote_command([installation.python, "-m", "pip", "install", *requirements])
    return f"Run `{command}`. Or let tfenv do it: `{evidence.placeholders['repair']} --apply`."
