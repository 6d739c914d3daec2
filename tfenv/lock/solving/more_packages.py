"""This module adds the requirements of groups and of local folders to a plan."""

from collections.abc import Sequence
from dataclasses import replace

from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.plan.replanning import pin_request_to_target


def plan_with_more_packages(plan: Plan, lines: Sequence[str]) -> Plan:
    """Plan again, for the same TensorFlow and Python, as if the user had listed these packages too.

    A package such as tensorflow-text then gets its right version, and PyTorch gets a CUDA that it can share.
    """
    if not lines:
        return plan
    if plan.inputs is None:
        return replace(plan, packages=tuple(dict.fromkeys([*plan.packages, *lines])))
    request = plan.inputs.request
    request = replace(request, packages=tuple(dict.fromkeys([*request.packages, *lines])))
    inputs = replace(plan.inputs, request=request)
    pinned_request = pin_request_to_target(request, plan.target)
    larger = make_plan(pinned_request, inputs.host, inputs.matrix, portable=inputs.portable)
    if larger.frameworks == plan.frameworks:
        caps = tuple(dict.fromkeys([*plan.caps, *larger.caps]))
        return replace(plan, packages=larger.packages, caps=caps, warnings=larger.warnings, inputs=inputs)
    target = replace(plan.target, cuda=larger.target.cuda, cudnn=larger.target.cudnn)
    if target.min_os and larger.target.min_os:
        target = replace(target, min_os=max(target.min_os, larger.target.min_os))
    return replace(larger, target=target, inputs=inputs)
