"""From plans to a lock."""

import re
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfenv.errors import TfenvError
from tfenv.lock.changes import comparable_line, storable
from tfenv.lock.completion import completed
from tfenv.lock.conda_solver import solve_conda
from tfenv.lock.conflicts import explained
from tfenv.lock.cuda_contents import lacks_jaxlib
from tfenv.lock.model import Lock, Package, PlatformLock
from tfenv.lock.one_cuda import resolve_with_one_cuda
from tfenv.lock.record import identity, in_order
from tfenv.lock.resolver import NoSolution
from tfenv.lock.wheels import TWINS, Earlier, resolve_wheels
from tfenv.network.settings import CHANNEL, Sources, load_sources, without_credentials
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.util.requirement_lines import line_name


def solve(
    request: Request,
    plans: Sequence[Plan],
    progress: Progress,
    *,
    previous: Lock | None = None,
    upgrade: Collection[str] | bool = False,
) -> Lock:
    """The plans share a back end. `previous` keeps its pins, but for the names in `upgrade` (True: all)."""
    upgrading = frozenset(() if isinstance(upgrade, bool) else map(canonicalize_name, upgrade))
    solver = _Solver(request, load_sources(), progress, None if upgrade is True else previous, upgrading)
    plans = sorted(plans, key=lambda plan: plan.target.platform)
    label = f"Resolving packages for {', '.join(plan.target.platform for plan in plans)}"
    with progress.step(label), ThreadPoolExecutor(len(plans)) as pool:
        return Lock(storable(request), tuple(pool.map(solver.lock_platform, plans)))


