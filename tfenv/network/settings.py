"""This module holds the network settings: the user's mirrors, proxies, logins and certificates."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from tfenv.errors import BadRequest, TfenvError
from tfenv.network.credentials import find_path_tokens, find_secrets, hide_secrets, without_credentials
from tfenv.network.urls import origin_of
from tfenv.network.user_config.conda import read_conda_config
from tfenv.network.user_config.locations import user_home
from tfenv.network.user_config.pip import read_pip_config
from tfenv.network.user_config.uv import read_uv_config
from tfenv.network.user_config.values import as_paths
from tfenv.util.files import write_atomically
from tfenv.util.paths import cache_dir

if TYPE_CHECKING:
    import requests

CONDA_CHANNEL = "conda-forge"

_DEFAULT_TIMEOUT_SECONDS = 30.0
_CA_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_CONDA_SUFFIXES = (".conda", ".tar.bz2")


@dataclass(frozen=True)
class NetworkSettings:
    """The settings that say where packages come from on this machine, and how to reach them.

    The indexes and channels hold no credentials, so they are safe to store and to show.
    """

    index: str = ""  # empty means uv's default
    extra_indexes: tuple[str, ...] = ()
    index_strategy: str = ""
    keyring_provider: str = ""
    channels: tuple[str, ...] = ()  # mirrors of conda-forge, best first; none means rattler's default
    logins: tuple[str, ...] = field(default=(), repr=False)  # the addresses with credentials, as written
    proxies: Mapping[str, str] = field(default_factory=dict, repr=False)  # by scheme
    ca_bundles: tuple[Path, ...] = ()
    client_certificate: tuple[Path, ...] = ()  # one file, or the certificate and its key
    insecure_hosts: tuple[str, ...] = ()
    verify_conda: bool = True
    timeout: float = _DEFAULT_TIMEOUT_SECONDS

    def open_session(self, *, retries: int = 0) -> "requests.Session":
        """Return an HTTP session that applies every setting. Ask it for addresses without credentials."""
        from tfenv.network.session import ConfiguredSession, SessionOptions  # requests is slow to import

        options = SessionOptions(
            retries=retries,
            timeout=self.timeout,
            proxies=self.proxies,
            ca_bundle=self.combine_ca_bundles(),
            client_certificate=self.client_certificate,
            with_login=self.with_login,
            is_insecure=self._is_insecure,
            list_keyring_services=self._list_keyring_services,
        )
        return ConfiguredSession(options)

    def with_login(self, url: str) -> str:
        """Return the address with the credentials that the user gave for it. Never store or show it."""
        login_url = self._find_login_url(url)
        if login_url is None:
            return url
        public_root, _, _fragment = without_credentials(login_url).partition("#")
        if url.startswith(public_root) and find_path_tokens(login_url):
            return login_url + url.removeprefix(public_root)
        login, _, _host = urlsplit(login_url).netloc.rpartition("@")
        if not login or "@" in urlsplit(url).netloc:
            return url
        return url.replace("://", f"://{login}@", 1)

    def redact(self, text: str) -> str:
        """Hide the user's own secrets, and anything else that looks like one, in a tool's output."""
        secrets = set()
        for url in (*self.logins, *self.proxies.values()):
            secrets |= find_secrets(url)
        return hide_secrets(text, secrets)

    def combine_ca_bundles(self) -> Path | None:
        """Write one file with the user's authorities and the public ones, since each tool takes only one.

        Return None if the user has no authorities of their own.
        """
        if not self.ca_bundles:
            return None
        import certifi  # slow to import, and most users have none

        content = _read_certificates([*self.ca_bundles, Path(certifi.where())])
        digest = hashlib.sha256(content).hexdigest()[:16]
        combined = cache_dir() / "certificates" / f"{digest}.pem"
        if not combined.is_file() or combined.read_bytes() != content:
            write_atomically(combined, content)
        return combined

    def child_variables(self) -> dict[str, str]:
        """Return the proxies, certificates and logins, in the variables that uv, rattler and git read."""
        variables = {}
        for scheme, proxy in self.proxies.items():
            variables[f"{scheme.upper()}_PROXY"] = proxy
            if os.name != "nt":  # on Windows, the two spellings are one variable
                variables[f"{scheme.lower()}_proxy"] = proxy
        ca_bundle = self.combine_ca_bundles()
        if ca_bundle:
            variables["SSL_CERT_FILE"] = str(ca_bundle)
        if len(self.client_certificate) == 1:  # the variable cannot name a separate key
            variables["SSL_CLIENT_CERT"] = str(self.client_certificate[0])
        netrc = _find_netrc()
        if netrc:
            variables["NETRC"] = netrc
        return variables

    def _find_login_url(self, url: str) -> str | None:
        """Return the longest login that the address lies under, or else the longest for its server."""
        same_server = [login for login in self.logins if origin_of(login) == origin_of(url)]
        enclosing = [login for login in same_server if url.startswith(without_credentials(login))]
        return max(enclosing or same_server, key=len, default=None)

    def _is_insecure(self, url: str) -> bool:
        """Tell whether the user has turned off the check of certificates for this address."""
        parts = urlsplit(url)
        if not self.verify_conda and parts.path.endswith(_CONDA_SUFFIXES):
            return True
        spellings = (parts.hostname, origin_of(url).host, "*")
        return any(spelling in self.insecure_hosts for spelling in spellings)

    def _list_keyring_services(self, url: str) -> tuple[str, ...]:
        """Return the names that a keyring may hold the password under: an index's address, or the host."""
        if not self.keyring_provider:
            return ()
        origin = origin_of(url)
        indexes = [index for index in (self.index, *self.extra_indexes) if origin_of(index) == origin]
        return (*indexes, origin.host)


