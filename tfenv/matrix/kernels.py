"""This module describes the GPU code in a wheel, from `matrices/kernels.toml`, and which cards can run it.

A kernel comes as machine code, which a card runs at once, or as PTX, which the driver must compile first.
Each parameter named `card` is a compute capability, such as 8.6.
"""

import re
from dataclasses import dataclass, replace
from functools import cache

from packaging.version import Version

from tfenv.matrix.rows import Row, parse_platform_name, parse_version

_PTX_TARGET = re.compile(r"sm_(?P<digits>[0-9]{2,3})(?P<suffix>[af]?)")  # sm_90, sm_90a, sm_120f


def capability_from_digits(digits: str) -> Version:
    """Read a compute capability as CUDA's tools write it: 86 is 8.6, and 120 is 12.0."""
    major, minor = digits[:-1], digits[-1:]
    return parse_version(f"{major}.{minor}")


@dataclass(frozen=True, order=True)
class PtxTarget:
    """The cards that a piece of PTX was written for, such as `sm_90` or `sm_90a`."""

    capability: Version
    suffix: str = ""

    @classmethod
    def parse(cls, text: str) -> "PtxTarget":
        """Read a target as CUDA's tools write it."""
        match = _PTX_TARGET.fullmatch(text)
        if match is None:
            raise ValueError(f"{text!r} is not a PTX target.")
        return cls(capability_from_digits(match["digits"]), match["suffix"])

    def __str__(self) -> str:
        return f"sm_{self.capability.major}{self.capability.minor}{self.suffix}"

    def compiles_for(self, card: Version) -> bool:
        """Tell whether a driver can compile this PTX for the card.

        Plain PTX suits every later card. With the suffix `f` it suits only the later cards of its own major
        version, and with `a` it suits no other card at all.
        """
        if self.suffix == "a":
            return card == self.capability
        if self.suffix == "f" and card.major != self.capability.major:
            return False
        return card >= self.capability


@dataclass(frozen=True)
class KernelSet:
    """The forms in which a wheel holds one group of its kernels."""

    machine_code: tuple[Version, ...]  # compute capabilities
    ptx_targets: tuple[PtxTarget, ...] = ()
    ptx_version: Version | None = None  # it decides how new the driver must be

    def __str__(self) -> str:
        """Write the set as `parse_kernel_set` reads it."""
        parts = []
        if self.machine_code:
            parts.append(" ".join(map(str, self.machine_code)))
        if self.ptx_targets:
            targets = " ".join(map(str, self.ptx_targets))
            parts.append(f"PTX {self.ptx_version} for {targets}")
        return " + ".join(parts)

    def has_machine_code_for(self, card: Version) -> bool:
        """Tell whether there is machine code for this card, or for an earlier one of its major version."""
        return any(built.major == card.major and built <= card for built in self.machine_code)

    def runs_on(self, card: Version) -> bool:
        """Tell whether the card can run these kernels, as machine code or compiled from PTX."""
        has_ptx = any(target.compiles_for(card) for target in self.ptx_targets)
        return has_ptx or self.has_machine_code_for(card)


@cache  # most rows repeat the text of the row before
def parse_kernel_set(text: str) -> KernelSet:
    """Read text such as `6.0 7.0 + PTX 8.5 for sm_90a`. Either half may be left out, but not both."""
    machine_code_text, ptx_keyword, ptx_text = text.partition("PTX ")
    capabilities = machine_code_text.removesuffix("+ ").split()
    machine_code = tuple(parse_version(capability) for capability in capabilities)
    if machine_code and not ptx_keyword:
        return KernelSet(machine_code)
    ptx_version, targets_text = ptx_text.split(" for ")  # any other shape raises ValueError
    targets = tuple(PtxTarget.parse(target) for target in targets_text.split(" "))
    return KernelSet(machine_code, targets, parse_version(ptx_version))


@dataclass(frozen=True)
class WheelCode:
    """All the GPU code of a wheel."""

    cpp: KernelSet  # the kernels written in C++, which are nearly all of the code by size
    generated: KernelSet | None = None  # small kernels that the build generates, such as Cast and AddV2
    nccl: KernelSet | None = None  # None where the wheel has no NCCL built in

    @property
    def needed_on_one_card(self) -> tuple[KernelSet, ...]:
        """The kernels that any training needs. NCCL's are needed only to train across several cards."""
        if self.generated is None:
            return (self.cpp,)
        return (self.cpp, self.generated)


@dataclass(frozen=True)
class WheelKernels:
    """The GPU code that was measured in the wheel of one patch, on one platform."""

    version: Version
    platform: str
    code: WheelCode

    @classmethod
    def from_row(cls, row: Row) -> "WheelKernels":
        """Read a row of `kernels`."""
        code = WheelCode(
            cpp=row.required("cpp", parse_kernel_set),
            generated=row.optional("generated", parse_kernel_set),
            nccl=row.optional("nccl", parse_kernel_set),
        )
        return cls(
            version=row.required("version", parse_version),
            platform=row.required("platform", parse_platform_name),
            code=code,
        )


def override_cpp_kernels(
    measured: WheelCode | None, machine_code: tuple[Version, ...], ptx: Version | None
) -> WheelCode | None:
    """Return a wheel's GPU code, with the C++ kernels that a team's release row states for it.

    `machine_code` and `ptx` are that row's keys `kernels` and `ptx`. Either may be left out.
    """
    if not machine_code and ptx is None:
        return measured

    ptx_targets: tuple[PtxTarget, ...] = ()
    if ptx is not None:
        ptx_targets = (PtxTarget(ptx),)
    elif measured is not None:
        ptx_targets = measured.cpp.ptx_targets

    if machine_code and (measured is None or set(machine_code) != set(measured.cpp.machine_code)):
        # Different machine code means a build of the team's own, of which nothing else is known.
        return WheelCode(KernelSet(machine_code, ptx_targets))
    if measured is None:
        return None
    return replace(measured, cpp=replace(measured.cpp, ptx_targets=ptx_targets))
