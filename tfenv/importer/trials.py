"""This module resolves an imported project's lines again and again, to learn which of them fit together.

A trial only has to show whether there is a solution. So it starts from the versions of the last one that
succeeded, and it leaves out the steps of a lock that merely choose between solutions.
"""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from tfenv.importer.conflicts import ResolverFailure
from tfenv.importer.dependency import Dependency
from tfenv.importer.model import ImportedProject, Planner
from tfenv.importer.rules import load_rules, matches_any
from tfenv.lock.model import Package, versions_by_name
from tfenv.lock.solving.by_date.plan_packages import find_dated_solution, without_shared_packages
from tfenv.lock.solving.by_date.releases import ReleaseIndex
from tfenv.lock.solving.one_cuda import resolve_with_one_cuda
from tfenv.lock.solving.prefer_wheels import is_from_index, lacks_wheel, resolve_preferring_wheels
from tfenv.lock.solving.python_packages import find_era_versions, make_resolver_input
from tfenv.lock.solving.source_notice import needs_compiler
from tfenv.lock.solving.uv_errors import NO_UPLOAD_TIMES, BuildFailed, NoSolution
from tfenv.lock.solving.uv_resolver import ResolverInput
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.target import Target

_Solution = dict[Target, dict[str, Package]]


class Trials:
    """The trials of one project. Each set of lines is resolved once."""

    def __init__(self, project: ImportedProject, planner: Planner, index: ReleaseIndex) -> None:
        self._project = project
        self._planner = planner
        self._index = index
        self._outcomes: dict[tuple[str, ...], _Solution | ResolverFailure] = {}
        self._era_versions: dict[str, dict[str, str]] = {}  # by platform
        self._last_versions: dict[str, dict[str, str]] = {}

    def try_resolving(self, packages: Sequence[Dependency]) -> ResolverFailure | None:
        """Resolve these packages on each platform, and return the first failure, if any.

        Raise BadRequest if the planner refuses them.
        """
        outcome = self._find_outcome(packages)
        return None if isinstance(outcome, dict) else outcome

    def find_version(self, name: str, packages: Sequence[Dependency]) -> Version | None:
        """Return the version that a name gets among these packages, if they resolve."""
        for chosen in self._find_solution(packages).values():
            if name in chosen:
                return Version(chosen[name].version)
        return None

    def find_compiled_sources(self, packages: Sequence[Dependency]) -> set[str]:
        """Return the names that would have to be compiled to install these packages, if they resolve."""
        names = set()
        for target, chosen in self._find_solution(packages).items():
            for name, package in chosen.items():
                if lacks_wheel(package, target) and needs_compiler(package, target, self._index):
                    names.add(name)
        return names

    def find_heavy_packages(self, packages: Sequence[Dependency]) -> set[str]:
        """Return the very large packages, such as PyTorch, that would come with these, if they resolve."""
        names = {name for chosen in self._find_solution(packages).values() for name in chosen}
        return {name for name in names if matches_any(name, load_rules().too_heavy)}

    def _find_solution(self, packages: Sequence[Dependency]) -> _Solution:
        outcome = self._find_outcome(packages)
        return outcome if isinstance(outcome, dict) else {}

    def _find_outcome(self, packages: Sequence[Dependency]) -> _Solution | ResolverFailure:
        request = replace(self._project, dependencies=tuple(packages)).request
        if request.packages not in self._outcomes:
            plans = self._planner(request)
            try:
                self._outcomes[request.packages] = {plan.target: self._solve(plan) for plan in plans}
            except (NoSolution, BuildFailed) as failure:
                self._outcomes[request.packages] = failure
        return self._outcomes[request.packages]

    def _solve(self, plan: Plan) -> dict[str, Package]:
        packages = resolve_with_one_cuda(plan, self._resolve, Progress()).packages
        self._last_versions[plan.target.platform] = versions_by_name(filter(is_from_index, packages.values()))
        return packages

    def _resolve(self, plan: Plan) -> dict[str, Package]:
        last_versions = self._last_versions.get(plan.target.platform, {})
        inputs = make_resolver_input(plan, self._project.base_request.as_of)
        # conda supplies these, so their source on the package index must not be built.
        from_conda = [package.name for package in self._project.conda_dependencies if not package.dropped]
        inputs = replace(inputs, preferences=last_versions, excluded=(*inputs.excluded, *from_conda))
        if plan.prefer_date:
            preferences = self._find_era_versions(plan, inputs) | last_versions
            try:
                dated_inputs = replace(inputs, preferences=preferences)
                return find_dated_solution(plan, dated_inputs, self._index, locked=last_versions).packages
            except NoSolution as failure:
                if NO_UPLOAD_TIMES not in failure.explanation:
                    raise
        return resolve_preferring_wheels(inputs, self._index.settings)

    def _find_era_versions(self, plan: Plan, inputs: ResolverInput) -> dict[str, str]:
        platform = plan.target.platform
        if plan.era and platform not in self._era_versions:
            versions = find_era_versions(plan, inputs, self._index.settings, Progress())
            self._era_versions[platform] = without_shared_packages(versions, plan)
        return self._era_versions.get(platform, {})
