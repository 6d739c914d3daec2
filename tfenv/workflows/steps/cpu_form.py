"""This module turns a project's lock for the GPU into a lock for the CPU, with the same versions.

The CPU form is solved, and not just filtered, because only a solver knows what else needs NVIDIA's
packages, and because old releases are published under another name for the CPU.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tfenv.cache.solved_locks import find_lock_for_plan, remember_lock
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.lock.model import Lock, PlatformLock
from tfenv.lock.storage import read_lock_for_request, render_lock
from tfenv.matrix import load_matrix
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.plan.replanning import pin_request_to_target
from tfenv.platforms import current_platform
from tfenv.progress import Progress, format_size
from tfenv.request import Request
from tfenv.util.requirement_lines import parse_requirement_name, split_requirement

CPU_FORM_REASON = "Every version comes from the project's lock. What only a GPU needs is left out."

_FRAMEWORK_THAT_NEEDS_CUDA = "torch"  # its usual build for Linux cannot be imported without NVIDIA's wheels


def select_team_platform(lock: Lock) -> PlatformLock:
    """Return the part of a lock whose versions this machine takes. A team need not list every laptop."""
    return lock.find_platform(current_platform()) or lock.platforms[0]


def plan_cpu_form(lock: Lock, host: Host, *, allow_unsupported: bool = False, offline: bool = False) -> Plan:
    """Plan the lock's TensorFlow and Python for this machine's CPU."""
    team_target = select_team_platform(lock).target
    target = replace(team_target, device="cpu", platform=current_platform())
    request = pin_request_to_target(make_cpu_request(lock.request), target)
    request = replace(request, allow_unsupported=allow_unsupported)
    if team_target.platform != target.platform:
        request = replace(request, backend=lock.request.backend)  # each platform has its own default
    # Packages for this machine's newer system could have other versions than the team's.
    return make_plan(request, host, matrix_for(request, offline=offline), portable=True)


def solve_cpu_form(
    lock: Lock, plan: Plan, project_dir: Path | None, progress: Progress, *, offline: bool = False
) -> tuple[Lock, str]:
    """Return the CPU form of a lock, and its text. With no network, take the one that the cache kept."""
    request = make_cpu_request(lock.request)
    if offline:
        return _read_cached_form(lock, plan, request)
    from tfenv.lock.solve import solve  # the solvers are slow to import

    left_out = [line for line in _list_lines(lock.request) if _is_only_for_gpu(line)]
    if left_out:
        progress.note(f"These packages work only with a GPU, so they are left out: {', '.join(left_out)}.")
    cpu_lock = solve(request, (plan,), progress, previous=lock, project_dir=project_dir)
    differences = describe_other_versions(lock, cpu_lock)
    if differences:
        progress.warn(f"These packages differ from the project's lock: {', '.join(differences)}.")
    text = render_lock(cpu_lock)
    remember_lock(plan, request.as_of, text, request=request)
    return cpu_lock, text


def make_cpu_request(request: Request) -> Request:
    """Return a project's request for this machine's CPU, without what only a GPU can use."""
    groups = [replace(group, packages=_select_cpu_lines(group.packages)) for group in request.groups]
    return replace(
        request,
        device="cpu",
        platforms=(),
        gpus=(),
        driver=None,
        packages=_select_cpu_lines(request.packages),
        groups=tuple(groups),
    )


def describe_other_versions(lock: Lock, cpu_lock: Lock) -> list[str]:
    """Return a text for each package that both locks have, in different versions."""
    team_platform, cpu_platform = select_team_platform(lock), select_team_platform(cpu_lock)
    team_versions = {package.qualified_name: package.version for package in team_platform.packages}
    is_same_platform = team_platform.target.platform == cpu_platform.target.platform
    # The system libraries of two platforms are built apart, so their versions say nothing.
    packages = cpu_platform.packages if is_same_platform else cpu_platform.python_packages
    differences = []
    for package in packages:
        team_version = team_versions.get(package.qualified_name, package.version)
        if team_version != package.version:
            differences.append(f"{package.name} {package.version} (not {team_version})")
    return differences


def describe_cpu_choice(platform_lock: PlatformLock) -> str:
    """Tell the user of a machine with no GPU what `create --device cpu` would save on this lock."""
    saved_bytes = _count_cuda_bytes(platform_lock)
    if saved_bytes:
        gain = f"It has the same versions, and is about {format_size(saved_bytes)} smaller."
    elif _has_framework_that_needs_cuda(platform_lock):
        gain = "It has the same versions. It is hardly smaller, because PyTorch needs CUDA's files anyway."
    else:
        gain = "It has the same versions, without CUDA."
    return (
        "This machine has no NVIDIA GPU, but the project is for one, so tfenv installs CUDA too. "
        f"If you will train only on this machine, use `tfenv create --device cpu` instead. {gain}"
    )


def _has_framework_that_needs_cuda(platform_lock: PlatformLock) -> bool:
    return any(package.name == _FRAMEWORK_THAT_NEEDS_CUDA for package in platform_lock.python_packages)


def _count_cuda_bytes(platform_lock: PlatformLock) -> int:
    """Return the size of those packages in a lock that its CPU form does without."""
    target = platform_lock.target
    conda_names: set[str] = set()
    for stack in load_matrix().stacks_for(target.tensorflow, target.platform):
        conda_names.update(spec.split()[0] for spec in stack.conda)
    packages = [package for package in platform_lock.conda_packages if package.name in conda_names]
    if not _has_framework_that_needs_cuda(platform_lock):
        packages += [package for package in platform_lock.python_packages if cuda_generation(package.name)]
    return sum(package.size or 0 for package in packages)


def _read_cached_form(lock: Lock, plan: Plan, request: Request) -> tuple[Lock, str]:
    path = find_lock_for_plan(plan, request.as_of, request=request)
    if path is not None:
        cpu_lock, text = read_lock_for_request(path, request)
        if not describe_other_versions(lock, cpu_lock):
            return cpu_lock, text
    raise BadRequest(
        "tfenv needs the network once, to work out the CPU packages for this project's lock",
        hint="While you are connected, run `tfenv create --device cpu` or `tfenv cache fetch --device cpu`.",
    )


def _list_lines(request: Request) -> list[str]:
    lines = list(request.packages)
    for group in request.groups:
        lines += group.packages
    return lines


def _is_only_for_gpu(line: str) -> bool:
    return cuda_generation(parse_requirement_name(line)) is not None


def _select_cpu_lines(lines: Sequence[str]) -> tuple[str, ...]:
    return tuple(_drop_cuda_extras(line) for line in lines if not _is_only_for_gpu(line))


def _drop_cuda_extras(line: str) -> str:
    """Turn `jax[cuda12]` into `jax`."""
    parts = split_requirement(line)
    extras = tuple(extra for extra in parts.extras if "cuda" not in extra)
    return line if extras == parts.extras else parts._replace(extras=extras).line
