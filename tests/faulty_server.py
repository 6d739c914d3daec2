"""A file server on the loopback address that misbehaves on request."""

import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server:
    """`faults[name]` lists what the next requests for that file meet.

    Each is a status code, or `drop` or `stall` (half way through), `hang-up`, `wrong`, `too-long`,
    `no-ranges`, or `pause` (half way through, until `resume` is set).
    """

    def __init__(self, url):
        self.url = url
        self.files = {}
        self.faults = defaultdict(list)
        self.retry_after = None
        self.requests = []  # (name, first byte asked for)
        self.paused, self.resume = threading.Event(), threading.Event()

    def add(self, name, content):
        self.files[name] = content
        return f"{self.url}/linux-64/{name}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server.state, self.path.rpartition("/")[2]
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        server.requests.append((name, start))
        fault = server.faults[name].pop(0) if server.faults[name] else None
        content = server.files.get(name)
        if fault == "hang-up":
            return
        if isinstance(fault, int) or content is None or start >= len(content):
            self._head(fault or (404 if content is None else 416), 0, {"Retry-After": server.retry_after})
            return
        start = 0 if fault == "no-ranges" else start
        body = (content[::-1] if fault == "wrong" else content * (5 if fault == "too-long" else 1))[start:]
        span = f"bytes {start}-{len(content) - 1}/{len(content)}" if start else None
        self._head(206 if start else 200, len(body), {"Content-Range": span})
        self.wfile.write(body[: len(body) // 2])
        if fault in ("stall", "pause"):
            server.paused.set()
            server.resume.wait(60)
        if fault not in ("drop", "stall"):
            self.wfile.write(body[len(body) // 2 :])

    def _head(self, status, length, headers):
        self.send_response(status)
        for name, value in {"Content-Length": length, **headers}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def faulty_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as http:
        http.handle_error = lambda *_: None  # clients hang up early
        http.state = Server(f"http://127.0.0.1:{http.server_port}")
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield http.state
        finally:
            http.state.resume.set()
            http.shutdown()
