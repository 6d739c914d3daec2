"""A shared, read-only environment, and the probe through a real Slurm."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.sim_gpu import driver_variables, gpu_variables
from tfenv.util.files import delete_tree

pytestmark = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root on Linux")

NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
SRUN = "srun --gres=gpu:1"


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs setpriv")
@pytest.mark.parametrize(
    "request_words",
    [
        pytest.param(("--tf", "2.8", "--device", "gpu"), id="conda"),
        pytest.param(
            ("--tf", "2.8", "--device", "cpu", "--backend", "pip"), id="pip", marks=pytest.mark.extended
        ),
    ],
)
def test_another_account_that_can_write_nothing_runs_the_probe(
    tfenv, build_environment, gpu_env, request_words
):
    shared = Path(tempfile.mkdtemp(prefix="shared-"))  # pytest's own folder, the maker's home, is private
    try:
        shared.chmod(0o755)
        prefix = build_environment(shared / "env", *request_words)
        done = tfenv("verify", prefix, "--via", NOBODY, "--json", cwd=shared)
        stages = {stage["name"]: stage["status"] for stage in json.loads(done.stdout)["stages"]}
        assert stages["libraries"] == ("passed" if "gpu" in request_words else "skipped")
        assert (stages["training"], stages["save-load"]) == ("passed", "passed"), done.stderr
    finally:
        delete_tree(shared)


@pytest.fixture(scope="module")
def slurm():
    from scripts.slurm_sandbox import PROGRAMS, one_node_slurm

    if not all(map(shutil.which, PROGRAMS)):
        pytest.fail("apt-get install slurmctld slurmd slurm-client munge")
    with one_node_slurm() as variables:
        yield variables


def wait_for_jobs(slurm, *states):
    for _ in range(300):
        queue = subprocess.check_output(["squeue", "--noheader", "--format=%T"], env={**os.environ, **slurm})
        if sorted(queue.decode().split()) == sorted(states):
            return
        time.sleep(0.2)
    pytest.fail(f"the queue holds {queue}, not {states}")


@pytest.fixture
def start(slurm, tfenv_variables):
    """Start a command in the background."""
    started = []

    def run(*argv):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        # A suite that runs in the background would hand down an ignored SIGINT.
        argv = ("env", "--default-signal=INT", *argv)
        started.append(subprocess.Popen(argv, env={**tfenv_variables, **slurm}, text=True, **pipes))
        return started[-1]

    yield run
    for process in started:
        process.terminate()
        process.communicate()
    wait_for_jobs(slurm)


def on_the_node_alone(variables):
    return " ".join([SRUN, "env", *(f"'{name}={value}'" for name, value in variables.items())])


@pytest.mark.extended
def test_time_in_the_queue_is_no_hang(slurm, start, cpu_env):
    blocker = start(*SRUN.split(), "sleep", "600")
    wait_for_jobs(slurm, "RUNNING")
    verify = start(
        sys.executable, "-m", "tfenv", "verify", cpu_env, "--via", SRUN, "--timeout", "30", "--json"
    )
    wait_for_jobs(slurm, "RUNNING", "PENDING")
    time.sleep(35)
    blocker.terminate()
    stdout, stderr = verify.communicate(timeout=300)
    assert json.loads(stdout)["verdict"] == "cpu-trained", stderr
    assert "node1" in stdout


@pytest.mark.extended
@pytest.mark.parametrize("queued", [True, False], ids=["queued", "running"])
def test_ctrl_c_cancels_the_job(slurm, start, cpu_env, tmp_path, queued):
    others = ["RUNNING"] * queued
    if queued:
        start(*SRUN.split(), "sleep", "600")
        wait_for_jobs(slurm, *others)
    (tmp_path / "tensorflow.py").write_text("import time; time.sleep(600)")
    verify = start(sys.executable, "-m", "tfenv", "verify", cpu_env, "--via", f"{SRUN} --chdir={tmp_path}")
    wait_for_jobs(slurm, *others, "PENDING" if queued else "RUNNING")
    verify.send_signal(signal.SIGINT)
    assert "Traceback" not in verify.communicate(timeout=60)[1]
    assert verify.returncode != 0
    wait_for_jobs(slurm, *others)


@pytest.mark.extended
def test_create_plans_for_the_nodes_card(tfenv, slurm, sim_gpu):
    via = on_the_node_alone(driver_variables(sim_gpu))
    done = tfenv("create", "--tf", "2.8", "--via", via, "--dry-run", "--json", env=slurm)
    assert json.loads(done.stdout)["plan"]["device"] == "gpu", done.stderr


@pytest.mark.extended
def test_the_probe_runs_on_the_nodes_card(tfenv, slurm, gpu_env, sim_gpu):
    via = on_the_node_alone(gpu_variables(sim_gpu, wrong="."))
    report = json.loads(tfenv("verify", gpu_env, "--via", via, "--json", env=slurm).stdout)
    stages = {stage["name"]: stage["status"] for stage in report["stages"]}
    assert (report["verdict"], stages["devices"], stages["matmul"]) == ("failed", "passed", "failed")


@pytest.mark.extended
def test_a_job_that_slurm_refuses_is_explained(tfenv, slurm, cpu_env):
    done = tfenv("verify", cpu_env, "--via", "srun --partition=none", env=slurm)
    assert done.returncode == 1
    assert "invalid partition" in done.stderr.lower()
