"""What `create` has been asked for, before any solving: a request, a lock file, or a project."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfenv import store
from tfenv.cache.solved_locks import remember_lock, remembered_for_request, remembered_lock
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.lock.model import Lock
from tfenv.lock.storage import read_lock
from tfenv.matrix import load_matrix
from tfenv.matrix.frameworks import TITLES
from tfenv.matrix.upstream import matrix_for
from tfenv.plan.locked_target import check_target
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.project.file import Project
from tfenv.request import Request
from tfenv.store import Environment
from tfenv.util.requirement_lines import merge_lines
from tfenv.workflows import blueprint as blueprints
from tfenv.workflows.blueprint import Blueprint


@dataclass(frozen=True)
class Wanted:
    plan: Plan
    blueprint: Callable[[Sequence[str]], Blueprint]  # given extra packages; this may solve
    is_met_by: Callable[[Environment], bool]
    project: Project | None = None
    lock_files: Mapping[Path, str] = field(default_factory=dict)  # a project's locks, still to be written
    source: Lock | None = None  # the stored lock that it installs, if it is not solved now
    source_file: Path | None = None  # where `--lock` named it

    def default_name(self) -> str:
        target = self.plan.target
        if self.project is None:
            return f"tf{target.tensorflow.major}.{target.tensorflow.minor}-{target.device}"
        name = store.as_name(self.project.name)
        directory = store.real_path(self.project.directory)
        taken = store.environment_at(store.named_prefix(name))
        if taken and taken.record.project != str(directory):
            return f"{name}-{store.path_key(directory)[:6]}"
        return name


def from_request(
    request: Request, host: Host, progress: Progress, *, offline: bool, project: Project | None
) -> Wanted:
    """With a project whose request the flags have changed, its pins are kept and its files left alone."""
    plan = _local_plan(request, host)

    def blueprint(extras: Sequence[str]) -> Blueprint:
        whole = replace(request, packages=merge_lines(request.packages, extras))
        whole_plan = _local_plan(whole, host) if extras else plan
        if offline:
            return replace(_remembered(whole, whole_plan, host), extras=tuple(extras))
        solved = blueprints.from_plan(whole, whole_plan, progress, _earlier_lock(project, plan))
        remember_lock(whole_plan, request.as_of, solved.text)
        return replace(solved, extras=tuple(extras))

    def is_met_by(environment: Environment) -> bool:
        lock = read_lock(environment.lockfile)
        built_for = lock.request
        has_packages = set(request.packages) <= set(built_for.packages)
        return _has_stack_of(plan, lock) and built_for.as_of == request.as_of and has_packages

    return Wanted(plan, blueprint, is_met_by)


def from_blueprint(
    locked: Blueprint,
    source: str,
    host: Host,
    progress: Progress,
    *,
    allow_unsupported: bool,
    project: Project | None = None,
    lock_files: Mapping[Path, str] | None = None,
) -> Wanted:
    target = locked.locked.target
    warnings = check_target(target, host, load_matrix(), allow_unsupported=allow_unsupported)
    reasons = (f"Every version comes from {source}.",)
    return Wanted(
        Plan(target, (), (), packages=locked.lock.request.packages, reasons=reasons, warnings=warnings),
        lambda extras: blueprints.with_extras(locked, extras, progress, host) if extras else locked,
        lambda environment: environment.record.origin == locked.origin,
        project,
        lock_files or {},
        source=locked.lock,
        source_file=None if project else Path(source),
    )


def _has_stack_of(plan: Plan, lock: Lock) -> bool:
    """Beside PyTorch or JAX, the CUDA and cuDNN that the solver settled on may differ from the plan's."""
    for locked in lock.platforms:
        target = locked.target
        if any(package.name in TITLES for package in locked.python_packages):
            target = replace(target, cuda=plan.target.cuda, cudnn=plan.target.cudnn)
        if target == plan.target:
            return True
    return False


def _local_plan(request: Request, host: Host) -> Plan:
    plan = make_plan(request, host, matrix_for(request))
    if plan.target.platform != current_platform():
        raise BadRequest(
            f"An environment for {plan.target.platform} cannot be built on {current_platform()}",
            hint=f"Leave `--platform` out, or run `tfenv lock --platform {plan.target.platform}`.",
        )
    return plan


def _remembered(request: Request, plan: Plan, host: Host) -> Blueprint:
    path = remembered_lock(plan, request.as_of) or remembered_for_request(request, plan.target)
    if path is None:
        raise BadRequest(
            "`--offline` needs a lock, and the cache holds none for this request",
            hint="Run `tfenv lock` and `tfenv cache fetch` while connected, then add `--lock FILE`.",
        )
    found = blueprints.from_lock(replace(read_lock(path), request=request))
    check_target(found.locked.target, host, load_matrix(), allow_unsupported=request.allow_unsupported)
    return found


def _earlier_lock(project: Project | None, plan: Plan) -> Lock | None:
    found = project and blueprints.lock_for_this_machine(blueprints.project_locks(project.directory))
    return found[1] if found and found[1].platforms[0].target.tensorflow == plan.target.tensorflow else None
