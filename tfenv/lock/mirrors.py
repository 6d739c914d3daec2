"""This module finds a locked file on this machine's mirror, which may not be the one that the lock names."""

import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from tfenv.lock.model import DIRECT, Package
from tfenv.network.outages import has_outage
from tfenv.network.rattler import call_in_child
from tfenv.network.settings import CONDA_CHANNEL, NetworkSettings
from tfenv.network.uv import default_index

_PARALLEL_REQUESTS = 8


def download_urls(packages: Iterable[Package], settings: NetworkSettings) -> dict[Package, tuple[str, ...]]:
    """Return the addresses to try for each package, best first. The lock's own is always among them."""
    packages = list(packages)
    from_other_indexes = [package for package in packages if _is_from_another_index(package, settings)]
    index_urls = _find_on_indexes(from_other_indexes, settings)
    urls = {}
    for package in packages:
        candidates = []
        if package.kind == "conda":
            candidates = _urls_on_channels(package, settings)
        elif package in index_urls:
            candidates = [index_urls[package]]
        urls[package] = tuple(dict.fromkeys([*candidates, package.url]))
    return urls


@cache
def default_channel() -> str:
    """Return the address that rattler has for conda-forge. This makes no request."""
    return str(call_in_child(_read_default_channel, None))


def _read_default_channel(_payload: None) -> str:
    from rattler import Channel  # only the child process may import it

    return Channel(CONDA_CHANNEL).base_url.rstrip("/")


def _urls_on_channels(package: Package, settings: NetworkSettings) -> list[str]:
    """Return a conda package's address on each channel. Every mirror has the same layout."""
    if not settings.channels and not package.index:
        return []  # the lock and this machine both use the default channel
    subdir_and_filename = "/".join(package.url.split("/")[-2:])
    channels = settings.channels or (default_channel(),)
    return [f"{channel}/{subdir_and_filename}" for channel in channels]


def _is_from_another_index(package: Package, settings: NetworkSettings) -> bool:
    if package.kind not in ("wheel", "sdist") or package.index == DIRECT:
        return False
    return package.index not in (settings.index, *settings.extra_indexes)


def _find_on_indexes(packages: Sequence[Package], settings: NetworkSettings) -> dict[Package, str]:
    """Return the address of each package that one of this machine's indexes lists."""
    if not packages:
        return {}
    from tfenv.network.index_pages import list_file_urls  # requests is slow to import

    indexes = (settings.index or default_index(), *settings.extra_indexes)
    started = time.monotonic()  # an index that has failed before may be the only one, so it is asked again

    def find(package: Package) -> str | None:
        for index in indexes:
            if has_outage(index, since=started):
                continue
            urls_by_filename = list_file_urls(session, index, package.name)
            if package.filename in urls_by_filename:
                return urls_by_filename[package.filename]
        return None

    with settings.open_session(retries=2) as session, ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        urls = list(pool.map(find, packages))
    return {package: url for package, url in zip(packages, urls, strict=True) if url}
