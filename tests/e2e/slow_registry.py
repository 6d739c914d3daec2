"""A registry of tiny packages whose downloads take a moment, so that a kill can land inside one."""

import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.fake_registry import Registry

_PIECE_BYTES = 250_000
_SECONDS_PER_PIECE = 0.03


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, kind, body = self.server.registry.answer(self.path, None)
        resumed = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(resumed[1]) if resumed and int(resumed[1]) < len(body) else 0
        self.send_response(206 if start else status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body) - start))
        self.send_header("Cache-Control", "max-age=3600")
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        self.end_headers()
        if self.command == "GET":
            for offset in range(start, len(body), _PIECE_BYTES):
                time.sleep(_SECONDS_PER_PIECE)
                self.wfile.write(body[offset : offset + _PIECE_BYTES])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # uv connects many times at once


@contextmanager
def serving_slowly():
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.handle_error = lambda *_: None  # a killed client hangs up early
        server.registry = Registry(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.registry
        finally:
            server.shutdown()
