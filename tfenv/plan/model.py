"""This module defines the plan, which the plan stage hands to the lock stage."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import TYPE_CHECKING

from tfenv.request import Request
from tfenv.target import Target

if TYPE_CHECKING:  # every command loads this module, and most need no matrix
    from tfenv.host.model import Host
    from tfenv.matrix import Matrix
    from tfenv.matrix.frameworks import FrameworkBuild

__all__ = ["Origins", "Plan", "PlanInputs", "Target"]


_THE_USER_ASKED = "you asked for it"


@dataclass(frozen=True, kw_only=True)
class Origins:
    """Who chose each value of a request. Each text completes a reason that starts like "Python 3.10: "."""

    tensorflow: str = _THE_USER_ASKED
    python: str = _THE_USER_ASKED
    device: str = _THE_USER_ASKED
    backend: str = _THE_USER_ASKED
    as_of: str = _THE_USER_ASKED
    prefer_date: str = _THE_USER_ASKED
    series: str = ""  # the evidence in a project that chose the series of TensorFlow, if any did


@dataclass(frozen=True)
class PlanInputs:
    """The arguments that a plan was made from.

    The lock stage needs them to plan again, if it finds that one of the user's packages needs PyTorch or JAX.
    """

    request: Request
    host: "Host"
    matrix: "Matrix"
    portable: bool = False


@dataclass(frozen=True)
class Plan:
    """A description of what to install and why. The lock stage resolves it into exact packages."""

    target: Target
    conda_specs: tuple[str, ...]  # with the pip back end, only the base Python
    requirements: tuple[str, ...]  # TensorFlow, NVIDIA's wheels, pip, and what else the stack needs
    caps: tuple[str, ...] = ()  # constraints that must hold, whatever the user adds
    packages: tuple[str, ...] = ()  # the user's own, with companions matched to this TensorFlow
    era: date | None = None  # TensorFlow's dependencies prefer their versions of this day
    always_current: tuple[str, ...] = ()  # names that the era does not hold back
    reasons: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    frameworks: tuple["FrameworkBuild", ...] = ()  # the builds of PyTorch and JAX that share the stack
    framework_reasons: tuple[str, ...] = ()  # those of `reasons` that explain them
    inputs: PlanInputs | None = field(default=None, compare=False, repr=False)
    minor_reasons: tuple[str, ...] = ()  # those of `reasons` that a short summary can leave out
    prefer_date: date | None = None  # the user's packages prefer their versions of this day
    small_wheel_reason: str = ""  # one of `reasons`, if `tensorflow-cpu` is to replace `tensorflow`

    @property
    def main_reasons(self) -> tuple[str, ...]:
        """The reasons for the TensorFlow, the Python, the device, the CUDA and the user's own packages."""
        return tuple(reason for reason in self.reasons if reason not in self.minor_reasons)

    def without_small_wheel(self) -> "Plan":
        """Return this plan for a lock that keeps the large wheel of TensorFlow."""
        reasons = tuple(reason for reason in self.reasons if reason != self.small_wheel_reason)
        return replace(self, reasons=reasons, small_wheel_reason="")

    def as_json(self) -> dict[str, object]:
        """Return the plan as `--json` shows it."""
        return {**self.target.as_json(), "reasons": list(self.reasons), "warnings": list(self.warnings)}
