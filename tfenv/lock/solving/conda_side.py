"""This module solves the conda packages of one platform: the plan's own, and those that the user asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tfenv.errors import TfenvError
from tfenv.lock.conda_specs import CondaSpec
from tfenv.lock.model import Package
from tfenv.lock.solving.conda import NoCondaSolution, find_dependencies, solve_conda
from tfenv.lock.solving.conda_conflicts import explain_conda_conflict, refuse_second_copies
from tfenv.network.rattler import ChildInterrupted
from tfenv.network.settings import CONDA_CHANNEL, NetworkSettings
from tfenv.plan.model import Plan
from tfenv.progress import Progress


@dataclass(frozen=True)
class CondaSide:
    """What the conda solves of one platform have in common."""

    user_specs: Sequence[CondaSpec]  # only those for this platform
    kept: Sequence[Package]  # from the previous lock
    settings: NetworkSettings
    progress: Progress
    is_team_lock: bool  # the lock has other platforms too

    def solve(self, plan: Plan, preferred_versions: Mapping[str, str] | None = None) -> list[Package]:
        if not self.user_specs:
            return self._solve_plan_alone(plan)

        def solve_with(specs: Sequence[CondaSpec], plan: Plan) -> list[Package]:
            return solve_conda(
                plan, self.settings, user_specs=specs, kept=self.kept, preferred_versions=preferred_versions
            )

        try:
            packages = solve_with(self.user_specs, plan)
        except NoCondaSolution as failure:
            self.progress.detail(failure.context)
            raise explain_conda_conflict(
                failure, self.user_specs, plan, solve_with, is_team_lock=self.is_team_lock
            ) from None
        refuse_second_copies(self.user_specs, packages, plan)
        return packages

    def _solve_plan_alone(self, plan: Plan) -> list[Package]:
        if not plan.conda_specs:
            return []
        try:
            return solve_conda(plan, self.settings, kept=self.kept)
        except TfenvError as error:
            if plan.target.backend == "conda" or isinstance(error, ChildInterrupted):
                raise
            return self._fall_back_for_base_python(plan, error)

    def _fall_back_for_base_python(self, plan: Plan, error: TfenvError) -> list[Package]:
        """Warn, and go on with the previous base Python or with none. The pip back end can use any Python."""
        target = plan.target
        self.progress.detail(error.context)
        for package in self.kept:
            if package.name == "python" and package.version.startswith(f"{target.python}."):
                self.progress.warn(f"{error}. The lock keeps the Python that it has for {target.platform}.")
                # The previous lock may also hold conda packages that the user no longer asks for.
                needed = {"python", *find_dependencies("python", self.kept)}
                return [kept for kept in self.kept if kept.name in needed]
        self.progress.warn(
            f"{error}. The lock has no Python from {CONDA_CHANNEL} for {target.platform}, "
            f"so `tfenv create` will need Python {target.python} to be installed there."
        )
        return []
