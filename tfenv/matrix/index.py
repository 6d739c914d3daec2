"""Reads lists of files, and single files inside wheels, from the user's package index."""

import io
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from email.message import Message
from email.parser import BytesHeaderParser
from html import unescape
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import requests
from packaging.requirements import Requirement

from tfenv.errors import TfenvError
from tfenv.matrix.listing import WheelFile, wheel_files
from tfenv.network.settings import load_sources
from tfenv.network.uv import default_index

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.5"
_LINK = re.compile(r"""<a\s[^>]*?href=["']([^"']+)["'][^>]*>""", re.IGNORECASE)
_BLOCK_BYTES = 1 << 16


class Index:
    def __init__(self) -> None:
        self._sources = load_sources()
        self._session = self._sources.session(retries=1)
        self._address = (self._sources.index or default_index()).rstrip("/")

    def entries(self, name: str) -> list[dict[str, Any]]:
        """The files that are not yanked, as the JSON form of the simple API gives them."""
        with self._faults(f"the index's page for {name}"):
            page = self._session.get(f"{self._address}/{name}/", headers={"Accept": _ACCEPT})
            page.raise_for_status()
            if "json" in page.headers.get("Content-Type", ""):
                files = page.json()["files"]
            else:
                links = _LINK.finditer(page.text)
                files = [{"url": unescape(link[1]), "yanked": "data-yanked" in link[0]} for link in links]
            for file in files:
                file["url"] = urldefrag(urljoin(page.url, file["url"])).url
                file["filename"] = unquote(urlsplit(file["url"]).path.rpartition("/")[2])
            return [file for file in files if not file.get("yanked")]

    def wheels(self, name: str) -> list[WheelFile]:
        found = []
        with self._faults(f"the index's page for {name}"):
            for file in self.entries(name):
                day = date.fromisoformat(file["upload-time"][:10]) if file.get("upload-time") else None
                size = int(file["size"]) if file.get("size") else None
                found += wheel_files(file["filename"], file["url"], size, day)
        return found

    @contextmanager
    def opened(self, wheel: WheelFile) -> Iterator[zipfile.ZipFile]:
        """Only the parts that are read are downloaded."""
        with self._faults(f"the wheel of {wheel.version}"):
            remote = io.BufferedReader(_RangeReader(self._session, wheel.url), _BLOCK_BYTES)
            with zipfile.ZipFile(remote) as archive:
                yield archive

    @contextmanager
    def downloaded(self, wheel: WheelFile) -> Iterator[zipfile.ZipFile]:
        """Download the whole wheel to a temporary file. To read most of it, this is faster than `opened`."""
        with self._faults(f"the wheel of {wheel.version}"), tempfile.TemporaryFile() as file:
            with self._session.get(wheel.url, stream=True) as answer:
                answer.raise_for_status()
                file.writelines(answer.iter_content(_BLOCK_BYTES))
            with zipfile.ZipFile(file) as archive:
                yield archive

    def gpu_requirements(self, wheel: WheelFile) -> list[Requirement]:
        """What the wheel's `and-cuda` extra adds."""
        with self._faults(f"the metadata of {wheel.version}"):
            lines = map(Requirement, self.metadata(wheel).get_all("Requires-Dist", ()))
            return [line for line in lines if re.search(r'extra == "and.cuda"', str(line.marker))]

    def metadata(self, wheel: WheelFile) -> Message:
        answer = self._session.get(f"{wheel.url}.metadata")
        if answer.ok:
            return BytesHeaderParser().parsebytes(answer.content)
        with self.opened(wheel) as archive:
            names = [name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)]
            return BytesHeaderParser().parsebytes(archive.read(names[0]))

    @contextmanager
    def _faults(self, subject: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile) as error:
            raise TfenvError(
                f"Cannot read {subject}",
                context=self._sources.redact(str(error)),
                hint="Check the network and pip's settings, or ask for a release that `tfenv matrix` lists.",
            ) from error


class _RangeReader(io.RawIOBase):
    def __init__(self, session: requests.Session, url: str) -> None:
        self._session, self._url, self._position = session, url, 0
        self._size = self._fetch(0, 0)[1]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readall(self) -> bytes:
        buffer = bytearray(max(0, self._size - self._position))
        return bytes(buffer[: self.readinto(buffer)])

    def readinto(self, buffer: Any) -> int:
        end = min(self._position + len(buffer), self._size)
        if end <= self._position:
            return 0
        part = self._fetch(self._position, end - 1)[0]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)

    def _fetch(self, first: int, last: int) -> tuple[bytes, int]:
        """Those bytes, and the size of the whole file."""
        headers = {"Range": f"bytes={first}-{last}", "Accept-Encoding": "identity"}
        with self._session.get(self._url, headers=headers, stream=True) as answer:
            answer.raise_for_status()
            if answer.status_code != requests.codes.partial_content:
                raise ValueError("The server sends only whole files, and a wheel is too large for that.")
            return answer.content, int(answer.headers["Content-Range"].rpartition("/")[2])
