"""Run a command beside a real one-node Slurm of its own, which listens on loopback alone.

    python scripts/slurm_sandbox.py srun hostname

It needs root, and Debian's slurmctld, slurmd, slurm-client and munge. The cluster lives in a
temporary folder and ends with the command; a Slurm that the machine already has is left alone.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tfenv.util.process import run_child, start_child

NODE = "node1"
PROGRAMS = ("munged", "slurmctld", "slurmd", "srun", "sinfo", "squeue")
_START_POLLS = 300
_SECONDS_BETWEEN_POLLS = 0.2

_CONFIGURATION = """\
ClusterName=sandbox
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={node} NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:1
PartitionName=gpu Nodes={node} Default=YES State=UP
"""


@contextmanager
def one_node_slurm() -> Iterator[dict[str, str]]:
    """Start the cluster, and yield the variables that lead Slurm's commands to it."""
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        _write_configuration(root)
        variables = {"SLURM_CONF": str(root / "slurm.conf")}
        environ = {**os.environ, **variables}
        log_file = root / "log"
        log = stack.enter_context(log_file.open("w"))

        def start_daemon(*command: str, is_ready: Callable[[], bool]) -> None:
            daemon = stack.enter_context(start_child(command, env=environ, stdout=log, stderr=log))
            if not _wait_until_ready(daemon, is_ready):
                raise SystemExit(f"{command[0]} did not start:\n{log_file.read_text()}")

        def node_state() -> str:
            result = run_child(["sinfo", "--noheader", "--format=%T"], env=environ, timeout=5)
            return result.stdout.strip()

        munge_socket = root / "munge.socket"
        munge_files = [f"--{name}-file={root}/munge.{name}" for name in ("key", "pid", "seed")]
        start_daemon("munged", "-F", f"--socket={munge_socket}", *munge_files, is_ready=munge_socket.exists)
        start_daemon("slurmctld", "-D", is_ready=lambda: node_state() != "")
        start_daemon("slurmd", "-D", "-N", NODE, is_ready=lambda: node_state() == "idle")
        yield variables


def _write_configuration(root: Path) -> None:
    """Write the files that munge and Slurm need before they start."""
    root.chmod(0o755)
    munge_key = root / "munge.key"
    munge_key.write_bytes(os.urandom(128))
    munge_key.chmod(0o600)

    controller_port, node_port = _find_two_free_ports()
    settings = _CONFIGURATION.format(
        root=root, node=NODE, controller_port=controller_port, node_port=node_port
    )
    (root / "slurm.conf").write_text(settings)
    # Slurm wants a device file for each GPU, and then sets CUDA_VISIBLE_DEVICES for the job.
    (root / "gres.conf").write_text("Name=gpu File=/dev/null\n")
    (root / "state").mkdir()


def _wait_until_ready(daemon: subprocess.Popen[Any], is_ready: Callable[[], bool]) -> bool:
    """Wait for a daemon, and return False if it ends or takes too long."""
    for _ in range(_START_POLLS):
        if is_ready():
            return True
        if daemon.poll() is not None:
            return False
        time.sleep(_SECONDS_BETWEEN_POLLS)
    return False


def _find_two_free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def main(command: list[str]) -> int:
    if not command:
        raise SystemExit(__doc__)
    has_programs = all(shutil.which(program) for program in PROGRAMS)
    if sys.platform != "linux" or os.geteuid() != 0 or not has_programs:
        raise SystemExit("Run this as root, after `apt-get install slurmctld slurmd slurm-client munge`.")
    with one_node_slurm() as variables:
        return subprocess.call(command, env={**os.environ, **variables})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
