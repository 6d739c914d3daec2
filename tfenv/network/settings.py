"""Where packages come from on this machine: the user's mirrors, proxies, credentials and certificates."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

from tfenv.errors import TfenvError
from tfenv.network.credentials import find_path_tokens, hide_secrets
from tfenv.network.credentials import without_credentials as without_credentials  # FORWARD
from tfenv.network.urls import origin_of as origin_of  # FORWARD
from tfenv.util.files import write_atomically
from tfenv.util.paths import cache_dir

if TYPE_CHECKING:
    import requests

CHANNEL = "conda-forge"


@dataclass(frozen=True)
class Sources:
    """The addresses hold no credential; `logins` has each one as the user wrote it."""

    index: str = ""  # empty means uv's default
    extra_indexes: tuple[str, ...] = ()
    index_strategy: str = ""
    keyring_provider: str = ""
    channels: tuple[str, ...] = ()  # mirrors of conda-forge, best first; none means rattler's default
    logins: tuple[str, ...] = field(default=(), repr=False)
    proxies: Mapping[str, str] = field(default_factory=dict, repr=False)  # by scheme
    ca_bundles: tuple[Path, ...] = ()
    client_certificate: tuple[Path, ...] = ()  # one file, or the certificate and its key
    insecure_hosts: tuple[str, ...] = ()
    verify_conda: bool = True
    timeout: float = 30.0

    def session(self, *, retries: int = 0) -> "requests.Session":
        """A session with every setting applied. Ask it for addresses without credentials."""
        from tfenv.network.session import SourcesSession

        return SourcesSession(self, retries)

    def with_login(self, url: str) -> str:
        """The address with the credential that the user gave for its server. Never store or show it."""
        same_server = [login for login in self.logins if origin_of(login) == origin_of(url)]
        if not same_server:
            return url
        login = max(same_server, key=lambda one: (url.startswith(without_credentials(one)), len(one)))
        root = without_credentials(login).partition("#")[0]
        if url.startswith(root) and find_path_tokens(login):
            return login + url.removeprefix(root)
        user, _, _ = urlsplit(login).netloc.rpartition("@")
        return url.replace("://", f"://{user}@", 1) if user and "@" not in urlsplit(url).netloc else url

    def redact(self, text: str) -> str:
        return hide_secrets(text, self._secrets())

    def ca_bundle(self) -> Path | None:
        """One file with the user's authorities and the public ones, since each tool takes only one."""
        if not self.ca_bundles:
            return None
        import certifi

        return _joined((*self.ca_bundles, Path(certifi.where())))

    def child_variables(self) -> dict[str, str]:
        """The proxies, certificates and logins, in the variables that uv, rattler and git read."""
        variables = {f"{scheme.upper()}_PROXY": proxy for scheme, proxy in self.proxies.items()}
        variables |= {name.lower(): proxy for name, proxy in variables.items() if os.name != "nt"}
        if bundle := self.ca_bundle():
            variables["SSL_CERT_FILE"] = str(bundle)
        if self.client_certificate:
            files = self.client_certificate
            variables["SSL_CLIENT_CERT"] = str(files[0]) if len(files) == 1 else ""
        # pip takes either name on any system, and rattler only the system's own.
        names = (os.path.expanduser(f"~/{name}") for name in (".netrc", "_netrc"))  # noqa: PTH111 - never raises
        variables["NETRC"] = os.environ.get("NETRC") or next(filter(os.path.isfile, names), "")
        return {name: value for name, value in variables.items() if value}

    def _secrets(self) -> list[str]:
        secrets = set()
        for url in (*self.logins, *self.proxies.values()):
            parts = urlsplit(url)
            secret = unquote(parts.password or parts.username or "")
            secrets |= {secret, quote(secret, safe=""), *find_path_tokens(url)}
        return list(secrets)


def load_sources() -> Sources:
    from tfenv.network.user_config import read_settings

    return read_settings()


def _joined(bundles: tuple[Path, ...]) -> Path:
    try:
        files = (file for path in bundles for file in (sorted(path.iterdir()) if path.is_dir() else [path]))
        content = b"\n".join(file.read_bytes() for file in files if not file.is_dir())
    except OSError as error:
        raise TfenvError(
            f"Cannot read the certificate bundle {error.filename}: {error.strerror}",
            hint="Correct pip's `cert`, conda's `ssl_verify`, SSL_CERT_FILE or REQUESTS_CA_BUNDLE.",
        ) from error
    joined = cache_dir() / "certificates" / f"{hashlib.sha256(content).hexdigest()[:16]}.pem"
    if not joined.is_file() or joined.read_bytes() != content:
        write_atomically(joined, content)
    return joined
