"""This module finds a package of the user's that would put a second CUDA into the environment.

A CUDA generation is a major version, such as the 12 of `nvidia-cudnn-cu12`.
"""

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.cuda_packages import cuda_generation, stack_component
from tfenv.matrix.records import CudaStack
from tfenv.matrix.versions import ranges_overlap, series_of
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.inputs.requirements import UserRequirement
from tfenv.plan.rejection import PlanningStep, Rejection
from tfenv.util.requirement_lines import parse_requirement_name

ONE_GENERATION = "An environment can hold only one major version of CUDA. Two would overwrite each other."
_TFENV_CHOOSES = "tfenv chooses NVIDIA's libraries to fit TensorFlow, the card and the driver."


def find_second_cuda(
    stack: CudaStack | None, tensorflow: Version, python: Version, checked: CheckedRequest
) -> Rejection | None:
    """Return the reason why one of the user's CUDA packages cannot be installed, if there is one."""
    cuda_requirements = [
        requirement
        for requirement in checked.packages
        if cuda_generation(requirement.name) is not None and requirement.applies_to(checked.platform, python)
    ]
    if stack is None or stack.cuda is None:
        return _find_conflict_with_each_other(cuda_requirements)
    for requirement in cuda_requirements:
        rejection = _find_conflict_with_stack(requirement, stack, tensorflow)
        if rejection:
            return rejection
    return None


def _find_conflict_with_each_other(requirements: list[UserRequirement]) -> Rejection | None:
    """Reject the first requirement that is for another generation than those before it."""
    if not requirements:
        return None
    first = requirements[0]
    for requirement in requirements[1:]:
        if cuda_generation(requirement.name) != cuda_generation(first.name):
            message = f"{_describe_generation(first)}, but {_describe_generation(requirement)}"
            return Rejection(PlanningStep.PACKAGES, message, ONE_GENERATION, package=requirement.line)
    return None


def _find_conflict_with_stack(
    requirement: UserRequirement, stack: CudaStack, tensorflow: Version
) -> Rejection | None:
    assert stack.cuda is not None
    subject = f"TensorFlow {series_of(tensorflow)}"
    pins_by_name = {parse_requirement_name(line): line for line in (*stack.pip, stack.compiler)}
    pin = pins_by_name.get(requirement.name)
    if pin:
        pinned_version = SpecifierSet(pin[len(requirement.name) :])
        if requirement.specifier is not None and ranges_overlap(requirement.specifier, pinned_version):
            return None
        message = f"{subject} needs {pin}, but you asked for {requirement.line}"
        context = _TFENV_CHOOSES
    elif cuda_generation(requirement.name) != stack.cuda.major:
        message = f"{_describe_generation(requirement)}, but {subject} needs CUDA {stack.cuda.major}"
        context = ONE_GENERATION
    elif stack.conda and stack_component(requirement.name):
        message = f"{requirement.name} would be a second copy of a library that {subject} gets from conda"
        context = _TFENV_CHOOSES
    else:
        return None
    return Rejection(PlanningStep.PACKAGES, message, context, package=requirement.line)


def _describe_generation(requirement: UserRequirement) -> str:
    return f"{requirement.name} is for CUDA {cuda_generation(requirement.name)}"
