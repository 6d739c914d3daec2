"""This module provides the HTTP session that obeys the user's network settings.

Get one from `NetworkSettings.open_session()`.
"""

import ssl
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import certifi
import requests
import truststore
from requests.adapters import HTTPAdapter
from requests.utils import select_proxy, should_bypass_proxies, urldefragauth
from urllib3.exceptions import InsecureRequestWarning
from urllib3.util import Retry

from tfenv import __version__
from tfenv.errors import TfenvError
from tfenv.network.logins import ask_uv_for_authorization, find_authorization

_CONNECTIONS_PER_HOST = 16
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_REFUSED_LOGIN_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")
_BACKOFF_SECONDS = 0.3
_MAX_RETRY_AFTER_SECONDS = 30


class UnknownProxyKind(requests.RequestException):
    """A proxy's address starts with a scheme that the session cannot use. The message has no credential."""


@dataclass(frozen=True, repr=False)  # a repr would show a proxy's password
class SessionOptions:
    """The settings that a session applies. The four functions each take the address of a request."""

    retries: int
    timeout: float
    proxies: Mapping[str, str]
    ca_bundle: Path | None
    ca_sources: tuple[Path, ...]  # the user's files and folders that `ca_bundle` was made from
    client_certificate: tuple[Path, ...]
    with_login: Callable[[str], str]
    is_insecure: Callable[[str], bool]
    list_keyring_services: Callable[[str], tuple[str, ...]]
    list_neighbours: Callable[[str], list[str]]  # the mirrors on the same server, with their logins


class ConfiguredSession(requests.Session):
    """A session that adds the right login, proxy and certificates to each request."""

    def __init__(self, options: SessionOptions) -> None:
        super().__init__()
        self._options = options
        self.headers["User-Agent"] = f"tfenv/{__version__}"
        self.auth = self._log_in

        retries = _make_retry_policy(options.retries)
        self.mount("http://", HTTPAdapter(pool_maxsize=_CONNECTIONS_PER_HOST, max_retries=retries))
        self.mount("https://", _SystemTrustAdapter(options, retries))

    def send(self, request: requests.PreparedRequest, **kwargs: Any) -> requests.Response:
        """Send a request with its own server's settings. Each redirect comes through here too."""
        url = request.url or ""
        options = self._options

        if options.proxies:
            if should_bypass_proxies(url, no_proxy=None):
                kwargs["proxies"] = {}
            else:
                kwargs["proxies"] = {**kwargs.get("proxies", {}), **options.proxies}
        _check_proxy_kind(select_proxy(url, kwargs.get("proxies")))

        if options.client_certificate:
            files = tuple(str(path) for path in options.client_certificate)
            kwargs["cert"] = files if len(files) > 1 else files[0]

        if options.is_insecure(url):
            warnings.simplefilter("ignore", InsecureRequestWarning)  # the user has asked for this
            kwargs["verify"] = False
        else:
            kwargs["verify"] = True  # the adapter has the authorities

        kwargs["timeout"] = kwargs.get("timeout") or options.timeout
        response = super().send(request, **kwargs)
        if _is_login_refused(response):
            return self._try_other_logins(request, response, kwargs)
        return response

    def _try_other_logins(
        self, request: requests.PreparedRequest, response: requests.Response, send_options: dict[str, Any]
    ) -> requests.Response:
        """Send a refused request again with each other login for its server, until one is accepted.

        A file's address does not always show which of a server's indexes has listed it.
        """
        tried = {None, request.headers.get("Authorization")}
        for authorization in self._find_other_authorizations(request.url or ""):
            if authorization is None or authorization in tried:
                continue
            tried.add(authorization)
            response.close()
            request = request.copy()
            request.headers["Authorization"] = authorization
            response = super().send(request, **send_options)
            if not _is_login_refused(response):
                break
        return response

    def _find_other_authorizations(self, url: str) -> Iterator[str | None]:
        yield ask_uv_for_authorization(url)
        for mirror in self._options.list_neighbours(url):
            yield find_authorization(mirror, self._options.list_keyring_services(mirror))
            yield ask_uv_for_authorization(urldefragauth(mirror))

    def _log_in(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Give a request the user's credentials: a conda token in its path, and a login in its header."""
        url = self._options.with_login(request.url or "")
        request.url = urldefragauth(url)
        authorization = find_authorization(url, self._options.list_keyring_services(url))
        if authorization:
            request.headers["Authorization"] = authorization
        return request


class _CappedRetry(Retry):
    """A retry policy that does not wait for as long as a server may ask."""

    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), _MAX_RETRY_AFTER_SECONDS)


