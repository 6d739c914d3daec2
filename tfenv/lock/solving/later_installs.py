"""This module lists the constraints that keep a later `pip install` from breaking TensorFlow."""

from collections.abc import Mapping

from tfenv.lock.model import Package
from tfenv.matrix.distributions import interchangeable_names
from tfenv.plan.model import Plan
from tfenv.util.requirement_lines import parse_requirement_name

# TensorFlow is built against NumPy, and `tf.keras` is one of the others.
_PINNED_WITH_TENSORFLOW = ("numpy", "keras", "keras-nightly", "tf-keras", "tf-keras-nightly")


def constraints_for_later_installs(plan: Plan, packages: Mapping[str, Package]) -> tuple[str, ...]:
    """Pin TensorFlow under each of its names, NumPy, Keras and CUDA, and add the plan's caps."""
    tensorflow_version = str(plan.target.tensorflow)
    versions = dict.fromkeys(interchangeable_names(), tensorflow_version)
    planned_names = set(map(parse_requirement_name, plan.requirements)) - set(plan.always_current)
    pinned_names = planned_names.union(_PINNED_WITH_TENSORFLOW)
    for name, package in packages.items():
        # Such as `tensorflow-intel`, which holds the code where `tensorflow` is an empty shell.
        is_part_of_tensorflow = name.startswith("tensorflow-") and package.version == tensorflow_version
        if name in pinned_names or name.startswith("nvidia-") or is_part_of_tensorflow:
            versions[name] = package.version
    exact_pins = [f"{name}=={versions[name]}" for name in sorted(versions)]
    return (*exact_pins, *plan.caps)
