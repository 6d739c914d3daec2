"""This module does the job of `tfenv info`: it describes one environment and its packages."""

from dataclasses import dataclass, replace
from pathlib import Path

from tfenv.diagnose.verify.lock_comparison import find_extra_packages
from tfenv.errors import BadRequest
from tfenv.install.editables import find_editables
from tfenv.install.inventory import read_installed_versions
from tfenv.lock.conda_specs import parse_conda_specs
from tfenv.progress import Progress
from tfenv.store import Environment
from tfenv.util.requirement_lines import normalize_name, parse_requirement_name
from tfenv.wiring.project_paths import select_usable_folders
from tfenv.workflows.steps.environments import choose_environment, find_project_of
from tfenv.workflows.steps.resolved_lock import ResolvedLock
from tfenv.workflows.steps.up_to_date import describe_lag


@dataclass(frozen=True, kw_only=True)
class PackageInfo:
    """This is one installed package. The fields are keys of the JSON output."""

    name: str
    version: str
    kind: str  # `conda` or `pip`
    requested: bool = False  # the user asked for it, and it is not only a dependency
    groups: tuple[str, ...] = ()  # the groups that list it
    editable: Path | None = None  # the folder that Python imports it from
    by_hand: bool = False  # the user installed it, and the lock does not have it


@dataclass(frozen=True, kw_only=True)
class EnvironmentInfo:
    """This is what `info` found."""

    environment: Environment
    project: Path | None  # None if it has no project, or if that is no longer where it was
    lag: str | None  # why it is behind its project
    groups: tuple[str, ...] = ()  # those that are installed
    other_groups: tuple[str, ...] = ()  # those that the lock has too
    packages: tuple[PackageInfo, ...] = ()
    small_wheel: bool = False  # its lock takes TensorFlow from `tensorflow-cpu`

    @property
    def import_paths(self) -> tuple[str, ...]:
        """The folders of the user's own code that `create --from` put on Python's search path."""
        project_code = self.environment.record.project_code
        return select_usable_folders(project_code.import_paths) if project_code else ()


def describe_environment(name: str | None, progress: Progress) -> EnvironmentInfo:
    """Describe the environment with this name or folder, or else the project's, or else the newest."""
    environment = choose_environment(name, progress)
    project = find_project_of(environment, progress)
    with progress.step("Reading the installed packages"):
        packages = _list_installed_packages(environment)
    info = EnvironmentInfo(
        environment=environment, project=project, lag=describe_lag(environment, project), packages=packages
    )
    try:
        resolved = ResolvedLock.from_environment(environment)
    except BadRequest as error:
        progress.warn(f"tfenv cannot tell which packages you asked for: {error}.")
        return info

    locked_groups = sorted(group.name for group in resolved.lock.request.groups)
    return replace(
        info,
        groups=tuple(group for group in locked_groups if group in resolved.groups),
        other_groups=tuple(group for group in locked_groups if group not in resolved.groups),
        packages=_mark_origins(packages, resolved),
        small_wheel=resolved.platform_lock.small_wheel is not None,
    )


def _list_installed_packages(environment: Environment) -> tuple[PackageInfo, ...]:
    folders = {editable.name: editable.folder for editable in find_editables(environment.prefix)}
    packages = []
    for (kind, name), version in read_installed_versions(environment.prefix).items():
        folder = folders.get(name) if kind == "pip" else None
        packages.append(PackageInfo(name=name, version=version, kind=kind, editable=folder))
    installed_names = {package.name for package in packages}
    for name in folders.keys() - installed_names:  # `setup.py develop` leaves no version in the environment
        packages.append(PackageInfo(name=name, version="", kind="pip", editable=folders[name]))
    return tuple(sorted(packages, key=lambda package: (package.name, package.kind)))


def _mark_origins(packages: tuple[PackageInfo, ...], resolved: ResolvedLock) -> tuple[PackageInfo, ...]:
    """Return the packages, each with what the lock says about who wanted it."""
    request, platform_lock = resolved.lock.request, resolved.platform_lock
    conda_names = {normalize_name(spec.name) for spec in parse_conda_specs(request.conda_packages)}
    local_names = resolved.local_names
    python_names = {
        resolved.target.distribution,
        *local_names,
        *map(parse_requirement_name, request.packages),
    }
    installed = {(package.kind, package.name): package.version for package in packages}
    extra_keys = {(extra.tool, extra.name) for extra in find_extra_packages(platform_lock, installed)}

    marked = []
    for package in packages:
        name = normalize_name(package.name)
        groups = tuple(
            group.name for group in request.groups if name in map(parse_requirement_name, group.packages)
        )
        is_requested = (
            name in conda_names if package.kind == "conda" else name in python_names or bool(groups)
        )
        is_own_editable = package.editable is not None and name not in local_names
        is_by_hand = is_own_editable or (package.kind, package.name) in extra_keys
        marked.append(replace(package, requested=is_requested, groups=groups, by_hand=is_by_hand))
    return tuple(marked)
