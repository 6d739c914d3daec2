"""This module finishes solved packages: it fills in missing hashes and sizes, and removes credentials."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from tfenv.errors import TfenvError
from tfenv.lock.formats.fields import DamagedLock
from tfenv.lock.formats.package_checks import check_package
from tfenv.lock.held_downloads import FileDetails, find_known_details, hold_download, measure
from tfenv.lock.model import DIRECT, Package
from tfenv.lock.tool_errors import explain_network_failure
from tfenv.network.credentials import without_credentials
from tfenv.network.settings import NetworkSettings
from tfenv.network.urls import file_url_to_path

if TYPE_CHECKING:
    import requests

_CHUNK_BYTES = 1 << 20
_PARALLEL_REQUESTS = 8
_UNCOMPRESSED = {"Accept-Encoding": "identity"}  # the size and the hash must be those of the file itself


def complete_file_details(packages: Sequence[Package], settings: NetworkSettings) -> list[Package]:
    """Return the packages as a lock stores them. This downloads any file whose index gave no hash."""
    filled = _fill_all([package for package in packages if _is_incomplete(package)], settings)
    completed = []
    for solved in packages:
        package = _with_public_url(filled.get(solved, solved))
        if package.kind != "conda":  # only conda-lock's format has an MD5 hash
            package = replace(package, md5="")
        try:
            check_package(package)
        except DamagedLock as error:
            raise TfenvError(
                f"Cannot lock a package: {error}", hint="Name a wheel, a source archive or a git repository."
            ) from None
        completed.append(package)
    return completed


def _is_incomplete(package: Package) -> bool:
    if package.kind == "git":
        return False
    return package.size is None or _lacks_hash(package)


def _lacks_hash(package: Package) -> bool:
    lacks_md5 = package.kind == "conda" and not package.md5
    return lacks_md5 or not package.sha256


def _with_public_url(package: Package) -> Package:
    address, _, signature = package.url.partition("?")
    if signature and package.index not in ("", DIRECT):
        # A signed address is a credential, and expires. With a slash at its end, the index never
        # equals this machine's own, so `mirrors` asks the index for a fresh address.
        return replace(package, url=without_credentials(address), index=f"{package.index}/")
    return replace(package, url=without_credentials(package.url))


def _fill_all(packages: Sequence[Package], settings: NetworkSettings) -> dict[Package, Package]:
    """Map each package to a copy that has its hashes and its size."""
    if not packages:
        return {}
    with settings.open_session(retries=4) as session, ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        filled = pool.map(partial(_fill, session=session, settings=settings), packages)
        return dict(zip(packages, filled, strict=True))


def _fill(package: Package, session: "requests.Session", settings: NetworkSettings) -> Package:
    if package.url.startswith("file:"):
        return _with_details(package, measure(_read_local_file(package.url)))
    if not _lacks_hash(package):
        return replace(package, size=_ask_size(package.url, session))
    return _with_details(package, find_known_details(package) or _download(package, session, settings))


def _download(package: Package, session: "requests.Session", settings: NetworkSettings) -> FileDetails:
    """Download a file to measure it, and keep it, so that an install need not download it again."""
    from requests import RequestException  # slow to import

    try:
        with session.get(package.url, stream=True, headers=_UNCOMPRESSED) as response:
            response.raise_for_status()
            details = hold_download(package, response.iter_content(_CHUNK_BYTES))
    except RequestException as error:
        raise explain_network_failure(package.filename, settings.redact(str(error))) from None
    if package.md5 and package.md5.lower() != details.md5:
        raise TfenvError(
            f"{package.filename} does not have the MD5 hash that its index gives",
            hint="Run the command again. If this stays, the server or a proxy sends a different file.",
        )
    return details


def _ask_size(url: str, session: "requests.Session") -> int | None:
    """Return a file's size if its server tells. Only the progress bar needs it, so a failure is no error."""
    try:
        response = session.head(url, allow_redirects=True, headers=_UNCOMPRESSED)
        response.raise_for_status()
        return int(response.headers["Content-Length"]) or None
    except (OSError, KeyError, ValueError):
        return None


def _read_local_file(url: str) -> Iterator[bytes]:
    with file_url_to_path(url).open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def _with_details(package: Package, details: FileDetails) -> Package:
    """Give a package its size and any hash that it lacks."""
    sha256 = package.sha256 or details.sha256
    return replace(package, sha256=sha256, md5=package.md5 or details.md5, size=details.size)
