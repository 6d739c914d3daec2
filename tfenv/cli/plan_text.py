"""This module puts a plan into words."""

from typing import TYPE_CHECKING

from tfenv.cli.hints import adapt_flags

if TYPE_CHECKING:  # it is slow to import, and the quick commands make no plan
    from tfenv.plan.model import Plan


def describe_plan(plan: "Plan", *, brief: bool = False) -> str:
    """Return a line that says what will be installed, followed by the reasons and the warnings.

    With `brief`, the minor reasons are left out.
    """
    target = plan.target
    if target.cuda:
        device = f"GPU with CUDA {target.cuda}, cuDNN {target.cudnn}"
    elif target.device == "gpu":
        device = "GPU with Metal"
    else:
        device = "CPU"
    versions = f"TensorFlow {target.tensorflow}, Python {target.python}"
    reasons = plan.main_reasons if brief else plan.reasons
    lines = [f"{versions}, {device} ({target.backend}, {target.platform})"]
    lines += [f"  - {reason}" for reason in reasons]
    lines += [f"warning: {warning}" for warning in plan.warnings]
    return adapt_flags("\n".join(lines))
