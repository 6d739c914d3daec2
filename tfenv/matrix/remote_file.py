"""This module reads parts of a file on a web server, without downloading the rest."""

import io
from typing import Any

import requests


class RemoteFile(io.RawIOBase):
    """A read-only file that turns each read into an HTTP range request."""

    def __init__(self, session: requests.Session, url: str) -> None:
        self._session = session
        self._url = url
        self._position = 0
        _first_byte, self._size = self._fetch(0, 0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readall(self) -> bytes:
        """Read the rest of the file in one request. The inherited method would make many small ones."""
        buffer = bytearray(max(0, self._size - self._position))
        length = self.readinto(buffer)
        return bytes(buffer[:length])

    def readinto(self, buffer: Any) -> int:
        end = min(self._position + len(buffer), self._size)
        if end <= self._position:
            return 0
        content, _size = self._fetch(self._position, end - 1)
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def _fetch(self, first: int, last: int) -> tuple[bytes, int]:
        """Return the bytes from `first` to `last` inclusive, and the size of the whole file."""
        headers = {"Range": f"bytes={first}-{last}", "Accept-Encoding": "identity"}
        with self._session.get(self._url, headers=headers, stream=True) as response:
            response.raise_for_status()
            if response.status_code != requests.codes.partial_content:
                raise ValueError("The server sends only whole files, and a wheel is too large for that.")
            _range, _, size = response.headers["Content-Range"].rpartition("/")  # bytes 0-0/123456
            return response.content, int(size)
