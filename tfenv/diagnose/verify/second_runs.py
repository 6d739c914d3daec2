"""This module proves a cause by experiment: it runs the probe again with one thing changed.

Each run goes only as far as the first failure, and happens only if the change could matter.
"""

import os
from collections.abc import Mapping

from tfenv.diagnose.cuda_files import has_own_cuda
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.activation import activation_changes, apply_activation
from tfenv.diagnose.verify.checks.own_libraries import wiring_placeholders
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.diagnose.verify.probe_setup import ProbeSetup
from tfenv.probe.model import DEVICE_STAGES, Stage
from tfenv.wiring.recipe import MEMORY_GROWTH


def prove_cause(evidence: Evidence, probe: ProbeSetup, *, in_kernel: bool) -> Finding | None:
    """Return the cause of the first failure if a second run proves one. `probe` made the first run."""
    if not evidence.run.failed:
        return None
    failure = evidence.run.failed[0]
    if failure.hung:
        return None
    if in_kernel and failure.name != "libraries":
        return None  # the second run is outside the kernel, and might pass for that reason alone
    return _try_memory_growth(evidence, failure, probe) or _try_activation(evidence, failure, probe)


def _try_memory_growth(evidence: Evidence, failure: Stage, probe: ProbeSetup) -> Finding | None:
    """Find out whether a stage that ran out of GPU memory passes when memory is taken only as needed."""
    was_already_on = evidence.run.facts.import_.gpu_variables.get(MEMORY_GROWTH) == "true"
    if failure.name not in DEVICE_STAGES or was_already_on:
        return None
    if not any(cause.id == "gpu-out-of-memory" for cause in evidence.logged_causes(failure)):
        return None
    if not probe.passes_with({**probe.variables, MEMORY_GROWTH: "true"}, failure.name):
        return None
    seen = f"With {MEMORY_GROWTH}=true the stage passes. Without it: {failure.detail}"
    return evidence.make_finding("memory-growth-required", seen, stage=failure.name)


def _try_activation(evidence: Evidence, failure: Stage, probe: ProbeSetup) -> Finding | None:
    """Find out whether the stage passes once the environment is activated, as it is at the user's prompt."""
    installation = evidence.installation
    if installation.kind == "system":
        return None
    activated = apply_activation(installation.prefix, probe.variables)
    changes = activation_changes(probe.variables, activated)
    if not _could_matter(changes, evidence) or not probe.passes_with(activated, failure.name):
        return None

    wiring_would_help = failure.name != "import" and has_own_cuda(installation, evidence.needs)
    placeholders = wiring_placeholders(evidence) if wiring_would_help else {}
    seen = f"Activating it sets {', '.join(sorted(changes))}. Without that: {failure.detail}"
    return evidence.make_finding("activation-required", seen, stage=failure.name, **placeholders)


def _could_matter(changes: Mapping[str, str], evidence: Evidence) -> bool:
    """Tell whether the variables that activation sets could change what TensorFlow does."""
    if any(name != "PATH" for name in changes):
        return True
    # PATH alone matters only to a conda environment with no wiring, which finds DLLs or ptxas through it.
    if evidence.environment or not evidence.installation.conda:
        return False
    return os.name == "nt" or (evidence.installation.prefix / "bin" / "ptxas").exists()
