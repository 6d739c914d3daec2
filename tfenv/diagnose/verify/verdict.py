"""This module decides whether a run of the probe is a pass. Nothing here touches the machine."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.probe.model import ProbeRun

# `gpu-unproven` means that a GPU environment trained on the CPU, because the machine has no GPU.
Verdict = Literal["gpu-trained", "cpu-trained", "gpu-unproven", "failed"]

EXIT_CODES: dict[Verdict, int] = {"gpu-trained": 0, "cpu-trained": 0, "gpu-unproven": 3, "failed": 1}

_WORST_FIRST: tuple[Verdict, ...] = ("failed", "gpu-unproven", "cpu-trained", "gpu-trained")
_COMPUTING_STAGES = ("matmul", "convolution", "gradients", "training")
# `xla` is not among these, since old releases have no XLA to run.
_REQUIRED_STAGES = ("interpreter", "import", "devices", *_COMPUTING_STAGES, "save-load")


@dataclass(frozen=True)
class Expectation:
    """What an environment is meant to do, which decides what counts as a pass."""

    for_gpu: bool = False  # it is set up for a GPU, or should be on this machine
    cuda: Version | None = None  # the libraries to load; None on the CPU and with Metal
    cudnn: Version | None = None
    cpu_requested: bool = False  # the CPU is a pass even on a machine with a GPU
    gpu_required: bool = False  # the CPU is a failure even on a machine with no GPU

    def needs_gpu(self, host: Host) -> bool:
        """Tell whether only training on a GPU is a pass on this machine."""
        has_gpu = host.has_nvidia_card or self.uses_metal(host)
        return self.gpu_required or (has_gpu and not self.cpu_requested)

    def uses_metal(self, host: Host) -> bool:
        """Tell whether the GPU to use is Apple's, which every Mac with Apple's processor has."""
        return self.for_gpu and host.platform == "osx-arm64"


def judge(run: ProbeRun, expected: Expectation, host: Host) -> Verdict:
    """Return the verdict on one machine's run of the probe."""
    if run.failed or _skipped_required_stage(run, expected):
        return "failed"
    stages = [run.stage(name) for name in (*_COMPUTING_STAGES, "xla")]
    ran_on_gpu = [stage.common_facts.device_type == "GPU" for stage in stages if stage.status == "passed"]
    if all(ran_on_gpu):
        return "gpu-trained"
    if any(ran_on_gpu) or expected.needs_gpu(host):
        return "failed"
    if expected.for_gpu and not expected.cpu_requested:
        return "gpu-unproven"
    return "cpu-trained"


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the worst of the verdicts. Having none at all is a failure."""
    return min(verdicts, key=_WORST_FIRST.index, default="failed")


def _skipped_required_stage(run: ProbeRun, expected: Expectation) -> bool:
    required = list(_REQUIRED_STAGES)
    if expected.cuda:
        required.append("libraries")
    return any(run.stage(name).status == "skipped" for name in required)
