"""This module holds the result of a probe: a run on one machine, and its stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from tfenv.host.model import Host
from tfenv.probe.facts import CommonFacts, ProbeFacts, read_probe_facts
from tfenv.probe.json_records import read_record

# A warning is a failure that training does not depend on.
Status = Literal["passed", "failed", "warning", "skipped"]

# The stages that use the GPU, if there is one.
DEVICE_STAGES = ("devices", "matmul", "convolution", "gradients", "training", "xla", "save-load", "multi-gpu")
# Every stage, in the order in which they are reported. `docs/reference/probe.md` describes them.
STAGES = ("interpreter", "libraries", "import", "driver", *DEVICE_STAGES)
# This stage is a program of its own. It is reported last, and only if the user has packages to import.
PACKAGES_STAGE = "packages"


@dataclass(frozen=True)
class Stage:
    """The result of one step of the probe, such as `import` or `training`."""

    name: str
    status: Status
    seconds: float = 0.0
    detail: str = ""  # one line for the user
    # The JSON that the probe sent, even before a crash. Read it through `ProbeRun.facts` or `common_facts`.
    facts: Mapping[str, Any] = field(default_factory=dict)
    output: str = ""  # what was printed meanwhile, a traceback included
    exit_code: int | None = None  # set if the process ended in this stage; negative for a signal
    hung: bool = False
    node: str | None = None

    @cached_property
    def common_facts(self) -> CommonFacts:
        """The facts that can be asked of a stage of any name, such as its error."""
        return read_record(CommonFacts, self.facts)


@dataclass(frozen=True)
class ProbeRun:
    """The result of the probe on this machine, or on one node of a cluster."""

    node: str | None  # None without a launcher
    stages: tuple[Stage, ...]  # in the order of STAGES
    host: Host | None = None  # the node, read in the same job; None without a launcher

    def stage(self, name: str) -> Stage:
        """Return the stage of this name. One that the run does not have counts as skipped."""
        for stage in self.stages:
            if stage.name == name:
                return stage
        return Stage(name, "skipped")

    @cached_property
    def facts(self) -> ProbeFacts:
        """What the stages found out, with one typed record for each."""
        return read_probe_facts({stage.name: stage.facts for stage in self.stages})

    @property
    def output(self) -> str:
        """Everything that the stages printed."""
        return "".join(stage.output for stage in self.stages)

    @property
    def failed(self) -> tuple[Stage, ...]:
        """The stages that failed, without those that are only warnings."""
        return tuple(stage for stage in self.stages if stage.status == "failed")

    @property
    def warned(self) -> tuple[Stage, ...]:
        """The stages that failed although the model trained without them."""
        return tuple(stage for stage in self.stages if stage.status == "warning")

    @property
    def exit_code(self) -> int:
        """The exit code of the first crash, or 0 if there was none."""
        for stage in self.stages:
            if stage.exit_code is not None:
                return stage.exit_code
        return 0

    @property
    def trained_on(self) -> Literal["gpu", "cpu"] | None:
        """Where the model really trained, or None if it did not."""
        if self.stage("training").status != "passed":
            return None
        return "gpu" if self.facts.training.device_type == "GPU" else "cpu"
