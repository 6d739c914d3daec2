"""This module blames an installed package that TensorFlow does not accept, if the failure points at it."""

from collections.abc import Sequence

from tfenv.diagnose.dependencies import Violation, find_violations, key_for_violation
from tfenv.diagnose.explain.rules.advice import spell_install
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.versions import Setup
from tfenv.diagnose.tensorflow_needs import find_tensorflow_needs
from tfenv.diagnose.wording import describe_allowed_versions


def blame_installed_package(setup: Setup, suspects: Sequence[str], cause_ids: Sequence[str]) -> Cause | None:
    """Report the first of the suspects that is missing, or whose version TensorFlow does not accept."""
    if setup.installation is None or not suspects:
        return None
    needs = find_tensorflow_needs(setup.installation, setup.installation.tensorflow)
    violations = {violation.name: violation for violation in find_violations(setup.installation, needs)}
    violation = next((violations[name] for name in suspects if name in violations), None)
    return _report(violation, setup, cause_ids) if violation else None


def _report(violation: Violation, setup: Setup, cause_ids: Sequence[str]) -> Cause:
    version = violation.installed.version if violation.installed else None
    values = {
        "tensorflow": setup.version_of("tensorflow"),
        "name": violation.name,
        "needed": describe_allowed_versions(violation.allowed, version),
        "version": version,
        "install": f"Run {spell_install(setup, violation.requirement)}.",
    }
    return Cause(key_for_violation(violation, cause_ids), values, package=violation.name, is_checked=True)