class _SystemTrustAdapter(HTTPAdapter):
    """An adapter that also trusts the system's store, where an employer's own authority is installed."""

    def __init__(self, options: SessionOptions, retries: Retry | int) -> None:
        super().__init__(pool_maxsize=_CONNECTIONS_PER_HOST, max_retries=retries)
        self._ca_bundle = options.ca_bundle or Path(certifi.where())
        self._ca_sources = options.ca_sources

    def get_connection_with_tls_context(
        self, request: Any, verify: Any, proxies: Any = None, cert: Any = None
    ) -> Any:
        pool: Any = super().get_connection_with_tls_context(request, verify, proxies, cert)
        if verify:
            pool.ConnectionCls = partial(self._make_connection, type(pool).ConnectionCls)
        return pool

    def _make_connection(self, connection_class: Any, **options: Any) -> Any:
        """Give each connection a context of its own. In a shared one, a slow handshake stops all others."""
        options |= {"ssl_context": _make_ssl_context(self._ca_bundle, self._ca_sources), "ca_certs": None}
        proxy = options.get("proxy")
        if proxy and proxy.scheme == "https":  # urllib3 checks a proxy with a context of its own
            proxy_context = _make_ssl_context(self._ca_bundle, self._ca_sources)
            options["proxy_config"] = options["proxy_config"]._replace(ssl_context=proxy_context)
        return connection_class(**options)


def _make_ssl_context(ca_bundle: Path, ca_sources: Sequence[Path]) -> ssl.SSLContext:
    """Check certificates as pip does. From Python 3.13, the default context refuses many companies' roots."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as with uv, a bundle need not hold the root
    try:
        context.load_verify_locations(ca_bundle)
    except ssl.SSLError as error:
        raise TfenvError(
            f"The certificate file {_find_damaged_file(ca_sources) or ca_bundle} is damaged",
            hint="Check the file in pip's `cert`, conda's `ssl_verify`, SSL_CERT_FILE or REQUESTS_CA_BUNDLE.",
        ) from error
    return context


def _find_damaged_file(ca_sources: Sequence[Path]) -> Path | None:
    """Return the first of these files, or of the files in these folders, that OpenSSL cannot read."""
    for source in ca_sources:
        for file in sorted(source.iterdir()) if source.is_dir() else [source]:
            if file.is_file() and b"-----BEGIN" in file.read_bytes():  # other text does no harm
                try:
                    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(file)
                except ssl.SSLError as error:
                    if error.reason != "NO_CERTIFICATE_OR_CRL_FOUND":  # nor does a key
                        return file
    return None


def _check_proxy_kind(proxy: str | None) -> None:
    scheme, separator, _rest = (proxy or "").lower().partition("://")
    if separator and scheme not in _PROXY_SCHEMES:
        raise UnknownProxyKind(f"the proxy's address starts with {scheme}://")


def _is_login_refused(response: requests.Response) -> bool:
    """Tell whether the server that was asked has refused. After a redirect, the answer is another's."""
    return response.status_code in _REFUSED_LOGIN_STATUSES and not response.history


def _make_retry_policy(retries: int) -> Retry | int:
    if retries == 0:
        return 0
    return _CappedRetry(
        retries, backoff_factor=_BACKOFF_SECONDS, status_forcelist=_TRANSIENT_STATUSES, raise_on_status=False
    )
