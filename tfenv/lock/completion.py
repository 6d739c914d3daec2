"""Filling in the hashes and sizes that an index left out, and taking credentials out of addresses."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from tfenv.errors import TfenvError
from tfenv.lock.faults import network_failure
from tfenv.lock.model import DIRECT, Package
from tfenv.lock.record import Damaged, checked
from tfenv.network.settings import Sources, without_credentials

if TYPE_CHECKING:
    import requests

_CHUNK = 1 << 20


def completed(packages: Sequence[Package], sources: Sources) -> list[Package]:
    lacking = [one for one in packages if one.kind != "git" and (one.size is None or _lacks_hash(one))]
    filled: dict[Package, Package] = {}
    if lacking:
        with sources.session(retries=4) as session, ThreadPoolExecutor(8) as pool:
            results = pool.map(lambda package: _filled(package, session, sources), lacking)
            filled = dict(zip(lacking, results, strict=True))
    try:
        return [checked(_public(filled.get(package, package))) for package in packages]
    except Damaged as damage:
        raise TfenvError(
            f"Cannot lock a package: {damage}", hint="Name a wheel, a source archive or a git repository."
        ) from None


def _lacks_hash(package: Package) -> bool:
    return not package.sha256 or (package.kind == "conda" and not package.md5)


def _public(package: Package) -> Package:
    address, _, signature = package.url.partition("?")
    if signature and package.index not in ("", DIRECT):
        # A signed address is a credential, and expires. With the slash the index is never
        # taken for this machine's own, so the installer asks it for a fresh address.
        return replace(package, url=without_credentials(address), index=f"{package.index}/")
    return replace(package, url=without_credentials(package.url))


def _filled(package: Package, session: "requests.Session", sources: Sources) -> Package:
    if package.url.startswith("file:"):
        return _measured(package, _local_chunks(package.url))
    if not _lacks_hash(package):
        with suppress(OSError, KeyError, ValueError):  # a size is only for the progress bar
            answer = session.head(package.url, allow_redirects=True, headers={"Accept-Encoding": "identity"})
            answer.raise_for_status()
            return replace(package, size=int(answer.headers["Content-Length"]) or None)
        return package
    try:
        with session.get(package.url, stream=True, headers={"Accept-Encoding": "identity"}) as answer:
            answer.raise_for_status()
            return _measured(package, answer.iter_content(_CHUNK))
    except OSError as error:
        raise network_failure(package.filename, sources.redact(str(error))) from None


def _local_chunks(url: str) -> Iterator[bytes]:
    from urllib.request import url2pathname

    with Path(url2pathname(urlsplit(url).path)).open("rb") as file:
        yield from iter(lambda: file.read(_CHUNK), b"")


def _measured(package: Package, chunks: Iterable[bytes]) -> Package:
    sha256, md5, size = hashlib.sha256(), hashlib.md5(usedforsecurity=False), 0
    for chunk in chunks:
        sha256.update(chunk)
        md5.update(chunk)
        size += len(chunk)
    legacy = package.md5 or (md5.hexdigest() if package.kind == "conda" else "")
    return replace(package, sha256=package.sha256 or sha256.hexdigest(), md5=legacy, size=size)
