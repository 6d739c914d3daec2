"""From what the probe saw to a verdict. Nothing here touches the machine."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.probe.model import ProbeRun

Verdict = Literal["gpu-trained", "cpu-trained", "gpu-unproven", "failed"]

EXIT_CODES: dict[Verdict, int] = {"gpu-trained": 0, "cpu-trained": 0, "gpu-unproven": 3, "failed": 1}

_WORST_FIRST: tuple[Verdict, ...] = ("failed", "gpu-unproven", "cpu-trained", "gpu-trained")
_COMPUTING = ("matmul", "convolution", "gradients", "training")
_ALWAYS_RUN = ("interpreter", "import", "devices", *_COMPUTING, "save-load")


@dataclass(frozen=True)
class Expectation:
    """What an environment is meant to do, which decides what counts as a pass."""

    for_gpu: bool = False  # it holds a GPU stack, or should on this machine
    cuda: Version | None = None  # the libraries to load; None on the CPU and with Metal
    cudnn: Version | None = None
    cpu_requested: bool = False
    gpu_required: bool = False

    def needs_gpu(self, host: Host) -> bool:
        has_gpu = host.has_nvidia_card or self.uses_metal(host)
        return self.gpu_required or (has_gpu and not self.cpu_requested)

    def uses_metal(self, host: Host) -> bool:
        """Every Mac with Apple's processor has a GPU."""
        return self.for_gpu and host.platform == "osx-arm64"


def judge(run: ProbeRun, expected: Expectation, host: Host) -> Verdict:
    must_pass = (*_ALWAYS_RUN, *(["libraries"] if expected.cuda else []))
    if run.failed or any(run.stage(name).status == "skipped" for name in must_pass):
        return "failed"
    # Old releases have no XLA to run, so that stage alone may be skipped.
    computed = [stage for stage in map(run.stage, (*_COMPUTING, "xla")) if stage.status == "passed"]
    on_gpu = [stage.facts.get("device_type") == "GPU" for stage in computed]
    if all(on_gpu):
        return "gpu-trained"
    if any(on_gpu) or expected.needs_gpu(host):
        return "failed"
    return "gpu-unproven" if expected.for_gpu and not expected.cpu_requested else "cpu-trained"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_WORST_FIRST.index, default="failed")
