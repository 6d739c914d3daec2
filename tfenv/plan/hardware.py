"""Whether a release and a CUDA stack can run on a machine's cards, driver, processor and system."""

from collections.abc import Iterator
from dataclasses import dataclass

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Gpu, Host
from tfenv.matrix import Matrix
from tfenv.matrix.records import Family, Release, series_of
from tfenv.matrix.versions import listed, parse_number
from tfenv.plan.machine import with_capabilities
from tfenv.plan.model import Target
from tfenv.platforms import system_of


@dataclass(frozen=True)
class Problem:
    id: str
    message: str
    context: str = ""
    fatal: bool = True
    driver: str | None = None  # the oldest driver that would cure it

    def as_warning(self) -> str:
        return f"{self.message}. {self.context}".strip()


def check_target(
    target: Target, host: Host, matrix: Matrix, *, allow_unsupported: bool = False
) -> tuple[str, ...]:
    """A lock's stack against this machine: the warnings, or a refusal."""
    problems = target_problems(target, host, matrix)
    fatal = next((problem for problem in problems if problem.fatal), None)
    if fatal and not allow_unsupported:
        from tfenv.plan.suggestions import hint_for_lock  # it plans, and planning needs this module

        raise BadRequest(
            fatal.message, context=fatal.context, hint=hint_for_lock(target, fatal, host, matrix)
        )
    return (*driver_warnings(host), *(problem.as_warning() for problem in problems))


def target_problems(target: Target, host: Host, matrix: Matrix) -> list[Problem]:
    problems = system_problems(
        f"This TensorFlow {target.tensorflow} environment", target.min_os, host, matrix
    )
    release = matrix.release_of(target.tensorflow)
    if release and target.cuda and target.cudnn:
        problems += gpu_problems(release, target.cuda, target.cudnn, with_capabilities(host, matrix), matrix)
    return problems


def driver_warnings(host: Host) -> tuple[str, ...]:
    if host.driver_problem is None:
        return ()
    return (
        f"THE NVIDIA DRIVER IS NOT WORKING: {host.driver_problem.evidence.rstrip('.')}. Nothing can train on "
        "the GPU until it does, and tfenv never changes a driver. `tfenv doctor` says what to do.",
    )


def system_problems(subject: str, min_os: Version | None, host: Host, matrix: Matrix) -> list[Problem]:
    problems = []
    if host.musl:
        problems.append(
            Problem(
                "musl",
                "TensorFlow's wheels need glibc, and this system has musl",
                "No release has a wheel for it. Use a system or container such as Debian or Ubuntu.",
            )
        )
    if host.avx is False and host.platform.endswith("-64"):
        problems.append(
            Problem(
                "no-avx",
                "TensorFlow's wheels need a processor with AVX, and this one has none",
                "The import would stop with 'Illegal instruction', in every release. In a virtual machine, "
                "pass the host's processor through; on Apple silicon, use an arm64 Python; otherwise build "
                "TensorFlow from source.",
            )
        )
    system = matrix.system(host.platform)
    needed = max(filter(None, (min_os, system.oldest_os if system else None)), default=None)
    found = os_version(host)
    if needed and found and found < needed:
        name = os_name(host.platform)
        problems.append(Problem("os-too-old", f"{subject} needs {name} {needed}, and the system has {found}"))
    return problems


def os_version(host: Host) -> Version | None:
    return host.macos if system_of(host.platform) == "osx" else host.glibc


def os_name(platform: str) -> str:
    return "macOS" if system_of(platform) == "osx" else "glibc"


def gpu_problems(
    release: Release, cuda: Version, cudnn: Version, host: Host, matrix: Matrix
) -> list[Problem]:
    problems: list[Problem] = []
    needs_ptx = False
    for gpu in host.gpus:
        if gpu.capability is None:
            message = f"tfenv cannot tell whether TensorFlow {release.series} runs on the {gpu.name}"
            problems.append(Problem("gpu-unknown", message, "Name its capability with `--gpu`.", fatal=False))
        else:
            problems += _card_problems(release, cuda, cudnn, gpu, gpu.capability, matrix)
            needs_ptx |= not _has_kernels(release, gpu.capability)
    problems += _driver_problems(release, cuda, needs_ptx, host, matrix)
    return list(dict.fromkeys(problems))


def driver_runs(cuda: Version, host: Host, matrix: Matrix, *, ptx: bool = False) -> bool:
    """True where the driver is unknown."""
    oldest = _oldest_driver(cuda, host, matrix, ptx=ptx)
    if oldest and (driver := parse_number(host.driver or "", "0,3")):
        # "470" stands for the whole branch.
        return driver.release >= Version(oldest).release[: len(driver.release)]
    if host.driver_cuda:
        any_minor = not ptx and oldest != _oldest_driver(cuda, host, matrix, ptx=True)
        return host.driver_cuda >= (Version(str(cuda.major)) if any_minor else cuda)
    return True


