"""Every check, in an order that puts the cause before its symptoms."""

from collections.abc import Iterator, Sequence
from typing import get_args

from tfenv.diagnose import gpu_checks, library_checks, package_checks
from tfenv.diagnose.case import Case
from tfenv.diagnose.exit_codes import describe_exit
from tfenv.diagnose.model import Finding, Severity
from tfenv.diagnose.shadows import shadow_findings
from tfenv.probe.model import Stage

# TensorFlow prints these on every start with no GPU. Until it lists one, the probe's own stages know better.
_MEASURED = ("cuda-library-missing", "driver-missing", "container-no-gpu", "devices-hidden")
_SHOWN_LINES = 4


def diagnose(case: Case, *, failed: bool, drift: Sequence[Finding] = ()) -> list[Finding]:
    """What stops Python comes first, then what stops the GPU, then how the failure showed."""
    python = [
        *shadow_findings(case),
        *package_checks.tensorflow_findings(case),
        *package_checks.dependency_findings(case),
        *package_checks.mix_findings(case),
    ]
    gpu = [
        *gpu_checks.build_findings(case),
        *gpu_checks.driver_faults(case),
        *library_checks.library_findings(case),
    ]
    tools = list(library_checks.xla_tool_findings(case))
    if case.run.stage("import").status == "failed":
        found = [*python, *_from_logs(case, python), *gpu, *tools]
    else:
        logged = _from_logs(case, [*gpu, *python])
        # The log says whether it was a tool's absence that showed; its wording here has the right cure.
        logged = [next((tool for tool in tools if tool.id == cause.id), cause) for cause in logged]
        found = [*gpu, *python, *logged, *tools]
    found += _symptoms(case)
    if failed and not _errors(found):
        found.append(_unexplained(case))
    distinct = {(finding.id, finding.summary): finding for finding in (*found, *drift)}
    return sorted(distinct.values(), key=lambda finding: get_args(Severity).index(finding.severity))


def _errors(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def _from_logs(case: Case, known: Sequence[Finding]) -> list[Finding]:
    """The log's word counts only where the examination found nothing: it has less to go on."""
    if _errors(known):
        return []
    found = {}
    for stage in case.run.failed:
        if imports := list(library_checks.import_dll_findings(case, stage)):
            return imports
        for cause in case.logged_causes(stage):
            if stage.name != "import" or cause.id not in _MEASURED:
                found[cause.id] = cause
    if not found and case.gpu_is_unused and case.run.stage("import").status == "passed":
        return case.logged_causes(case.run.stage("import"))[:1]
    return list(found.values())


def _symptoms(case: Case) -> Iterator[Finding]:
    for stage in case.run.failed:
        if stage.hung:
            yield case.finding("silent-stop/probed", _last_words(stage), stage=stage.name)
        elif stage.exit_code is not None:
            ending = describe_exit(stage.exit_code)
            yield case.finding("native-crash/probed", _last_words(stage), stage=stage.name, exit=ending)
    for stage in [stage for stage in case.run.failed if stage.facts.get("mismatch")][:1]:
        yield case.finding(
            "wrong-results", stage.detail, stage=stage.name, device=stage.facts.get("device_type")
        )


def _unexplained(case: Case) -> Finding:
    if case.gpu_is_unused and not case.broken_stages:
        return case.finding("gpu-unused", _last_words(case.run.stage("devices")))
    unfinished = [stage for stage in case.run.stages if stage.status != "passed" and stage.name != "driver"]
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
