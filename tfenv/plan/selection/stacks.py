"""This module lists the back ends and GPU stacks that could serve one patch of TensorFlow."""

from dataclasses import replace

from packaging.version import Version

from tfenv.matrix import Matrix
from tfenv.matrix.records import CudaStack, Release, WheelSet
from tfenv.matrix.versions import comma_separated, series_of
from tfenv.plan.candidate import StackOption
from tfenv.plan.frameworks.shared_stack import adapt_to_frameworks
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.packages.companions import match_packages
from tfenv.plan.packages.second_cuda import find_second_cuda
from tfenv.plan.rejection import PlanningStep, Rejection
from tfenv.plan.selection.wheels import allowed_pythons
from tfenv.request import Backend, Device


def list_stack_options(
    release: Release, wheels: WheelSet, device: Device, checked: CheckedRequest, matrix: Matrix
) -> list[StackOption]:
    """Return the options that suit the request's Python and packages, the preferred first.

    Raise Rejection if there are none. The machine's hardware is not checked here.
    """
    patch = wheels.version
    pythons = allowed_pythons(wheels, checked, matrix)
    backend = checked.request.backend or matrix.default_backend(patch, checked.platform).backend
    if device == "gpu":
        options = _gpu_options(patch, backend, pythons, checked, matrix)
    else:
        options = [StackOption(backend, stack=None, pythons=tuple(pythons))]

    # Compiled companions may rule out some Pythons, and a framework must do with those that are left.
    options = [_keep_pythons_of_companions(option, wheels, checked, matrix) for option in options]
    options = adapt_to_frameworks(options, release, patch, checked, matrix)
    return _drop_options_with_second_cuda(options, patch, checked)


def _gpu_options(
    patch: Version, backend: Backend, pythons: list[Version], checked: CheckedRequest, matrix: Matrix
) -> list[StackOption]:
    options = []
    for stack in _stacks_by_preference(patch, backend, checked, matrix):
        stack_pythons = tuple(python for python in pythons if python in stack.python)
        if stack_pythons:
            options.append(StackOption(stack.backend or backend, stack, stack_pythons))
    if not options:
        message = f"The GPU packages for TensorFlow {patch} do not support Python {comma_separated(pythons)}"
        raise Rejection(PlanningStep.PYTHON, message)
    return options


def _stacks_by_preference(
    patch: Version, backend: Backend, checked: CheckedRequest, matrix: Matrix
) -> list[CudaStack]:
    """Return this back end's stacks, followed by the other's unless the user chose the back end."""
    stacks = matrix.stacks_for(patch, checked.platform)
    if not stacks:
        message = f"tfenv knows of no GPU packages for TensorFlow {patch} on {checked.platform}"
        raise Rejection(PlanningStep.BACKEND, message)

    of_this_backend = [stack for stack in stacks if stack.backend in (None, backend)]
    of_other_backend = [stack for stack in stacks if stack.backend not in (None, backend)]
    if checked.request.backend is None:
        return of_this_backend + of_other_backend
    if of_this_backend:
        return of_this_backend

    raise Rejection(
        PlanningStep.BACKEND,
        f"TensorFlow {series_of(patch)} cannot use a GPU in a {backend} environment",
        f"It needs CUDA {of_other_backend[0].cuda}, and tfenv knows of no {backend} packages for that.",
    )


def _keep_pythons_of_companions(
    option: StackOption, wheels: WheelSet, checked: CheckedRequest, matrix: Matrix
) -> StackOption:
    """Return the option with only the Pythons that the user's compiled companions have wheels for."""
    packages = match_packages(checked, wheels, option.pythons, matrix)
    return replace(option, pythons=tuple(packages.pythons))


def _drop_options_with_second_cuda(
    options: list[StackOption], patch: Version, checked: CheckedRequest
) -> list[StackOption]:
    """Return the options whose CUDA agrees with the user's packages, or raise the first one's rejection."""
    kept = []
    rejections = []
    for option in options:
        rejection = find_second_cuda(option.stack, patch, option.pythons[-1], checked)
        if rejection:
            rejections.append(rejection)
        else:
            kept.append(option)
    if not kept:
        raise rejections[0]
    return kept
