"""This module works out which TensorFlow, Python and CUDA a project's file asks for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.importer.dependency import ANY_VERSION, Dependency
from tfenv.importer.rules import load_rules
from tfenv.matrix.distributions import is_cpu_only, tensorflow_distributions
from tfenv.matrix.model import Matrix
from tfenv.matrix.versions import allows_series, boundary_versions, ranges_overlap, series_of

# TensorFlow has wheels for every Python that it supports here, so this platform gives the full list.
_BEST_SERVED_PLATFORM = "linux-64"


@dataclass(frozen=True)
class StatedVersions:
    """The versions that a project allows. An empty specifier means that its file does not say."""

    tensorflow: SpecifierSet
    python: SpecifierSet
    cuda: SpecifierSet
    built_for_python: Version | None  # the Python that most of its wheels or conda builds were made for
    tensorflow_lines: tuple[Dependency, ...]  # those that count on the platform, by precedence
    mentioned_python: SpecifierSet = field(default_factory=SpecifierSet)  # from a README, for example

    @property
    def is_cpu_only(self) -> bool:
        """Whether the project names TensorFlow only by a build for the CPU, such as `tensorflow-cpu`."""
        return bool(self.tensorflow_lines) and all(is_cpu_only(line.name) for line in self.tensorflow_lines)


def names_tensorflow(dependency: Dependency) -> bool:
    """Return whether the line asks for TensorFlow, under any of its distribution names."""
    return dependency.name in tensorflow_distributions()


def requires_tensorflow(dependencies: Sequence[Dependency]) -> bool:
    """Return whether these lines ask for TensorFlow, and not only as an option."""
    return any(names_tensorflow(line) and not line.optional_group for line in dependencies)


def names_python(dependency: Dependency) -> bool:
    """Return whether the line asks for Python itself."""
    return dependency.name == "python"


def find_stated_versions(dependencies: Sequence[Dependency], platform: str, matrix: Matrix) -> StatedVersions:
    """Return the versions that the lines of a project allow on this platform."""
    python_lines = [line for line in dependencies if names_python(line) and not line.dropped]
    python = allowed_versions(python_lines, keep_patch=False)

    tensorflow_lines = _select_tensorflow_lines(dependencies, platform, _likely_python(python, matrix))
    if tensorflow_lines:
        tensorflow = allowed_versions(tensorflow_lines, keep_patch=True)
    else:
        tensorflow = _infer_tensorflow_series(dependencies)

    cuda_lines = [line for line in dependencies if line.name in load_rules().cuda_names]
    return StatedVersions(
        tensorflow=tensorflow,
        python=python,
        cuda=allowed_versions(cuda_lines, keep_patch=False),
        built_for_python=_commonest_build_python(dependencies),
        tensorflow_lines=tuple(tensorflow_lines),
    )


def allowed_versions(lines: Sequence[Dependency], *, keep_patch: bool) -> SpecifierSet:
    """Return the versions that all these lines allow, ignoring a line that contradicts an earlier one.

    Without `keep_patch`, an exact pin such as `==3.8.10` allows its whole series.
    """
    allowed = ANY_VERSION
    for line in lines:
        clauses = [_widen_clause(str(clause), keep_patch=keep_patch) for clause in line.specifier]
        specifier = SpecifierSet(",".join(clauses))
        if ranges_overlap(allowed, specifier):
            allowed &= specifier
    return allowed


def _widen_clause(clause: str, *, keep_patch: bool) -> str:
    """Return a clause as its author meant it, and as an index can satisfy it.

    People write `==1.15` for the series, and no index has their nightly or their local build.
    """
    is_exact = clause.startswith("==") and not clause.endswith("*")
    if not is_exact:
        return clause.partition("+")[0]
    version = Version(clause.lstrip("="))
    if keep_patch and len(version.release) > 2 and not version.is_prerelease:
        return f"=={version.base_version}"
    series = ".".join(str(number) for number in version.release[:2])
    return f"=={series}.*"


def _likely_python(allowed: SpecifierSet, matrix: Matrix) -> Version:
    """Return the Python to evaluate markers with: the newest that the project allows, else the oldest."""
    pythons: set[Version] = set()
    for tensorflow in matrix.versions:
        pythons.update(matrix.pythons(tensorflow, _BEST_SERVED_PLATFORM))
    allowed_pythons = [python for python in pythons if allows_series(allowed, python)]
    return max(allowed_pythons, default=min(pythons))


def _select_tensorflow_lines(
    dependencies: Sequence[Dependency], platform: str, python: Version
) -> list[Dependency]:
    """Return the lines that decide which TensorFlow this platform gets, by precedence.

    A line for another platform, or an optional one, counts only if there is no better.
    """
    lines = [line for line in dependencies if names_tensorflow(line)]
    applicable_lines = [line for line in lines if line.applies_to(platform, python)]
    if applicable_lines:
        lines = applicable_lines
    required_lines = [line for line in lines if not line.optional_group]
    if required_lines:
        lines = required_lines
    names_by_precedence = list(tensorflow_distributions())
    return sorted(lines, key=lambda line: names_by_precedence.index(line.name))


def _infer_tensorflow_series(dependencies: Sequence[Dependency]) -> SpecifierSet:
    """Return the series that a pin such as `tensorflow-estimator==2.5.0` reveals, or else any version."""
    for dependency in dependencies:
        is_pinned = any(clause.operator == "==" for clause in dependency.specifier)
        if is_pinned and dependency.name in load_rules().series_witnesses:
            lowest_version = min(boundary_versions(dependency.specifier))
            return SpecifierSet(f"=={series_of(lowest_version)}.*")
    return ANY_VERSION


def _commonest_build_python(dependencies: Sequence[Dependency]) -> Version | None:
    counts = Counter(line.built_for_python for line in dependencies if line.built_for_python)
    return max(counts, key=lambda python: counts[python], default=None)
