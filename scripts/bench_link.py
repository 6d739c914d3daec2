"""This module serves archives on the loopback address at the speed of a real connection.

`ADDRESS/simple` is a package index, and any other path that ends in an archive's name gives that archive.
There is no conda repodata, so the tools must install from their locks.
"""

import multiprocessing
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

_CHUNK_BYTES = 2**18
_BURST_SECONDS = 0.05  # a sleep that ends late may be made up for by this much, as a router's buffer would
_RANGE = re.compile(r"bytes=(?P<first>\d+)-(?P<last>\d*)")


class SlowLink(ThreadingHTTPServer):
    """A server whose connections all share one speed."""

    request_queue_size = 128  # pixi and uv open 50 connections at once

    def __init__(self, archives: Iterable[Path], megabits_per_second: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.archives = {path.name: path for path in archives}
        self.bytes_per_second = megabits_per_second * 10**6 / 8
        self._slot_lock = threading.Lock()
        self._free_at = 0.0

    def carry(self, byte_count: int) -> None:
        """Take the next free slot of time on the link, and wait until it has passed."""
        with self._slot_lock:
            start = max(self._free_at, time.monotonic() - _BURST_SECONDS)
            self._free_at = end = start + byte_count / self.bytes_per_second
        time.sleep(max(end - time.monotonic(), 0))


@contextmanager
def serve_slowly(archives: Iterable[Path], megabits_per_second: float) -> Iterator[SlowLink]:
    """Run a slow link while the block runs. It has its own process, so that measuring cannot slow it."""
    with SlowLink(archives, megabits_per_second) as link:
        server = multiprocessing.get_context("fork").Process(target=link.serve_forever, daemon=True)
        server.start()
        try:
            yield link
        finally:
            server.terminate()
            server.join()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: SlowLink

    def do_GET(self) -> None:
        parts = unquote(urlsplit(self.path).path).strip("/").split("/")
        with suppress(ConnectionError):  # a tool may hang up once it has what it needs
            if parts[-1] in self.server.archives:
                self._send_archive(self.server.archives[parts[-1]])
            elif parts[0] == "simple":
                self._send_index_page(parts[-1])
            else:
                self._send_head(HTTPStatus.NOT_FOUND, 0, {})

    do_HEAD = do_GET

    def log_message(self, *_: object) -> None:
        """Print nothing."""

    def _send_index_page(self, project: str) -> None:
        files = [name for name in self.server.archives if canonicalize_name(name).startswith(f"{project}-")]
        page = "".join(f'<a href="/files/{name}">{name}</a>\n' for name in files).encode()
        self._send_head(HTTPStatus.OK, len(page), {"Content-Type": "text/html"})
        self.wfile.write(page)

    def _send_archive(self, path: Path) -> None:
        size = path.stat().st_size
        first, last = 0, size - 1
        wanted = _RANGE.fullmatch(self.headers.get("Range", ""))
        if wanted:
            first, last = int(wanted["first"]), min(int(wanted["last"] or last), last)
            headers = {"Content-Range": f"bytes {first}-{last}/{size}"}
            self._send_head(HTTPStatus.PARTIAL_CONTENT, last - first + 1, headers)
        else:
            self._send_head(HTTPStatus.OK, size, {"Accept-Ranges": "bytes"})
        if self.command == "HEAD":
            return
        with path.open("rb") as file:
            file.seek(first)
            while chunk := file.read(min(_CHUNK_BYTES, last + 1 - file.tell())):
                self.server.carry(len(chunk))
                self.wfile.write(chunk)

    def _send_head(self, status: HTTPStatus, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(length), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
