"""This module compares the installed packages with what TensorFlow declares, and with tfenv's caps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfenv.diagnose.catalog import load_templates
from tfenv.diagnose.installation import Installation, is_tensorflow
from tfenv.diagnose.tensorflow_needs import TensorFlowNeeds
from tfenv.install.installed_packages import CondaPackage, Distribution
from tfenv.matrix.records import Cap
from tfenv.matrix.versions import without_needless_bounds

# Each of these findings blames the package that its id starts with.
PACKAGE_IDS = (
    "h5py-decode",
    "keras-mismatch",
    "numpy-abi-mismatch",
    "numpy-alias-removed",
    "numpy-too-new",
    "protobuf-mismatch",
    "wrapt-mismatch",
)


@dataclass(frozen=True)
class Violation:
    """A dependency of TensorFlow that is missing, or whose version is outside the allowed range."""

    name: str
    installed: Distribution | None
    allowed: SpecifierSet  # all the bounds on it, so that meeting one breaks no other
    reason: str
    is_capped: bool = False  # it is outside one of tfenv's caps, so it is known to break TensorFlow

    @property
    def requirement(self) -> str:
        """The requirement to install in order to fix this."""
        return f"{self.name}{without_needless_bounds(self.allowed)}"


@dataclass(frozen=True)
class OverwrittenPackage:
    """A package that conda installed and pip then replaced."""

    from_pip: Distribution
    conda_version: str


def find_violations(installation: Installation, needs: TensorFlowNeeds) -> list[Violation]:
    """Return each package that breaks one of tfenv's caps or one of TensorFlow's own requirements."""
    tensorflow = installation.tensorflow
    if tensorflow is None:
        return []
    requirements = tensorflow.requirements(installation.version)
    declared = [requirement for requirement in requirements if not is_tensorflow(requirement.name)]
    bounds = [cap.requirement for cap in needs.caps] + declared

    violations = []
    for name in dict.fromkeys(_name_of(bound) for bound in bounds):
        violation = _check_package(
            name,
            installation.find(name),
            caps=[cap for cap in needs.caps if _name_of(cap.requirement) == name],
            declared=[requirement for requirement in declared if _name_of(requirement) == name],
            tensorflow=tensorflow,
        )
        if violation:
            violations.append(violation)
    return violations


def key_for_violation(violation: Violation, cause_ids: Sequence[str]) -> str:
    """Choose the package's own finding if the log shows it or it has just one, and else a general one."""
    if violation.installed is None:
        return "dependency-missing"
    own_keys = [
        key for key in load_templates() if key.startswith(f"{violation.name}-") and key.endswith("/installed")
    ]
    for cause_id in cause_ids:
        if f"{cause_id}/installed" in own_keys:
            return f"{cause_id}/installed"
    return own_keys[0] if len(own_keys) == 1 else "dependency-outside-range"


def dependency_closure(installation: Installation, roots: Iterable[Distribution]) -> set[str]:
    """Return the names of these distributions and of every installed one that they need, at any depth."""
    names: set[str] = set()
    to_visit = list(roots)
    while to_visit:
        distribution = to_visit.pop()
        if distribution.name in names:
            continue
        names.add(distribution.name)
        for requirement in distribution.requirements(installation.version):
            dependency = installation.find(requirement.name)
            if dependency:
                to_visit.append(dependency)
    return names


def find_dependents(installation: Installation, names: Iterable[str]) -> Iterator[Distribution]:
    """Yield each distribution that directly requires a package with one of these canonical names."""
    dependency_names = set(names)
    for distribution in installation.distributions:
        requirements = distribution.requirements(installation.version)
        if any(_name_of(requirement) in dependency_names for requirement in requirements):
            yield distribution


def find_overlapping_tensorflows(installation: Installation) -> list[Distribution]:
    """Return the distributions that wrote into the same `tensorflow` folder, the last installed first.

    The result is empty if only one did.
    """
    last_installed = installation.tensorflow
    if last_installed is None:
        return []
    overwritten = [
        other
        for other in installation.tensorflows
        if other != last_installed
        and other.folder == last_installed.folder
        and not installation.is_metapackage(other)
    ]
    return [last_installed, *overwritten] if overwritten else []


def find_overwritten_by_pip(installation: Installation) -> list[OverwrittenPackage]:
    """Return the compiled packages, of TensorFlow and its dependencies, that pip installed over conda's."""
    if not installation.conda:
        return []
    overwritten = []
    for name in sorted(dependency_closure(installation, installation.tensorflows)):
        distribution = installation.find(name)
        if distribution is None or not installation.contains(distribution.folder):
            continue
        # Anaconda splits some packages in two, such as `numpy` and `numpy-base`.
        packages = [installation.conda[key] for key in (name, f"{name}-base") if key in installation.conda]
        if _replaces_compiled_code(distribution, packages):
            overwritten.append(OverwrittenPackage(distribution, conda_version=packages[0].version))
    return overwritten


def _check_package(
    name: str,
    installed: Distribution | None,
    *,
    caps: Sequence[Cap],
    declared: Sequence[Requirement],
    tensorflow: Distribution,
) -> Violation | None:
    """Compare one package with the caps on it, and with TensorFlow's requirements for it."""
    allowed = SpecifierSet()
    for bound in [cap.requirement for cap in caps] + list(declared):
        allowed &= bound.specifier
    for cap in caps:
        # A cap only limits a package. It does not ask for it to be installed.
        if installed and not _satisfies(installed, cap.requirement):
            return Violation(name, installed, allowed, cap.reason, is_capped=True)
    for requirement in declared:
        if installed is None or not _satisfies(installed, requirement):
            return Violation(
                name, installed, allowed, f"{tensorflow} asks for {name}{requirement.specifier}."
            )
    return None


def _satisfies(distribution: Distribution, requirement: Requirement) -> bool:
    return requirement.specifier.contains(distribution.version, prereleases=True)


def _name_of(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def _replaces_compiled_code(distribution: Distribution, packages: Sequence[CondaPackage]) -> bool:
    """Tell whether these conda packages have compiled code, and the distribution did not come with them."""
    files: list[str] = []
    for package in packages:
        files += package.read_files() or []
    has_compiled_code = any(file.endswith((".so", ".pyd")) for file in files)
    came_from_conda = any(distribution.metadata_path.name in file for file in files)
    return has_compiled_code and not came_from_conda
