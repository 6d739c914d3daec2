"""This module checks the driver and the card, and finds why TensorFlow leaves a card unused."""

from collections.abc import Iterator
from dataclasses import replace

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.machine_checks import check_driver
from tfenv.diagnose.tensorflow_needs import infer_gpu_target
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.host.model import Host
from tfenv.host.visible import count_visible
from tfenv.matrix import load_matrix
from tfenv.plan.advice.other_releases import fix_for_target
from tfenv.plan.hardware.checks import other_builds_advice, target_problems
from tfenv.probe.model import DEVICE_STAGES
from tfenv.target import Target

# The planner's problems that mean that a release does not suit the driver, or the card.
_DRIVER_PROBLEM_IDS = ("driver-too-old", "driver-too-new")
_CARD_PROBLEM_IDS = ("gpu-too-new", "gpu-too-old")


def needs_slow_start(target: Target, host: Host) -> bool:
    """Tell whether the driver must compile most of TensorFlow's kernels before a card here can run them."""
    if not host.gpus:
        return False
    problems = target_problems(target, host, load_matrix())
    return any(problem.id == "slow-first-start" and not problem.minor for problem in problems)


def check_platform_has_gpu_build(evidence: Evidence) -> Iterator[Finding]:
    """Report a card that went unused on a platform for which tfenv has no GPU build, such as a Jetson."""
    host = evidence.host
    if evidence.run.trained_on != "cpu" or not host.has_nvidia_card:
        return
    matrix = load_matrix()
    if matrix.has_cuda_stack(host.platform):
        return
    advice = " ".join(other_builds_advice(matrix.versions[-1], host, matrix))
    finding = evidence.make_finding(
        "gpu-unused/no-build", _card_names(host), platform=host.platform, advice=advice
    )
    yield finding.with_severity("error") if evidence.gpu_is_unused else finding


def check_build_can_use_card(evidence: Evidence) -> Iterator[Finding]:
    """Report a TensorFlow for the CPU, which no driver or library could make use the card."""
    host = evidence.host
    has_imported = evidence.run.stage("import").status == "passed"
    if not (evidence.gpu_is_unused and host.has_nvidia_card and has_imported):
        return
    if not load_matrix().has_cuda_stack(host.platform):
        return  # `check_platform_has_gpu_build` has the advice

    if evidence.environment and evidence.environment.target.device == "cpu":
        key = "gpu-unused/cpu-environment"
    elif evidence.run.facts.import_.built_with_cuda is False:
        key = "gpu-unused/cpu-build"
    else:
        return
    release = evidence.needs.release
    release_has_gpu_build = release is not None and host.platform in release.gpu_platforms
    if host.platform == "win-64" and not release_has_gpu_build:
        key = "windows-native-no-gpu/installed"
    tensorflow = evidence.installation.tensorflow or "TensorFlow"
    yield evidence.make_finding(key, f"{_card_names(host)}, with {tensorflow}")


def check_linked_driver(evidence: Evidence) -> Iterator[Finding]:
    """Report an old release that cannot be imported without NVIDIA's driver, on a machine with no card."""
    release = evidence.needs.release
    if evidence.needs.cuda is None or release is None or not release.needs_driver:
        return
    run = evidence.run
    if run.facts.driver.load_error and not evidence.host.has_nvidia_card:
        seen = f"{run.stage('driver').detail}\n{run.stage('import').detail}"
        yield evidence.make_finding("driver-missing/linked", seen)


def check_driver_and_card(evidence: Evidence) -> Iterator[Finding]:
    """Report a driver or card that is absent, broken, hidden or unsuitable, if the GPU did not work."""
    if not _nvidia_gpu_failed(evidence):
        return
    host = evidence.host
    driver_stage = evidence.run.stage("driver")
    if host.driver_problem:
        yield from check_driver(host)
    elif not host.has_nvidia_card and evidence.gpu_is_unused:
        yield evidence.make_finding("gpu-absent", driver_stage.detail)
        return

    visible_devices = evidence.variables.get("CUDA_VISIBLE_DEVICES")
    if evidence.gpu_is_unused and _hides_every_card(visible_devices, host):
        seen = f"CUDA_VISIBLE_DEVICES={visible_devices!r}; {driver_stage.detail}"
        yield evidence.make_finding("devices-hidden/probed", seen)
    elif driver_stage.status == "failed" and not host.driver_problem:
        yield from evidence.logged_causes(driver_stage)[:1]
    yield from _check_release_suits_machine(evidence)


def _nvidia_gpu_failed(evidence: Evidence) -> bool:
    """Tell whether an NVIDIA GPU should have done the work, and was not listed or failed at it."""
    if not evidence.expected.needs_gpu(evidence.host) or evidence.expected.uses_metal(evidence.host):
        return False
    return evidence.gpu_is_unused or any(stage.name in DEVICE_STAGES for stage in evidence.run.failed)


def _hides_every_card(visible_devices: str | None, host: Host) -> bool:
    if visible_devices is None:
        return False
    card_count = len(host.gpus) or 1  # a driver that does not answer lists no cards
    return count_visible(visible_devices, card_count) == 0


def _check_release_suits_machine(evidence: Evidence) -> Iterator[Finding]:
    """Report what the planner has against this release on this driver and these cards."""
    if evidence.environment:
        target: Target | None = evidence.environment.target
    else:
        target = infer_gpu_target(evidence.installation, evidence.needs)
    if target is None or target.cuda is None or evidence.needs.release is None:
        return

    relevant_ids = list(_DRIVER_PROBLEM_IDS)
    if evidence.needs.is_official_build:  # the matrix lists the kernels of the official wheels alone
        relevant_ids += _CARD_PROBLEM_IDS
    matrix = load_matrix()
    for problem in target_problems(target, evidence.host, matrix):
        if problem.id not in relevant_ids:
            continue
        key = f"{problem.id}/probed"
        finding = evidence.make_finding(key, problem.context, problem=problem.message.rstrip("."))
        if evidence.environment:
            # In an environment of tfenv's, the lock is what must change.
            new_lock_advice = fix_for_target(target, problem, evidence.host, matrix)
            finding = replace(finding, fix=new_lock_advice or finding.fix)
        yield finding if problem.fatal else finding.with_severity("warning")


def _card_names(host: Host) -> str:
    return ", ".join(gpu.name for gpu in host.gpus) or "An NVIDIA GPU"
