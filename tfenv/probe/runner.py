"""This module runs the probe in an environment's own Python, here or on a cluster's nodes."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from packaging.version import Version

from tfenv.host.launch import LAUNCHER_JOB, EventStream, start_jobs
from tfenv.host.model import Host
from tfenv.host.nodes import host_jobs
from tfenv.probe.model import STAGES, ProbeRun, Stage
from tfenv.probe.program import ProbeSettings, probe_arguments, probe_settings
from tfenv.probe.supervisor import Supervisor, SupervisorOptions

# The probe is three processes, side by side. Loading a library or starting the driver can be fatal, and
# would change what TensorFlow finds. So TensorFlow gets a process that is exactly that of a user's script.
_STAGES_BY_PROCESS = {
    "libraries": ("interpreter", "libraries"),
    "driver": ("driver",),
    # What may be only a warning runs last, so that a crash there loses nothing that counts.
    "tensorflow": (
        "import",
        "devices",
        "matmul",
        "convolution",
        "gradients",
        "training",
        "save-load",
        "xla",
        "multi-gpu",
    ),
}


def run_probe(
    python: Path,
    *,
    cuda: Version | None,
    cudnn: Version | None,
    expect_gpu: bool | None,
    timeout: float,
    launcher: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    on_stage: Callable[[Stage], None] | None = None,
    on_message: Callable[[str], None] | None = None,
    until: str = STAGES[-1],
    program: Callable[[ProbeSettings], list[str]] = probe_arguments,
    starts_slowly: Callable[[Host | None], bool] = lambda node: False,
) -> tuple[ProbeRun, ...]:
    """Run the probe, and return one run for this machine or for each node of the `launcher`.

    - `expect_gpu` makes the lack of a GPU fail `driver` and `devices`. None leaves it to the node's own card.
    - `timeout` holds for each stage. The wait for a node in a launcher's queue does not count.
    - `on_stage` gets each stage in order, and `on_message` gets each line that the launcher itself prints.
    - `until` names the last stage to run.
    - `program` gives the interpreter's arguments for each of the probe's processes.
    - `starts_slowly` tells whether the driver must first compile TensorFlow's kernels. It is asked once for
      each node, or with None for this machine.
    """
    interpreter = os.path.abspath(python)  # noqa: PTH100 - resolving a link would leave a virtual environment
    stages_by_process = _stages_by_process(until)
    jobs: dict[str, Sequence[str]] = {}
    for process, stages in stages_by_process.items():
        settings = probe_settings(stages, cuda=cuda, cudnn=cudnn, expect_gpu=expect_gpu)
        jobs[process] = [interpreter, "-B", "-u", *program(settings)]
    if launcher:
        jobs.update(host_jobs(interpreter))

    node_can_decide = bool(launcher) and cuda is not None
    if expect_gpu is None and not node_can_decide:
        expect_gpu = False
    options = SupervisorOptions(
        stages_by_process=stages_by_process,
        timeout=timeout,
        expect_gpu=expect_gpu,
        on_stage=on_stage,
        starts_slowly=starts_slowly,
    )
    with start_jobs(
        jobs, launcher=launcher, relay_python=interpreter, env=env, cwd=cwd, on_message=on_message
    ) as events:
        supervisors = _follow_events(events, options, has_launcher=bool(launcher))
    return tuple(supervisors[node].result() for node in sorted(supervisors, key=str))


def _stages_by_process(last_stage: str) -> dict[str, list[str]]:
    """Return the stages that each process runs, without the processes that would run none."""
    wanted = STAGES[: STAGES.index(last_stage) + 1]
    stages_by_process = {}
    for process, all_stages in _STAGES_BY_PROCESS.items():
        stages = [stage for stage in all_stages if stage in wanted]
        if stages:
            stages_by_process[process] = stages
    return stages_by_process


def _follow_events(
    events: EventStream, options: SupervisorOptions, *, has_launcher: bool
) -> dict[str | None, Supervisor]:
    """Pass each event to its machine's supervisor until the probe is over."""
    supervisors: dict[str | None, Supervisor] = {}
    for event in events:
        if event and event.job == LAUNCHER_JOB:
            for supervisor in supervisors.values():
                supervisor.record_launcher_exit(event.output.decode())
        elif event:
            if event.node not in supervisors:
                supervisors[event.node] = Supervisor(event.node, options)
            supervisors[event.node].record(event)

        for supervisor in supervisors.values():
            supervisor.enforce_time_limits()
            supervisor.report_stages()
        if _can_stop_waiting(supervisors.values(), has_launcher=has_launcher):
            break
    return supervisors


def _can_stop_waiting(supervisors: Collection[Supervisor], *, has_launcher: bool) -> bool:
    if not supervisors or not all(supervisor.finished for supervisor in supervisors):
        return False
    if not has_launcher:
        return True
    # Only the launcher knows whether more nodes are to come, but after a hang it will never end.
    return any(supervisor.hung for supervisor in supervisors)
