"""This module asks the conda channel for an imported project's conda packages, and changes those it lacks."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from tfenv.errors import BadRequest
from tfenv.importer.conda_lines import move_to_conda
from tfenv.importer.dependency import Dependency
from tfenv.importer.model import ImportedProject, Planner
from tfenv.importer.rules import load_rules, matches_any
from tfenv.lock.conda_specs import parse_conda_specs
from tfenv.lock.solving.conda import solve_conda
from tfenv.lock.solving.conda_conflicts import refuse_second_copies
from tfenv.lock.solving.conda_python import is_python_package
from tfenv.lock.wheel_tags import wheel_rank
from tfenv.network.index_pages import list_file_urls
from tfenv.network.settings import CONDA_CHANNEL, NetworkSettings, load_network_settings
from tfenv.network.uv import default_index
from tfenv.plan.model import Plan
from tfenv.progress import Progress

_PARALLEL_REQUESTS = 8

# A function that tells whether conda can install these packages together.
_CanSolve = Callable[[Sequence[Dependency]], bool]


def check_conda_packages(project: ImportedProject, planner: Planner, progress: Progress) -> ImportedProject:
    """Return the project with conda packages that can be installed together.

    A line of conda's that turns out to be plain Python becomes a wheel, since conda would bring its own
    versions of all that it needs. One that was to be a wheel, and has none, becomes a conda package again.
    """
    if not any(line.from_conda for line in project.dependencies) and not project.conda_dependencies:
        return project
    settings = load_network_settings()
    plans = planner(project.request)
    can_solve = partial(_can_solve, plans=plans, settings=settings)

    with progress.step("Checking the project's conda packages"):
        conda_lines, wheel_lines = [], []
        for line in project.conda_dependencies:
            if _is_plain_python(line, plans[0], settings):
                wheel_lines.append(replace(line, conda_name=""))
            else:
                conda_lines.append(line)
        conda_lines = _fit_together(conda_lines, can_solve)

        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            needs_compiler = partial(_needs_compiler, plans=plans, settings=settings)
            verdicts = list(pool.map(needs_compiler, project.dependencies))
        kept_lines = []
        for line, has_no_wheel in zip(project.dependencies, verdicts, strict=True):
            moved = move_to_conda(line) if has_no_wheel else line
            if moved.conda_name and can_solve([*conda_lines, moved]):
                conda_lines.append(replace(moved, reasons=()))
            else:
                kept_lines.append(line)
    return replace(project, dependencies=(*kept_lines, *wheel_lines), conda_dependencies=tuple(conda_lines))


def _is_plain_python(line: Dependency, plan: Plan, settings: NetworkSettings) -> bool:
    """Tell whether a conda line has a wheel with no compiled code, and is not a program of the same name."""
    rules = load_rules()
    if line.dropped or not line.from_conda or matches_any(line.name, rules.conda_libraries):
        return False
    if line.name in rules.conda_only or line.name in rules.conda_programs.values():
        return False
    if not any(wheel.endswith("-none-any.whl") for wheel in _list_wheels(line.name, settings)):
        return False
    try:
        packages = solve_conda(plan, settings, user_specs=parse_conda_specs([line.conda_name]))
    except BadRequest:
        return True  # it is from another channel, and the wheel is the only way to get it
    return any(package.name == line.conda_name and is_python_package(package) for package in packages)


def _fit_together(lines: Sequence[Dependency], can_solve: _CanSolve) -> list[Dependency]:
    """Keep each line that conda can install beside those before it. Unpin the others, or else drop them."""
    if can_solve(lines):
        return list(lines)
    fitted: list[Dependency] = []
    for line in lines:
        unpinned = line.unpin(f"{CONDA_CHANNEL} has no build of that version that fits")
        if line.dropped or can_solve([*fitted, line]):
            fitted.append(line)
        elif line.specifier and can_solve([*fitted, unpinned]):
            fitted.append(unpinned)
        else:
            fitted.append(
                line.drop(f"{CONDA_CHANNEL} has no build that fits; if pip has it, `--with` adds it")
            )
    return fitted


def _can_solve(lines: Sequence[Dependency], *, plans: Sequence[Plan], settings: NetworkSettings) -> bool:
    lines = [line for line in lines if not line.dropped]
    if not lines:
        return True
    for plan in plans:
        target = plan.target
        specs = parse_conda_specs(
            line.line for line in lines if line.applies_to(target.platform, target.python)
        )
        try:
            refuse_second_copies(specs, solve_conda(plan, settings, user_specs=specs), plan)
        except BadRequest:
            return False
    return True


def _needs_compiler(line: Dependency, plans: Sequence[Plan], settings: NetworkSettings) -> bool:
    """Tell whether a line of conda's is a compiled package with no wheel for this Python, in any version."""
    if not line.from_conda or line.dropped or line.url:
        return False
    wheels = _list_wheels(line.name, settings)
    if not wheels:
        return False
    return not all(any(wheel_rank(wheel, plan.target) is not None for wheel in wheels) for plan in plans)


def _list_wheels(name: str, settings: NetworkSettings) -> list[str]:
    with settings.open_session(retries=3) as session:
        filenames = list_file_urls(session, settings.index or default_index(), name)
    return [filename for filename in filenames if filename.endswith(".whl")]
