"""Every check, in an order that puts the cause before its symptoms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

from tfenv.diagnose.exit_codes import describe_exit
from tfenv.diagnose.finding import Finding, Severity
from tfenv.diagnose.verify.checks import gpu as gpu_checks
from tfenv.diagnose.verify.checks import libraries, packages
from tfenv.diagnose.verify.checks.settings import setting_findings
from tfenv.diagnose.verify.checks.shadows import shadow_findings
from tfenv.diagnose.verify.evidence import Case
from tfenv.probe.model import Stage

# TensorFlow prints these on every start with no GPU. Until it lists one, the probe's own stages know better.
_MEASURED = ("cuda-library-missing", "driver-missing", "container-no-gpu", "devices-hidden")
_SHOWN_LINES = 4
_MAY_SKIP = ("driver", "multi-gpu")
# These say only how a stage failed, and their advice is for a machine that cannot train.
_SYMPTOMS = ("native-crash", "silent-stop", "wrong-results")
# The finding for each stage whose failure can be only a warning.
_WARNINGS = {
    "driver": "driver-check-failed",
    "xla": "xla-failed",
    "save-load": "saved-model-failed",
    "multi-gpu": "multi-gpu-failed",
}


def diagnose(case: Case, *, failed: bool, drift: Sequence[Finding] = ()) -> list[Finding]:
    """Return every finding: the errors with their cause first, then the warnings, then the notes."""
    found = _causes(case)
    if failed and not _errors(found):
        found.append(_unexplained(case))
    for stage in case.run.warned:
        found += _warnings_for(case, stage)
    found += setting_findings(case)
    distinct = {(finding.id, finding.summary): finding for finding in (*found, *drift)}
    return sorted(distinct.values(), key=lambda finding: get_args(Severity).index(finding.severity))


def _warnings_for(case: Case, stage: Stage) -> list[Finding]:
    """Say what a failure that training does not depend on means, and then what caused it."""
    meaning = case.finding(_WARNINGS[stage.name], _last_words(stage))
    if stage.name == "driver":
        return [meaning]  # the GPU has trained, so any cause that the message suggests is wrong
    causes = _errors(_causes(case.with_failed(stage)))
    named = [cause for cause in causes if cause.id not in _SYMPTOMS]
    return [meaning, *(replace(cause, severity="warning") for cause in named)]


def _causes(case: Case) -> list[Finding]:
    """What stops Python comes first, then what stops the GPU, then how the failure showed."""
    python = [
        *shadow_findings(case),
        *packages.tensorflow_findings(case),
        *packages.dependency_findings(case),
        *packages.mix_findings(case),
    ]
    gpu = [
        *gpu_checks.unserved_card(case),
        *gpu_checks.build_findings(case),
        *gpu_checks.driver_faults(case),
        *libraries.library_findings(case),
    ]
    tools = list(libraries.xla_tool_findings(case))
    if case.run.stage("import").status == "failed":
        found = [*_import_causes(case, python, gpu), *gpu, *tools]
    else:
        logged = _examined_wording(_from_logs(case, [*gpu, *python]), tools)
        found = [*gpu, *python, *logged, *tools]
    return [*found, *_symptoms(case, explained=bool(_errors(found)))]


def _errors(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def _import_causes(case: Case, python: list[Finding], gpu: list[Finding]) -> list[Finding]:
    stage = case.run.stage("import")
    # The wiring loads CUDA during the import, so a damaged library can be what ended it.
    known = [*(found for found in gpu if found.id == "cuda-library-damaged" and stage.exit_code), *python]
    known += gpu_checks.linked_driver(case)
    if _errors(known):
        return known
    # Old releases link to CUDA and the driver: then the exception itself is about them.
    raised = Stage(stage.name, "failed", output=(stage.facts.get("error") or {}).get("message", ""))
    logged = [
        *libraries.import_dll_findings(case, stage),
        *(cause for cause in case.logged_causes(stage) if cause.id not in _MEASURED),
    ] or case.logged_causes(raised)
    return [*known, *_examined_wording(logged, gpu)]


def _from_logs(case: Case, known: Sequence[Finding]) -> list[Finding]:
    """The log's word counts only where the examination found nothing: it has less to go on."""
    if _errors(known):
        return []
    found = {cause.id: cause for stage in case.run.failed for cause in case.logged_causes(stage)}
    if not found and case.gpu_is_unused:
        return case.logged_causes(case.run.stage("import"))[:1]
    return list(found.values())


def _examined_wording(logged: Sequence[Finding], examined: Sequence[Finding]) -> list[Finding]:
    """The log gives the order, and the examination the better evidence and cure."""
    return [next((found for found in _errors(examined) if found.id == cause.id), cause) for cause in logged]


def _symptoms(case: Case, *, explained: bool) -> Iterator[Finding]:
    # The probe's processes often all die of one thing, and once is enough to say so.
    endings = {(stage.hung, stage.exit_code): stage for stage in reversed(case.run.failed)}
    for stage in (stage for stage in case.run.failed if stage in endings.values()):
        if stage.hung:
            yield case.finding("silent-stop/probed", _last_words(stage), stage=stage.name)
        elif stage.exit_code is not None:
            ending = describe_exit(stage.exit_code)
            key = "native-crash/symptom" if explained else "native-crash/probed"
            yield case.finding(key, _last_words(stage), stage=stage.name, exit=ending)
    for stage in [stage for stage in case.run.failed if stage.facts.get("mismatch")][:1]:
        key = "wrong-results/metal" if case.expected.uses_metal(case.host) else "wrong-results"
        yield case.finding(key, stage.detail, stage=stage.name, device=stage.facts.get("device_type"))


def _unexplained(case: Case) -> Finding:
    if case.gpu_is_unused and not case.broken_stages:
        key = "gpu-unused/metal" if case.expected.uses_metal(case.host) else "gpu-unused"
        return case.finding(
            key, f"{case.run.stage('driver').detail}\n{_last_words(case.run.stage('devices'))}"
        )
    unfinished = [
        stage for stage in case.run.stages if stage.status != "passed" and stage.name not in _MAY_SKIP
    ]
    stage = (case.run.failed or unfinished or [case.run.stage("training")])[0]
    return case.finding("stage-failed", _last_words(stage), stage=stage.name)


def _last_words(stage: Stage) -> str:
    """Python's dump of a fatal error lists the innermost call first; any other output ends with it."""
    lines = [line.strip()[:300] for line in stage.output.splitlines() if line.strip()]
    fatal = next((place for place, line in enumerate(lines) if line.startswith("Fatal Python error")), None)
    if fatal is None:
        shown = lines[-_SHOWN_LINES:]
    else:
        calls = [line for line in lines[fatal:] if line.startswith("File ") and '"<' not in line]
        current = next((place for place, line in enumerate(lines) if line.startswith("Current thread")), None)
        calls = [line for line in lines[current:] if line in calls] if current else calls
        shown = [*lines[max(fatal - 2, 0) : fatal + 1], *calls[:2]]
    return "\n".join(dict.fromkeys(filter(None, (*shown, stage.detail))))
