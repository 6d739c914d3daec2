"""A SOCKS 5 proxy on the loopback address, which connects only to ports of that address."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

_IPV4 = 1


class _Handler(StreamRequestHandler):
    rbufsize = 0  # a buffer would swallow the start of what is to be passed on

    def handle(self):
        _version, method_count = self.rfile.read(2)
        self.rfile.read(method_count)
        self.wfile.write(b"\x05\x00")  # no login is needed
        *_, address_kind = self.rfile.read(4)
        self.rfile.read(4 if address_kind == _IPV4 else self.rfile.read(1)[0])
        port = int.from_bytes(self.rfile.read(2), "big")
        with socket.create_connection(("127.0.0.1", port)) as server:
            self.server.ports.append(port)
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))  # it has worked
            threading.Thread(target=_copy, args=(server, self.connection), daemon=True).start()
            _copy(self.connection, server)


def _copy(source, destination):
    with suppress(OSError):
        while chunk := source.recv(65536):
            destination.sendall(chunk)
        destination.shutdown(socket.SHUT_WR)


@contextmanager
def socks_proxy():
    """Yield a proxy. Its `ports` list has the port of each connection that it has carried."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Handler) as proxy:
        proxy.daemon_threads = True
        proxy.handle_error = lambda *_: None  # clients hang up early
        proxy.ports = []
        proxy.url = f"socks5h://127.0.0.1:{proxy.server_address[1]}"
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
