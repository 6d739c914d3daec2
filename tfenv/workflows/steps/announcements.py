"""This module tells the user what `create` is about to download, before the download starts."""

from tfenv.cache.entries import missing_bytes
from tfenv.lock.cuda_contents import cpu_download_warning
from tfenv.progress import Progress, format_count, format_size
from tfenv.workflows.steps.cpu_form import describe_cpu_choice
from tfenv.workflows.steps.create_source import CreateSource, LockSource
from tfenv.workflows.steps.resolved_lock import ResolvedLock


def offer_cpu_form(source: CreateSource, progress: Progress) -> None:
    """Name the smaller choice if a project's CUDA is about to go onto a machine that has no GPU.

    Everything is installed anyway, because this may be a cluster's login node.
    """
    if source.host.has_nvidia_card or not source.plan.target.cuda:
        return
    if isinstance(source, LockSource) and source.project:
        progress.note(describe_cpu_choice(source.resolved.with_groups(source.groups).platform_lock))


def announce_download(resolved: ResolvedLock, progress: Progress) -> int:
    """Tell the user how much must be downloaded, and return that number of bytes."""
    platform_lock = resolved.platform_lock
    download_bytes = missing_bytes(platform_lock)
    cached_bytes = sum(package.size or 0 for package in platform_lock.packages_to_fetch) - download_bytes
    count = format_count(len(platform_lock.packages), "package")
    to_download = format_size(download_bytes) if download_bytes else "nothing"
    about_cache = f"; {format_size(cached_bytes)} is in the cache" if cached_bytes > 0 else ""
    progress.note(f"{count}: {to_download} to download{about_cache}.")
    if resolved.target.cuda:
        progress.note("CUDA and cuDNN come under NVIDIA's own licence.")
    warning = cpu_download_warning(platform_lock)
    if warning and download_bytes:
        progress.warn(warning)
    return download_bytes
