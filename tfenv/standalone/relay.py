"""Runs on each node that a launcher gives: starts the jobs, and labels all that they print.

A launcher mixes its nodes' output, splits long lines, and hides which signal ended a task. So
each frame is one short line that names its node and job. Python 3.6, standard library alone.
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

_FRAME_BYTES = 600  # in base 64, within the 1024 bytes that srun keeps together
_NODE = "_".join((os.environ.get("SLURMD_NODENAME") or socket.gethostname() or "node").split())
_children: List[Any] = []


def send(kind: str, job: str = "-", value: str = "-") -> None:
    try:
        os.write(1, "@tfenv-node {} {} {} {} {} $\n".format(_NODE, os.getpid(), kind, job, value).encode())
    except OSError:
        stop()  # ssh passes on no signal: the pipe just closes


def stop(*_: Any) -> None:
    for child in _children:
        try:
            if sys.platform == "win32":
                child.kill()
            else:
                os.killpg(child.pid, signal.SIGKILL)
        except OSError:
            pass
    os._exit(0)


def send_output(job: str, data: bytes) -> None:
    send("output", job, binascii.b2a_base64(data).decode().strip())


def forward(job: str, pipe: Any) -> None:
    for data in iter(lambda: os.read(pipe.fileno(), _FRAME_BYTES), b""):
        send_output(job, data)


def run(job: str, argv: List[str]) -> None:
    try:
        child = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        send_output(job, str(error).encode(errors="replace")[:_FRAME_BYTES])
        send("exit", job, "127")
        return
    _children.append(child)
    reader = threading.Thread(target=forward, args=(job, child.stdout), daemon=True)
    reader.start()
    code = child.wait()
    reader.join(2)  # something that it started may keep the pipe open
    send("exit", job, str(code))


def main() -> None:
    jobs = json.loads(zlib.decompress(binascii.a2b_base64(sys.argv[2])).decode())
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), stop)
    send("alive")
    threads = [threading.Thread(target=run, args=job, daemon=True) for job in jobs.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            thread.join(2)
            send("alive")
    stop()  # with status 0: a failed task would make srun end the other nodes


if __name__ == "__main__":
    main()
