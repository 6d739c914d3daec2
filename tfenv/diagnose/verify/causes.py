"""This module runs every check on the evidence, and puts each cause before its symptoms."""

from collections.abc import Sequence

from tfenv.diagnose.finding import Finding, has_error, sort_by_severity
from tfenv.diagnose.verify.checks.gpu import (
    check_build_can_use_card,
    check_driver_and_card,
    check_linked_driver,
    check_platform_has_gpu_build,
)
from tfenv.diagnose.verify.checks.libraries import check_libraries
from tfenv.diagnose.verify.checks.missing_dlls import check_tensorflow_dlls
from tfenv.diagnose.verify.checks.package_versions import check_package_versions
from tfenv.diagnose.verify.checks.packages import (
    check_add_ons_have_gpu_code,
    check_conda_pip_mix,
    check_duplicate_tensorflow,
    check_tensorflow_is_installed,
)
from tfenv.diagnose.verify.checks.settings import check_settings
from tfenv.diagnose.verify.checks.shadows import check_shadowed_modules
from tfenv.diagnose.verify.checks.xla_tools import check_xla_tools
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.diagnose.verify.symptoms import quote_failure, report_symptoms, report_unexplained_failure
from tfenv.probe.model import Stage

# TensorFlow's import logs these whenever there is no GPU, so they do not say why an import failed.
_ROUTINE_IMPORT_IDS = ("cuda-library-missing", "driver-missing", "container-no-gpu", "devices-hidden")
# These say only how a stage failed, and their advice is for a machine that cannot train.
_SYMPTOM_IDS = ("native-crash", "silent-stop", "wrong-results")
# The finding for each stage whose failure can be only a warning.
_WARNING_KEYS = {
    "driver": "driver-check-failed",
    "xla": "xla-failed",
    "save-load": "saved-model-failed",
    "multi-gpu": "multi-gpu-failed",
}


def diagnose(evidence: Evidence, *, failed: bool, drift: Sequence[Finding] = ()) -> list[Finding]:
    """Return every finding: the errors with their cause first, then the warnings, then the notes.

    If the run `failed`, there is at least one error. `drift` holds the findings about the lock.
    """
    findings = _run_checks(evidence)
    if failed and not has_error(findings):
        findings.append(report_unexplained_failure(evidence))
    for stage in evidence.run.warned:
        findings += _explain_warning(evidence, stage)
    findings += check_settings(evidence)
    findings += drift
    distinct = {(finding.id, finding.summary): finding for finding in findings}
    return sort_by_severity(distinct.values())


def _run_checks(evidence: Evidence) -> list[Finding]:
    """Return the findings about the packages, the GPU and the logs, and last of all the symptoms."""
    about_packages = [
        *check_shadowed_modules(evidence),
        *check_tensorflow_is_installed(evidence),
        *check_duplicate_tensorflow(evidence),
        *check_package_versions(evidence),
        *check_conda_pip_mix(evidence),
        *check_add_ons_have_gpu_code(evidence),
    ]
    about_gpu = [
        *check_platform_has_gpu_build(evidence),
        *check_build_can_use_card(evidence),
        *check_driver_and_card(evidence),
        *check_libraries(evidence),
    ]
    about_xla = list(check_xla_tools(evidence))

    if evidence.run.stage("import").status == "failed":
        # Nothing on the GPU matters until TensorFlow imports.
        findings = _explain_failed_import(evidence, about_packages, about_gpu) + about_gpu
    else:
        findings = about_gpu + about_packages
        # A log has less to go on than the checks have, so it counts only if they found no error.
        if not has_error(findings):
            findings += _prefer_checked(_causes_in_logs(evidence), checked=about_xla)
    findings += about_xla
    symptoms = report_symptoms(evidence, has_cause=has_error(findings))
    return [*findings, *symptoms]


def _explain_warning(evidence: Evidence, stage: Stage) -> list[Finding]:
    """Say what a failure that training does not depend on means, and then what caused it."""
    findings = [evidence.make_finding(_WARNING_KEYS[stage.name], quote_failure(stage))]
    if stage.name == "driver":
        return findings  # the GPU has trained, so any cause that the message suggests is wrong
    for cause in _run_checks(evidence.with_failed(stage)):
        if cause.severity == "error" and cause.id not in _SYMPTOM_IDS:
            findings.append(cause.with_severity("warning"))
    return findings


def _explain_failed_import(
    evidence: Evidence, about_packages: Sequence[Finding], about_gpu: Sequence[Finding]
) -> list[Finding]:
    """Return the findings that can explain why `import tensorflow` failed, the likeliest first."""
    stage = evidence.run.stage("import")
    findings: list[Finding] = []
    if stage.exit_code:
        # The wiring loads CUDA during the import, so a damaged library can be what ended it.
        findings += [finding for finding in about_gpu if finding.id == "cuda-library-damaged"]
    findings += about_packages
    findings += check_linked_driver(evidence)
    if has_error(findings):
        return findings

    causes = list(check_tensorflow_dlls(evidence))
    causes += [cause for cause in evidence.logged_causes(stage) if cause.id not in _ROUTINE_IMPORT_IDS]
    if not causes:
        # Old releases link to CUDA and the driver. Then the exception itself is about them.
        error = evidence.run.facts.import_.error
        only_exception = Stage(stage.name, "failed", output=error.message if error else "")
        causes = evidence.logged_causes(only_exception)
    return findings + _prefer_checked(causes, checked=about_gpu)


def _causes_in_logs(evidence: Evidence) -> list[Finding]:
    """Return the causes that the failed stages logged, or else the reason that the import gave for no GPU."""
    causes_by_id = {}
    for stage in evidence.run.failed:
        for cause in evidence.logged_causes(stage):
            causes_by_id[cause.id] = cause
    if not causes_by_id and evidence.gpu_is_unused:
        return evidence.logged_causes(evidence.run.stage("import"))[:1]
    return list(causes_by_id.values())


def _prefer_checked(logged: Sequence[Finding], *, checked: Sequence[Finding]) -> list[Finding]:
    """Replace each cause from a log by a check's error of the same id, which has better evidence."""
    errors_by_id: dict[str, Finding] = {}
    for finding in checked:
        if finding.severity == "error":
            errors_by_id.setdefault(finding.id, finding)
    return [errors_by_id.get(cause.id, cause) for cause in logged]
