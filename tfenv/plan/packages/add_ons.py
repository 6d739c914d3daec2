"""This module chooses the version of an add-on, such as transformers, from what was measured.

It differs from a companion of the recipes in what it knows. A measurement shows that a few versions work or
fail, and says nothing about older ones. So an add-on gets only an upper limit, and an old pin stays as it is.
"""

from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix import Matrix
from tfenv.matrix.add_ons import AddOn, up_to
from tfenv.matrix.records import AddOnNeeds, AddOnResult
from tfenv.matrix.versions import (
    allows_series,
    comma_separated,
    is_open_ended,
    parse_version_range,
    ranges_overlap,
    series_of,
)
from tfenv.plan.candidate import MatchedPackages
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.inputs.requirements import UserRequirement, parse_requirements
from tfenv.plan.rejection import PlanningStep, Rejection
from tfenv.request import Request


class AddOnMatcher:
    """A helper that adds measured add-ons to the packages of one TensorFlow."""

    def __init__(
        self, tensorflow: Version, checked: CheckedRequest, matrix: Matrix, matched: MatchedPackages
    ) -> None:
        self.tensorflow = tensorflow
        self.series = series_of(tensorflow)
        self.checked = checked
        self.matrix = matrix
        self.matched = matched

    def add(self, add_on: AddOn, requirement: UserRequirement, requested: SpecifierSet) -> None:
        """Add an add-on with its upper limit, or raise Rejection if no version works."""
        if not requested and not requirement.marker:  # a marker may leave the package out on this platform
            self._check_some_version_works(add_on)
        failure = add_on.find_failure(requested, self.tensorflow)
        if failure:
            self.matched.warnings.append(self._describe_failure(add_on, requirement, failure))
        elif not requested and add_on.is_doubtful(self.tensorflow):
            self.matched.warnings.append(self._describe_doubt(add_on))

        ceiling = self._choose_ceiling(add_on, requested)
        if ceiling is None:
            self.matched.lines.append(requirement.line)
            return
        self.matched.lines.append(requirement.line_limited_to(up_to(ceiling)))
        self.matched.reasons.append(f"{add_on.name}{up_to(ceiling)}: {self._explain(add_on, ceiling)}.")

    def add_needs(self, add_on: AddOn, requested: SpecifierSet | None) -> list[UserRequirement]:
        """Add the add-on's caps, variables and limit on Python, and return the packages that it needs."""
        needs = self._keep_usable(add_on.needs_for(self.tensorflow, requested))
        self.matched.caps += needs.caps
        if needs.packages or needs.caps:
            additions = comma_separated((*needs.packages, *needs.caps))
            self.matched.reasons.append(f"{additions}, for {add_on.name}. Its test needed that.")
        for variable in needs.variables:
            self.matched.reasons.append(
                f"{variable}, for {add_on.name}. An environment that tfenv builds sets "
                "this variable, unless you have set it. Anywhere else, set it yourself."
            )
        if needs.newest_python:
            self._limit_python(needs.newest_python)
        return list(parse_requirements(needs.packages))

    def _check_some_version_works(self, add_on: AddOn) -> None:
        """Reject a series in which every version failed, and a doubtful one if a proven one is allowed."""
        before, after = add_on.neighbours(self.tensorflow)
        if after is None or after.version:
            return
        has_proven_series = before and before.version and _allows(self.checked.request, before.series)
        if after.series == self.series or has_proven_series:
            message = f"tfenv found no {add_on.name} that works with TensorFlow {after.series}"
            lines = [_describe_error(after, SpecifierSet())]
            if after.failures and max(after.failures) < add_on.history.get(after.series, Version("0")):
                lines.append("The requirements of the newer versions cannot be met there.")
            lines.append(_describe_working_series(add_on))
            lines.append("If you name a version, tfenv installs it anyway.")
            raise Rejection(PlanningStep.PACKAGES, message, "\n".join(filter(None, lines)))

    def _choose_ceiling(self, add_on: AddOn, requested: SpecifierSet) -> Version | None:
        """Return the limit to add to the user's range, or None if it would remove nothing or all."""
        ceilings = [add_on.tested_ceiling(self.tensorflow)]
        # The user's own date or upper bound says more than a guess from TensorFlow's dates.
        request = self.checked.request
        if is_open_ended(requested) and not (request.as_of or request.prefer_date):
            ceilings.insert(0, add_on.likely_ceiling(self.tensorflow))
        for ceiling in filter(None, ceilings):
            has_newer = ranges_overlap(requested, SpecifierSet(f">{ceiling}"))
            if has_newer and ranges_overlap(requested, up_to(ceiling)):
                return ceiling
        return None

    def _explain(self, add_on: AddOn, ceiling: Version) -> str:
        for result in add_on.neighbours(self.tensorflow):
            if result and result.version == ceiling:
                return f"this version passed tfenv's test with TensorFlow {result.series}"
        return f"the version from the time of TensorFlow {self.series}"

    def _describe_failure(self, add_on: AddOn, requirement: UserRequirement, failure: AddOnResult) -> str:
        error = _describe_error(failure, requirement.specifier or SpecifierSet())
        ceiling = add_on.likely_ceiling(self.tensorflow)
        if failure.version and ceiling:
            advice = f"The right version is {add_on.name}{up_to(ceiling)}."
        else:
            advice = _describe_working_series(add_on)
        return f"{requirement.line} is not likely to work with TensorFlow {self.series}. {advice} {error}"

    def _describe_doubt(self, add_on: AddOn) -> str:
        failed = [row.series for row in add_on.neighbours(self.tensorflow) if row and row.version is None]
        return (
            f"{add_on.name} was not tested with TensorFlow {self.series}, and tfenv found no version of it "
            f"that works with {failed[0]}. {_describe_working_series(add_on)}"
        )

    def _keep_usable(self, needs: AddOnNeeds) -> AddOnNeeds:
        """Leave out a package that this TensorFlow does not have, and a cap that a user's pin contradicts."""
        packages = []
        for package in parse_requirements(needs.packages):
            companion = self.matrix.companion(package.name)
            if companion is None or companion.specifier_for(self.tensorflow) is not None:
                packages.append(package.line)
        caps = [cap.line for cap in parse_requirements(needs.caps) if not self._is_contradicted(cap)]
        return replace(needs, packages=tuple(packages), caps=tuple(caps))

    def _is_contradicted(self, cap: UserRequirement) -> bool:
        pins = [own.specifier for own in self.checked.packages if own.name == cap.name and own.specifier]
        return any(not ranges_overlap(pin, cap.specifier or SpecifierSet()) for pin in pins)

    def _limit_python(self, newest: Version) -> None:
        """Prefer the Python that the test used. If only newer ones are left, the resolver must judge."""
        pythons = [python for python in self.matched.pythons if python <= newest]
        if pythons:
            self.matched.pythons = pythons


def _allows(request: Request, series: Version) -> bool:
    if request.tensorflow is None:
        return True
    versions = parse_version_range(request.tensorflow)
    return versions is not None and allows_series(versions, series)


def _describe_error(result: AddOnResult, requested: SpecifierSet) -> str:
    """Quote the error of the newest failed version that the user allows, or else of the newest of all."""
    if not result.failures:
        return ""
    version = max(requested.filter(result.failures), default=max(result.failures))
    return f"In tfenv's test with TensorFlow {result.series}, {version} failed: {result.failures[version]}"


def _describe_working_series(add_on: AddOn) -> str:
    if not add_on.working_series:
        return "It failed with every TensorFlow that was tested."
    return f"It works with TensorFlow {comma_separated(add_on.working_series)}."
