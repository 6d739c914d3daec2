"""This module provides the HTTP session that obeys the user's network settings.

Get one from `NetworkSettings.open_session()`.
"""

import ssl
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth
from requests.utils import get_netrc_auth, should_bypass_proxies, urldefragauth
from urllib3.exceptions import InsecureRequestWarning
from urllib3.util import Retry

from tfenv import __version__
from tfenv.util.process import run_child

_CONNECTIONS_PER_HOST = 16
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_BACKOFF_SECONDS = 0.3
_MAX_RETRY_AFTER_SECONDS = 30
_KEYRING_TIMEOUT_SECONDS = 60


@dataclass(frozen=True, repr=False)  # a repr would show a proxy's password
class SessionOptions:
    """The settings that a session applies. The three functions each take the address of a request."""

    retries: int
    timeout: float
    proxies: Mapping[str, str]
    ca_bundle: Path | None
    client_certificate: tuple[Path, ...]
    with_login: Callable[[str], str]
    is_insecure: Callable[[str], bool]
    list_keyring_services: Callable[[str], tuple[str, ...]]


class ConfiguredSession(requests.Session):
    """A session that adds the right login, proxy and certificates to each request."""

    def __init__(self, options: SessionOptions) -> None:
        super().__init__()
        self._options = options
        self.headers["User-Agent"] = f"tfenv/{__version__}"
        self.auth = self._log_in

        retries = _make_retry_policy(options.retries)
        has_own_trust = options.ca_bundle is not None and sys.platform == "linux"
        https_adapter = HTTPAdapter if has_own_trust else _SystemTrustAdapter
        self.mount("http://", HTTPAdapter(pool_maxsize=_CONNECTIONS_PER_HOST, max_retries=retries))
        self.mount("https://", https_adapter(pool_maxsize=_CONNECTIONS_PER_HOST, max_retries=retries))

    def send(self, request: requests.PreparedRequest, **kwargs: Any) -> requests.Response:
        """Send a request with its own server's settings. Each redirect comes through here too."""
        url = request.url or ""
        options = self._options

        if options.proxies:
            if should_bypass_proxies(url, no_proxy=None):
                kwargs["proxies"] = {}
            else:
                kwargs["proxies"] = {**kwargs.get("proxies", {}), **options.proxies}

        if options.client_certificate:
            files = tuple(str(path) for path in options.client_certificate)
            kwargs["cert"] = files if len(files) > 1 else files[0]

        if options.is_insecure(url):
            warnings.simplefilter("ignore", InsecureRequestWarning)  # the user has asked for this
            kwargs["verify"] = False
        else:
            kwargs["verify"] = str(options.ca_bundle) if options.ca_bundle else True

        kwargs["timeout"] = kwargs.get("timeout") or options.timeout
        return super().send(request, **kwargs)

    def _log_in(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Give a request the user's credentials: a conda token in its path, and a login in its header."""
        url = self._options.with_login(request.url or "")
        request.url = urldefragauth(url)
        login = _find_login(url)
        if login:
            user, password = login
            if not password:
                password = _ask_keyring(self._options.list_keyring_services(url), user)
            HTTPBasicAuth(user, password)(request)
        return request


class _CappedRetry(Retry):
    """A retry policy that does not wait for as long as a server may ask."""

    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), _MAX_RETRY_AFTER_SECONDS)


class _SystemTrustAdapter(HTTPAdapter):
    """An adapter that also trusts the system's store, where an employer's own authority is installed."""

    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, **kwargs)
        self._ssl_context = ssl.create_default_context()

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host_parameters, pool_options = super().build_connection_pool_key_attributes(request, verify, cert)
        if not verify:
            return host_parameters, pool_options
        return host_parameters, {**pool_options, "ssl_context": self._ssl_context}


def _make_retry_policy(retries: int) -> Retry | int:
    if retries == 0:
        return 0
    return _CappedRetry(
        retries, backoff_factor=_BACKOFF_SECONDS, status_forcelist=_TRANSIENT_STATUSES, raise_on_status=False
    )


def _find_login(url: str) -> tuple[str, str] | None:
    """Return the user and the password from the address, or else from netrc. A token has no password."""
    parts = urlsplit(url)
    if parts.username:
        return unquote(parts.username), unquote(parts.password or "")
    return get_netrc_auth(url)


@cache
def _ask_keyring(services: tuple[str, ...], user: str) -> str:
    """Ask the `keyring` program for a password, as uv does. Return an empty one if it has none."""
    with suppress(OSError):
        for service in services:
            result = run_child(["keyring", "get", service, user], timeout=_KEYRING_TIMEOUT_SECONDS)
            if result.returncode == 0:
                return result.stdout.rstrip("\n")
    return ""
