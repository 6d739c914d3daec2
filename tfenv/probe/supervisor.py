"""This module follows the probe's processes on one machine, and joins their stages into one run."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from tfenv.host.events import JobEvent
from tfenv.host.model import Host
from tfenv.host.nodes import NodeReader
from tfenv.probe.facts import DevicesFacts
from tfenv.probe.json_records import read_record
from tfenv.probe.limits import is_only_a_warning, time_limit
from tfenv.probe.model import STAGES, ProbeRun, Stage
from tfenv.probe.recorder import Recorder


@dataclass(frozen=True)
class SupervisorOptions:
    """What every machine of one probe is held to. `run_probe` describes the fields."""

    stages_by_process: Mapping[str, Sequence[str]]
    timeout: float
    expect_gpu: bool | None
    on_stage: Callable[[Stage], None] | None
    starts_slowly: Callable[[Host | None], bool]


class Supervisor:
    """This class times the stages of one machine, gives each its final status, and reports them in order."""

    def __init__(self, node: str | None, options: SupervisorOptions) -> None:
        """Start the clocks. `node` is None for this machine."""
        self._node = node
        self._options = options
        self._recorders: dict[str, Recorder] = {}
        stage_names: list[str] = []
        for process, names in options.stages_by_process.items():
            self._recorders[process] = Recorder(names, node)
            stage_names += names
        self._stage_names = sorted(stage_names, key=STAGES.index)
        self._reported: list[Stage] = []

        self._running_processes = set(options.stages_by_process)
        self._last_event_time = time.monotonic()
        # The launcher's job also reads the node's cards and driver. The caller has read this machine's.
        self._host_reader = NodeReader(options.timeout) if node else None
        self._slow_start: bool | None = None  # None until the host has been read

    @property
    def finished(self) -> bool:
        """Whether every stage has been reported, and nothing more will be learned of the host."""
        return not self._is_reading_host and len(self._reported) == len(self._stage_names)

    @property
    def hung(self) -> bool:
        """Whether any process on this machine may never end."""
        if self._host_reader and self._host_reader.overdue:
            return True
        if any(stage.hung for stage in self._ended_stages().values()):
            return True
        # A process that is stuck in the driver may never end, even after its last stage.
        silent_seconds = time.monotonic() - self._last_event_time
        return bool(self._running_processes) and silent_seconds > self._options.timeout

    def record(self, event: JobEvent) -> None:
        """Take the output or the exit code of one of this machine's processes."""
        if not event.job:
            return  # the node only says that it is alive
        self._last_event_time = time.monotonic()
        if self._host_reader:
            self._host_reader.add(event)
        recorder = self._recorders.get(event.job)
        if recorder is None:
            return
        recorder.record_output(event.output)
        if event.exit_code is not None:
            recorder.record_exit(event.exit_code)
            self._running_processes.discard(event.job)

    def record_launcher_exit(self, launcher_output: str) -> None:
        """Give up on whatever has not ended, because no more events will come."""
        if self._host_reader and not self._host_reader.finished:
            self._host_reader = None
        for recorder in self._recorders.values():
            recorder.record_launcher_exit(launcher_output)

    def enforce_time_limits(self) -> None:
        """Fail each stage that has run for too long."""
        if self._slow_start is None and not self._is_reading_host:
            self._slow_start = self._options.starts_slowly(self._host())
        slow_start = bool(self._slow_start)
        for recorder in self._recorders.values():
            if not recorder.finished:
                seconds = time_limit(recorder.current_stage, self._options.timeout, slow_start=slow_start)
                recorder.enforce_time_limit(seconds)

    def report_stages(self) -> None:
        """Report each stage whose status is final, once all those before it have been reported."""
        ended = self._ended_stages()
        for name in self._stage_names[len(self._reported) :]:
            if name not in ended:
                return
            stage = self._with_final_status(ended[name], ended)
            if stage is None:
                return
            self._reported.append(stage)
            if self._options.on_stage:
                self._options.on_stage(stage)

    def result(self) -> ProbeRun:
        """Return the stages that have been reported."""
        return ProbeRun(self._node, tuple(self._reported), self._host())

    def _with_final_status(self, stage: Stage, ended: Mapping[str, Stage]) -> Stage | None:
        """Judge a stage by what its own process could not know. Return None if it is too early to tell."""
        interpreter_failed = bool(self._reported) and self._reported[0].status == "failed"
        if interpreter_failed:
            return Stage(stage.name, "skipped", detail="the interpreter stage failed", node=self._node)

        if stage.common_facts.no_gpu:
            if self._options.expect_gpu is None and self._is_reading_host:
                return None
            if self._needs_gpu():
                stage = replace(stage, status="failed")
        if stage.status != "failed":
            return stage

        if stage.name == "driver" and self._may_yet_train_on_a_gpu(ended):
            return None  # if it does, this failure is only a warning
        if is_only_a_warning(stage, ended):
            return replace(stage, status="warning")
        return stage

    def _may_yet_train_on_a_gpu(self, ended: Mapping[str, Stage]) -> bool:
        if "training" not in self._stage_names or "training" in ended:
            return False
        if "devices" not in ended:
            return True
        return bool(read_record(DevicesFacts, ended["devices"].facts).gpus)

    def _needs_gpu(self) -> bool:
        if self._options.expect_gpu is not None:
            return self._options.expect_gpu
        host = self._host()
        return host is not None and host.has_nvidia_card

    def _ended_stages(self) -> dict[str, Stage]:
        """Return the stages that have ended in any process, by name."""
        stages = {}
        for recorder in self._recorders.values():
            for stage in recorder.stages:
                stages[stage.name] = stage
        return stages

    @property
    def _is_reading_host(self) -> bool:
        reader = self._host_reader
        return reader is not None and not reader.finished and not reader.overdue

    def _host(self) -> Host | None:
        return self._host_reader.host() if self._host_reader else None
