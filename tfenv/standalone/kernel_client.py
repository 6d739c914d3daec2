"""This program starts a Jupyter kernel, runs one cell in it, and ends as the kernel did.

It runs on Python 3.6 and later, and needs jupyter_client, which comes with ipykernel. Its settings come from
`cell_arguments` in tfenv/probe/kernel_cells.py.

A kernel relays its output through a thread, which dies with it before the last lines are sent. So the cell
writes straight to a log file, and this program copies that file to its own output.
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
from typing import Any, Dict, List, Optional

# This runs in the kernel before the cell. It sends all output to the log, and temporary files beside it.
_CELL_PREAMBLE = """
import os, sys, tempfile
log = os.open({log_file!r}, os.O_WRONLY | os.O_APPEND)
os.dup2(log, 1)
os.dup2(log, 2)
sys.stdout = sys.stderr = open(log, "w", buffering=1, encoding="utf-8", errors="backslashreplace")
tempfile.tempdir = {folder!r}
"""
_POLL_SECONDS = 0.05


def main() -> None:
    """Run the cell that the command line carries."""
    packed_settings = sys.argv[2]  # the first argument is this program's own text
    settings = json.loads(zlib.decompress(binascii.a2b_base64(packed_settings)).decode())
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash must leave no core file
    try:
        status = run_cell(settings)
    except ImportError as error:
        sys.exit("The kernel cannot start, because its Python has no working ipykernel: {}".format(error))
    sys.stdout.flush()
    _exit_with(status)


def run_cell(settings: Dict[str, Any]) -> int:
    """Run the cell in a new kernel. Return 0, 1 if the cell raised, or the status of a kernel that died."""
    # These are imported here, so that `main` can explain their absence.
    from jupyter_client.blocking.client import BlockingKernelClient
    from jupyter_client.connect import write_connection_file

    folder = tempfile.mkdtemp(dir=settings["scratch"])
    connection_file = os.path.join(folder, "kernel.json")
    log_file = os.path.join(folder, "output")
    write_connection_file(connection_file, ip="127.0.0.1", key=binascii.hexlify(os.urandom(16)))
    kernel = _start_kernel(settings["argv"], connection_file, log_file)

    client = BlockingKernelClient(connection_file=connection_file)
    client.load_connection_file()
    client.shell_channel.start()
    code = _CELL_PREAMBLE.format(log_file=log_file, folder=folder) + settings["code"]
    client.execute("exec({!r}, {{}})".format(code), store_history=False, allow_stdin=False)
    return _copy_log_until_done(kernel, client, log_file)


def _start_kernel(argv: List[str], connection_file: str, log_file: str) -> Any:
    command = [word.replace("{connection_file}", connection_file) for word in argv]
    # The kernel prints its paths as it starts, and dies if the code page lacks one of their letters.
    variables = dict(os.environ, PYTHONIOENCODING="utf-8:backslashreplace")
    with open(log_file, "ab") as log:
        return subprocess.Popen(command, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def _copy_log_until_done(kernel: Any, client: Any, log_file: str) -> int:
    """Copy the log to standard output until the cell ends or the kernel dies, and return the status."""
    with open(log_file, "rb") as log:
        while True:
            # Ask before reading the log, so that a dead kernel's last lines are copied.
            kernel_status: Optional[int] = kernel.poll()
            reply = _wait_for_reply(client)
            sys.stdout.buffer.write(log.read())
            sys.stdout.buffer.flush()
            if reply is not None:
                kernel.kill()
                sys.stdout.buffer.write("\n".join(reply.get("traceback", ())).encode())
                return 0 if reply["status"] == "ok" else 1
            if kernel_status is not None:
                return kernel_status


def _wait_for_reply(client: Any) -> Any:
    """Return the kernel's reply to the cell, or None if it does not come in a moment."""
    try:
        return client.shell_channel.get_msg(timeout=_POLL_SECONDS)["content"]
    except queue.Empty:
        return None


def _exit_with(status: int) -> None:
    """End this process with a child's status. A negative one means that a signal ended the child."""
    if status < 0:
        signal_number = -status
        if signal_number != getattr(signal, "SIGKILL", None):  # its handler cannot be set
            signal.signal(signal_number, signal.SIG_DFL)
        os.kill(os.getpid(), signal_number)
    if (
        status >= 2**31
    ):  # Windows gives an unsigned status, such as 0xC0000409, and `_exit` takes a signed one
        status -= 2**32
    os._exit(status)


if __name__ == "__main__":
    main()
