"""One file from its server into the cache: resumed, retried, and checked against the lock's hash."""

import hashlib
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
import urllib3

from tfenv.cache.entries import Entry
from tfenv.errors import TfenvError
from tfenv.progress import Advance, Progress
from tfenv.util.workers import Stop

CHUNK = 2**18
ATTEMPTS = 5  # in a row that bring no new byte
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 60.0
FIRST_STALL_SECONDS = 15.0
_RETRIED_STATUSES = frozenset({408, 425, 429, 500, 502, 503, 504})
_MOST_REQUESTS = 200

_NETWORK_HINT = "Check the network and any proxy, then run the same command again: it resumes."


@dataclass(frozen=True)
class Network:
    session: requests.Session
    timeout: float  # how long the user lets a server say nothing


class _Failure(Exception):
    def __init__(self, cause: str, *, hint: str = _NETWORK_HINT, attempts: int = ATTEMPTS, pause: float = 0):
        super().__init__(cause)
        self.hint, self.attempts, self.pause = hint, attempts, pause


class _Meter:
    """Reports each byte of a file once, however often the download starts again."""

    def __init__(self, advance: Advance, start: int) -> None:
        self._advance, self.furthest = advance, start

    def reached(self, position: int) -> None:
        if position > self.furthest:
            self._advance(position - self.furthest)
            self.furthest = position


def download(
    entry: Entry,
    urls: Sequence[str],
    network: Network,
    advance: Advance,
    progress: Progress,
    stop: Stop,
) -> None:
    """Try each address in turn. The caller holds the entry's lock."""
    meter = _Meter(advance, entry.partial.stat().st_size if entry.partial.exists() else 0)
    failures = []
    for url in urls:
        fruitless = 0
        for _ in range(_MOST_REQUESTS):
            before = meter.furthest
            try:
                _attempt(entry, url, _patience(network, fruitless), meter, stop)
                return
            except _Failure as error:
                failure = error
            fruitless = 1 if meter.furthest > before else fruitless + 1
            if fruitless >= failure.attempts:
                break
            progress.note(f"{entry.label}: {failure}; trying again.")
            stop.check(after=max(failure.pause, FIRST_PAUSE_SECONDS * 2 ** (fruitless - 1)))
        failures.append((url, failure))
    first = failures[0][1]
    raise TfenvError(
        f"Cannot download {entry.label}: {first}",
        context="\n".join(_shown(url) + (f": {why}" if why is not first else "") for url, why in failures),
        hint=first.hint,
    )


def _patience(network: Network, fruitless: int) -> Network:
    """A dead connection is given up early at first. A slow mirror gets the user's whole time-out at last."""
    if fruitless >= 2:
        return network
    return replace(network, timeout=min(network.timeout, FIRST_STALL_SECONDS * 2**fruitless))


def _attempt(entry: Entry, url: str, network: Network, meter: _Meter, stop: Stop) -> None:
    package = entry.package
    digest, position = hashlib.sha256(), 0
    with entry.partial.open("a+b") as file:
        file.seek(0)
        while chunk := file.read(CHUNK):
            digest.update(chunk)
            position += len(chunk)
        if not position or digest.hexdigest() != package.sha256.lower():
            with _opened(url, position, network) as (start, chunks):
                if start != position:
                    digest, position = hashlib.sha256(), 0
                    file.truncate(0)
                for chunk in chunks:
                    stop.check()
                    file.write(chunk)
                    digest.update(chunk)
                    position += len(chunk)
                    meter.reached(position)
                    if package.size and position > 2 * package.size + CHUNK:
                        break  # it cannot be the locked file, and might fill the disk
    if digest.hexdigest() != package.sha256.lower():
        entry.partial.unlink()
        raise _Failure(
            f"its SHA-256 hash is {digest.hexdigest()}, but the lock says {package.sha256}",
            hint="The lock was edited, or the server or a proxy sends another file. "
            "Restore the lock, or check the mirror; `tfenv lock` makes a new lock.",
            attempts=3,
        )
    entry.partial.replace(entry.archive)


