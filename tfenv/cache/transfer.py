"""This module makes one request for a file's bytes, and says in plain words why a request failed."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import NamedTuple

import requests
import urllib3

from tfenv.lock.tool_errors import PROXY_HINT
from tfenv.network.session import UnknownProxyKind
from tfenv.network.urls import file_url_to_path

CHUNK_BYTES = 2**18
LONGEST_PAUSE_SECONDS = 60.0

# How many attempts in a row may bring no new byte, by the chance that a failure will pass.
MANY_ATTEMPTS = 5
FEW_ATTEMPTS = 3
ONE_ATTEMPT = 1

_BUSY_STATUSES = frozenset({408, 425, 429, 500, 502, 503, 504})
_LOGIN_STATUSES = frozenset({401, 403, 407})
# In answer to a request to resume, 206 with the wrong range or 416 means that the server cannot.
_RANGE_STATUSES = frozenset({206, 416})
# Matches the `120` of `Retry-After: 120`. The header can also hold a date.
_SECONDS = re.compile(r"[0-9.]+")
# urllib3's errors for a server that was never reached. requests wraps them several levels deep.
_UNREACHABLE = re.compile("NewConnectionError|NameResolutionError")
_SOCKS_FAILED = re.compile(r"SOCKSHTTPS?Connection.*NewConnectionError")

_NETWORK_HINT = "Check the network and any proxy, then run the command again. It continues where it stopped."


class TransferFailed(Exception):
    """One attempt at a download has failed. The message is the cause, and holds no credential."""

    def __init__(
        self,
        cause: str,
        *,
        hint: str = _NETWORK_HINT,
        attempts: int = MANY_ATTEMPTS,
        pause_seconds: float = 0,
        is_outage: bool = False,
    ) -> None:
        super().__init__(cause)
        self.hint = hint
        self.attempts = attempts
        self.pause_seconds = pause_seconds  # what the server asked for
        self.is_outage = is_outage  # the server's other files would fail in the same way


class Transfer(NamedTuple):
    """The bytes of a file, from some offset to its end."""

    offset: int
    chunks: Iterator[bytes]


@contextmanager
def open_transfer(url: str, session: requests.Session, *, offset: int, timeout: float) -> Iterator[Transfer]:
    """Start reading a file at the offset, or at 0 if the server cannot resume.

    Any fault of the network, also while the chunks are read, becomes `TransferFailed`.
    """
    if url.startswith("file:"):
        yield Transfer(0, _read_local_file(url))
        return
    try:
        with _request(url, session, offset=offset, timeout=timeout) as response:
            has_resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
            yield Transfer(offset if has_resumed else 0, _read_response(response))
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise _describe_network_error(error, timeout) from error


def parse_retry_after(header: str) -> float:
    """Return the seconds that a `Retry-After` header asks for, up to `LONGEST_PAUSE_SECONDS`."""
    try:
        if _SECONDS.fullmatch(header.strip()):
            seconds = float(header)
        else:
            seconds = parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError, OSError):
        return 0
    return min(max(seconds, 0), LONGEST_PAUSE_SECONDS)


def _request(url: str, session: requests.Session, *, offset: int, timeout: float) -> requests.Response:
    headers = {"Accept-Encoding": "identity"}
    if offset:
        headers["Range"] = f"bytes={offset}-"
    response = session.get(url, headers=headers, stream=True, timeout=timeout)
    if response.status_code == HTTPStatus.OK or _resumes_at(response, offset):
        return response
    response.close()
    if offset and response.status_code in _RANGE_STATUSES:
        return _request(url, session, offset=0, timeout=timeout)
    raise _describe_refusal(response)


def _resumes_at(response: requests.Response, offset: int) -> bool:
    content_range = response.headers.get("Content-Range", "")
    return response.status_code == HTTPStatus.PARTIAL_CONTENT and content_range.startswith(f"bytes {offset}-")


def _read_response(response: requests.Response) -> Iterator[bytes]:
    # The content is not decoded, since the lock's hash is that of the file as it is stored.
    while chunk := response.raw.read(CHUNK_BYTES, decode_content=False):
        yield chunk


def _read_local_file(url: str) -> Iterator[bytes]:
    try:
        with file_url_to_path(url).open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk
    except OSError as error:
        raise TransferFailed(
            error.strerror or "it cannot be read",
            hint="The lock names a local file. Put it back, or run `tfenv lock --force`.",
            attempts=ONE_ATTEMPT,
        ) from error


def _describe_refusal(response: requests.Response) -> TransferFailed:
    cause = f"the server answered {response.status_code} {response.reason or ''}".rstrip()
    if response.status_code in _BUSY_STATUSES:
        return TransferFailed(
            cause,
            hint="The server is busy or down. Run the command again later. It continues where it stopped.",
            pause_seconds=parse_retry_after(response.headers.get("Retry-After", "")),
            is_outage=True,
        )
    if response.status_code in _LOGIN_STATUSES:
        hint = "Check the login for this server or proxy in your pip, uv or conda settings."
    else:
        hint = (
            "Check your mirror settings. If the file was deleted from the server, run `tfenv lock --upgrade`."
        )
    return TransferFailed(cause, hint=hint, attempts=ONE_ATTEMPT)


def _describe_network_error(error: Exception, timeout: float) -> TransferFailed:
    """Describe an error without quoting it, since the libraries' own words may hold a proxy's password."""
    if isinstance(error, requests.exceptions.SSLError) and "CERT" in str(error).upper():
        hint = "If your network has its own certificates, set SSL_CERT_FILE to the file that has them."
        return TransferFailed("the server's certificate is not trusted", hint=hint, attempts=ONE_ATTEMPT)
    if isinstance(error, UnknownProxyKind):
        hint = f"It must start with http://, https://, socks4://, socks5:// or socks5h://. {PROXY_HINT}"
        return TransferFailed(str(error), hint=hint, attempts=ONE_ATTEMPT)
    if isinstance(error, requests.exceptions.InvalidProxyURL):
        return TransferFailed("the proxy's address is not valid", hint=PROXY_HINT, attempts=ONE_ATTEMPT)
    if isinstance(error, requests.exceptions.ProxyError):
        cause = "the proxy refused, or cannot be reached"
        return TransferFailed(cause, hint=PROXY_HINT, attempts=FEW_ATTEMPTS, is_outage=True)
    if _SOCKS_FAILED.search(repr(error)):
        cause = "the SOCKS proxy cannot be reached, or cannot reach the server"
        return TransferFailed(cause, hint=PROXY_HINT, attempts=FEW_ATTEMPTS, is_outage=True)
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError) or "timed out" in str(error):
        return TransferFailed(
            f"the server sent nothing for {timeout:g} s", attempts=FEW_ATTEMPTS, is_outage=True
        )
    if isinstance(error, ValueError | requests.TooManyRedirects):
        hint = "Get the earlier lock file back, or run `tfenv lock --force`."
        return TransferFailed("its address is not valid", hint=hint, attempts=ONE_ATTEMPT)
    if _UNREACHABLE.search(repr(error)):
        hint = f"{_NETWORK_HINT} For a machine with no network, see `tfenv cache fetch --help`."
        return TransferFailed(
            "the server cannot be reached", hint=hint, attempts=FEW_ATTEMPTS, is_outage=True
        )
    return TransferFailed("the connection was dropped", is_outage=True)
