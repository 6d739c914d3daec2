"""This program starts tfenv's jobs on one node of a cluster, and labels all that they print.

A launcher such as srun mixes its nodes' output, splits long lines, and hides which signal ended a task. So
the relay reports everything in frames: short lines that name their node and job. `host/events.py` reads them.

`host/launch.py` sends it on a command line, where its code takes up scarce room and comments take none.
It runs on Python 3.6 and later, with the standard library alone.
"""

import binascii
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import zlib
from typing import Any, List

_FRAME_BYTES = 600  # in base 64, this stays within the 1024 bytes that srun keeps together
_WAIT_SECONDS = 2
# Spaces separate the fields of a frame, so the name must have none.
_NODE = "_".join((os.environ.get("SLURMD_NODENAME") or socket.gethostname() or "node").split())
_children: List[Any] = []


def send_frame(kind: str, job: str = "-", value: str = "-") -> None:
    """Print a frame in a single write, so that the frames of several threads cannot mix."""
    frame = "@tfenv-node {} {} {} {} {} $\n".format(_NODE, os.getpid(), kind, job, value)
    try:
        os.write(1, frame.encode())
    except OSError:
        kill_jobs_and_exit()  # tfenv has gone; ssh passes on no signal, and only closes the pipe


def kill_jobs_and_exit(*_: Any) -> None:
    """End each job, with all that it started, and then the relay. This is also the handler of signals."""
    for child in _children:
        try:
            if sys.platform == "win32":
                child.kill()
            else:
                os.killpg(child.pid, signal.SIGKILL)
        except OSError:
            pass  # it has ended already
    os._exit(0)  # any other status would make srun end the other nodes too


def send_output(job: str, output: bytes) -> None:
    send_frame("output", job, binascii.b2a_base64(output).decode().strip())


def forward_output(job: str, pipe: Any) -> None:
    while True:
        output = os.read(pipe.fileno(), _FRAME_BYTES)
        if not output:
            return
        send_output(job, output)


def run_job(job: str, argv: List[str]) -> None:
    """Run a job to its end. Send its output as it comes, and then its exit code."""
    try:
        child = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # so that one signal can end it and its own children
        )
    except OSError as error:
        send_output(job, str(error).encode(errors="replace")[:_FRAME_BYTES])
        send_frame("exit", job, "127")  # a shell's code for a command that is not found
        return
    _children.append(child)
    reader = threading.Thread(target=forward_output, args=(job, child.stdout), daemon=True)
    reader.start()
    exit_code = child.wait()
    reader.join(_WAIT_SECONDS)  # a process that the job started may keep the pipe open for ever
    send_frame("exit", job, str(exit_code))


def main() -> None:
    """Run the jobs side by side. `host/packing.py` puts their names and commands in the second argument."""
    jobs = json.loads(zlib.decompress(binascii.a2b_base64(sys.argv[2])).decode())
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):  # Windows has no SIGHUP
            signal.signal(getattr(signal, name), kill_jobs_and_exit)
    send_frame("alive")
    threads = [threading.Thread(target=run_job, args=(job, argv), daemon=True) for job, argv in jobs.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            thread.join(_WAIT_SECONDS)
            send_frame("alive")  # only a write shows whether tfenv is still listening
    kill_jobs_and_exit()


if __name__ == "__main__":
    main()
