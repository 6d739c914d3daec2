"""This module defines a candidate, which is the planner's working answer before it becomes a plan."""

from dataclasses import dataclass, field

from packaging.version import Version

from tfenv.matrix.frameworks import FrameworkBuild
from tfenv.matrix.records import CudaStack, Release, WheelSet
from tfenv.plan.hardware.model import HardwareProblem
from tfenv.request import Backend


@dataclass(frozen=True)
class StackOption:
    """A back end and a GPU stack that could serve a release, with what PyTorch and JAX add to them."""

    backend: Backend
    stack: CudaStack | None  # None on the CPU
    pythons: tuple[Version, ...]  # those that it works with, oldest first
    framework_builds: tuple[FrameworkBuild, ...] = ()  # the builds of PyTorch and JAX that share the stack
    framework_caps: tuple[str, ...] = ()
    framework_reasons: tuple[str, ...] = ()
    framework_problems: tuple[HardwareProblem, ...] = ()


@dataclass
class MatchedPackages:
    """The user's packages once they have been matched to one TensorFlow."""

    pythons: list[Version]  # those that every compiled companion has a wheel for, oldest first
    lines: list[str] = field(default_factory=list)  # the requirements to install
    caps: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Candidate:
    """One complete way to meet a request, with the problems that it would have on the machine."""

    release: Release
    wheels: WheelSet  # the patch and the distribution of TensorFlow
    option: StackOption
    packages: MatchedPackages
    min_os: Version | None  # the oldest glibc or macOS that the wheel and the stack run on
    problems: tuple[HardwareProblem, ...]

    # These say why something more obvious was passed over, for the plan's reasons.
    why_not_preferred_stack: HardwareProblem | None = None
    why_not_newest: str = ""
    why_not_gpu: str = ""

    @property
    def tensorflow(self) -> Version:
        """The patch of TensorFlow."""
        return self.wheels.version

    @property
    def python(self) -> Version:
        """The Python to install, which is the newest that everything works with."""
        return self.packages.pythons[-1]

    @property
    def backend(self) -> Backend:
        """The back end that installs the environment."""
        return self.option.backend

    @property
    def stack(self) -> CudaStack | None:
        """The packages that give TensorFlow its GPU, or None on the CPU."""
        return self.option.stack

    @property
    def fatal_problems(self) -> list[HardwareProblem]:
        """The problems that would stop TensorFlow from running."""
        return [problem for problem in self.problems if problem.fatal]
