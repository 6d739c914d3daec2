"""This module solves a plan's conda packages. rattler does the work, in `conda_child`."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from tfenv.errors import BadRequest, TfenvError
from tfenv.lock.conda_specs import CondaSpec, constraints_against_overlaps, is_cuda_package, match_conda_spec
from tfenv.lock.mirrors import default_channel
from tfenv.lock.model import Package
from tfenv.lock.solving.conda_child import SolvedRecord, SolveTask, solve_task
from tfenv.lock.tool_errors import NetworkFailure, explain_network_failure
from tfenv.lock.wheel_tags import oldest_os_version
from tfenv.network.credentials import without_credentials
from tfenv.network.outages import has_outage, remember_outage
from tfenv.network.rattler import ChildFailed, ChildInterrupted, call_in_child
from tfenv.network.rattler_routes import Route, run_on_route
from tfenv.network.settings import CONDA_CHANNEL, NetworkSettings
from tfenv.plan.model import Plan
from tfenv.platforms import system_of
from tfenv.util.paths import cache_dir

_RETRY_TIMEOUT_FACTOR = 20  # a channel's listing is tens of megabytes
_DEFAULT_CHANNEL = ""  # as in `Package.index`


class NoCondaSolution(BadRequest):
    """The conda packages cannot all be installed. `context` is the solver's explanation."""


def solve_conda(
    plan: Plan,
    settings: NetworkSettings,
    *,
    user_specs: Sequence[CondaSpec] = (),
    kept: Sequence[Package] = (),
    preferred_versions: Mapping[str, str] | None = None,
) -> list[Package]:
    """Solve on the first of the user's mirrors that works.

    The `kept` packages stay where they fit. Each preferred version is taken if the channel has it.
    """
    specs = [*plan.conda_specs, *map(str, user_specs)]
    task = SolveTask(
        channel=CONDA_CHANNEL,
        platform=plan.target.platform,
        specs=specs,
        constraints=_caps_as_constraints(plan) if user_specs else [],
        virtual_packages=_virtual_packages(plan),
        kept_files={package.name: package.filename for package in kept},
        preferred_versions=dict(preferred_versions or {}),
        cache_folder=str(cache_dir() / "repodata"),
        verify_tls=settings.verify_conda,
        timeout=round(settings.timeout),
    )
    channels = _list_channels(settings)
    errors = []
    lacking_channels: list[str] = []
    for channel in channels:
        solve = partial(_solve_on_channel, task, channel, check_overlaps=bool(user_specs))
        try:
            packages = run_on_route(solve, channel, settings)
        except ChildInterrupted:
            raise
        except ChildFailed as failure:
            error = _explain_failure(failure, plan, settings)
        else:
            _report_lacking_channels(lacking_channels, channel, settings)
            return packages
        errors.append(error)
        if isinstance(error, NoCondaSolution):
            lacking_channels.append(channel)
        if isinstance(error, NetworkFailure) and len(channels) > 1:
            _report_unread_channel(channel, error, settings)
    # If one mirror is down, what another says of the packages is of more use.
    raise next((error for error in errors if isinstance(error, NoCondaSolution)), errors[0])


def plan_has_conda_cuda(plan: Plan) -> bool:
    """Tell whether the plan takes CUDA from conda, and not from wheels."""
    return any(is_cuda_package(line.partition(" ")[0]) for line in plan.conda_specs)


def find_dependencies(root: str, packages: Sequence[Package]) -> set[str]:
    """Return the names of all that a conda package needs, directly or through others."""
    depends = {package.name: package.depends for package in packages}
    found: set[str] = set()
    queue = [root]
    while queue:
        names = {spec.partition(" ")[0] for spec in depends.get(queue.pop(), ())}
        queue += names - found
        found |= names
    return found


def _list_channels(settings: NetworkSettings) -> list[str]:
    """Return the mirrors to try. One that is down is left out, unless they all are."""
    channels = settings.channels or (_DEFAULT_CHANNEL,)
    return [channel for channel in channels if not has_outage(channel)] or list(channels)


def _report_unread_channel(channel: str, failure: NetworkFailure, settings: NetworkSettings) -> None:
    if "could not find subdir" not in failure.context:  # such a mirror may still have other platforms
        remember_outage(channel)
    settings.progress.detail(failure.context)
    settings.warn_of_skipped(channel, f"tfenv relies on the other mirrors of {CONDA_CHANNEL}")