@contextmanager
def _opened(url: str, start: int, network: Network) -> Iterator[tuple[int, Iterator[bytes]]]:
    """The file's bytes, and where they start: at `start` if the server can resume, else at 0."""
    if url.startswith("file:"):
        yield 0, _local_chunks(url)
        return
    try:
        with _request(url, start, network) as response:
            resumed = response.status_code == 206
            yield (start if resumed else 0), _remote_chunks(response)
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise _network_failure(error, network.timeout) from error


def _request(url: str, start: int, network: Network) -> requests.Response:
    headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={start}-"} if start else {})}
    response = network.session.get(url, headers=headers, stream=True, timeout=network.timeout)
    status = response.status_code
    if status == 200 or (
        status == 206 and response.headers.get("Content-Range", "").startswith(f"bytes {start}-")
    ):
        return response
    response.close()
    if start and status in (206, 416):
        return _request(url, 0, network)
    cause = f"the server answered {status} {response.reason or ''}".rstrip()
    if status in _RETRIED_STATUSES:
        raise _Failure(
            cause,
            hint="The server is busy or down. Run the same command later: it resumes.",
            pause=retry_after(response.headers.get("Retry-After", "")),
        )
    if status in (401, 403, 407):
        hint = "Check the credentials for this server or proxy in your pip, uv or conda settings."
    else:
        hint = "Check your mirror settings. If the file was withdrawn, run `tfenv lock --upgrade`."
    raise _Failure(cause, hint=hint, attempts=1)


def _remote_chunks(response: requests.Response) -> Iterator[bytes]:
    # Undecoded, since the hash is that of the file as stored.
    while chunk := response.raw.read(CHUNK, decode_content=False):
        yield chunk


def _local_chunks(url: str) -> Iterator[bytes]:
    parts = urlsplit(url)
    host = f"//{parts.netloc}" if parts.netloc not in ("", "localhost") else ""
    try:
        with Path(url2pathname(host + parts.path)).open("rb") as file:
            while chunk := file.read(CHUNK):
                yield chunk
    except OSError as error:
        hint = "The lock names a local file. Put it back, or lock again."
        raise _Failure(error.strerror or "it cannot be read", hint=hint, attempts=1) from error


def retry_after(header: str) -> float:
    """The seconds that a server asks for, within our patience."""
    try:
        is_count = re.fullmatch(r"[0-9.]+", header.strip())
        seconds = float(header) if is_count else parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError, OSError):
        return 0
    return min(max(seconds, 0), LONGEST_PAUSE_SECONDS)


def _network_failure(error: Exception, timeout: float) -> _Failure:
    """In our words: the libraries' own may hold a proxy's password."""
    errors = requests.exceptions
    if isinstance(error, errors.SSLError) and "CERTIFICATE" in str(error).upper():
        hint = "If your network has its own certificates, name their bundle in SSL_CERT_FILE."
        return _Failure("the server's certificate is not trusted", hint=hint, attempts=1)
    if isinstance(error, errors.ProxyError):
        return _Failure("the proxy refused, or cannot be reached", attempts=3)
    if isinstance(error, errors.Timeout | urllib3.exceptions.TimeoutError) or "timed out" in str(error):
        return _Failure(f"the server stalled: nothing came for {timeout:g} s", attempts=3)
    if isinstance(error, ValueError | errors.TooManyRedirects):
        return _Failure("its address is not valid", hint="Restore the lock, or lock again.", attempts=1)
    if re.search("NewConnectionError|NameResolutionError", repr(error)):
        hint = f"{_NETWORK_HINT} For a machine with no network, see `tfenv cache fetch --help`."
        return _Failure("the server cannot be reached", hint=hint, attempts=3)
    return _Failure("the connection was dropped")


def _shown(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@|(?<=/)t/[^/]+/|\?.*", "", url)
