"""This module checks whether a wheel's kernels and a stack's libraries suit a machine's cards.

A card runs a kernel's machine code at once. Failing that, the driver must compile the kernel's PTX for it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfenv.host.model import Gpu
from tfenv.matrix import Matrix
from tfenv.matrix.kernels import WheelCode
from tfenv.matrix.records import GpuFamily
from tfenv.matrix.versions import comma_separated
from tfenv.plan.hardware.model import GPU_TOO_NEW, NCCL_HAS_NO_CODE, GpuBuild, HardwareProblem, describe_card


@dataclass(frozen=True)
class _KnownCard:
    """A card whose compute capability and family are known."""

    description: str
    capability: Version
    family: GpuFamily


def card_problems(build: GpuBuild, gpu: Gpu, matrix: Matrix) -> list[HardwareProblem]:
    """Return the problems that this build has on one card."""
    if gpu.capability is None:
        message = f"tfenv cannot tell whether {build.name} runs on the {gpu.name}"
        return [
            HardwareProblem(
                "gpu-unknown", message, "Give its compute capability, like `--gpu 8.6`.", fatal=False
            )
        ]

    family = matrix.family_of(gpu.capability)
    if family is None or _is_older_than_kernels(gpu.capability, build.code):
        message = f"{build.name} is too new for {describe_card(gpu)}"
        context = _describe_kernels(build.code) if build.code else ""
        return [HardwareProblem("gpu-too-old", message, context)]

    card = _KnownCard(describe_card(gpu), gpu.capability, family)
    problems = [
        *_check_libraries_not_too_new(build, card),
        *_check_kernels(build, card),
        *_check_libraries_not_too_old(build, card, matrix),
        *_check_first_start(build, card),
    ]
    is_refused = any(problem.fatal for problem in problems)
    if family.reports and not is_refused and not _has_machine_code(build, card):
        message = f"tfenv was not tested on {card.description}, and relies on what users report"
        problems.append(HardwareProblem("support-from-reports", message, family.reports, fatal=False))
    return problems


def nccl_problems(build: GpuBuild, gpus: Sequence[Gpu]) -> Iterator[HardwareProblem]:
    """Check the wheel's own NCCL, which TensorFlow uses only when it trains across several cards."""
    if len(gpus) < 2 or build.code is None or build.code.nccl is None:
        return
    nccl = build.code.nccl
    unsupported = [describe_card(gpu) for gpu in gpus if gpu.capability and not nccl.runs_on(gpu.capability)]
    if unsupported:
        cards = " or ".join(dict.fromkeys(unsupported))
        yield HardwareProblem(
            NCCL_HAS_NO_CODE,
            "Training across several cards will fail: "
            f"the NCCL library in {build.name} does not support {cards}",
            "Training on one card does not use NCCL. To train on several without it, give `MirroredStrategy` "
            "the argument `cross_device_ops=tf.distribute.ReductionToOneDevice()`.",
            fatal=False,
        )


def _is_older_than_kernels(capability: Version, code: WheelCode | None) -> bool:
    """Tell whether some kernels cannot run on the card because they were built for later ones."""
    if code is None:
        return False
    for kernels in code.needed_on_one_card:
        built_for_later_card = any(capability < built for built in kernels.machine_code)
        if built_for_later_card and not kernels.runs_on(capability):
            return True
    return False


def _check_libraries_not_too_new(build: GpuBuild, card: _KnownCard) -> Iterator[HardwareProblem]:
    """Report a CUDA or a cuDNN that has dropped the card's family."""
    family = card.family
    libraries = (("CUDA", build.cuda, family.last_cuda), ("cuDNN", build.cudnn, family.last_cudnn))
    for library, version, last_version in libraries:
        if last_version and version > last_version:
            yield HardwareProblem(
                "gpu-too-old",
                f"{build.name} with {library} {version} is too new for {card.description}",
                f"{library} {last_version} is the last that supports {family.name} cards.",
            )


