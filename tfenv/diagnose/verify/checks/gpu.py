"""Findings about the driver and the card, and about a card that TensorFlow leaves unused."""

from collections.abc import Iterator
from dataclasses import replace

from tfenv.diagnose.driver_checks import driver_findings
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.evidence import Case
from tfenv.diagnose.verify.stack import gpu_target
from tfenv.host.model import Host
from tfenv.host.visible import count_visible
from tfenv.matrix import load_matrix
from tfenv.plan.hardware import other_builds_advice, target_problems
from tfenv.plan.suggestions import fix_for_target
from tfenv.probe.model import DEVICE_STAGES
from tfenv.target import Target

_MISFITS = ("driver-too-old", "driver-too-new", "gpu-too-new", "gpu-too-old")


def needs_slow_start(target: Target, host: Host) -> bool:
    """Tell whether the driver must compile most of TensorFlow's kernels before a card here can run them."""
    if not host.gpus:
        return False
    problems = target_problems(target, host, load_matrix())
    return any(problem.id == "slow-first-start" and not problem.minor for problem in problems)


def unserved_card(case: Case) -> Iterator[Finding]:
    """Note a card on a platform for which tfenv has no GPU build, such as a Jetson."""
    on_cpu = case.run.trained_on == "cpu" and case.host.has_nvidia_card
    if not on_cpu:
        return
    host, matrix = case.host, load_matrix()
    if not matrix.has_cuda_stack(host.platform):
        advice = " ".join(other_builds_advice(matrix.versions[-1], host, matrix))
        found = case.finding("gpu-unused/no-build", _card_names(case), platform=host.platform, advice=advice)
        yield replace(found, severity="error") if case.gpu_is_unused else found


def _card_names(case: Case) -> str:
    return ", ".join(gpu.name for gpu in case.host.gpus) or "An NVIDIA card"


def build_findings(case: Case) -> Iterator[Finding]:
    """A TensorFlow that no driver or library could bring to use the card."""
    if not (case.gpu_is_unused and case.host.has_nvidia_card and case.run.stage("import").status == "passed"):
        return
    if not load_matrix().has_cuda_stack(case.host.platform):
        return  # `unserved_card` has the advice
    if case.environment and case.environment.target.device == "cpu":
        key = "gpu-unused/cpu-environment"
    elif case.run.stage("import").facts.get("built_with_cuda") is False:
        key = "gpu-unused/cpu-build"
    else:
        return
    release = case.stack.release
    if case.host.platform == "win-64" and not (release and "win-64" in release.gpu_platforms):
        key = "windows-native-no-gpu/installed"
    yield case.finding(key, f"{_card_names(case)}, with {case.installation.tensorflow or 'TensorFlow'}")


def linked_driver(case: Case) -> Iterator[Finding]:
    driver, release = case.run.stage("driver"), case.stack.release
    links_to_it = case.stack.cuda and release and release.needs_driver
    if links_to_it and driver.facts.get("load_error") and not case.host.has_nvidia_card:
        yield case.finding("driver-missing/linked", f"{driver.detail}\n{case.run.stage('import').detail}")


def driver_faults(case: Case) -> Iterator[Finding]:
    if not case.expected.needs_gpu(case.host) or not (case.gpu_is_unused or _gpu_work_failed(case)):
        return
    if case.expected.uses_metal(case.host):
        return
    driver = case.run.stage("driver")
    if case.host.driver_problem:
        yield from (found for found in driver_findings(case.host) if found.id == case.host.driver_problem.id)
    elif not case.host.has_nvidia_card and case.gpu_is_unused:
        yield case.finding("gpu-absent", driver.detail)
        return
    hidden = case.variables.get("CUDA_VISIBLE_DEVICES")
    if hidden is not None and case.gpu_is_unused and not count_visible(hidden, len(case.host.gpus) or 1):
        yield case.finding("devices-hidden/probed", f"CUDA_VISIBLE_DEVICES={hidden!r}; {driver.detail}")
    elif driver.status == "failed" and not case.host.driver_problem:
        yield from case.logged_causes(driver)[:1]
    yield from _misfits(case)


def _gpu_work_failed(case: Case) -> bool:
    return any(stage.name in DEVICE_STAGES for stage in case.run.failed)


def _misfits(case: Case) -> Iterator[Finding]:
    target = case.environment.target if case.environment else gpu_target(case.installation, case.stack)
    if target is None or target.cuda is None or case.stack.release is None:
        return
    for problem in target_problems(target, case.host, load_matrix()):
        # The matrix lists the kernels of the official wheels alone.
        if problem.id in _MISFITS and (case.stack.official or problem.id.startswith("driver")):
            # In an environment of tfenv's, the lock is what must change.
            update = fix_for_target(target, problem, case.host, load_matrix()) if case.environment else ""
            found = case.finding(f"{problem.id}/probed", problem.context, problem=problem.message.rstrip("."))
            found = replace(found, fix=update or found.fix)
            yield found if problem.fatal else replace(found, severity="warning")