@dataclass(frozen=True)
class _Solver:
    request: Request
    sources: Sources
    progress: Progress
    previous: Lock | None
    upgrading: frozenset[str]

    def lock_platform(self, plan: Plan) -> PlatformLock:
        parts = self.previous.platforms if self.previous else ()
        old = next((part for part in parts if part.target.platform == plan.target.platform), None)
        kept = [
            one for one in (old.packages if old else ()) if canonicalize_name(one.name) not in self.upgrading
        ]
        kept_conda = [package for package in kept if package.kind == "conda"]
        with ThreadPoolExecutor(1) as pool:
            pending = pool.submit(self._conda_packages, plan, kept_conda)
            # A platform that is new to the lock follows the versions of the others.
            followed, wheels = self._python_packages(plan, old or next(iter(parts), None))
            conda = pending.result()
        if followed.conda_specs != plan.conda_specs:
            conda = self._conda_packages(followed, kept_conda)
        self._report_changed_plan(plan, followed, old)
        plan = followed
        pins = _pins(plan, wheels)
        if plan.target.backend == "conda":
            conda, wheels = self._each_once(plan, conda, wheels)
        # The same file keeps its entry, so that locking behind another mirror changes nothing.
        known = {_content(package): package for package in kept}
        packages = [known.get(_content(package), package) for package in (*conda, *wheels.values())]
        packages = completed(packages, self.sources)
        if local := [package.name for package in packages if package.url.startswith("file:")]:
            self.progress.warn(f"Only a machine with the same local path can install {', '.join(local)}.")
        return PlatformLock(plan.target, in_order(packages), pins)

    def _report_changed_plan(self, plan: Plan, followed: Plan, old: PlatformLock | None) -> None:
        """Tell of a framework that only the resolver could find, unless the earlier lock had it already."""
        had = {(package.name, package.version) for package in old.packages} if old else set()
        news = [build for build in followed.frameworks if (build.name, str(build.version)) not in had]
        if all(build in plan.frameworks for build in news):
            return
        target = followed.target
        self.progress.note(
            f"Your packages bring {' and '.join(map(str, followed.frameworks))}, so {target.platform} gets "
            f"CUDA {target.cuda} and cuDNN {target.cudnn}."
        )
        for reason in followed.framework_reasons:
            self.progress.note(reason)
        for warning in followed.warnings:
            if warning not in plan.warnings:
                self.progress.warn(warning)

    def _conda_packages(self, plan: Plan, kept: list[Package]) -> list[Package]:
        try:
            return solve_conda(plan, self.sources, kept=kept) if plan.conda_specs else []
        except TfenvError as error:
            if plan.target.backend == "conda":
                raise
            target = plan.target
            self.progress.detail(error.context)
            if any(one.name == "python" and one.version.startswith(f"{target.python}.") for one in kept):
                self.progress.warn(f"{error}. The lock keeps the Python that it has for {target.platform}.")
                return kept
            self.progress.warn(
                f"{error}. The lock has no Python from {CHANNEL} for {target.platform}, "
                f"so `create` will need Python {target.python} to be installed there."
            )
            return []

    def _python_packages(self, plan: Plan, model: PlatformLock | None) -> tuple[Plan, dict[str, Package]]:
        """Return the packages, and the plan that they follow."""
        earlier = Earlier()
        if model and self.previous and self.previous.request.as_of == self.request.as_of:
            was, now = model.target, plan.target
            same = (was.tensorflow, was.python, was.platform) == (now.tensorflow, now.python, now.platform)
            from_conda = _distributions(model.conda_packages) if was.backend == "conda" else {}
            listed = (*from_conda.values(), *model.python_packages)
            versions = {str(canonicalize_name(package.name)): package.version for package in listed}
            if lacks_jaxlib(versions, was, plan.packages):
                del versions["jax"]  # that JAX never ran, so its version is not worth keeping
            earlier = Earlier(versions, same, self.upgrading)
            plan = replace(
                plan, packages=tuple(self._at_locked_commit(line, model) for line in plan.packages)
            )

        def attempt(changed: Plan, progress: Progress, earlier: Earlier) -> tuple[Plan, dict[str, Package]]:
            resolve = partial(
                resolve_wheels,
                sources=self.sources,
                progress=progress,
                as_of=self.request.as_of,
                earlier=earlier,
            )
            return resolve_with_one_cuda(changed, resolve, progress)

        try:
            return attempt(plan, self.progress, earlier)
        except NoSolution as failure:
            afresh = Earlier(same_stack=True)
            raise explained(
                failure, plan, self.request.as_of, lambda changed: attempt(changed, Progress(), afresh)[1]
            ) from None

    def _at_locked_commit(self, line: str, model: PlatformLock) -> str:
        """A branch is a range of commits, and the locked one still fits it."""
        asked_before = map(comparable_line, self.previous.request.packages if self.previous else ())
        git = re.search(r"git\+(?P<url>\w+://[^/]*/[^@#\s]*)(?P<revision>@[^#\s]*)?", line)
        if not git or comparable_line(line) not in asked_before:
            return line
        folder = re.search(r"subdirectory=([^&\s]*)", line)
        place = (without_credentials(git["url"]).rstrip("/"), folder[1].strip("/") if folder else "")
        for package in model.python_packages:
            same_place = (package.url.rstrip("/"), package.subdirectory.strip("/")) == place
            if package.commit and same_place and package.name not in self.upgrading:
                return f"{line[: git.end('url')]}@{package.commit}{line[git.end() :]}"
        return line

    def _each_once(
        self, plan: Plan, conda: list[Package], wheels: dict[str, Package]
    ) -> tuple[list[Package], dict[str, Package]]:
        """conda's pip brings setuptools and others that TensorFlow needs too. The resolver's versions win:
        from the channel where it has them, so that conda sees a whole environment, and else as wheels."""

        def differing() -> dict[str, str]:
            shared = {name: one for name, one in _distributions(conda).items() if name in wheels}
            return {
                name: wheels[name].version for name in shared if not _serves(shared[name], wheels[name], plan)
            }

        if wishes := differing():
            conda = solve_conda(plan, self.sources, kept=conda, wishes=wishes)
        displaced = differing()
        conda = [package for package in conda if canonicalize_name(package.name) not in displaced]
        supplied = _distributions(conda)
        return conda, {name: package for name, package in wheels.items() if name not in supplied}


def _distributions(conda: Sequence[Package]) -> dict[str, Package]:
    """The conda packages that install into site-packages."""
    return {
        canonicalize_name(package.name): package
        for package in conda
        if any(depend.partition(" ")[0] == "python" for depend in package.depends)
    }


def _serves(conda: Package, wheel: Package, plan: Plan) -> bool:
    if conda.name != "pip":
        return conda.version == wheel.version
    # Other readers of the lock install its wheels with conda's pip, so any version that is allowed will do.
    lines = (line for line in (*plan.requirements, *plan.caps, *plan.packages) if line_name(line) == "pip")
    return all(Requirement(line).specifier.contains(conda.version) for line in lines)


def _content(package: Package) -> tuple[str, ...]:
    return identity(package), package.filename, package.sha256, package.commit, package.subdirectory


def _pins(plan: Plan, wheels: Mapping[str, Package]) -> tuple[str, ...]:
    """TensorFlow under each of its names, NumPy and CUDA, and the caps."""
    version = str(plan.target.tensorflow)
    exact = dict.fromkeys(TWINS, version)
    stack = {"numpy", *map(line_name, plan.requirements)} - set(plan.always_current)
    for name, package in wheels.items():
        is_shell_content = name.startswith("tensorflow-") and package.version == version
        if name in stack or name.startswith("nvidia-") or is_shell_content:
            exact[name] = package.version
    return (*(f"{name}=={exact[name]}" for name in sorted(exact)), *plan.caps)