def load_network_settings() -> NetworkSettings:
    """Read the settings that the user has made for uv, pip and conda. They win in that order."""
    uv = read_uv_config()
    pip = read_pip_config()
    conda = read_conda_config(CONDA_CHANNEL)

    main_indexes = uv.indexes or pip.indexes
    index = main_indexes[0] if main_indexes else ""
    extra_indexes = uv.extra_indexes + pip.extra_indexes
    proxies = {**conda.proxies, **pip.proxies, **uv.proxies}  # each library reads HTTPS_PROXY for itself
    for url in (*main_indexes, *extra_indexes, *conda.channels, *proxies.values()):
        _validate_url(url)

    mirrors = (index, *extra_indexes, *conda.channels)
    variable_bundles = as_paths(*(os.environ.get(name) for name in _CA_BUNDLE_VARIABLES))
    variable_certificate = as_paths(os.environ.get("SSL_CLIENT_CERT"))
    return NetworkSettings(
        index=without_credentials(index),
        extra_indexes=_public_urls(extra_indexes),
        index_strategy=uv.index_strategy or pip.index_strategy,
        keyring_provider="subprocess" if uv.uses_keyring or pip.uses_keyring else "",
        channels=_public_urls(conda.channels),
        logins=tuple(url for url in mirrors if url != without_credentials(url)),
        proxies=proxies,
        ca_bundles=tuple(dict.fromkeys(pip.ca_bundles + variable_bundles + conda.ca_bundles)),
        client_certificate=variable_certificate or pip.client_certificate or conda.client_certificate,
        insecure_hosts=tuple(_bare_host(host) for host in uv.insecure_hosts + pip.insecure_hosts),
        verify_conda=conda.verifies_certificates,
        timeout=uv.timeout or pip.timeout or _DEFAULT_TIMEOUT_SECONDS,
    )


def _validate_url(url: str) -> None:
    try:
        is_valid = urlsplit(url).port != 0 and origin_of(url).host != ""
    except ValueError:
        is_valid = False
    if not is_valid:
        _login, _, safe_to_show = url.rpartition("@")
        raise BadRequest(
            f"A mirror or proxy address in your pip, uv or conda settings is not valid: ...{safe_to_show}",
            hint="Correct the address. In a password, write / as %2F, # as %23 and ? as %3F.",
        )


def _public_urls(urls: Iterable[str]) -> tuple[str, ...]:
    """Return the addresses without their credentials, and without repeats."""
    return tuple(dict.fromkeys(without_credentials(url) for url in urls))


def _bare_host(text: str) -> str:
    """Turn `https://Host:8443/` into `host:8443`."""
    _scheme, _, host = text.rpartition("://")
    return host.rstrip("/").lower()


def _find_netrc() -> str | None:
    """Return the user's netrc file. pip takes either name on any system, and rattler only the usual one."""
    chosen = os.environ.get("NETRC")
    if chosen:
        return chosen
    for name in (".netrc", "_netrc"):
        path = user_home() / name
        if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises without permission
            return str(path)
    return None


def _read_certificates(bundles: Iterable[Path]) -> bytes:
    """Join the contents of these files, and of the files in these folders."""
    contents = []
    try:
        for bundle in bundles:
            files = sorted(bundle.iterdir()) if bundle.is_dir() else [bundle]
            contents += [file.read_bytes() for file in files if not file.is_dir()]
    except OSError as error:
        raise TfenvError(
            f"Cannot read the certificate file {error.filename}: {error.strerror}",
            hint="Correct its path in pip's `cert`, conda's `ssl_verify`, SSL_CERT_FILE "
            "or REQUESTS_CA_BUNDLE.",
        ) from error
    return b"\n".join(contents)
