"""Names the command that updates a lock with a known fault: in a project, in a file, or in an environment.

Locking again fixes nearly every such lock. For the rest, today's planner refuses the request itself,
so the advice gives the nearest request that it accepts.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from tfenv import store
from tfenv.host.model import Host
from tfenv.lock.model import Lock, PlatformLock
from tfenv.matrix import load_matrix
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.matrix.records import series_of
from tfenv.matrix.versions import nearest_first
from tfenv.plan.choice import try_request
from tfenv.plan.replanning import held_to
from tfenv.plan.wishes import Obstacle
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import line_name


@dataclass(frozen=True)
class _Refusal:
    reason: str
    nearest: Request


def advice_for_environment(environment: store.Environment, lock: Lock) -> str:
    in_project = environment.record.project is not None
    if refusal := _refusal_of(lock):
        if in_project:
            return _project_edit(lock.request, refusal)
        target = environment.target
        request = replace(_with_release(refusal.nearest, target), device=target.device, platforms=())
        command = ["tfenv", "create", "--name", store.as_name(f"{environment.name}-new"), *_flags(request)]
        return f"{refusal.reason} This builds the nearest environment that works: `{quote_command(command)}`"
    command_line = quote_command(["tfenv", "repair", store.handle_of(environment), "--update"])
    locks = "the project's lock" if in_project else "its lock"
    return f"Run `{command_line}`. It updates {locks}, keeps your packages, and rebuilds the environment."


def advice_for_project(lock: Lock) -> str:
    if refusal := _refusal_of(lock):
        return _project_edit(lock.request, refusal)
    return "Run `tfenv lock` to update it, and commit the result. `tfenv create` then installs it."


def advice_for_file(path: Path, lock: Lock) -> str:
    if refusal := _refusal_of(lock):
        target = lock.platforms[0].target
        platforms = tuple(locked.target.platform for locked in lock.platforms)
        device = target.device if len(platforms) == 1 else lock.request.device
        request = _with_release(refusal.nearest, target)
        request = replace(request, platforms=platforms, device=device, backend=target.backend)
        command = quote_command(["tfenv", "lock", "--output", path, *_flags(request)])
        return f"{refusal.reason} This writes the nearest lock that works: `{command}`"
    return f"Run `{quote_command(['tfenv', 'lock', '--lock', path])}` to update it."


def _with_release(request: Request, target: Target) -> Request:
    return replace(request, tensorflow=request.tensorflow or str(series_of(target.tensorflow)))


def _project_edit(request: Request, refusal: _Refusal) -> str:
    nearest = refusal.nearest
    edits = []
    if nearest.tensorflow != request.tensorflow:
        edits.append(f'set `tf = "{nearest.tensorflow}"`')
    if nearest.python != request.python:
        edits.append("remove `python`")
    for line in request.packages:
        if line not in nearest.packages:
            name = line_name(line)
            edits.append(
                f"replace `{line}` with `{name}`" if name in nearest.packages else f"remove `{line}`"
            )
    return f"{refusal.reason} In tfenv.toml, {' and '.join(edits)}. Then run `tfenv lock` and `tfenv create`."


def _refusal_of(lock: Lock) -> _Refusal | None:
    """Return why the lock's request is refused today, and the nearest one that is not."""
    request, matrix = lock.request, load_matrix()
    # A release that is newer than the matrix cannot be planned offline.
    parts = [locked for locked in lock.platforms if locked.target.tensorflow in matrix.versions]
    obstacle = _obstacle(parts, request.packages, request)
    if obstacle is None:
        return None
    reason = f"Locking again cannot fix it. {obstacle}."
    locked_series = series_of(parts[0].target.tensorflow)
    for series in nearest_first(map(series_of, matrix.versions), locked_series):
        other = None if series == locked_series else str(series)
        lines = []
        for line in request.packages:
            if _obstacle(parts, (line,), request, other) is None:
                lines.append(line)
            elif not cuda_generation(line_name(line)):  # one of NVIDIA's own is simply left out
                lines.append(line_name(line))
        if _obstacle(parts, tuple(lines), request, other) is None:
            nearest = replace(request, packages=tuple(lines))
            if other:
                nearest = replace(nearest, tensorflow=other, python=None)
            return _Refusal(reason, nearest)
    return None  # locking again explains the refusal in full


def _obstacle(
    parts: list[PlatformLock], lines: tuple[str, ...], request: Request, series: str | None = None
) -> Obstacle | None:
    """Plan these packages for each platform: with its own TensorFlow and Python, or with another series."""
    for locked in parts:
        # PyTorch counts even where it is only behind another package.
        brought = [
            one.name for one in locked.python_packages if one.name == "torch" and "+" not in one.version
        ]
        asked = replace(held_to(request, locked.target), packages=(*lines, *brought))
        if series:
            asked = replace(asked, tensorflow=series, python=None)
        outcome = try_request(asked, Host(locked.target.platform), load_matrix())
        if isinstance(outcome, Obstacle):
            return outcome
    return None


def _flags(request: Request) -> list[str]:
    single = {
        "--tf": request.tensorflow,
        "--python": request.python,
        "--device": request.device,
        "--backend": request.backend,
        "--driver": request.driver,
        "--glibc": request.glibc,
        "--as-of": request.as_of,
    }
    words = [word for flag, value in single.items() if value for word in (flag, str(value))]
    for flag, values in {
        "--platform": request.platforms,
        "--gpu": request.gpus,
        "--with": request.packages,
    }.items():
        words += [word for value in values for word in (flag, value)]
    return [*words, "--allow-unsupported"] if request.allow_unsupported else words
