"""Finding a locked file on this machine's mirror, which may not be the one that the lock was made behind."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING

from tfenv.lock.model import DIRECT, Package
from tfenv.network.rattler import call_in_child
from tfenv.network.settings import CHANNEL, Sources
from tfenv.network.uv import default_index

if TYPE_CHECKING:
    import requests


def download_urls(packages: Iterable[Package], sources: Sources) -> dict[Package, tuple[str, ...]]:
    """Where to ask for each file, best first. The lock's own address is always among them."""
    packages = tuple(packages)
    found = {package: _on_channels(package, sources) for package in packages if package.kind == "conda"}
    own = (sources.index, *sources.extra_indexes, DIRECT)
    foreign = [one for one in packages if one.kind in ("wheel", "sdist") and one.index not in own]
    if foreign:
        indexes = (sources.index or default_index(), *sources.extra_indexes)
        with sources.session(retries=2) as session, ThreadPoolExecutor(8) as pool:
            urls = pool.map(lambda package: _on_indexes(package, indexes, session), foreign)
            found |= dict(zip(foreign, urls, strict=True))
    return {package: tuple(dict.fromkeys((*found.get(package, ()), package.url))) for package in packages}


@cache
def default_channel() -> str:
    return str(call_in_child(_default_channel, None))


def _default_channel(_nothing: None) -> str:
    from rattler import Channel

    return Channel(CHANNEL).base_url.rstrip("/")


def _on_channels(package: Package, sources: Sources) -> tuple[str, ...]:
    if not sources.channels and not package.index:
        return ()
    place = "/".join(package.url.split("/")[-2:])
    return tuple(f"{channel}/{place}" for channel in sources.channels or (default_channel(),))


def _on_indexes(package: Package, indexes: tuple[str, ...], session: "requests.Session") -> tuple[str, ...]:
    from tfenv.network.index_pages import listed_files

    for index in indexes:
        if url := listed_files(session, index, package.name).get(package.filename):
            return (url,)
    return ()
