"""The installed packages, set against what TensorFlow declares and against our caps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfenv.diagnose.installed import Distribution, Installation, is_tensorflow
from tfenv.diagnose.verify.stack import Stack


@dataclass(frozen=True)
class Violation:
    name: str
    installed: Distribution | None
    allowed: SpecifierSet  # every bound on it, so that a cure breaks no other
    reason: str
    is_capped: bool = False  # outside a cap of ours, which is known to break it

    @property
    def requirement(self) -> str:
        return f"{self.name}{self.allowed}"


def violations(installation: Installation, stack: Stack) -> list[Violation]:
    tensorflow = installation.tensorflow
    if tensorflow is None:
        return []
    declared = [
        wanted for wanted in tensorflow.requirements(installation.version) if not is_tensorflow(wanted.name)
    ]
    bounds = [*(cap.requirement for cap in stack.caps), *declared]
    found = []
    for name in dict.fromkeys(canonicalize_name(bound.name) for bound in bounds):
        installed = installation.find(name)
        caps = [cap for cap in stack.caps if installed and _breaks(cap.requirement, name, installed)]
        unmet = [wanted for wanted in declared if _breaks(wanted, name, installed)]
        if not caps and not unmet:
            continue
        allowed = SpecifierSet()
        for bound in bounds:
            allowed &= bound.specifier if canonicalize_name(bound.name) == name else ""
        reason = caps[0].reason if caps else f"{tensorflow} asks for {name}{unmet[0].specifier}."
        found.append(Violation(name, installed, allowed, reason, bool(caps)))
    return found


def _breaks(requirement: Requirement, name: str, installed: Distribution | None) -> bool:
    if canonicalize_name(requirement.name) != name:
        return False
    return installed is None or not requirement.specifier.contains(installed.version, prereleases=True)


def closure(installation: Installation, roots: Iterable[Distribution]) -> set[str]:
    """The names of these distributions, and of all that they need."""
    names: set[str] = set()
    waiting = list(roots)
    while waiting:
        distribution = waiting.pop()
        if distribution.name not in names:
            names.add(distribution.name)
            needed = distribution.requirements(installation.version)
            waiting += filter(None, (installation.find(wanted.name) for wanted in needed))
    return names


def dependents(installation: Installation, names: Iterable[str]) -> Iterator[Distribution]:
    wanted = set(names)
    for distribution in installation.distributions:
        if any(
            canonicalize_name(needed.name) in wanted
            for needed in distribution.requirements(installation.version)
        ):
            yield distribution


def rival_tensorflows(installation: Installation) -> list[Distribution]:
    """Distributions that wrote into the same `tensorflow` folder, the last installed first."""
    winner = installation.tensorflow
    rivals = [
        other
        for other in installation.tensorflows
        if winner and other != winner and other.folder == winner.folder and not installation.is_shell(other)
    ]
    return [winner, *rivals] if winner and rivals else []


def overwritten_by_pip(installation: Installation) -> list[tuple[Distribution, str]]:
    """TensorFlow's compiled packages that conda installed and pip then replaced, with conda's version."""
    found = []
    for name in sorted(closure(installation, installation.tensorflows) if installation.conda else ()):
        distribution = installation.find(name)
        records = [installation.conda[key] for key in (name, f"{name}-base") if key in installation.conda]
        if not records or distribution is None or not installation.holds(distribution.folder):
            continue
        files = [file for record in records for file in record.files()]
        compiled = any(file.endswith((".so", ".pyd")) for file in files)
        owned = any(distribution.metadata.name in file for file in files)
        if compiled and not owned:
            found.append((distribution, records[0].version))
    return found
