"""Causes that only an experiment can prove: the probe runs again with one thing changed.

Each run goes only as far as the first failure, and happens only if the change could matter.
"""

import os
from collections.abc import Callable, Mapping

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify import activation
from tfenv.diagnose.verify.checks.libraries import reach
from tfenv.diagnose.verify.evidence import Case
from tfenv.diagnose.verify.stack import holds_cuda
from tfenv.probe.model import DEVICE_STAGES, Stage
from tfenv.wiring.recipe import MEMORY_GROWTH

# Runs the probe with these variables up to the named stage, and tells whether that stage passed.
PassesWith = Callable[[Mapping[str, str], str], bool]


def proven_cause(
    case: Case, variables: Mapping[str, str], passes_with: PassesWith, *, in_kernel: bool
) -> Finding | None:
    """Return the cause of the first failure if a second run proves one. `variables` are the first run's."""
    failure = next(iter(case.run.failed), None)
    if failure is None or failure.hung:
        return None
    if in_kernel and failure.name != "libraries":
        return None  # the second run is outside the kernel, and might pass for that reason alone
    for experiment in (_with_memory_growth, _with_activation):
        if cause := experiment(case, failure, variables, passes_with):
            return cause
    return None


def _with_memory_growth(
    case: Case, failure: Stage, variables: Mapping[str, str], passes_with: PassesWith
) -> Finding | None:
    first_run = case.run.stage("import").facts.get("gpu_variables") or {}
    if failure.name not in DEVICE_STAGES or first_run.get(MEMORY_GROWTH) == "true":
        return None
    if not any(cause.id == "gpu-out-of-memory" for cause in case.logged_causes(failure)):
        return None
    if not passes_with({**variables, MEMORY_GROWTH: "true"}, failure.name):
        return None
    evidence = f"With {MEMORY_GROWTH}=true the stage passes. Without that: {failure.detail}"
    return case.finding("memory-growth-required", evidence, stage=failure.name)


def _with_activation(
    case: Case, failure: Stage, variables: Mapping[str, str], passes_with: PassesWith
) -> Finding | None:
    installation = case.installation
    if installation.kind == "system":
        return None
    activated = activation.as_activated(installation.prefix, variables)
    added = activation.changes(variables, activated)
    has_own_ptxas = (installation.prefix / "bin" / "ptxas").exists()
    path_matters = bool(installation.conda) and (os.name == "nt" or has_own_ptxas)
    if set(added) <= {"PATH"} and (case.environment or not path_matters):
        return None
    if not passes_with(activated, failure.name):
        return None
    values = reach(case) if failure.name != "import" and holds_cuda(installation, case.stack) else {}
    evidence = f"Activation sets {', '.join(sorted(added))}. Without that: {failure.detail}"
    return case.finding("activation-required", evidence, stage=failure.name, **values)
