"""This module decides what an environment is meant to do, which depends on the machine that it runs on."""

from dataclasses import dataclass, replace

from tfenv import store
from tfenv.diagnose.cuda_files import has_own_cuda
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.tensorflow_needs import TensorFlowNeeds, infer_gpu_target
from tfenv.diagnose.verify.drift import Drift
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.diagnose.verify.verdict import Expectation
from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.probe.model import ProbeRun, Stage
from tfenv.target import Target


@dataclass(frozen=True)
class EnvironmentUnderTest:
    """What is known of an environment before the probe runs."""

    installation: Installation
    needs: TensorFlowNeeds
    environment: store.Environment | None  # None unless tfenv made it
    requested: Expectation  # only what the user asked for with `--device`

    @property
    def target(self) -> Target | None:
        """What tfenv planned for the environment, or else what its GPU build of TensorFlow implies."""
        if self.environment:
            return self.environment.target
        return infer_gpu_target(self.installation, self.needs)

    def expectation(self, host: Host | None) -> Expectation:
        """Return what the environment is meant to do on a machine. `host` is None if it is not yet known."""
        if self.requested.cpu_requested:
            return self.requested
        if self.environment:
            return self._planned_expectation(self.environment)
        if host is None or self.requested.needs_gpu(host) or has_own_cuda(self.installation, self.needs):
            return replace(self.requested, for_gpu=True, cuda=self.needs.cuda, cudnn=self.needs.cudnn)
        has_metal_plugin = self.installation.find("tensorflow-metal") is not None
        return replace(self.requested, for_gpu=has_metal_plugin)

    def gather_evidence(self, run: ProbeRun, host: Host, drift: Drift) -> Evidence:
        """Put together all that the checks need to know about one run of the probe."""
        expected = self.expectation(host)
        if not expected.for_gpu and run.stage("libraries").status != "skipped":
            run = _with_libraries_skipped(run)
        return Evidence(
            installation=self.installation,
            needs=self.needs,
            expected=expected,
            host=host,
            run=run,
            environment=self.environment,
            locked_names=drift.locked_names,
            changed_packages=drift.changed_by_name,
            update_advice=drift.update_advice,
        )

    def _planned_expectation(self, environment: store.Environment) -> Expectation:
        target = environment.target
        gpu_required = self.requested.gpu_required
        # On a Jetson or a GH200 the planner had no GPU build to choose, so the card may go unused.
        had_no_gpu_build = target.device == "cpu" and not load_matrix().has_cuda_stack(target.platform)
        is_on_cpu_on_purpose = environment.cpu_requested or had_no_gpu_build
        return Expectation(
            for_gpu=target.device == "gpu",
            cuda=target.cuda,
            cudnn=target.cudnn,
            cpu_requested=is_on_cpu_on_purpose and not gpu_required,
            gpu_required=gpu_required,
        )


def _with_libraries_skipped(run: ProbeRun) -> ProbeRun:
    """Discard the result of loading CUDA, for a node that turned out not to need it."""
    skipped = Stage("libraries", "skipped", detail="no GPU here, so no CUDA is needed", node=run.node)
    stages = [skipped if stage.name == "libraries" else stage for stage in run.stages]
    return replace(run, stages=tuple(stages))
