"""Starts a Jupyter kernel, runs one cell in it, and ends as the kernel did.

It runs in a Python that has jupyter_client, which comes with ipykernel, on Python 3.6 and later.
A kernel relays its output through a thread, which dies with it before the last lines are sent.
So the cell writes straight to a file, and this program passes that file on.
"""

import binascii
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import zlib
from typing import Any, Dict

_UNHIDE = """
import os, sys, tempfile
log = os.open({log!r}, os.O_WRONLY | os.O_APPEND)
os.dup2(log, 1), os.dup2(log, 2)
sys.stdout = sys.stderr = open(log, "w", 1, "utf-8", "backslashreplace")
tempfile.tempdir = {folder!r}
"""


def run_cell(settings: Dict[str, Any]) -> int:
    from jupyter_client.blocking.client import BlockingKernelClient
    from jupyter_client.connect import write_connection_file

    folder = tempfile.mkdtemp(dir=settings["scratch"])
    connection, log = os.path.join(folder, "kernel.json"), os.path.join(folder, "output")
    write_connection_file(connection, ip="127.0.0.1", key=binascii.hexlify(os.urandom(16)))
    with open(log, "ab") as sink:
        argv = [word.replace("{connection_file}", connection) for word in settings["argv"]]
        # The kernel prints its paths as it starts, and dies if the code page lacks one of their letters.
        variables = dict(os.environ, PYTHONIOENCODING="utf-8:backslashreplace")
        kernel = subprocess.Popen(argv, env=variables, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink)

    client = BlockingKernelClient(connection_file=connection)
    client.load_connection_file()
    code = _UNHIDE.format(log=log, folder=folder) + settings["code"]
    client.shell_channel.start()
    client.execute("exec({!r}, {{}})".format(code), store_history=False, allow_stdin=False)
    with open(log, "rb") as output:
        while True:
            reply, status = None, kernel.poll()
            try:  # noqa: SIM105
                reply = client.shell_channel.get_msg(timeout=0.05)["content"]
            except queue.Empty:
                pass
            sys.stdout.buffer.write(output.read())
            sys.stdout.buffer.flush()
            if reply is not None:
                kernel.kill()
                sys.stdout.buffer.write("\n".join(reply.get("traceback", ())).encode())
                return int(reply["status"] != "ok")
            if status is not None:
                return status


def main() -> None:
    settings = json.loads(zlib.decompress(binascii.a2b_base64(sys.argv[2])).decode())
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        status = run_cell(settings)
    except ImportError as error:
        sys.exit("The kernel cannot start, because its Python has no working ipykernel: {}".format(error))
    sys.stdout.flush()
    if status < 0:
        if -status != getattr(signal, "SIGKILL", None):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status - 2**32 if status >= 2**31 else status)


if __name__ == "__main__":
    main()
