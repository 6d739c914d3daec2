"""This module takes addresses apart."""

from collections.abc import Iterable
from itertools import takewhile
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


def server_address(url: str) -> str:
    """Return the start of an address, up to its path."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def nearest_first(addresses: Iterable[str], url: str) -> list[str]:
    """Return the addresses that are on the same server as `url`, those with most of its path first."""
    folders = urlsplit(url).path.split("/")

    def count_shared_folders(address: str) -> int:
        matches = map(str.__eq__, urlsplit(address).path.split("/"), folders)
        return len(list(takewhile(bool, matches)))

    same_server = [address for address in addresses if origin_of(address) == origin_of(url)]
    return sorted(same_server, key=count_shared_folders, reverse=True)


def file_url_to_path(url: str) -> Path:
    """Return the path that a `file:` address names. `file://server/share/a.whl` is on a network share."""
    from urllib.request import url2pathname  # slow to import, and few locks name a local file

    parts = urlsplit(url)
    if parts.netloc in ("", "localhost"):
        return Path(url2pathname(parts.path))
    return Path(f"//{parts.netloc}{url2pathname(parts.path)}")
