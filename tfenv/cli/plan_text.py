"""This module puts a plan into words."""

import textwrap
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # it is slow to import, and the quick commands make no plan
    from tfenv.plan.model import Plan

_LINE_WIDTH = 100


def describe_plan(plan: "Plan") -> str:
    """Return a line that says what will be installed, followed by the reasons and the warnings."""
    target = plan.target
    if target.cuda:
        device = f"GPU with CUDA {target.cuda} and cuDNN {target.cudnn}"
    elif target.device == "gpu":
        device = "GPU with Metal"
    else:
        device = "CPU"
    versions = f"TensorFlow {target.tensorflow}, Python {target.python}"
    lines = [f"{versions}, {device} ({target.backend}, {target.platform})"]
    lines += [_wrap("  - ", reason) for reason in plan.reasons]
    lines += [_wrap("warning: ", warning) for warning in plan.warnings]
    return "\n".join(lines)


def _wrap(label: str, text: str) -> str:
    return textwrap.fill(
        text,
        _LINE_WIDTH,
        initial_indent=label,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
