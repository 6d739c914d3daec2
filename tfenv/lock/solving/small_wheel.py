"""This module finds `tensorflow-cpu`, which tfenv installs in place of `tensorflow` for the CPU.

The lock's list of packages keeps `tensorflow`. Another tool would install the small wheel under its own name,
and the next package that requires `tensorflow` would then put the large one over the same files.
"""

from packaging.utils import parse_wheel_filename

from tfenv.lock.model import DIRECT, Package, PlatformLock
from tfenv.lock.solving.conda_python import python_distributions
from tfenv.lock.solving.file_details import complete_file_details
from tfenv.lock.solving.job import SolveJob
from tfenv.lock.solving.uv_errors import BuildFailed, NoSolution
from tfenv.lock.solving.uv_resolver import ResolverInput, run_resolver
from tfenv.lock.tool_errors import NetworkFailure
from tfenv.lock.wheel_tags import wheel_rank
from tfenv.matrix.distributions import explain_large_wheel
from tfenv.network.urls import origin_of
from tfenv.plan.model import Plan
from tfenv.target import SMALL_DISTRIBUTION


def choose_small_wheel(job: SolveJob, plan: Plan, locked: PlatformLock) -> Package | None:
    """Return the small wheel for a platform's lock, or None if its packages are installed as they are."""
    target, large_wheel = locked.target, locked.tensorflow_wheel
    if large_wheel is None or large_wheel.index == DIRECT or target.device != "cpu":
        return None
    earlier = job.previous.lock.find_platform(target.platform) if job.previous.lock else None
    is_kept = large_wheel in job.previous.kept_packages(target.platform)
    kept = earlier if earlier and earlier.target.device == "cpu" and is_kept else None
    # While TensorFlow stays, so do its files, unless a new package needs the others.
    would_be_small = kept.small_wheel is not None if kept else bool(plan.small_wheel_reason)
    if not would_be_small:
        return None
    reason_for_large = explain_large_wheel(package.name for package in locked.python_packages)
    if reason_for_large:
        job.progress.note(reason_for_large)
        return None
    if kept:
        return kept.small_wheel
    if _looks_like_own_build(large_wheel):
        job.progress.note(
            f"{large_wheel.filename} may be your team's own build, so tfenv installs it as it is."
        )
        return None

    try:
        small_wheel = _find_replacement(large_wheel, locked, job)
    except NetworkFailure as error:  # some indexes answer 403 for each name that nobody has approved
        job.progress.detail(error.context)
        job.progress.warn(
            f"{error}. So tfenv cannot look for {SMALL_DISTRIBUTION}, "
            f"and {target.platform} gets the larger wheel."
        )
        return None
    except (NoSolution, BuildFailed) as error:  # an index need not offer it, and the lock works without it
        job.progress.detail(error.context)
        small_wheel = None
    if small_wheel is None:
        job.progress.note(
            f"The package index gave no {SMALL_DISTRIBUTION} {large_wheel.version} that can replace its "
            f"{large_wheel.name}. So {target.platform} gets the larger wheel."
        )
    return small_wheel


def _looks_like_own_build(wheel: Package) -> bool:
    """Tell whether a wheel has a build number, or the plain `linux` tag that public indexes refuse."""
    _name, _version, build, tags = parse_wheel_filename(wheel.filename)
    return bool(build) or any(tag.platform.startswith("linux_") for tag in tags)


def _find_replacement(large_wheel: Package, locked: PlatformLock, job: SolveJob) -> Package | None:
    """Return the small wheel if it comes from where the large one does, and needs no more packages."""
    wheel_names = [package.name for package in locked.python_packages]
    local_names = [local.name for local in locked.local_packages]
    inputs = ResolverInput(
        locked.target,
        (f"{SMALL_DISTRIBUTION}=={large_wheel.version}",),
        last_day=job.request.as_of,
        wheels_only=(SMALL_DISTRIBUTION,),
        excluded=(*wheel_names, *local_names, *python_distributions(locked.conda_packages)),
    )
    found = run_resolver(inputs, job.settings)
    if len(found) > 1:
        return None
    small_wheel = found[SMALL_DISTRIBUTION]
    if small_wheel.version != large_wheel.version or wheel_rank(small_wheel.filename, locked.target) is None:
        return None
    (small_wheel,) = complete_file_details([small_wheel], job.settings)
    # A team's own build of TensorFlow must not give way to a public one.
    return small_wheel if _source_of(small_wheel) == _source_of(large_wheel) else None


def _source_of(wheel: Package) -> tuple[object, ...]:
    return wheel.index, origin_of(wheel.url)
