"""This module adjusts the pins that are known not to work with a given TensorFlow and Python.

It works offline, from the matrix and `recipes/imports.toml`. `check_pins` finds the rest online.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.model import Planner, VersionChoice
from tfenv.importer.rules import NumpyCeiling, load_rules, matches_any
from tfenv.matrix.add_ons import AddOn, up_to
from tfenv.matrix.frameworks import FRAMEWORK_TITLES
from tfenv.matrix.model import Matrix
from tfenv.matrix.versions import boundary_versions, is_open_ended, ranges_overlap, series_of


def adjust_pins(
    packages: Sequence[Dependency], choice: VersionChoice, matrix: Matrix, planner: Planner
) -> tuple[Dependency, ...]:
    """Return the packages in the same order, each changed as far as this choice of versions requires."""
    adjuster = _PinAdjuster(choice, matrix, planner)
    adjusted = tuple(adjuster.adjust(package) for package in packages)
    if any(map(_crosses_numpy_ceiling, packages, adjusted)):
        return tuple(_unpin_if_tied_to_numpy(package) for package in adjusted)
    return adjusted


def numpy_ceilings_above(package: Dependency) -> list[NumpyCeiling]:
    """Return the ceilings that a NumPy pin stays below, lowest first. Any other package has none."""
    if package.name != "numpy" or package.dropped:
        return []
    ceilings = []
    for ceiling in load_rules().numpy_ceilings:
        breaking_release = min(boundary_versions(ceiling.versions))
        if not ranges_overlap(package.specifier, SpecifierSet(f">={breaking_release}")):
            ceilings.append(ceiling)
    return ceilings


def can_be_installed(name: str, versions: SpecifierSet, choice: VersionChoice) -> bool:
    """Tell whether one of these versions of a package may work with the chosen TensorFlow and Python."""
    ceilings = numpy_ceilings_above(Dependency(name, name=name, specifier=versions))
    if any(choice.tensorflow not in ceiling.tensorflow for ceiling in ceilings):
        return False
    return ranges_overlap(versions, _versions_with_wheels(name, choice.python))


def _versions_with_wheels(name: str, python: Version) -> SpecifierSet:
    """Return the versions of a package that may have a wheel for this Python."""
    first_wheels = load_rules().first_wheels.get(name, {})
    # Older Pythons count too, so that a Python newer than the table gets the table's last bound.
    releases = [release for listed_python, release in first_wheels.items() if listed_python <= python]
    return SpecifierSet(f">={max(releases, default=0)}")


def _crosses_numpy_ceiling(before: Dependency, after: Dependency) -> bool:
    return len(numpy_ceilings_above(after)) < len(numpy_ceilings_above(before))


def _unpin_if_tied_to_numpy(package: Dependency) -> Dependency:
    if matches_any(package.name, load_rules().numpy_dependents) and _has_upper_bound(package):
        return package.unpin("that version does not work with the newer NumPy")
    return package


def _has_upper_bound(package: Dependency) -> bool:
    return not package.dropped and not package.url and not is_open_ended(package.specifier)


def _nearest_part(versions: SpecifierSet, pin: SpecifierSet) -> SpecifierSet:
    """Return the part of a range that is nearest to a pin outside it.

    The resolver takes the newest version, so only a pin below the range needs a narrower one. An open
    range stays whole, because TensorFlow's own requirements may rule out its first series.
    """
    lowest = boundary_versions(versions)[0]
    is_below = not ranges_overlap(pin, SpecifierSet(f">={lowest}"))
    if is_below and not is_open_ended(versions):
        return SpecifierSet(f"=={series_of(lowest)}.*")
    return versions


@dataclass(frozen=True)
class _PinAdjuster:
    """The rules for one choice of versions. A rule that does not apply returns the package that it got."""

    choice: VersionChoice
    matrix: Matrix
    planner: Planner

    def adjust(self, package: Dependency) -> Dependency:
        """Apply the first rule that changes the package, and keep the result within TensorFlow's caps."""
        targets = [plan.target for plan in self.choice.plans]
        if package.dropped or package.url:
            return package
        if not any(package.applies_to(target.platform, target.python) for target in targets):
            return package
        rules = (
            self._move_to_nearest_version,
            self._relax_tensorflow_dependency,
            self._apply_cap,
            self._relax_if_no_wheel,
            self._match_companion,
            self._unpin_framework,
        )
        for rule in rules:
            adjusted = rule(package)
            if adjusted is not package:
                return self._apply_cap(adjusted)
        return package

    def _move_to_nearest_version(self, package: Dependency) -> Dependency:
        """Move a pin of Keras that cannot work with this TensorFlow to the nearest version that can."""
        versions = self._versions_of_own_companion(package)
        if versions is None or ranges_overlap(package.specifier, versions):
            return package
        reason = f"TensorFlow {series_of(self.choice.tensorflow)} works only with {package.name}{versions}"
        return package.with_reason(reason, specifier=_nearest_part(versions, package.specifier))

    def _versions_of_own_companion(self, package: Dependency) -> SpecifierSet | None:
        """Return the versions that fit, if the package is both a companion and a part of TensorFlow."""
        companion = self.matrix.companion(package.name)
        if companion is None or package.name not in load_rules().tensorflow_dependencies:
            return None
        return companion.specifier_for(self.choice.tensorflow)

    def _relax_tensorflow_dependency(self, package: Dependency) -> Dependency:
        """Relax a pin on one of TensorFlow's own dependencies, if the project gets another series."""
        is_dependency = package.name in load_rules().tensorflow_dependencies
        if not (self.choice.is_other_series and is_dependency and _has_upper_bound(package)):
            return package
        if self._is_known_to_fit(package):
            return package
        reason = f"that version was chosen for another TensorFlow than {self.choice.tensorflow}"
        return self._relax(package, reason)

    def _is_known_to_fit(self, package: Dependency) -> bool:
        """Tell whether the matrix vouches for this pin. Of an open range, such as Keras 3, it cannot."""
        versions = self._versions_of_own_companion(package)
        return versions is not None and not is_open_ended(versions)

    def _apply_cap(self, package: Dependency) -> Dependency:
        """Replace a pin that lies outside one of the matrix's caps, such as `protobuf<3.21`, with the cap."""
        tensorflow = self.choice.tensorflow
        for cap in self.matrix.caps_for(tensorflow, tools=True):
            if cap.name == package.name and not ranges_overlap(package.specifier, cap.requirement.specifier):
                reason = f"TensorFlow {tensorflow} works only with {cap.line}"
                return package.with_reason(reason, specifier=cap.requirement.specifier)
        return package

    def _relax_if_no_wheel(self, package: Dependency) -> Dependency:
        """Relax a pin that is too old to have a wheel for this Python."""
        if ranges_overlap(package.specifier, _versions_with_wheels(package.name, self.choice.python)):
            return package
        return self._relax(package, f"that version is not available for Python {self.choice.python}")

    def _match_companion(self, package: Dependency) -> Dependency:
        """Unpin a package such as tensorflow-addons that is tied to another TensorFlow.

        Drop it if no version of it works with this TensorFlow.
        """
        companion = self.matrix.companion(package.name)
        if companion is None:
            return package
        add_on = self.matrix.add_on(package.name)
        if add_on and companion.is_measured:
            return self._match_add_on(package, add_on)
        matching_versions = companion.specifier_for(self.choice.tensorflow)
        pin_matches = bool(matching_versions and ranges_overlap(package.specifier, matching_versions))
        is_outdated = self.choice.is_other_series and not pin_matches
        if not is_outdated and self._planner_refusal(package) is None:
            return package
        unpinned = package.unpin("its version must match TensorFlow's") if package.specifier else package
        refusal = self._planner_refusal(unpinned)
        return unpinned if refusal is None else package.drop(str(refusal))

    def _match_add_on(self, package: Dependency, add_on: AddOn) -> Dependency:
        """Unpin an add-on only if a test shows that its pin fails with the project's new TensorFlow.

        One that failed in every version is kept, because the project may use a part of it that works. It
        gets a version, since the planner then warns and does not refuse.
        """
        failure = add_on.find_failure(package.specifier, self.choice.tensorflow)
        if failure is None:
            return package
        if failure.version and self.choice.is_other_series:
            return package.unpin(f"that version fails with TensorFlow {series_of(self.choice.tensorflow)}")
        if not package.specifier:
            reason = "no version of it passed tfenv's test with this TensorFlow"
            return package.with_reason(reason, specifier=up_to(max(failure.failures)))
        return package

    def _unpin_framework(self, package: Dependency) -> Dependency:
        """Unpin a PyTorch or JAX whose CUDA this TensorFlow cannot share, if another version's will do."""
        is_pinned_framework = package.name in FRAMEWORK_TITLES and bool(package.specifier)
        if not is_pinned_framework or self._planner_refusal(package) is None:
            return package
        unpinned = package.unpin(f"that version needs another CUDA than TensorFlow {self.choice.tensorflow}")
        return unpinned if self._planner_refusal(unpinned) is None else package

    def _relax(self, package: Dependency, reason: str) -> Dependency:
        """Unpin a package. NumPy is instead relaxed only to the lowest ceiling that can work."""
        for ceiling in numpy_ceilings_above(package):
            if can_be_installed(package.name, ceiling.versions, self.choice):
                if package.specifier == ceiling.versions:
                    return package
                return package.with_reason(reason, specifier=ceiling.versions)
        return package.unpin(reason)

    def _planner_refusal(self, package: Dependency) -> BadRequest | None:
        """Return the error that the planner raises for this package, or None if it accepts it."""
        try:
            self.planner(replace(self.choice.request, packages=(package.line,)))
        except BadRequest as refusal:
            return refusal
        return None
