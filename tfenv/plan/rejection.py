"""This module defines the exception by which the planner rules out a release, or a whole request."""

from enum import IntEnum

from packaging.version import Version


class PlanningStep(IntEnum):
    """The checks that a release must pass, in order.

    If every release is rejected, the user hears about the one that got the furthest.
    """

    RELEASE = 1
    PLATFORM = 2
    GPU_BUILD = 3
    PYTHON = 4
    BACKEND = 5
    PACKAGES = 6
    HARDWARE = 7


class Rejection(Exception):
    """The reason why a release, or every release, cannot meet a request.

    It has no hint, because finding one takes a lot more planning. `advice.refusal` adds the hint when it
    turns a rejection into the error that the user sees.
    """

    def __init__(
        self,
        step: PlanningStep,
        message: str,
        context: str = "",
        *,
        needed_driver: str | None = None,
        package: str | None = None,
    ) -> None:
        super().__init__(message)
        self.step = step
        self.context = context
        self.needed_driver = needed_driver  # a version of NVIDIA's driver that would fix it
        self.package = package  # the user's requirement line that is to blame
        self.tensorflow: Version | None = None  # the rejected patch, which the search fills in
