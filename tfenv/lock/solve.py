"""This module makes a lock from plans: it solves each platform's conda and Python packages."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv.errors import TfenvError
from tfenv.lock.formats.conda_import import preload_conda_writer
from tfenv.lock.model import Lock, Package, PlatformLock, sort_packages
from tfenv.lock.solving.conda import solve_conda
from tfenv.lock.solving.conflicts import explain_conflict
from tfenv.lock.solving.duplicates import remove_duplicates
from tfenv.lock.solving.earlier_pins import EarlierPins, PreviousLock
from tfenv.lock.solving.file_details import complete_file_details
from tfenv.lock.solving.one_cuda import Resolution, resolve_with_one_cuda
from tfenv.lock.solving.python_packages import resolve_python_packages
from tfenv.lock.solving.uv_errors import NoSolution
from tfenv.lock.staleness import request_without_credentials
from tfenv.matrix.distributions import interchangeable_names
from tfenv.network.settings import CONDA_CHANNEL, NetworkSettings, load_network_settings
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.util.requirement_lines import parse_requirement_name


def solve(
    request: Request,
    plans: Sequence[Plan],
    progress: Progress,
    *,
    previous: Lock | None = None,
    upgrade: Collection[str] | bool = False,
    project_dir: Path | None = None,
) -> Lock:
    """Lock the packages of these plans, which are one for each platform and share a back end.

    The versions of `previous` stay where they still fit, except for the packages named in `upgrade`.
    `upgrade=True` lets every version move. The paths of local packages start at `project_dir`.
    """
    if upgrade is True:
        previous = None
    upgrading = frozenset(() if isinstance(upgrade, bool) else map(canonicalize_name, upgrade))
    solver = _Solver(request, load_network_settings(), progress, PreviousLock(previous, upgrading))
    plans = sorted(plans, key=lambda plan: plan.target.platform)
    platform_names = ", ".join(plan.target.platform for plan in plans)
    with progress.step(f"Resolving packages for {platform_names}"), ExitStack() as stack:
        if plans[0].target.backend == "conda":
            # The caller will write this lock, and this process only waits for its children meanwhile.
            stack.enter_context(preload_conda_writer())
        with ThreadPoolExecutor(len(plans)) as pool:
            platforms = tuple(pool.map(solver.lock_platform, plans))
    return Lock(request_without_credentials(request), platforms)


@dataclass(frozen=True)
class _Solver:
    """What the platforms of one solve have in common."""

    request: Request
    settings: NetworkSettings
    progress: Progress
    previous: PreviousLock

    def lock_platform(self, first_plan: Plan) -> PlatformLock:
        with ThreadPoolExecutor(1) as background:
            conda_solve = background.submit(self._solve_conda, first_plan)
            # The plan changes if the packages turn out to bring PyTorch or JAX.
            plan, python_packages = self._solve_python(first_plan)
            conda_packages = conda_solve.result()
        if plan.conda_specs != first_plan.conda_specs:
            conda_packages = self._solve_conda(plan)
        self._report_found_frameworks(first_plan, plan)

        constraints = _constraints_for_later_installs(plan, python_packages)
        packages = [*conda_packages, *python_packages.values()]
        if plan.target.backend == "conda":
            packages = remove_duplicates(plan, conda_packages, python_packages, self.settings)
        packages = self.previous.reuse_entries(packages, plan.target.platform)
        packages = complete_file_details(packages, self.settings)

        local_names = [package.name for package in packages if package.url.startswith("file:")]
        if local_names:
            self.progress.warn(
                f"Only a machine with the same local path can install {', '.join(local_names)}."
            )
        return PlatformLock(plan.target, sort_packages(packages), constraints)

    def _solve_conda(self, plan: Plan) -> list[Package]:
        if not plan.conda_specs:
            return []
        kept = self.previous.kept_packages(plan.target.platform)
        kept = [package for package in kept if package.kind == "conda"]
        try:
            return solve_conda(plan, self.settings, kept=kept)
        except TfenvError as error:
            if plan.target.backend == "conda":
                raise
            return self._fall_back_for_base_python(plan, kept, error)

    def _fall_back_for_base_python(self, plan: Plan, kept: list[Package], error: TfenvError) -> list[Package]:
        """Warn, and go on with the previous base Python or with none. The pip back end can use any Python."""
        target = plan.target
        self.progress.detail(error.context)
        for package in kept:
            if package.name == "python" and package.version.startswith(f"{target.python}."):
                self.progress.warn(f"{error}. The lock keeps the Python that it has for {target.platform}.")
                return kept
        self.progress.warn(
            f"{error}. The lock has no Python from {CONDA_CHANNEL} for {target.platform}, "
            f"so `create` will need Python {target.python} to be installed there."
        )
        return []

    def _solve_python(self, plan: Plan) -> Resolution:
        as_of = self.request.as_of
        plan, earlier = self.previous.apply_to(plan, as_of)
        try:
            return self._resolve(plan, self.progress, earlier)
        except NoSolution as failure:
            raise explain_conflict(failure, plan, as_of, self._resolve_quietly) from None

    def _resolve(self, plan: Plan, progress: Progress, earlier: EarlierPins) -> Resolution:
        resolve = partial(
            resolve_python_packages,
            settings=self.settings,
            progress=progress,
            as_of=self.request.as_of,
            earlier=earlier,
        )
        return resolve_with_one_cuda(plan, resolve, progress)

    def _resolve_quietly(self, plan: Plan) -> dict[str, Package]:
        """Try a plan with no messages and no preferred versions, to learn whether it can be solved."""
        return self._resolve(plan, Progress(), EarlierPins(same_stack=True)).packages

    def _report_found_frameworks(self, first_plan: Plan, plan: Plan) -> None:
        """Tell of a framework that only the resolver could find, unless the previous lock had it already."""
        target = plan.target
        known = {(package.name, package.version) for package in self.previous.packages(target.platform)}
        found = [build for build in plan.frameworks if build not in first_plan.frameworks]
        if all((build.name, str(build.version)) in known for build in found):
            return
        frameworks = " and ".join(str(build) for build in plan.frameworks)
        self.progress.note(
            f"Your packages bring {frameworks}, so {target.platform} gets "
            f"CUDA {target.cuda} and cuDNN {target.cudnn}."
        )
        for reason in plan.framework_reasons:
            self.progress.note(reason)
        for warning in plan.warnings:
            if warning not in first_plan.warnings:
                self.progress.warn(warning)


def _constraints_for_later_installs(plan: Plan, packages: Mapping[str, Package]) -> tuple[str, ...]:
    """Pin TensorFlow under each of its names, NumPy and CUDA, and add the plan's caps."""
    tensorflow_version = str(plan.target.tensorflow)
    versions = dict.fromkeys(interchangeable_names(), tensorflow_version)
    stack_names = {"numpy", *map(parse_requirement_name, plan.requirements)} - set(plan.always_current)
    for name, package in packages.items():
        # Such as `tensorflow-intel`, which holds the code where `tensorflow` is an empty shell.
        is_part_of_tensorflow = name.startswith("tensorflow-") and package.version == tensorflow_version
        if name in stack_names or name.startswith("nvidia-") or is_part_of_tensorflow:
            versions[name] = package.version
    exact_pins = [f"{name}=={versions[name]}" for name in sorted(versions)]
    return (*exact_pins, *plan.caps)
