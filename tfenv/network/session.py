"""A requests session that obeys the user's settings."""

import ssl
import sys
import warnings
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth
from requests.utils import get_auth_from_url, get_netrc_auth, should_bypass_proxies, urldefragauth
from urllib3.exceptions import InsecureRequestWarning
from urllib3.util import Retry

from tfenv import __version__
from tfenv.network.settings import Sources, origin_of
from tfenv.util.process import run_child

_CONNECTIONS = 16
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)


class _BriefRetry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), 30)


class _SystemTrustAdapter(HTTPAdapter):
    """Also trusts the system's store, where an employer's own authority is installed."""

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        super().init_poolmanager(*args, **options)
        self._trust = ssl.create_default_context()

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        return host, {**pool, "ssl_context": self._trust} if verify else pool


@cache
def _keyring_password(services: tuple[str, ...], user: str) -> str:
    """From the `keyring` program, as uv asks for it."""
    with suppress(OSError):
        for service in services:
            if not (done := run_child(["keyring", "get", service, user], timeout=60)).returncode:
                return done.stdout.rstrip("\n")
    return ""


class SourcesSession(requests.Session):
    def __init__(self, sources: Sources, retries: int) -> None:
        super().__init__()
        self._sources = sources
        self._bundle = sources.ca_bundle()
        self.headers["User-Agent"] = f"tfenv/{__version__}"
        self.auth = self._log_in
        policy = _BriefRetry(
            retries, backoff_factor=0.3, status_forcelist=_PASSING_FAULTS, raise_on_status=False
        )
        secure = HTTPAdapter if self._bundle and sys.platform == "linux" else _SystemTrustAdapter
        for scheme, adapter in (("http://", HTTPAdapter), ("https://", secure)):
            self.mount(scheme, adapter(pool_maxsize=_CONNECTIONS, max_retries=policy if retries else 0))
        if sources.insecure_hosts or not sources.verify_conda:
            warnings.simplefilter("ignore", InsecureRequestWarning)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Decided for each request, so that a redirect to another server gets that server's settings."""
        url, sources = request.url or "", self._sources
        if sources.proxies:
            proxies = {**options.get("proxies", {}), **sources.proxies}
            options["proxies"] = {} if should_bypass_proxies(url, None) else proxies
        if files := tuple(map(str, sources.client_certificate)):
            options["cert"] = files if len(files) > 1 else files[0]
        options["verify"] = not self._is_trusted(url) and (str(self._bundle) if self._bundle else True)
        options["timeout"] = options.get("timeout") or sources.timeout
        return super().send(request, **options)

    def _is_trusted(self, url: str) -> bool:
        parts = urlsplit(url)
        if not self._sources.verify_conda and parts.path.endswith((".conda", ".tar.bz2")):
            return True
        return bool({parts.hostname, origin_of(url)[1], "*"} & set(self._sources.insecure_hosts))

    def _services(self, url: str) -> tuple[str, ...]:
        """A password is stored under its index's address, or under the server's name."""
        indexes = (self._sources.index, *self._sources.extra_indexes)
        return (*(index for index in indexes if origin_of(index) == origin_of(url)), origin_of(url)[1])

    def _log_in(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        url = self._sources.with_login(request.url or "")
        parts = urlsplit(url)
        # get_auth_from_url gives up on a token that has no password after it.
        login = get_auth_from_url(url if parts.password is not None else url.replace("@", ":@", 1))
        found = login if parts.username else get_netrc_auth(url)
        if found and not found[1] and self._sources.keyring_provider:
            found = (found[0], _keyring_password(self._services(url), found[0]))
        request.url = urldefragauth(url)
        if found:
            HTTPBasicAuth(*found)(request)
        return request
