"""This module matches the user's packages to one TensorFlow.

A companion is a package whose version must follow TensorFlow's, such as tensorflow-text. Each one gets the
version that was made for this TensorFlow. A measured add-on is left to `add_ons`. Any other package stays as
the user wrote it.
"""

from collections import deque
from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix import Matrix
from tfenv.matrix.distributions import PLAIN_DISTRIBUTION, is_tensorflow_wheel
from tfenv.matrix.records import Companion, WheelSet
from tfenv.matrix.versions import comma_separated, ranges_overlap, series_of
from tfenv.plan.candidate import MatchedPackages
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.inputs.requirements import UserRequirement, parse_requirements
from tfenv.plan.packages.add_ons import AddOnMatcher
from tfenv.plan.rejection import PlanningStep, Rejection


def match_packages(
    checked: CheckedRequest, wheels: WheelSet, pythons: Sequence[Version], matrix: Matrix
) -> MatchedPackages:
    """Match the request's packages to this TensorFlow, or raise Rejection if one cannot work with it."""
    matcher = _PackageMatcher(wheels, checked, pythons, matrix)
    seen_names = {requirement.name for requirement in checked.packages}

    # Each requirement is queued with the user's line that led to it, which a rejection blames.
    queue = deque((requirement, requirement.line) for requirement in checked.packages)
    while queue:
        requirement, user_line = queue.popleft()
        try:
            matcher.add(requirement)
        except Rejection as rejection:
            rejection.package = user_line
            raise
        for dependency in matcher.add_undeclared_needs(requirement):
            if dependency.name not in seen_names:
                seen_names.add(dependency.name)
                queue.append((dependency, user_line))
    return matcher.matched


class _PackageMatcher:
    """A builder of `MatchedPackages`, which takes one requirement at a time."""

    def __init__(
        self, wheels: WheelSet, checked: CheckedRequest, pythons: Sequence[Version], matrix: Matrix
    ) -> None:
        self.tensorflow = wheels.version
        self.distribution = wheels.distribution
        self.platform = checked.platform
        self.matrix = matrix
        self.matched = MatchedPackages(pythons=list(pythons))
        self.add_ons = AddOnMatcher(self.tensorflow, checked, matrix, self.matched)

    def add(self, requirement: UserRequirement) -> None:
        """Add a requirement to the result, or raise Rejection."""
        if is_tensorflow_wheel(requirement.name):
            raise Rejection(
                PlanningStep.PACKAGES,
                f"{requirement.name} cannot be added as a package: tfenv installs TensorFlow itself",
                "A second copy would overwrite it. Choose the version with `--tf`, "
                "and the CPU or GPU with `--device`.",
            )
        self._check_caps(requirement)
        companion = self.matrix.companion(requirement.name)
        add_on = self.matrix.add_on(requirement.name)
        if companion is None or requirement.specifier is None:
            self.matched.lines.append(requirement.line)
        elif add_on and companion.is_measured:
            self.add_ons.add(add_on, requirement, requirement.specifier)
        else:
            self._add_companion(companion, requirement, requirement.specifier)

    def add_undeclared_needs(self, requirement: UserRequirement) -> list[UserRequirement]:
        """Add the caps that a companion needs and does not declare, and return the packages that it needs."""
        add_on = self.matrix.add_on(requirement.name)
        dependencies = self.add_ons.add_needs(add_on, requirement.specifier) if add_on else []
        for need in self.matrix.needs:
            if (
                need.is_measured
                or need.companion != requirement.name
                or self.tensorflow not in need.tensorflow
            ):
                continue
            dependencies += parse_requirements(need.packages)
            self.matched.caps += need.caps
            additions = comma_separated((*need.packages, *need.caps))
            self.matched.reasons.append(f"{additions}, for {requirement.name}. {need.reason}")
        return dependencies

    def _check_caps(self, requirement: UserRequirement) -> None:
        """Reject a requirement whose every version is one that this TensorFlow cannot work with."""
        if not requirement.specifier or requirement.marker:
            return
        for cap in self.matrix.caps_for(self.tensorflow, tools=True):
            if cap.name != requirement.name:
                continue
            if not ranges_overlap(requirement.specifier, cap.requirement.specifier):
                needs = f"TensorFlow {self.tensorflow} needs {cap.line}"
                message = f"{needs}, but you asked for {requirement.line}"
                raise Rejection(PlanningStep.PACKAGES, message, cap.reason)

    def _add_companion(
        self, companion: Companion, requirement: UserRequirement, requested: SpecifierSet
    ) -> None:
        made_for_tensorflow = companion.specifier_for(self.tensorflow)
        allows_right_version = made_for_tensorflow and ranges_overlap(requested, made_for_tensorflow)
        if requested and not allows_right_version:
            self._add_mismatched_companion(requirement, made_for_tensorflow)
            return
        if made_for_tensorflow is None:
            message = f"No {requirement.name} was made for TensorFlow {series_of(self.tensorflow)}"
            raise Rejection(PlanningStep.PACKAGES, message, companion.reason)

        if not requirement.marker:  # a marker may leave the package out on this platform
            self._check_distribution(companion)
            self._keep_pythons_with_wheels(companion, made_for_tensorflow & requested)
        self.matched.lines.append(requirement.line_limited_to(made_for_tensorflow))
        reason = f"{requirement.name}{made_for_tensorflow}: the version made for this TensorFlow."
        self.matched.reasons.append(reason)

    def _add_mismatched_companion(
        self, requirement: UserRequirement, made_for_tensorflow: SpecifierSet | None
    ) -> None:
        """Give the user the version that they named, with a warning."""
        advice = "No version of it was made for this TensorFlow."
        if made_for_tensorflow:
            advice = f"The right version is {requirement.name}{made_for_tensorflow}."
        self.matched.lines.append(requirement.line)
        self.matched.warnings.append(
            f"{requirement.line} was not made for TensorFlow {self.tensorflow}, so importing it may fail. "
            f"{advice}"
        )

    def _check_distribution(self, companion: Companion) -> None:
        """Reject a companion that would install plain `tensorflow` over the planned distribution."""
        if self.distribution == PLAIN_DISTRIBUTION or companion.requires_tensorflow is None:
            return
        if self.tensorflow in companion.requires_tensorflow:
            raise Rejection(
                PlanningStep.PACKAGES,
                f"{self._describe(companion)} requires `{PLAIN_DISTRIBUTION}`, "
                f"which would overwrite `{self.distribution}`",
            )

    def _keep_pythons_with_wheels(self, companion: Companion, versions: SpecifierSet) -> None:
        """Drop the Pythons that a compiled companion has no wheel for, and reject it if none is left."""
        releases = [row for row in self.matrix.companion_wheels if row.distribution == companion.name]
        if not releases or self.tensorflow in self.matrix.unlisted:
            return  # it is pure Python, or newer than the matrix

        built_for: set[Version] = set()
        for wheels in releases:
            if wheels.version in versions and self.platform in wheels.platforms:
                built_for.update(wheels.platforms[self.platform].pythons)
        subject = self._describe(companion)
        if not built_for:
            raise Rejection(PlanningStep.PACKAGES, f"{subject} is not available for {self.platform}")

        pythons = [python for python in self.matched.pythons if python in built_for]
        if not pythons:
            raise Rejection(
                PlanningStep.PACKAGES,
                f"{subject} does not support Python {comma_separated(self.matched.pythons)}",
                f"It supports Python {comma_separated(sorted(built_for))}.",
            )
        self.matched.pythons = pythons

    def _describe(self, companion: Companion) -> str:
        return f"The {companion.name} for TensorFlow {series_of(self.tensorflow)}"
