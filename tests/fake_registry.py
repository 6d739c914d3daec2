"""A package index and a conda channel on the loopback address, holding tiny packages that tests describe."""

import base64
import hashlib
import io
import json
import ssl
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

DROP = 0  # in `faults`: close the connection without an answer


def wheel_bytes(name, version, requires=(), tag="py3-none-any", python="", modules=None):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as wheel:
        files = {
            "METADATA": _metadata(name, version, requires, python),
            "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
            "RECORD": "",
        }
        for file, text in files.items():
            wheel.writestr(zipfile.ZipInfo(f"{info}/{file}"), text)
        for path, text in (modules or {}).items():
            wheel.writestr(zipfile.ZipInfo(path), text)
    return buffer.getvalue()


def source_bytes(name, version, files=None):
    """With no `files`, its metadata can be read without a build."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for file, text in (files or {"PKG-INFO": _metadata(name, version), "setup.py": ""}).items():
            member = tarfile.TarInfo(f"{name}-{version}/{file}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def conda_bytes(record, files):
    """Return a conda package that installs `files`. Those in `bin` can be run."""
    paths = [{"_path": path, "path_type": "hardlink"} for path in files]
    info = {
        "info/index.json": json.dumps(record),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": paths}),
    }
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        for path, text in {**info, **files}.items():
            content = text.encode()
            member = tarfile.TarInfo(path)
            member.size = len(content)
            member.mode = 0o755 if path.startswith("bin/") else 0o644
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def _metadata(name, version, requires=(), python=""):
    lines = ["Metadata-Version: 2.2", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Python: {python}"] if python else []
    return "\n".join([*lines, *(f"Requires-Dist: {line}" for line in requires), ""])


class Registry:
    def __init__(self, url):
        self.url = url
        self.index, self.channel = f"{url}/simple", f"{url}/conda-forge"
        self.files, self.pages, self.records = {}, {}, {}
        self.requests = []
        self.faults = []  # the answers to the next requests
        self.cuts = 0  # how many of the next transfers break half way
        self.login = None  # "user:password"
        self.token = None  # conda's, in the path
        self.plain = False  # HTML pages, with no dates, sizes or hashes
        self.signed = False

    def wheel(self, name, version, *requires, tag="py3-none-any", day="2020-01-01", python="", modules=None):
        filename = f"{name.replace('-', '_')}-{version}-{tag}.whl"
        self._list(name, filename, wheel_bytes(name, version, requires, tag, python, modules), day, python)

    def source(self, name, version, files=None, day="2020-01-01"):
        self._list(name, f"{name}-{version}.tar.gz", source_bytes(name, version, files), day, "")

    def conda(self, name, version, *depends, subdir="linux-64", files=None):
        """With no `files`, the package can be locked but not installed."""
        record = {
            "name": name,
            "version": version,
            "build": "0",
            "build_number": 0,
            "subdir": subdir,
            "depends": list(depends),
        }
        content = f"{name} {version}".encode() if files is None else conda_bytes(record, files)
        filename = f"{name}-{version}-0.tar.bz2"
        if files is not None:
            self.files[filename] = content
        self.records.setdefault(subdir, {})[filename] = {
            **record,
            "size": len(content),
            "md5": hashlib.md5(content).hexdigest(),
            "sha256": hashlib.sha256(content).hexdigest(),
        }

    def _list(self, name, filename, content, day, python):
        self.files[filename] = content
        self.pages.setdefault(name, []).append(
            {
                "filename": filename,
                "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
                "size": len(content),
                "upload-time": f"{day}T12:00:00Z",
                "requires-python": python or None,
            }
        )

    def answer(self, address, authorization):
        self.requests.append(address)
        path = unquote(urlsplit(address).path)
        if self.faults:
            return self.faults.pop(0), "text/plain", b""
        if self.login and authorization != f"Basic {base64.b64encode(self.login.encode()).decode()}":
            return 401, "text/plain", b""
        if self.token and not path.startswith(f"/t/{self.token}/"):
            return 403, "text/plain", b""
        *_, folder, last = ["", *path.strip("/").split("/")]
        if folder == "simple" and last in self.pages:
            return 200, *self._page(last)
        if folder in ("files", *self.records) and last in self.files:
            return 200, "application/octet-stream", self.files[last]
        if last == "repodata.json":
            listing = {"info": {"subdir": folder}, "packages": self.records.get(folder, {})}
            return 200, "application/json", json.dumps(listing).encode()
        return 404, "text/plain", b""

    def _page(self, name):
        query = "?Expires=1&Signature=very-secret" if self.signed else ""
        files = [{**file, "url": f"../../files/{file['filename']}{query}"} for file in self.pages[name]]
        if self.plain:
            return "text/html", "".join(
                f'<a href="{one["url"]}">{one["filename"]}</a>' for one in files
            ).encode()
        page = {"meta": {"api-version": "1.1"}, "name": name, "files": files}
        return "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, kind, body = self.server.registry.answer(self.path, self.headers["Authorization"])
        if status == DROP:
            return
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=600" if "/files/" in self.path else "no-store")
        self.end_headers()
        if self.command == "GET":
            if self.server.registry.cuts and status == 200:
                self.server.registry.cuts -= 1
                body = body[: len(body) // 2]
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # uv connects many times at once, and waits a second to retry a refused one


@contextmanager
def serving(certificate=None, client_authority=None):
    """It also serves as a proxy, answering for any host by itself."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.handle_error = lambda *_: None  # clients hang up early
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            if client_authority:
                context.load_verify_locations(client_authority)
                context.verify_mode = ssl.CERT_REQUIRED
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.registry = Registry(f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.registry
        finally:
            server.shutdown()
