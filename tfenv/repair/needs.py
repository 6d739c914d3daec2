"""What an environment lacks, worked out from its diagnosis. Nothing is resolved or changed here."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installed import Distribution, Installation
from tfenv.diagnose.verify.checks.packages import packages_to_mend
from tfenv.diagnose.verify.dependencies import rival_tensorflows
from tfenv.diagnose.verify.evidence import Case
from tfenv.diagnose.verify.stack import gpu_target, holds_cuda, library_folders
from tfenv.errors import BadRequest
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.requirement_lines import line_name
from tfenv.wiring.wire import stale_wiring

# No change to the environment's packages cures these, and neither would a new environment.
OUTSIDE_THE_ENVIRONMENT = frozenset(
    {
        "container-no-gpu",
        "devices-hidden",
        "driver-error",
        "driver-library-mismatch",
        "driver-missing",
        "driver-too-new",
        "driver-unresponsive",
        "gpu-absent",
        "gpu-out-of-memory",
        "keras-setting",
        "memory-growth-required",
        "module-shadowed",
        "user-site-shadowing",
        "wsl-libcuda-missing",
    }
)
_ANOTHER_STACK = frozenset(
    {"driver-too-old", "gpu-too-new", "gpu-too-old", "gpu-unused", "windows-native-no-gpu"}
)
_XLA_TOOLS = frozenset({"ptxas-missing", "libdevice-missing"})


@dataclass(frozen=True)
class Needs:
    requirements: tuple[str, ...] = ()
    reinstall: tuple[Distribution, ...] = ()  # their files are damaged
    uninstall: tuple[Distribution, ...] = ()
    wiring: Target | None = None

    @property
    def touches_packages(self) -> bool:
        return bool(self.requirements or self.reinstall or self.uninstall)


class NoSmallChange(Exception):
    """Only a new environment will do. The argument says why."""


def work_out_needs(case: Case, findings: tuple[Finding, ...]) -> Needs:
    installation = case.installation
    ids = {finding.id for finding in findings}
    errors = {finding.id for finding in findings if finding.severity == "error"}
    if errors & _ANOTHER_STACK:
        raise NoSmallChange("It takes another build or release of TensorFlow.")
    requirements = [
        violation.requirement
        for violation in packages_to_mend(case)
        if violation.installed is None or installation.holds(violation.installed.folder)
    ]
    reinstall = list(_owners_of_damage(case))
    uninstall = rival_tensorflows(installation) if "tensorflow-duplicated" in ids else []
    if uninstall:
        reinstall.append(max(uninstall, key=lambda rival: not rival.name.endswith("-cpu")))
    elif "tensorflow-missing" in errors and installation.tensorflow:
        reinstall.append(installation.tensorflow)

    stack_is_lacking = _lacks_libraries(case, reinstall)
    if stack_is_lacking:
        requirements += _nvidia_wheels(case)
    elif ids & _XLA_TOOLS and holds_cuda(installation, case.stack) and not _holds_ptxas(installation):
        with suppress(NoSmallChange):  # CUDA 10 has no such wheel, and the rest still helps
            requirements += [line for line in _nvidia_wheels(case) if "nvcc" in line]
    elif errors & _XLA_TOOLS and not _holds_ptxas(installation):
        requirements += _nvidia_wheels(case)
        stack_is_lacking = True
    out_of_reach = any(it.problem == "missing" and _own_file(installation, it.name) for it in case.libraries)
    proven = case.run.trained_on == "gpu" and all(finding.severity == "info" for finding in findings)
    has_cuda = stack_is_lacking or out_of_reach or holds_cuda(installation, case.stack)
    wiring = _wiring(case) if has_cuda and not proven else None
    return Needs(tuple(requirements), tuple(dict.fromkeys(reinstall)), tuple(uninstall), wiring)


def _wiring(case: Case) -> Target | None:
    target = gpu_target(case.installation, case.stack)
    return target if target and stale_wiring(case.installation.prefix, target) else None


def _holds_ptxas(installation: Installation) -> bool:
    return any(
        "nvcc" in name for name in (*installation.conda, *(it.name for it in installation.distributions))
    )


def _owners_of_damage(case: Case) -> Iterator[Distribution]:
    for library in case.libraries:
        if library.required and library.problem:
            owner = _owner(case.installation, library.name)
            gone = library.problem == "missing" and not _own_file(case.installation, library.name)
            broken = library.problem != "missing" and library.path and case.installation.holds(library.path)
            if owner and (gone or broken):
                yield owner


def _lacks_libraries(case: Case, reinstalled: list[Distribution]) -> bool:
    """Whether a library is neither in the environment nor about to be put back."""
    return any(
        library.required
        and library.problem == "missing"
        and not _own_file(case.installation, library.name)
        and _owner(case.installation, library.name) not in reinstalled
        for library in case.libraries
    )


def _own_file(installation: Installation, name: str) -> Path | None:
    return next(
        (folder / name for folder in library_folders(installation) if (folder / name).is_file()), None
    )


def _owner(installation: Installation, file_name: str) -> Distribution | None:
    wheels = (found for found in installation.distributions if found.name.startswith("nvidia-"))
    return next((wheel for wheel in wheels if f"/{file_name}," in wheel.read("RECORD")), None)


def _nvidia_wheels(case: Case) -> list[str]:
    """Those that `tfenv create --backend pip` would choose for this release on this machine."""
    version = case.installation.version
    request = Request(
        tensorflow=case.values.get("tensorflow"),
        python=f"{version.major}.{version.minor}",
        device="gpu",
        backend="pip",
    )
    try:
        plan = make_plan(request, case.host, load_matrix())
    except BadRequest as refusal:
        raise NoSmallChange(f"NVIDIA's wheels cannot supply its CUDA: {refusal}.") from refusal
    return [line for line in plan.requirements if line_name(line).startswith("nvidia-")]
