"""This module works out what a repair has to achieve. It resolves nothing and changes nothing."""

from collections.abc import Sequence
from contextlib import suppress

from tfenv.diagnose.cuda_files import has_own_cuda, library_folders
from tfenv.diagnose.dependencies import find_overlapping_tensorflows
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.tensorflow_needs import infer_gpu_target
from tfenv.diagnose.verify.checks.package_versions import find_packages_to_fix
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.errors import BadRequest
from tfenv.install.installed_packages import Distribution
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.repair.model import NoSmallFix, RepairGoals
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.requirement_lines import parse_requirement_name
from tfenv.wiring.wire import stale_wiring

# The findings that only another TensorFlow would fix.
_WRONG_TENSORFLOW = frozenset(
    {"driver-too-old", "gpu-too-new", "gpu-too-old", "gpu-unused", "windows-native-no-gpu"}
)
# The findings that NVIDIA's compiler package, nvcc, would fix. XLA needs its files.
_MISSING_COMPILER = frozenset({"ptxas-missing", "libdevice-missing"})


def find_repair_goals(evidence: Evidence, findings: Sequence[Finding]) -> RepairGoals:
    """Return what must be installed, reinstalled, removed or wired to fix these findings."""
    installation = evidence.installation
    finding_ids = {finding.id for finding in findings}
    error_ids = {finding.id for finding in findings if finding.severity == "error"}
    if error_ids & _WRONG_TENSORFLOW:
        raise NoSmallFix("You need another version or build of TensorFlow.")

    # Two TensorFlows overwrite each other's files, so all go, and one is installed again.
    reinstall = _damaged_nvidia_wheels(evidence)
    uninstall = find_overlapping_tensorflows(installation) if "tensorflow-duplicated" in finding_ids else []
    if uninstall:
        reinstall.append(_tensorflow_to_keep(uninstall))
    elif "tensorflow-missing" in error_ids and installation.tensorflow:
        reinstall.append(installation.tensorflow)

    # An environment that lacks a library gets all of CUDA from NVIDIA's wheels. One that has its own CUDA,
    # and lacks only the compiler, gets only that.
    requirements = _unmet_requirements(evidence)
    has_cuda = has_own_cuda(installation, evidence.needs)
    lacks_compiler = bool(finding_ids & _MISSING_COMPILER) and not _has_compiler(installation)
    fails_for_compiler = lacks_compiler and bool(error_ids & _MISSING_COMPILER)
    needs_all_of_cuda = _lacks_libraries(evidence, reinstall) or (fails_for_compiler and not has_cuda)
    if needs_all_of_cuda:
        requirements += _cuda_requirements(evidence)
    elif lacks_compiler and has_cuda:
        requirements += _compiler_requirements(evidence)

    # Wiring helps only with CUDA that is inside the environment, and one that works is left alone.
    wiring = None
    will_have_cuda = has_cuda or needs_all_of_cuda or _has_unreachable_library(evidence)
    if will_have_cuda and not _trained_cleanly_on_gpu(evidence, findings):
        wiring = _wiring_to_add(evidence)

    return RepairGoals(
        requirements=tuple(requirements),
        reinstall=tuple(dict.fromkeys(reinstall)),
        uninstall=tuple(uninstall),
        wiring=wiring,
    )


def _unmet_requirements(evidence: Evidence) -> list[str]:
    """Return a requirement for each package at fault, unless it is installed outside the environment."""
    return [
        violation.requirement
        for violation in find_packages_to_fix(evidence)
        if violation.installed is None or evidence.installation.contains(violation.installed.folder)
    ]


def _tensorflow_to_keep(rivals: Sequence[Distribution]) -> Distribution:
    """Return the first of these TensorFlow distributions that is not a CPU build, or else the first."""
    for rival in rivals:
        if not rival.name.endswith("-cpu"):
            return rival
    return rivals[0]


def _damaged_nvidia_wheels(evidence: Evidence) -> list[Distribution]:
    """Return the installed wheels that own a required library which is deleted or broken."""
    installation = evidence.installation
    wheels = []
    for library in evidence.libraries:
        if not library.required or not library.problem:
            continue
        if library.problem == "missing":
            is_damaged = not _has_library_file(installation, library.name)
        else:
            is_damaged = library.path is not None and installation.contains(library.path)
        wheel = _wheel_that_installed(installation, library.name)
        if wheel and is_damaged:
            wheels.append(wheel)
    return wheels


def _lacks_libraries(evidence: Evidence, reinstall: Sequence[Distribution]) -> bool:
    """Return whether a required library is neither in the environment nor about to be reinstalled."""
    installation = evidence.installation
    return any(
        library.required
        and library.problem == "missing"
        and not _has_library_file(installation, library.name)
        and _wheel_that_installed(installation, library.name) not in reinstall
        for library in evidence.libraries
    )


def _has_unreachable_library(evidence: Evidence) -> bool:
    """Return whether the probe failed to find a library that is in the environment."""
    return any(
        library.problem == "missing" and _has_library_file(evidence.installation, library.name)
        for library in evidence.libraries
    )


def _has_library_file(installation: Installation, file_name: str) -> bool:
    return any((folder / file_name).is_file() for folder in library_folders(installation))


def _wheel_that_installed(installation: Installation, file_name: str) -> Distribution | None:
    """Return the NVIDIA wheel whose RECORD lists this file, if there is one."""
    for distribution in installation.distributions:
        if distribution.name.startswith("nvidia-") and f"/{file_name}," in distribution.read("RECORD"):
            return distribution
    return None


def _has_compiler(installation: Installation) -> bool:
    wheel_names = [distribution.name for distribution in installation.distributions]
    return any("nvcc" in name for name in (*installation.conda, *wheel_names))


def _cuda_requirements(evidence: Evidence) -> list[str]:
    """Return the NVIDIA wheels that `tfenv create --backend pip` would choose for this environment."""
    python = evidence.installation.version
    request = Request(
        tensorflow=evidence.placeholders.get("tensorflow"),
        python=f"{python.major}.{python.minor}",
        device="gpu",
        backend="pip",
    )
    try:
        plan = make_plan(request, evidence.host, load_matrix())
    except BadRequest as refusal:
        raise NoSmallFix(f"pip cannot install the CUDA that it needs: {refusal}.") from refusal
    return [line for line in plan.requirements if parse_requirement_name(line).startswith("nvidia-")]


def _compiler_requirements(evidence: Evidence) -> list[str]:
    """Return the requirement for NVIDIA's compiler wheel, or nothing if this CUDA has none."""
    with suppress(NoSmallFix):  # CUDA 10 has no such wheel, and the rest of the fix still helps
        return [line for line in _cuda_requirements(evidence) if "nvcc" in line]
    return []


def _trained_cleanly_on_gpu(evidence: Evidence, findings: Sequence[Finding]) -> bool:
    return evidence.run.trained_on == "gpu" and all(finding.severity == "info" for finding in findings)


def _wiring_to_add(evidence: Evidence) -> Target | None:
    """Return the target to wire the environment for, or None if its wiring is already current."""
    target = infer_gpu_target(evidence.installation, evidence.needs)
    if target and stale_wiring(evidence.installation.prefix, target):
        return target
    return None
