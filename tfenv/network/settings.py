"""This module holds the network settings: the user's mirrors, proxies, logins and certificates."""

import hashlib
import os
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from tfenv.errors import BadRequest, TfenvError
from tfenv.network.credentials import find_path_tokens, find_secrets, hide_secrets, without_credentials
from tfenv.network.outages import has_outage
from tfenv.network.urls import nearest_first, origin_of
from tfenv.network.user_config.conda import read_conda_config
from tfenv.network.user_config.locations import user_home
from tfenv.network.user_config.pip import read_pip_config
from tfenv.network.user_config.uv import read_uv_config
from tfenv.network.user_config.values import as_paths
from tfenv.progress import Progress
from tfenv.util.files import write_atomically
from tfenv.util.paths import cache_dir

if TYPE_CHECKING:
    import requests

CONDA_CHANNEL = "conda-forge"

_DEFAULT_TIMEOUT_SECONDS = 30.0
_CA_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_CONDA_SUFFIXES = (".conda", ".tar.bz2")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_SKIPPED_LOCK = threading.Lock()


@dataclass(frozen=True)
class NetworkSettings:
    """The settings that say where packages come from on this machine, and how to reach them.

    The indexes and channels hold no credentials, so they are safe to store and to show.
    """

    index: str = ""  # empty means uv's default
    extra_indexes: tuple[str, ...] = ()
    optional_indexes: tuple[str, ...] = ()  # the extra ones that a run can do without, as pip does
    late_indexes: tuple[str, ...] = ()  # the extra ones that are asked after `index`, and not before it
    has_mixed_indexes: bool = False  # uv's settings name an index, and pip's add extra ones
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
    sources: Mapping[str, str] = field(default_factory=dict)  # by public address, the setting that gives it
    notes: tuple[str, ...] = ()  # a sentence on each setting that tfenv does not follow
    progress: Progress = field(default_factory=Progress, compare=False)  # it hears of each skipped mirror
    _skipped: set[str] = field(default_factory=set, compare=False)  # the mirrors that it has heard of

    @property
    def has_socks_proxy(self) -> bool:
        """Whether a setting or a variable names a SOCKS proxy."""
        from_variables = [value for name, value in os.environ.items() if name.lower() in _PROXY_VARIABLES]
        return any(proxy.lower().startswith("socks") for proxy in (*self.proxies.values(), *from_variables))

    def list_indexes(self) -> list[str]:
        """Return the indexes in the order in which they are asked, without the optional ones that are down.

        An empty text among them stands for uv's default.
        """
        early_indexes = [index for index in self.extra_indexes if index not in self.late_indexes]
        indexes = []
        for index in dict.fromkeys([*early_indexes, self.index, *self.late_indexes]):
            if index in self.optional_indexes and has_outage(index):
                self.warn_of_skipped(index, "tfenv goes on without it, as pip does")
            else:
                indexes.append(index)
        return indexes

    def warn_of_skipped(self, mirror: str, consequence: str) -> None:
        """Tell the user, only once, that a mirror cannot be read, and where it is set."""
        self.warn_of_mirror(mirror, f"Cannot read {mirror}, so {consequence}.")

    def warn_of_mirror(self, mirror: str, sentence: str) -> None:
        """Give the user this warning and say where the mirror is set, unless it has had a warning before."""
        with _SKIPPED_LOCK:
            is_new = mirror not in self._skipped
            self._skipped.add(mirror)
        if is_new:
            source = self.sources.get(mirror, "your settings")
            self.progress.warn(f"{sentence} That address is set by {source}.")

    def name_sources_in(self, output: str) -> list[str]:
        """Return a sentence on each mirror that a tool's output names, and on each proxy."""
        proxies = _public_urls(self.proxies.values())
        mirrors = _public_urls([self.index, *self.extra_indexes, *self.channels])
        named = [url for url in mirrors if url and url in output]
        return [f"{url} is set by {self.sources[url]}." for url in (*named, *proxies) if url in self.sources]

    def add_sources(self, output: str) -> str:
        """Return the text of a failure, followed by where its mirrors and the proxies are set."""
        return "\n".join([output, *self.name_sources_in(output)])

    def open_session(self, *, retries: int = 0) -> "requests.Session":
        """Return an HTTP session that applies every setting. Ask it for addresses without credentials."""
        from tfenv.network.session import ConfiguredSession, SessionOptions  # requests is slow to import

        options = SessionOptions(
            retries=retries,
            timeout=self.timeout,
            proxies=self.proxies,
            ca_bundle=self.combine_ca_bundles(),
            ca_sources=self.ca_bundles,
            client_certificate=self.client_certificate,
            with_login=self.with_login,
            is_insecure=self._is_insecure,
            list_keyring_services=self._list_keyring_services,
            list_neighbours=self._list_neighbours,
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
        """Return the proxies, certificates and logins, in the variables that uv and rattler read."""
        variables = proxy_variables(self.proxies)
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
        """Return the login on the address's server whose own address shares most of its path."""
        # Of two logins that share as much, the shorter may enclose the address, and the longer cannot.
        logins = {without_credentials(login): login for login in reversed(self.logins)}
        nearest = nearest_first(sorted(logins, key=len), url)
        return logins[nearest[0]] if nearest else None

    def _list_neighbours(self, url: str) -> list[str]:
        """Return the mirrors on an address's server, nearest first, each with the login that it was given."""
        mirrors = (*self.logins, self.index, *self.extra_indexes, *self.channels)
        return nearest_first(mirrors, url)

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


def load_network_settings(progress: Progress | None = None) -> NetworkSettings:
    """Read the settings that the user has made for uv, pip and conda. They win in that order.

    `progress` is warned whenever a mirror is skipped because it is down.
    """
    uv = read_uv_config()
    pip = read_pip_config()
    conda = read_conda_config(CONDA_CHANNEL)

    main_indexes = uv.indexes or pip.indexes
    index = main_indexes[0] if main_indexes else ""
    extra_indexes = uv.extra_indexes + pip.extra_indexes
    proxies = {**conda.proxies, **pip.proxies, **uv.proxies}  # each library reads HTTPS_PROXY for itself
    sources = {**conda.sources, **pip.sources, **uv.sources}
    for url in (*main_indexes, *extra_indexes, *conda.channels, *proxies.values()):
        _validate_url(url, sources.get(url, "your pip, uv or conda settings"))

    required_indexes = _public_urls([index, *uv.extra_indexes])
    pip_indexes = tuple(url for url in _public_urls(pip.extra_indexes) if url not in required_indexes)
    # pip takes the best version from all of its indexes. uv stops at the first that has the name, which
    # keeps a stranger's package from replacing a private one. So pip's way is only for those without uv's.
    follows_pip = bool(pip.extra_indexes) and not (uv.indexes or uv.extra_indexes)

    mirrors = (index, *extra_indexes, *conda.channels)
    variable_bundles = as_paths(*(os.environ.get(name) for name in _CA_BUNDLE_VARIABLES))
    variable_certificate = as_paths(os.environ.get("SSL_CLIENT_CERT"))
    return NetworkSettings(
        index=without_credentials(index),
        extra_indexes=_public_urls(extra_indexes),
        optional_indexes=pip_indexes,
        late_indexes=pip_indexes if uv.indexes else (),
        has_mixed_indexes=bool(pip_indexes) and not follows_pip,
        index_strategy=uv.index_strategy or ("unsafe-best-match" if follows_pip else ""),
        keyring_provider="subprocess" if uv.uses_keyring or pip.uses_keyring else "",
        channels=_public_urls(conda.channels),
        logins=tuple(url for url in mirrors if url != without_credentials(url)),
        proxies=proxies,
        ca_bundles=tuple(dict.fromkeys(pip.ca_bundles + variable_bundles + conda.ca_bundles)),
        client_certificate=variable_certificate or pip.client_certificate or conda.client_certificate,
        insecure_hosts=tuple(_bare_host(host) for host in uv.insecure_hosts + pip.insecure_hosts),
        verify_conda=conda.verifies_certificates,
        timeout=uv.timeout or pip.timeout or _DEFAULT_TIMEOUT_SECONDS,
        sources={without_credentials(url): source for url, source in sources.items()},
        notes=uv.notes + pip.notes,
        progress=progress or Progress(),
    )


def proxy_variables(proxies: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that tell a child process the proxy for each scheme."""
    variables = {}
    for scheme, proxy in proxies.items():
        variables[f"{scheme.upper()}_PROXY"] = proxy
        if os.name != "nt":  # on Windows, the two spellings are one variable
            variables[f"{scheme.lower()}_proxy"] = proxy
    return variables


def _validate_url(url: str, source: str) -> None:
    try:
        is_valid = urlsplit(url).port != 0 and origin_of(url).host != ""
    except ValueError:
        is_valid = False
    if not is_valid:
        _login, _, safe_to_show = url.rpartition("@")
        raise BadRequest(
            f"A mirror or proxy address is not valid: ...{safe_to_show}",
            context=f"It is set by {source}.",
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
