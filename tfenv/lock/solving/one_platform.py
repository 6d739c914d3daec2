"""This module locks one platform. It runs the two solvers, and makes their answers agree."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from tfenv.lock.model import Package, PlatformLock, sort_packages
from tfenv.lock.solving.conda_conflicts import wheel_conflict_error
from tfenv.lock.solving.conda_python import list_wheel_needs, make_stand_ins, python_distributions
from tfenv.lock.solving.conda_side import CondaSide
from tfenv.lock.solving.conflicts import explain_conflict
from tfenv.lock.solving.duplicates import remove_duplicates
from tfenv.lock.solving.earlier_pins import EarlierPins
from tfenv.lock.solving.fallbacks import Fallback, find_fallbacks
from tfenv.lock.solving.file_details import complete_file_details
from tfenv.lock.solving.groups import mark_groups
from tfenv.lock.solving.job import SolveJob
from tfenv.lock.solving.later_installs import constraints_for_later_installs
from tfenv.lock.solving.local_folders import list_folder_requirements
from tfenv.lock.solving.more_packages import plan_with_more_packages
from tfenv.lock.solving.one_cuda import Resolution, resolve_with_one_cuda
from tfenv.lock.solving.python_packages import find_needed_names, resolve_python_packages
from tfenv.lock.solving.small_wheel import choose_small_wheel
from tfenv.lock.solving.uv_errors import NoSolution
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.util.markers import marker_holds
from tfenv.util.requirement_lines import parse_requirement_name


class PlatformSolver:
    """The solve of one platform. `first_plan` covers only the request's plain Python packages."""

    def __init__(self, job: SolveJob, first_plan: Plan) -> None:
        self.job = job
        self.first_plan = first_plan
        target = first_plan.target
        kept = job.previous.kept_packages(target.platform)
        self.conda = CondaSide(
            [spec for spec in job.conda_specs if marker_holds(spec.marker, target.platform, target.python)],
            [package for package in kept if package.kind == "conda"],
            job.settings,
            job.progress,
            job.is_team_lock,
        )
        self.folders = list_folder_requirements(job.folders, job.request, target)
        self.stand_ins = [folder.stand_in for folder in self.folders]
        self.fallbacks: list[Fallback] = []  # `lock` finds them, and the caller reports each one once

    def lock(self) -> PlatformLock:
        job = self.job
        folder_lines = [line for folder in self.folders for line in folder.lines]
        group_lines = [line for group in job.request.groups for line in group.packages]
        plan = plan_with_more_packages(self.first_plan, [*folder_lines, *group_lines])
        if self.conda.user_specs:
            (plan, wheels), conda_packages = self._solve_in_turn(plan)
        else:
            (plan, wheels), conda_packages = self._solve_side_by_side(plan)
        self._report_plan_changes(plan)
        self.fallbacks = list(find_fallbacks(job, plan, wheels, self._resolve_quietly))

        constraints = constraints_for_later_installs(plan, wheels)
        if job.request.groups:
            wheels = self._mark_groups(plan, wheels, conda_packages)
        packages = remove_duplicates(plan, self.conda.user_specs, conda_packages, wheels, job.settings)
        packages = job.previous.reuse_entries(packages, plan.target.platform)
        packages = complete_file_details(packages, job.settings)

        from_this_disk = [package.name for package in packages if package.url.startswith("file:")]
        if from_this_disk:
            job.progress.warn(
                f"The lock names a file on this machine for {', '.join(from_this_disk)}. "
                "Other machines must have that file at the same path."
            )
        local_packages = tuple(folder.local for folder in job.folders)
        locked = PlatformLock(plan.target, sort_packages(packages), constraints, local_packages)
        return replace(locked, small_wheel=choose_small_wheel(job, plan, locked))

    def _solve_side_by_side(self, plan: Plan) -> tuple[Resolution, list[Package]]:
        with ThreadPoolExecutor(1) as background:
            conda_solve = background.submit(self.conda.solve, plan)
            # The plan changes if the packages turn out to bring PyTorch or JAX.
            resolution = self._solve_python(plan)
            conda_packages = conda_solve.result()
        if resolution.plan.conda_specs != plan.conda_specs:
            conda_packages = self.conda.solve(resolution.plan)
        return resolution, conda_packages

    def _solve_in_turn(self, plan: Plan) -> tuple[Resolution, list[Package]]:
        """Solve conda's side first, since a Python package may need one of the user's conda packages."""
        conda_packages = self.conda.solve(plan)
        local_names = {stand_in.name for stand_in in self.stand_ins}
        for stand_in in make_stand_ins(self.conda.user_specs, conda_packages, plan):
            if stand_in.name not in local_names:
                self.stand_ins.append(stand_in)
        resolution = self._solve_python(plan)
        if resolution.plan.conda_specs != plan.conda_specs:
            conda_packages = self.conda.solve(resolution.plan)
        return self._agree_on_shared_packages(resolution, conda_packages)

    def _agree_on_shared_packages(
        self, resolution: Resolution, conda_packages: list[Package]
    ) -> tuple[Resolution, list[Package]]:
        """Find versions that suit both sides: first by moving the wheels, and then the conda packages."""
        plan, wheels = resolution
        needs = list_wheel_needs(self.conda.user_specs, conda_packages, wheels)
        unmet = [need for need in needs if not need.is_met_by(wheels)]
        if not unmet:
            return resolution, conda_packages
        narrowed_plan = replace(plan, caps=(*plan.caps, *(need.line for need in needs)))
        try:
            narrowed = self._resolve(narrowed_plan, Progress(), self._apply_previous_lock(plan)[1])
        except NoSolution as failure:
            self.job.progress.detail(failure.explanation)
        else:
            return Resolution(plan, narrowed.packages), conda_packages

        distributions = python_distributions(conda_packages)
        preferred = {distributions[need.name].name: wheels[need.name].version for need in unmet}
        conda_packages = self.conda.solve(plan, preferred)
        for need in list_wheel_needs(self.conda.user_specs, conda_packages, wheels):
            if not need.is_met_by(wheels):
                raise wheel_conflict_error(need, wheels[need.name], plan)
        return resolution, conda_packages

    def _apply_previous_lock(self, plan: Plan) -> tuple[Plan, EarlierPins]:
        return self.job.previous.apply_to(plan, self.job.request.as_of, self.folders)

    def _solve_python(self, plan: Plan) -> Resolution:
        plan, earlier = self._apply_previous_lock(plan)
        try:
            return self._resolve(plan, self.job.progress, earlier)
        except NoSolution as failure:
            origins = self._describe_origins()
            raise explain_conflict(
                failure, plan, self.job.request.as_of, self._resolve_quietly, origins
            ) from None

    def _describe_origins(self) -> dict[str, str]:
        """Say, by name, where each package comes from that is not in the user's plain list."""
        origins = {}
        for group in self.job.request.groups:
            for name in map(parse_requirement_name, group.packages):
                origins[name] = f"{name} is in the group {group.name}."
        for folder in self.folders:
            for name in map(parse_requirement_name, folder.lines):
                origins[name] = f"{name} is a requirement of {folder.metadata.title}."
        for stand_in in self.stand_ins:
            origins[stand_in.name] = (
                f"You have {stand_in.name} {stand_in.version}, from a folder or from conda."
            )
        return origins

    def _resolve(self, plan: Plan, progress: Progress, earlier: EarlierPins) -> Resolution:
        resolve = partial(
            resolve_python_packages,
            settings=self.job.settings,
            progress=progress,
            as_of=self.job.request.as_of,
            earlier=earlier,
            stand_ins=self.stand_ins,
            index=self.job.index,
        )
        return resolve_with_one_cuda(plan, resolve, progress)

    def _resolve_quietly(self, plan: Plan) -> dict[str, Package]:
        """Try a plan with no messages and no preferred versions, to learn whether it can be solved."""
        return self._resolve(plan, Progress(), EarlierPins(same_stack=True)).packages

    def _mark_groups(
        self, plan: Plan, wheels: Mapping[str, Package], conda_packages: Sequence[Package]
    ) -> dict[str, Package]:
        def find_names(lines: Sequence[str]) -> set[str]:
            # The planner adds what a package needs and does not declare.
            selection, _pins = self._apply_previous_lock(plan_with_more_packages(self.first_plan, lines))
            requirements = [*selection.packages, *shared_with_conda]
            return find_needed_names(plan, requirements, wheels, self.job.settings, self.stand_ins)

        # A wheel that takes the place of a conda package must be in every environment.
        shared_with_conda = sorted(wheels.keys() & python_distributions(conda_packages).keys())
        common_lines: list[str] = []
        lines_by_group = {group.name: list(group.packages) for group in self.job.request.groups}
        for folder in self.folders:
            group_names = folder.metadata.local.groups
            if not group_names:
                common_lines += folder.lines
            for name in group_names:
                lines_by_group.setdefault(name, []).extend(folder.lines)
        return mark_groups(wheels, common_lines, lines_by_group, find_names)

    def _report_plan_changes(self, plan: Plan) -> None:
        """Tell of a framework that the first plan did not have, unless the previous lock had it already."""
        progress, target = self.job.progress, plan.target
        known = {(package.name, package.version) for package in self.job.previous.packages(target.platform)}
        found = [build for build in plan.frameworks if build not in self.first_plan.frameworks]
        if found and all((build.name, str(build.version)) in known for build in found):
            return
        if found:
            frameworks = " and ".join(str(build) for build in plan.frameworks)
            progress.note(
                f"Your packages bring {frameworks}, so {target.platform} gets "
                f"CUDA {target.cuda} and cuDNN {target.cudnn}."
            )
            for reason in plan.framework_reasons:
                progress.note(reason)
        for warning in plan.warnings:
            if warning not in self.first_plan.warnings:
                progress.warn(warning)
