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

from tfenv.util.process import run_child, started

NODE = "node1"
PROGRAMS = ("munged", "slurmctld", "slurmd", "srun", "sinfo", "squeue")

_CONFIGURATION = """\
ClusterName=sandbox
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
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
    """Yields the variables that lead Slurm's commands to this cluster."""
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        root.chmod(0o755)
        log = stack.enter_context((root / "log").open("w"))
        (root / "munge.key").write_bytes(os.urandom(128))
        (root / "munge.key").chmod(0o600)
        (root / "slurm.conf").write_text(_CONFIGURATION.format(root=root, node=NODE, ports=_free_ports()))
        # Slurm wants a device file for each GPU, and then sets CUDA_VISIBLE_DEVICES for the job.
        (root / "gres.conf").write_text("Name=gpu File=/dev/null\n")
        (root / "state").mkdir()
        variables = {"SLURM_CONF": str(root / "slurm.conf")}
        env = {**os.environ, **variables}

        def start(*argv: str, until: Callable[[], bool]) -> None:
            daemon = stack.enter_context(started(argv, env=env, stdout=log, stderr=log))
            for _ in range(300):
                if until():
                    return
                if daemon.poll() is not None:
                    break
                time.sleep(0.2)
            raise SystemExit(f"{argv[0]} did not start:\n{(root / 'log').read_text()}")

        def node_state() -> str:
            return run_child(["sinfo", "--noheader", "--format=%T"], env=env, timeout=5).stdout.strip()

        files = [f"--{name}-file={root}/munge.{name}" for name in ("key", "pid", "seed")]
        start("munged", "-F", f"--socket={root}/munge.socket", *files, until=(root / "munge.socket").exists)
        start("slurmctld", "-D", until=lambda: bool(node_state()))
        start("slurmd", "-D", "-N", NODE, until=lambda: node_state() == "idle")
        yield variables


def _free_ports() -> list[int]:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return [first.getsockname()[1], second.getsockname()[1]]


def main(command: list[str]) -> int:
    if not command:
        raise SystemExit(__doc__)
    if sys.platform != "linux" or os.geteuid() != 0 or not all(map(shutil.which, PROGRAMS)):
        raise SystemExit("Run this as root, after `apt-get install slurmctld slurmd slurm-client munge`.")
    with one_node_slurm() as variables:
        return subprocess.call(command, env={**os.environ, **variables})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
