"""`verify` and `repair` on environments that tfenv did not make."""

import getpass
import os
import shlex
import subprocess
import sys

import pytest

from tests.e2e import faults
from tests.e2e.faults import CPU, GPU, Scene, complaints_of, errors_of
from tfenv.util.files import delete_tree, write_atomically

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the environments are laid out for Linux")

LIST_GPUS = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"


@pytest.fixture
def venv(tfenv, sim_gpu, cpu_env, tmp_path):
    """An empty virtual environment, as `python -m venv` makes it, with a space in its path."""
    prefix = tmp_path / "by hand"
    subprocess.run([cpu_env / "bin" / "python", "-B", "-m", "venv", "--without-pip", prefix], check=True)
    yield Scene(tfenv, prefix, tmp_path, sim_gpu)
    delete_tree(prefix)


def snapshot(prefix):
    paths = (os.path.join(folder, name) for folder, _, names in os.walk(prefix) for name in names)  # noqa: PTH118
    return {path: os.lstat(path).st_mtime_ns for path in paths}


def gpus_listed_unactivated(scene):
    variables = {"LD_LIBRARY_PATH": str(scene.sim_gpu / "driver")}
    done = subprocess.run([scene.python, "-c", LIST_GPUS], env=variables, capture_output=True, text=True)
    return int(done.stdout)


@pytest.mark.extended
def test_a_plain_install_of_2_8_0_is_diagnosed_and_repaired_on_request(venv):
    venv.install("tensorflow==2.8.0")
    before = snapshot(venv.prefix)

    code, outcome = venv.run("repair")
    assert (code, outcome["applied"]) == (1, False)
    assert errors_of(outcome["report"])[0] in ("protobuf-mismatch", "numpy-abi-mismatch")
    assert [line.split()[:2] for line in outcome["changes"]] == [["change", "numpy"], ["change", "protobuf"]]
    assert snapshot(venv.prefix) == before

    code, outcome = venv.run("repair", "--apply")
    assert (code, outcome["applied"], outcome["report"]["verdict"]) == (0, True, "cpu-trained")
    assert outcome["report"]["findings"] == []


@pytest.mark.extended
def test_the_printed_pip_command_fixes_what_pip_installed(venv):
    venv.install("pip")
    subprocess.run(
        [venv.python, "-m", "pip", "install", "-q", "--no-cache-dir", "tensorflow==2.8.0"], check=True
    )
    venv.run_printed(venv.verify()[1]["findings"][0]["fix"])
    assert venv.verify()[1]["verdict"] == "cpu-trained"


def test_a_python_with_no_tensorflow_gets_a_create_command_with_its_packages(venv):
    venv.install("python-dateutil")
    code, outcome = venv.run("repair", "--apply")
    assert (code, errors_of(outcome["report"])) == (1, ["tensorflow-missing"])
    assert outcome["create_command"] == ["tfenv", "create", "--with", "python-dateutil"]


def test_one_that_works_only_once_activated_is_told_so_and_can_be_wired(tfenv, create, tmp_path, sim_gpu):
    scene = Scene(tfenv, create(*GPU), tmp_path, sim_gpu)
    scene.disown()
    libraries = scene.prefix / "lib"
    script = f"export LD_LIBRARY_PATH={shlex.quote(str(libraries))}:$LD_LIBRARY_PATH\n"
    write_atomically(scene.prefix / "etc/conda/activate.d/env_vars.sh", script)

    scene.variables = {"CONDA_PREFIX": scene.prefix, "LD_LIBRARY_PATH": libraries}  # from the activated shell
    code, outcome = scene.run("repair", "--dry-run")
    assert (code, errors_of(outcome["report"])) == (1, ["activation-required", "cuda-library-missing"])

    scene.variables = {}
    code, outcome = scene.run("repair", "--apply")
    assert (code, outcome["report"]["verdict"]) == (3, "gpu-unproven")
    assert complaints_of(outcome["report"]) == []
    assert gpus_listed_unactivated(scene) == 1


def test_a_healthy_one_is_found_when_active_left_unchanged_and_reported_without_the_user(
    tfenv, create, tmp_path
):
    scene = Scene(tfenv, create(*CPU), tmp_path)
    scene.disown()
    before = snapshot(scene.prefix)
    home = scene.prefix.parent

    done = tfenv(
        "verify", "--report", tmp_path / "report.md", env={"CONDA_PREFIX": scene.prefix, "HOME": home}
    )

    assert done.returncode == 0, done.stdout
    assert f"Using the active environment: {scene.python}" in done.stderr
    assert done.stdout.splitlines()[-1] == "cpu-trained: TensorFlow 2.8.4 trained a model on the CPU."
    assert "warning" not in done.stdout
    assert snapshot(scene.prefix) == before
    posted = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert "| Interpreter | ~/env/bin/python |" in posted
    assert str(home) not in posted
    assert getpass.getuser() not in posted


@pytest.mark.extended
def test_two_distributions_are_reduced_to_one(venv):
    venv.install("tensorflow==2.8.4", "numpy<2")
    venv.install("--no-deps", "tensorflow-cpu==2.9.3")
    code, outcome = venv.run("repair", "--apply", "--no-verify")
    assert "remove tensorflow-cpu 2.9.3" in outcome["changes"]
    code, report = venv.verify()
    assert (code, complaints_of(report)) == (0, [])


@pytest.mark.extended
def test_a_venv_with_no_cuda_gets_nvidias_wheels_and_a_damaged_one_is_reinstalled(venv):
    venv.install("tensorflow==2.8.4", "numpy<2")
    faults.card()(venv)
    assert errors_of(venv.verify()[1])[0] == "cuda-library-missing"
    venv.run("repair", "--apply", "--no-verify")
    assert gpus_listed_unactivated(venv) == 1

    venv.variables = {}
    faults.cut_off(venv.site / "nvidia/curand/lib/libcurand.so.10")
    code, outcome = venv.run("repair", "--apply")
    assert [line.split()[:2] for line in outcome["changes"]] == [["reinstall", "nvidia-curand-cu11"]]
    assert (code, complaints_of(outcome["report"])) == (3, [])


def test_drift_is_reported_and_repair_asks_before_it_removes_an_addition(tfenv, create, tmp_path):
    scene = Scene(tfenv, create(*CPU), tmp_path)
    scene.install("--no-deps", "idna==3.3", "iniconfig==2.0.0")

    code, report = scene.verify()
    drift = [
        (found["severity"], found["evidence"]) for found in report["findings"] if found["id"] == "lock-drift"
    ]
    assert (code, errors_of(report)) == (0, [])
    assert drift[0][1].startswith("idna is 3.3; the lock has ")
    assert drift[1] == ("info", "iniconfig 2.0.0")

    refused = tfenv("repair", scene.prefix)
    assert refused.returncode == 2
    assert "package iniconfig 2.0.0" in refused.stderr
    assert (scene.site / "iniconfig").is_dir()
    assert tfenv("repair", scene.prefix, "--yes", "--no-verify").returncode == 0
    assert not (scene.site / "iniconfig").exists()
    assert not list(scene.site.glob("idna-3.3.*"))
