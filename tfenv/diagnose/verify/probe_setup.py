"""This module runs the probe the way that `verify` needs it: directly, through a launcher or in a kernel."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tfenv.diagnose.locate import possible_prefixes
from tfenv.diagnose.verify.activation import undo_activation
from tfenv.diagnose.verify.checks.gpu import needs_slow_start
from tfenv.diagnose.verify.verdict import Expectation
from tfenv.host.model import Host
from tfenv.probe.limits import SLOW_START_FACTOR
from tfenv.probe.model import STAGES, ProbeRun, Stage
from tfenv.probe.runner import run_probe
from tfenv.target import Target

_SLOW_START_MESSAGE = (
    "This TensorFlow has no ready code for this GPU, so the driver must compile it the first time. "
    "Each GPU stage may take up to {minutes:.0f} minutes."
)


def probe_variables(
    python: Path, *, kernel: str | None, launcher: Sequence[str], cpu_requested: bool
) -> dict[str, str]:
    """Return the environment variables for the probe: those that an editor would start Python with."""
    if kernel is not None:
        from tfenv.probe.kernel_lookup import find_kernel  # slow to import, and only `--kernel` needs it

        return dict(find_kernel(kernel).env)
    variables = dict(os.environ)
    if not launcher:  # a launcher may need this shell's PATH, and passes it on to the job
        for prefix in possible_prefixes(python):
            variables = undo_activation(prefix, variables)
    if cpu_requested:
        variables["CUDA_VISIBLE_DEVICES"] = "-1"
    return variables


@dataclass(frozen=True)
class ProbeSetup:
    """The settings of the probe, which its first run and any second run share."""

    python: Path
    host: Host  # this machine
    expected: Expectation
    target: Target | None
    timeout: float
    variables: Mapping[str, str]

    def run(
        self,
        *,
        launcher: Sequence[str] = (),
        kernel: str | None = None,
        on_stage: Callable[[Stage], None] | None = None,
        on_message: Callable[[str], None] | None = None,
        until: str = STAGES[-1],
    ) -> tuple[ProbeRun, ...]:
        """Run the probe, and return the result of each node. Without a launcher there is one result."""
        expect_gpu = self._expects_gpu(launcher)
        starts_slowly = partial(self._starts_slowly, on_message=on_message)
        if kernel is not None:
            # This is slow to import, and only `--kernel` needs it.
            from tfenv.probe.in_kernel import run_probe_in_kernel

            return run_probe_in_kernel(
                kernel,
                cuda=self.expected.cuda,
                cudnn=self.expected.cudnn,
                expect_gpu=expect_gpu,
                timeout=self.timeout,
                on_stage=on_stage,
                starts_slowly=starts_slowly,
            )
        return run_probe(
            self.python,
            cuda=self.expected.cuda,
            cudnn=self.expected.cudnn,
            expect_gpu=expect_gpu,
            timeout=self.timeout,
            launcher=launcher,
            env=self.variables,
            on_stage=on_stage,
            on_message=on_message,
            until=until,
            starts_slowly=starts_slowly,
        )

    def passes_with(self, variables: Mapping[str, str], stage_name: str) -> bool:
        """Run again with these variables, as far as the named stage, and tell whether that stage passes."""
        (run,) = replace(self, variables=variables).run(until=stage_name)
        return run.stage(stage_name).status == "passed"

    def _expects_gpu(self, launcher: Sequence[str]) -> bool | None:
        """Tell whether a GPU must be found. None leaves that to what each node turns out to have."""
        device_is_chosen = self.expected.cpu_requested or self.expected.gpu_required
        if launcher and not device_is_chosen:
            return None
        return self.expected.needs_gpu(self.host)

    def _starts_slowly(self, node: Host | None, *, on_message: Callable[[str], None] | None) -> bool:
        """Tell whether the GPU stages need more time on this node, and if so, warn the user of the wait."""
        if self.expected.cuda is None or self.target is None:
            return False
        if not needs_slow_start(self.target, node or self.host):
            return False
        if on_message:
            on_message(_SLOW_START_MESSAGE.format(minutes=self.timeout * SLOW_START_FACTOR / 60))
        return True