def describe_card(gpu: Gpu) -> str:
    capability = f"compute capability {gpu.capability}"
    return f"the {gpu.name} ({capability})" if gpu.name else f"a card of {capability}"


def _has_kernels(release: Release, capability: Version) -> bool:
    """Compiled code also runs on the later cards of its own major version."""
    known = release.kernels
    return not known or any(code.major == capability.major and code <= capability for code in known)


def _card_problems(
    release: Release, cuda: Version, cudnn: Version, gpu: Gpu, capability: Version, matrix: Matrix
) -> Iterator[Problem]:
    card, subject = describe_card(gpu), f"TensorFlow {release.series}"
    family = matrix.family_of(capability)
    native = _has_kernels(release, capability)
    kernels = f"Its wheel has kernels for compute capability {listed(release.kernels)}."
    if family is None or (not native and capability < max(release.kernels)):
        yield Problem("gpu-too-old", f"{subject} is too new for {card}", kernels)
        return
    for part, version, last in (("CUDA", cuda, family.last_cuda), ("cuDNN", cudnn, family.last_cudnn)):
        if last and version > last:
            context = f"{part} {last} is the last that supports {family.name} cards."
            yield Problem("gpu-too-old", f"{subject} with {part} {version} is too new for {card}", context)
    if not native and (family.known_failure or release.ptx is None):
        context = f"{kernels} {family.known_failure}".strip()
        yield Problem("gpu-too-new", f"{subject} has no kernels for {card}", context)
    if not _supports(family, cuda, cudnn):
        # A stack that knows an earlier card of the same major version runs that card's code.
        elder = matrix.family_of(Version(f"{capability.major}.0"))
        runs = native and elder is not None and _supports(elder, cuda, cudnn)
        needs = f"CUDA {family.first_cuda}" + (
            f" and cuDNN {family.first_cudnn}" if family.first_cudnn else ""
        )
        outcome = (
            "It will run an earlier card's code." if runs else "It stalls for minutes, and may then fail."
        )
        yield Problem(
            "gpu-too-new",
            f"{subject} with CUDA {cuda} and cuDNN {cudnn} is older than {card}",
            f"NVIDIA supports {family.name} cards from {needs}. {outcome}",
            fatal=not runs,
        )
    elif not native and release.ptx and not family.known_failure:
        yield Problem(
            "slow-first-start",
            f"{subject} has no kernels for {card}, so the driver compiles them on first use",
            "That can take many minutes. Set CUDA_CACHE_MAXSIZE=2147483648 so that it happens only once.",
            fatal=False,
        )


def _supports(family: Family, cuda: Version, cudnn: Version) -> bool:
    return cuda >= family.first_cuda and cudnn >= (family.first_cudnn or cudnn)


def _oldest_driver(cuda: Version, host: Host, matrix: Matrix, *, ptx: bool) -> str | None:
    pair = matrix.driver_for(cuda, windows=host.wsl or system_of(host.platform) == "win")
    return pair and pair[ptx]


def _driver_problems(
    release: Release, cuda: Version, needs_ptx: bool, host: Host, matrix: Matrix
) -> Iterator[Problem]:
    found = f"the driver is {host.driver}" if host.driver else f"the driver runs only CUDA {host.driver_cuda}"
    where = "In WSL2 that is the Windows driver; install none inside Linux." if host.wsl else ""
    subject = f"TensorFlow {release.series} with CUDA {cuda}"
    built_with = series_of(release.cuda or cuda)
    needs = [(cuda, False), *([(built_with, True)] if needs_ptx else [])]
    unmet = [
        _oldest_driver(version, host, matrix, ptx=ptx)
        for version, ptx in needs
        if not driver_runs(version, host, matrix, ptx=ptx)
    ]
    if unmet:
        oldest = max(filter(None, unmet), key=Version, default=None)
        wanted = f"NVIDIA driver {oldest} or later" if oldest else "a newer NVIDIA driver"
        yield Problem("driver-too-old", f"{subject} needs {wanted}, and {found}", where, driver=oldest)
    elif not driver_runs(cuda, host, matrix, ptx=True):
        yield Problem(
            "driver-older-than-cuda",
            f"CUDA {cuda} came with driver {_oldest_driver(cuda, host, matrix, ptx=True)}, and {found}",
            "It runs through NVIDIA's minor-version compatibility; upgrade the driver if XLA fails.",
            fatal=False,
        )
    driver = parse_number(host.driver or "", "0,3")
    for gpu in host.gpus:
        family = gpu.capability and matrix.family_of(gpu.capability)
        # A branch has point releases: Windows' 475 is still R470.
        if driver and family and family.last_driver and driver.major >= family.last_driver + 10:
            yield Problem(
                "driver-too-new",
                f"Driver {host.driver} does not support {describe_card(gpu)}",
                f"The last branch for {family.name} cards is {family.last_driver}.",
                driver=str(family.last_driver),
            )
