"""This module reports how a failure showed, whether or not its cause is known."""

from collections.abc import Iterator, Sequence

from tfenv.diagnose.exit_codes import describe_exit
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.probe.model import ProbeRun, Stage

_STAGES_THAT_MAY_SKIP = ("driver", "multi-gpu")
_MAX_LINE_LENGTH = 300
_LAST_LINES = 4
_LINES_BEFORE_FATAL_ERROR = 2
_INNERMOST_CALLS = 2


def report_symptoms(evidence: Evidence, *, has_cause: bool) -> Iterator[Finding]:
    """Report hangs, crashes and wrong results. `has_cause` tells whether a check has found an error."""
    for stage in _first_of_each_ending(evidence.run.failed):
        if stage.hung:
            yield evidence.make_finding("silent-stop/probed", quote_failure(stage), stage=stage.name)
        elif stage.exit_code is not None:
            key = "native-crash/symptom" if has_cause else "native-crash/probed"
            ending = describe_exit(stage.exit_code)
            yield evidence.make_finding(key, quote_failure(stage), stage=stage.name, exit=ending)

    with_wrong_results = [stage for stage in evidence.run.failed if stage.common_facts.mismatch]
    if with_wrong_results:
        stage = with_wrong_results[0]
        key = "wrong-results/metal" if evidence.expected.uses_metal(evidence.host) else "wrong-results"
        yield evidence.make_finding(
            key, stage.detail, stage=stage.name, device=stage.common_facts.device_type
        )


def report_unexplained_failure(evidence: Evidence) -> Finding:
    """Return the error for a run that failed although no check found one."""
    run = evidence.run
    if evidence.gpu_is_unused and not evidence.broken_stages:
        key = "gpu-unused/metal" if evidence.expected.uses_metal(evidence.host) else "gpu-unused"
        seen = f"{run.stage('driver').detail}\n{quote_failure(run.stage('devices'))}"
        return evidence.make_finding(key, seen)
    stage = _stage_to_blame(run)
    return evidence.make_finding("stage-failed", quote_failure(stage), stage=stage.name)


def quote_failure(stage: Stage) -> str:
    """Return the few lines of a stage's output that best show its failure, and then the stage's detail."""
    lines = [line.strip()[:_MAX_LINE_LENGTH] for line in stage.output.splitlines() if line.strip()]
    quoted = _quote_fatal_error(lines) or lines[-_LAST_LINES:]
    if stage.detail:
        quoted.append(stage.detail)
    return "\n".join(dict.fromkeys(quoted))


def _quote_fatal_error(lines: list[str]) -> list[str]:
    """Return the start of Python's dump of a fatal error with its innermost calls, or nothing if it has none.

    Unlike a traceback, such a dump lists the innermost call first, and does so for every thread.
    """
    start = _find_line(lines, "Fatal Python error")
    if start is None:
        return []
    # A name in angle brackets, such as "<frozen importlib._bootstrap>", is not a file.
    calls = [line for line in lines[start:] if line.startswith("File ") and '"<' not in line]
    current_thread = _find_line(lines, "Current thread")
    if current_thread:
        calls = [line for line in lines[current_thread:] if line in calls]
    first_quoted = max(start - _LINES_BEFORE_FATAL_ERROR, 0)
    return lines[first_quoted : start + 1] + calls[:_INNERMOST_CALLS]


def _find_line(lines: Sequence[str], beginning: str) -> int | None:
    for index, line in enumerate(lines):
        if line.startswith(beginning):
            return index
    return None


def _first_of_each_ending(stages: Sequence[Stage]) -> list[Stage]:
    """Keep one stage for each way of ending. The probe's processes often all die of the same thing."""
    by_ending: dict[tuple[bool, int | None], Stage] = {}
    for stage in stages:
        by_ending.setdefault((stage.hung, stage.exit_code), stage)
    return list(by_ending.values())


def _stage_to_blame(run: ProbeRun) -> Stage:
    """Return the first stage that failed, or else the first that should have passed and did not."""
    if run.failed:
        return run.failed[0]
    for stage in run.stages:
        if stage.status != "passed" and stage.name not in _STAGES_THAT_MAY_SKIP:
            return stage
    return run.stage("training")
