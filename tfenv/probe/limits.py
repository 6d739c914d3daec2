"""This module says how long a stage may take, and which failures are only warnings."""

from collections.abc import Mapping

from tfenv.probe.facts import SaveLoadFacts, TrainingFacts
from tfenv.probe.json_records import read_record
from tfenv.probe.model import DEVICE_STAGES, Stage

# NCCL can hang for good, as under an IOMMU. The user should not wait long for a warning.
MULTI_GPU_SECONDS = 60
# Compiling every kernel of a release can take half an hour. This turns the usual 5 minutes into an hour.
SLOW_START_FACTOR = 12


def time_limit(stage: str, timeout: float, *, slow_start: bool) -> float:
    """Return a stage's limit in seconds. In a slow start, the driver first compiles TensorFlow's kernels."""
    if stage == "multi-gpu":
        return min(timeout, MULTI_GPU_SECONDS)
    if slow_start and stage in DEVICE_STAGES:
        return timeout * SLOW_START_FACTOR
    return timeout


def is_only_a_warning(failed: Stage, stages: Mapping[str, Stage]) -> bool:
    """Tell whether a model trains although this stage has failed."""
    training_stage = stages.get("training")
    if training_stage is None or training_stage.status != "passed":
        return False
    training = read_record(TrainingFacts, training_stage.facts)
    if failed.name == "driver":
        return training.device_type == "GPU"
    if failed.name == "xla":
        return not training.uses_xla
    if failed.name == "save-load":
        # An export that raises loses no work. One that gives wrong answers is still a failure.
        saving = read_record(SaveLoadFacts, failed.facts)
        return saving.is_export and saving.error is not None
    return failed.name == "multi-gpu"
