"""This module takes addresses apart."""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class Origin(NamedTuple):
    """The server that an address names. Two addresses with equal origins may share a login."""

    scheme: str
    host: str  # in lower case, with its port unless that is the scheme's default


def origin_of(url: str) -> Origin:
    """Return the server that an address names."""
    parts = urlsplit(url)
    _login, _, host = parts.netloc.rpartition("@")
    default_port = _DEFAULT_PORTS.get(parts.scheme, "")
    return Origin(parts.scheme, host.lower().removesuffix(default_port))


def file_url_to_path(url: str) -> Path:
    """Return the path that a `file:` address names. `file://server/share/a.whl` is on a network share."""
    from urllib.request import url2pathname  # slow to import, and few locks name a local file

    parts = urlsplit(url)
    if parts.netloc in ("", "localhost"):
        return Path(url2pathname(parts.path))
    return Path(f"//{parts.netloc}{url2pathname(parts.path)}")
