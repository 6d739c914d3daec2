"""This module reads a package's page on an index, in the JSON or the HTML form of the simple API."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import requests
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tfenv.network.outages import remember_outage
from tfenv.network.settings import NetworkSettings
from tfenv.network.uv import default_index, order_indexes

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.5"
# Matches `absl-py-0.9.0.tar.gz`.
_SOURCE_FILENAME = re.compile(r".+?-(?P<version>v?\d+(\.[^-]+)?(-\w+)?)\.(tar\.\w+|tgz|zip)")
# Matches `PyYAML-5.1-cp37-cp37m-win32.whl`.
_WHEEL_FILENAME = re.compile(r"[^-]+-(?P<version>[^-]+)-.+\.whl")


@dataclass(frozen=True)
class IndexFile:
    """One file on a package's page. Many indexes give no size and no date."""

    filename: str
    url: str  # absolute, and without the hash after `#`
    yanked: bool = False
    size: int | None = None
    uploaded: date | None = None
    sha256: str = ""
    requires_python: str = ""

    @property
    def is_wheel(self) -> bool:
        return self.filename.endswith(".whl")

    @property
    def version(self) -> Version | None:
        """The release of a wheel or a source archive. Any other file has none."""
        match = (_WHEEL_FILENAME if self.is_wheel else _SOURCE_FILENAME).fullmatch(self.filename)
        with suppress(InvalidVersion):
            return Version(match["version"]) if match else None
        return None

    @property
    def metadata_url(self) -> str:
        """The address where an index may serve this wheel's METADATA by itself (PEP 658)."""
        return f"{self.url}.metadata"


def read_index_page(session: requests.Session, index: str, name: str) -> list[IndexFile]:
    """Return every file that an index lists for a package, yanked ones included.

    Raise OSError if the page cannot be fetched, and ValueError if it is malformed.
    """
    page = session.get(f"{index.rstrip('/')}/{name}/", headers={"Accept": _ACCEPT})
    page.raise_for_status()
    try:
        if "json" in page.headers.get("Content-Type", ""):
            entries = page.json()["files"]
        else:
            entries = _parse_html(page.text)
        return [_parse_entry(entry, page.url) for entry in entries]
    except (KeyError, TypeError, AttributeError, AssertionError) as error:  # HTMLParser asserts
        raise ValueError(f"The page is not a list of files: {error!r}") from error


def list_file_urls(session: requests.Session, index: str, name: str) -> dict[str, str]:
    """Return the address of each of a package's files by name, or nothing if the index has no usable page."""
    return {file.filename: file.url for file in _try_index_page(session, index, name)}


def list_package_files(name: str, settings: NetworkSettings) -> list[IndexFile]:
    """Return a package's files from each of the user's indexes that answers, in the order of uv's search."""
    files = []
    with settings.open_session(retries=3) as session:
        for index in order_indexes(settings):
            files += _try_index_page(session, index or default_index(), canonicalize_name(name))
            if files and not settings.index_strategy.startswith("unsafe"):
                break  # like uv, keep to the first index that has the name
    return files


def find_source_archive(name: str, version: str, settings: NetworkSettings) -> IndexFile | None:
    """Return the source archive of a release, if one of the user's indexes lists it."""
    files = list_package_files(name, settings)
    archives = [file for file in files if not file.is_wheel and file.version == Version(version)]
    # Where an old release has both, uv takes the `.tar.gz` and not the `.zip`.
    return min(archives, key=lambda file: not file.filename.endswith(".tar.gz"), default=None)


def _try_index_page(session: requests.Session, index: str, name: str) -> list[IndexFile]:
    """Return a package's files, or none if its page cannot be read. Remember an index that is down."""
    try:
        return read_index_page(session, index, name)
    except (requests.ConnectionError, requests.Timeout):
        remember_outage(index)
        return []
    except (OSError, ValueError):
        return []


class _LinkCollector(HTMLParser):
    """A parser that turns each link into an entry like those of the JSON form."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[dict[str, Any]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "a" and attributes.get("href"):
            entry = {"url": attributes["href"], "yanked": "data-yanked" in attributes}
            self.entries.append(entry | {"requires-python": attributes.get("data-requires-python")})


def _parse_html(text: str) -> list[dict[str, Any]]:
    collector = _LinkCollector()
    collector.feed(text)
    return collector.entries


def _parse_entry(entry: dict[str, Any], page_url: str) -> IndexFile:
    url, fragment = urldefrag(urljoin(page_url, entry["url"]))
    algorithm, _, digest = fragment.partition("=")
    hashes = entry.get("hashes") or {algorithm: digest}
    _folder, _, filename = urlsplit(url).path.rpartition("/")
    return IndexFile(
        filename=unquote(filename),
        url=url,
        yanked=bool(entry.get("yanked")),
        size=_parse_size(entry.get("size")),
        uploaded=_parse_day(entry.get("upload-time")),
        sha256=str(hashes.get("sha256", "")).lower(),
        requires_python=str(entry.get("requires-python") or ""),
    )


def _parse_size(size: Any) -> int | None:
    with suppress(ValueError, TypeError, OverflowError):
        return int(size) or None
    return None


def _parse_day(timestamp: Any) -> date | None:
    """Return the day of a time such as `2022-02-02T16:56:02.123456Z`."""
    with suppress(ValueError, TypeError):
        return date.fromisoformat(timestamp[: len("YYYY-MM-DD")])
    return None