def _check_kernels(build: GpuBuild, card: _KnownCard) -> Iterator[HardwareProblem]:
    """Report a card that is too new for some of the wheel's kernels."""
    code, family = build.code, card.family
    if code is None:
        return
    needs_ptx = not _has_machine_code(build, card)
    ptx_fails = bool(family.known_failure) or not code.cpp.runs_on(card.capability)
    is_unknown_model = bool(family.capabilities) and card.capability not in family.capabilities

    if needs_ptx and ptx_fails:
        context = f"{_describe_kernels(code)} {family.known_failure}".strip()
    elif needs_ptx and is_unknown_model:
        context = f"{_describe_kernels(code)} tfenv knows of no CUDA version that supports this card."
    elif code.generated and not code.generated.runs_on(card.capability):
        context = "Its GPU code for simple operations, such as Cast and Mul, was built only for older cards."
        if code.generated.ptx_targets:
            context += " These operations stop with CUDA_ERROR_INVALID_PTX."
    else:
        return
    yield HardwareProblem(GPU_TOO_NEW, f"{build.name} is too old for {card.description}", context)


def _check_libraries_not_too_old(
    build: GpuBuild, card: _KnownCard, matrix: Matrix
) -> Iterator[HardwareProblem]:
    """Report a CUDA, a cuDNN or a ptxas that came out before the card's family."""
    family = card.family
    if not family.is_supported_by(build.cuda, build.cudnn):
        needed = f"CUDA {family.first_cuda}"
        if family.first_cudnn:
            needed += f" and cuDNN {family.first_cudnn}"
        runs = _runs_as_earlier_card(build, card, matrix)
        effect = (
            "The card will run code that was made for an older card."
            if runs
            else "TensorFlow would freeze for minutes, and might then fail."
        )
        yield HardwareProblem(
            GPU_TOO_NEW,
            f"{build.name} with CUDA {build.cuda} and cuDNN {build.cudnn} is older than {card.description}",
            f"NVIDIA supports {family.name} cards since {needed}. {effect}",
            fatal=not runs,
        )
    elif build.ptxas and build.ptxas < family.first_cuda:
        yield HardwareProblem(
            GPU_TOO_NEW,
            f"The GPU compiler (ptxas) of CUDA {build.ptxas} is older than {card.description}",
            f"TensorFlow's XLA uses it, and can fail with one older than CUDA {family.first_cuda}.",
            fatal=False,
        )


def _runs_as_earlier_card(build: GpuBuild, card: _KnownCard, matrix: Matrix) -> bool:
    """Tell whether the build supports the first card of the same major version, whose code this card runs."""
    earlier_family = matrix.family_of(Version(f"{card.capability.major}.0"))
    if earlier_family is None or not earlier_family.is_supported_by(build.cuda, build.cudnn):
        return False
    return _has_machine_code(build, card)


def _check_first_start(build: GpuBuild, card: _KnownCard) -> Iterator[HardwareProblem]:
    """Say how long the driver takes to compile the kernels that have only PTX for the card."""
    code = build.code
    if code is None or not all(kernels.runs_on(card.capability) for kernels in code.needed_on_one_card):
        return
    if not _has_machine_code(build, card):
        yield HardwareProblem(
            "slow-first-start",
            f"{build.name} has no ready-made GPU code for {card.description}, so the driver must compile it",
            "The first start can take many minutes: about 20 if the driver compiles all the code, and much "
            "less if it compiles only what you use. The driver saves the result, so later starts are quick.",
            fatal=False,
        )
    elif code.generated and not code.generated.has_machine_code_for(card.capability):
        yield HardwareProblem(
            "slow-first-start",
            f"The driver must compile a few simple operations of {build.name}, such as Cast and Mul, "
            f"for {card.description}",
            "That adds a few seconds to the first start.",
            fatal=False,
            minor=True,
        )


def _has_machine_code(build: GpuBuild, card: _KnownCard) -> bool:
    """Tell whether the wheel's main kernels have machine code for the card. An unknown wheel passes."""
    return build.code is None or build.code.cpp.has_machine_code_for(card.capability)


def _describe_kernels(code: WheelCode) -> str:
    return f"It has GPU code for compute capability {comma_separated(code.cpp.machine_code)}."