def _report_lacking_channels(channels: Sequence[str], used_channel: str, settings: NetworkSettings) -> None:
    """Warn of each mirror that was passed over. A company may have left packages out on purpose."""
    for channel in channels:
        sentence = f"tfenv takes the conda packages from {used_channel}, since some are missing on {channel}."
        settings.warn_of_mirror(channel, sentence)


def _caps_as_constraints(plan: Plan) -> list[str]:
    """Return the plan's caps for conda, so that it takes a gdal that is built for TensorFlow's NumPy."""
    specs = map(match_conda_spec, plan.caps)
    return [str(spec) for spec in specs if spec and spec.versions and not spec.marker]


def _solve_on_channel(task: SolveTask, channel: str, route: Route, *, check_overlaps: bool) -> list[Package]:
    """Solve, and do so again for as long as two of the chosen packages hold the same library."""
    if channel or route.is_relayed:  # rattler knows the default channel by its name, and the relay does not
        task = task | {"channel": route.to_rattler(channel or default_channel())}
    while True:
        packages = [_convert_record(record, channel, route) for record in _run_rattler(task, route.variables)]
        new_constraints = set(constraints_against_overlaps(packages)) - set(task["constraints"])
        if not check_overlaps or not new_constraints:
            return packages
        task = task | {"constraints": [*task["constraints"], *sorted(new_constraints)]}


def _run_rattler(task: SolveTask, variables: Mapping[str, str]) -> list[SolvedRecord]:
    """Run a task, and once more with a longer time limit if a download breaks half way.

    rattler's limit covers a whole download, and it does not retry one that has begun.
    """
    try:
        answer = call_in_child(solve_task, task, variables=variables)
    except ChildFailed as failure:
        if "response body" not in failure.context:
            raise
        patient_task = task | {"timeout": task["timeout"] * _RETRY_TIMEOUT_FACTOR}
        answer = call_in_child(solve_task, patient_task, variables=variables)
    return list(answer)


def _virtual_packages(plan: Plan) -> dict[str, str]:
    """Describe the target's system to conda. Detecting it would tie the lock to this machine."""
    target = plan.target
    os_version = str(oldest_os_version(target))
    by_system = {
        "linux": {"__unix": "0", "__linux": "3.10", "__glibc": os_version},
        "osx": {"__unix": "0", "__osx": os_version},
        "win": {"__win": "10"},
    }
    packages = by_system[system_of(target.platform)]
    # Where CUDA comes from wheels, the user's packages must take their builds that need no second one.
    if target.cuda and plan_has_conda_cuda(plan):
        packages["__cuda"] = str(target.cuda)
    return packages


def _explain_failure(failure: ChildFailed, plan: Plan, settings: NetworkSettings) -> TfenvError:
    output = settings.redact(failure.context).strip()
    if failure.kind not in ("SolverError", "GatewayError", "FetchRepoDataError"):
        return ChildFailed(failure.kind, output)
    if "Cannot solve" not in output and "No candidates" not in output:
        return explain_network_failure(f"the {CONDA_CHANNEL} channel", output)
    return NoCondaSolution(
        f"{CONDA_CHANNEL} does not have these packages for {plan.target.platform}: "
        f"{', '.join(plan.conda_specs)}",
        context=output,
        hint="Try `--backend pip`, or another `--python`. "
        "If you use a mirror, it may have only some packages.",
    )


def _convert_record(record: SolvedRecord, channel: str, route: Route) -> Package:
    return Package(
        "conda",
        record["name"],
        record["version"],
        without_credentials(route.from_rattler(record["url"])),
        sha256=record["sha256"],
        size=record["size"],
        md5=record["md5"],
        depends=_one_spec_per_name(record["depends"]),
        index=channel,
    )


def _one_spec_per_name(specs: Sequence[str]) -> tuple[str, ...]:
    """Keep the longest spec of each dependency, since conda-lock's format has room for only one."""
    # Put one space after the name: `python>=3.8` becomes `python >=3.8`.
    spaced = [re.sub(r"^([\w.+-]+)\s*", r"\1 ", spec).strip() for spec in specs]
    longest = {}
    for spec in sorted(spaced, key=len):
        name, _, _versions = spec.partition(" ")
        longest[name] = spec
    return tuple(longest[name] for name in sorted(longest))
