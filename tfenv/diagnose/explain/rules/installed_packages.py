"""This module blames an installed package that TensorFlow does not accept, if the failure points at it."""

from collections.abc import Sequence
from dataclasses import replace

from tfenv.diagnose.dependencies import PACKAGE_IDS, Violation, find_violations, key_for_violation
from tfenv.diagnose.explain.rules.advice import spell_install
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.versions import Setup
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.packages.commands import repair_placeholders
from tfenv.diagnose.tensorflow_needs import find_tensorflow_needs
from tfenv.diagnose.wording import describe_allowed_versions


def blame_installed_package(setup: Setup, suspects: Sequence[str], cause_ids: Sequence[str]) -> Cause | None:
    """Report the first of the suspects that is missing, or whose version TensorFlow does not accept."""
    violations = _find_violations(setup) if suspects else {}
    violation = next((violations[name] for name in suspects if name in violations), None)
    return _report(violation, setup, cause_ids) if violation else None


def adapt_to_environment(finding: Finding, setup: Setup) -> Finding:
    """Name the known environment in a signature's fix, and say so if it contradicts the signature."""
    if setup.known is None:
        return finding
    repair = repair_placeholders(setup.known.installation.prefix, setup.known.environment)["repair"]
    finding = replace(finding, fix=finding.fix.replace("`tfenv repair`", f"`{repair}`"))

    package = finding.id.partition("-")[0]
    version = setup.version_of(package) if finding.id in PACKAGE_IDS else None
    if version is None or package in _find_violations(setup):
        return finding
    doubt = f"The log is not enough to be sure: you have {package} {version}, which TensorFlow accepts."
    return replace(finding, summary=f"{finding.summary} {doubt}")


def _find_violations(setup: Setup) -> dict[str, Violation]:
    if setup.installation is None:
        return {}
    needs = find_tensorflow_needs(setup.installation, setup.installation.tensorflow)
    return {violation.name: violation for violation in find_violations(setup.installation, needs)}


def _report(violation: Violation, setup: Setup, cause_ids: Sequence[str]) -> Cause:
    version = violation.installed.version if violation.installed else None
    values = {
        "tensorflow": setup.version_of("tensorflow"),
        "name": violation.name,
        "needed": describe_allowed_versions(violation.allowed, version),
        "version": version,
        "install": f"Run {spell_install(setup, violation.requirement)}.",
    }
    return Cause(
        key_for_violation(violation, cause_ids),
        values,
        package=violation.name,
        is_compared_with_installed=True,
    )
