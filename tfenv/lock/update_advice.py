"""This module names the command that updates a faulty lock: in a project, a file or an environment.

Locking again fixes nearly every such lock. For the rest, today's planner refuses the request itself,
so the advice gives the nearest request that it accepts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv import store
from tfenv.host.model import Host
from tfenv.lock.model import Lock, PlatformLock
from tfenv.matrix import load_matrix
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.matrix.versions import nearest_first, series_of
from tfenv.plan.rejection import Rejection
from tfenv.plan.replanning import pin_request_to_target
from tfenv.plan.selection.search import try_select_candidate
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import parse_requirement_name


@dataclass(frozen=True)
class _Alternative:
    """The nearest request that today's planner accepts, and why it refuses the lock's own."""

    reason: str
    request: Request


def advice_for_environment(environment: store.Environment, lock: Lock) -> str:
    is_in_project = environment.record.project is not None
    alternative = _find_alternative(lock)
    if alternative is None:
        command = quote_command(["tfenv", "repair", store.get_name_or_prefix(environment), "--update"])
        whose_lock = "the project's lock" if is_in_project else "its lock"
        return f"Run `{command}`. It updates {whose_lock}, keeps your packages, and rebuilds the environment."
    if is_in_project:
        return _describe_project_edits(lock.request, alternative)
    target = environment.target
    request = _with_tensorflow_series(alternative.request, target)
    request = replace(request, device=target.device, platforms=())
    new_name = store.nearest_valid_name(f"{environment.name}-new")
    command = quote_command(["tfenv", "create", "--name", new_name, *_as_flags(request)])
    return f"{alternative.reason} This builds the nearest environment that works: `{command}`"


def advice_for_project(lock: Lock) -> str:
    alternative = _find_alternative(lock)
    if alternative is None:
        return "Run `tfenv lock` to update it, and commit the result. `tfenv create` then installs it."
    return _describe_project_edits(lock.request, alternative)


def advice_for_file(path: Path, lock: Lock) -> str:
    alternative = _find_alternative(lock)
    if alternative is None:
        command = quote_command(["tfenv", "lock", "--lock", path])
        return f"Run `{command}` to update it."
    target = lock.platforms[0].target
    device = target.device if len(lock.platforms) == 1 else lock.request.device
    request = _with_tensorflow_series(alternative.request, target)
    request = replace(request, platforms=lock.platform_names, device=device, backend=target.backend)
    command = quote_command(["tfenv", "lock", "--output", path, *_as_flags(request)])
    return f"{alternative.reason} This writes the nearest lock that works: `{command}`"


def _with_tensorflow_series(request: Request, target: Target) -> Request:
    """Name the locked series in a request that names no TensorFlow, which would otherwise get the newest."""
    if request.tensorflow:
        return request
    return replace(request, tensorflow=str(series_of(target.tensorflow)))


def _describe_project_edits(request: Request, alternative: _Alternative) -> str:
    nearest = alternative.request
    edits = []
    if nearest.tensorflow != request.tensorflow:
        edits.append(f'set `tf = "{nearest.tensorflow}"`')
    if nearest.python != request.python:
        edits.append("remove `python`")
    for line in request.packages:
        if line in nearest.packages:
            continue
        name = parse_requirement_name(line)
        if name in nearest.packages:
            edits.append(f"replace `{line}` with `{name}`")
        else:
            edits.append(f"remove `{line}`")
    next_steps = "Then run `tfenv lock` and `tfenv create`."
    return f"{alternative.reason} In the project file, {' and '.join(edits)}. {next_steps}"


def _find_alternative(lock: Lock) -> _Alternative | None:
    """Find the nearest accepted request. Return None if the lock's own is accepted, or none near it is."""
    request = lock.request
    known_versions = load_matrix().versions
    # A release that is newer than the matrix cannot be planned offline.
    platforms = [
        platform_lock for platform_lock in lock.platforms if platform_lock.target.tensorflow in known_versions
    ]
    rejection = _find_rejection(platforms, request)
    if rejection is None:
        return None
    locked_series = series_of(platforms[0].target.tensorflow)
    for series in nearest_first(map(series_of, known_versions), locked_series):
        other_series = None if series == locked_series else str(series)
        nearest = _loosen_packages(platforms, request, other_series)
        if _find_rejection(platforms, nearest, other_series) is None:
            if other_series:
                nearest = replace(nearest, tensorflow=other_series, python=None)
            return _Alternative(f"Locking again cannot fix it. {rejection}.", nearest)
    return None  # locking again explains the refusal in full


def _loosen_packages(
    platforms: Sequence[PlatformLock], request: Request, other_series: str | None
) -> Request:
    """Drop the version range of each package that the planner refuses. Leave out one that is part of CUDA."""
    lines = []
    for line in request.packages:
        if _find_rejection(platforms, replace(request, packages=(line,)), other_series) is None:
            lines.append(line)
        elif not cuda_generation(parse_requirement_name(line)):
            lines.append(parse_requirement_name(line))
    return replace(request, packages=tuple(lines))


def _find_rejection(
    platforms: Sequence[PlatformLock], request: Request, other_series: str | None = None
) -> Rejection | None:
    """Plan a request for each platform: with its own TensorFlow and Python, or with another series."""
    for platform_lock in platforms:
        trial = pin_request_to_target(request, platform_lock.target)
        if _has_torch_for_cuda(platform_lock):  # it counts even where it is only behind another package
            trial = replace(trial, packages=(*request.packages, "torch"))
        if other_series:
            trial = replace(trial, tensorflow=other_series, python=None)
        outcome = try_select_candidate(trial, Host(platform_lock.target.platform), load_matrix())
        if isinstance(outcome, Rejection):
            return outcome
    return None


def _has_torch_for_cuda(platform_lock: PlatformLock) -> bool:
    versions = [package.version for package in platform_lock.python_packages if package.name == "torch"]
    return any("+" not in version for version in versions)  # a build such as 2.5.1+cpu brings no CUDA


def _as_flags(request: Request) -> list[str]:
    """Return the words that ask for this request on the command line."""
    single_flags = {
        "--tf": request.tensorflow,
        "--python": request.python,
        "--device": request.device,
        "--backend": request.backend,
        "--driver": request.driver,
        "--glibc": request.glibc,
        "--macos": request.macos,
        "--as-of": request.as_of,
    }
    repeated_flags = {
        "--platform": request.platforms,
        "--gpu": request.gpus,
        "--with": request.packages,
        "--with-conda": request.conda_packages,
    }
    words = []
    for flag, value in single_flags.items():
        if value:
            words += [flag, str(value)]
    for flag, values in repeated_flags.items():
        for item in values:
            words += [flag, item]
    if request.allow_unsupported:
        words.append("--allow-unsupported")
    return words
