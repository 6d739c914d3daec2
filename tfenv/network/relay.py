"""This module carries rattler's requests through tfenv's own session, where rattler cannot make them itself.

rattler has no SOCKS and sends no client certificate. On Windows and macOS it also ignores SSL_CERT_FILE.
The relay is a small HTTP proxy on the loopback address, which lives only as long as one run of rattler.
"""

import base64
import hmac
import re
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

import requests

# rattler names its cached listings after their addresses, so these must not hold the relay's port.
_RELAY_ROOT = "http://tfenv.invalid/"
_REQUEST_HEADERS = ("Accept", "Accept-Encoding", "If-Modified-Since", "If-None-Match", "Range")
_RESPONSE_HEADERS = (
    "Cache-Control",
    "Content-Encoding",
    "Content-Length",
    "Content-Range",
    "Content-Type",
    "ETag",
    "Last-Modified",
)
_STOP_CHECK_SECONDS = 0.02


class Relay(ThreadingTCPServer):
    """A proxy that adds the user's logins, and so serves only the client that knows its password."""

    daemon_threads = True
    request_queue_size = 128  # rattler connects many times at once

    def __init__(self, session: requests.Session) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        login = f"tfenv:{secrets.token_hex()}"
        self.session = session
        self.url = f"http://{login}@127.0.0.1:{self.server_address[1]}"
        self.authorization = b"Basic " + base64.b64encode(login.encode())
        self.failure = ""  # why the last request that had no answer failed; it may hold a credential

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print nothing. A connection has broken half way, and rattler reports that."""


@contextmanager
def open_relay(session: requests.Session) -> Iterator[Relay]:
    """Run a relay for the length of the block."""
    with Relay(session) as relay:
        threading.Thread(target=relay.serve_forever, args=(_STOP_CHECK_SECONDS,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()


def to_relay_address(url: str) -> str:
    """Turn `https://host/a` into the plain HTTP address that stands for it."""
    return _RELAY_ROOT + url.replace("://", "/", 1)


def from_relay_address(text: str) -> str:
    """Replace each of the relay's addresses in a text with the address that it stands for."""
    return re.sub(rf"{re.escape(_RELAY_ROOT)}(https?)/", r"\1://", text)


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_GET(self) -> None:
        authorization = self.headers.get("Proxy-Authorization", "").encode()
        if not hmac.compare_digest(authorization, self.server.authorization):
            self.send_error(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
            return
        headers = {"Accept-Encoding": "identity"}
        headers |= {name: self.headers[name] for name in _REQUEST_HEADERS if name in self.headers}
        url = from_relay_address(self.path)
        try:
            response = self.server.session.request(self.command, url, headers=headers, stream=True)
        except OSError as error:
            self.server.failure = str(error)
            self.send_error(HTTPStatus.FAILED_DEPENDENCY)  # rattler would try a 502 again
            return
        with response:
            self._pass_on(response)

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        """Print nothing."""

    def _pass_on(self, response: requests.Response) -> None:
        self.send_response(response.status_code)
        for name in _RESPONSE_HEADERS:
            if name in response.headers:
                self.send_header(name, response.headers[name])
        self.end_headers()
        shutil.copyfileobj(response.raw, self.wfile)
