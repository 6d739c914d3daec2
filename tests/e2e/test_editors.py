"""Real Jupyter and real conda, each living outside the environment under test."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from packaging.version import Version

from tests.sim_gpu import driver_variables
from tfenv.network.rattler import call_in_child
from tfenv.network.settings import CONDA_CHANNEL, load_network_settings
from tfenv.platforms import interpreter_in, site_packages_in
from tfenv.util.files import delete_tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the simulated GPU and bash")


@pytest.fixture(scope="module")
def user(tfenv_variables, tmp_path_factory):
    home = tmp_path_factory.mktemp("editors")
    return {
        "HOME": tfenv_variables["HOME"],
        "JUPYTER_DATA_DIR": str(home / "jupyter"),
        "IPYTHONDIR": str(home / "ipython"),
    }


@pytest.fixture(scope="module")
def notebook_env(build_environment, tfenv, user, tmp_path_factory):
    prefix = build_environment(tmp_path_factory.mktemp("my thèse") / "nb", "--tf", "2.8", "--device", "gpu")
    done = tfenv("kernel", prefix, "--json", env=user)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["kernel"] == "tfenv-nb"
    yield prefix
    delete_tree(prefix)


def verify_kernel(tfenv, user, name, **env):
    done = tfenv("verify", "--kernel", name, "--json", env={**user, **env})
    report = json.loads(done.stdout)
    assert "stages" in report, done.stderr
    return done, report, {stage["name"]: stage["status"] for stage in report["stages"]}


def kernel_like_ours(user, name, **changes):
    folder = Path(user["JUPYTER_DATA_DIR"], "kernels")
    spec = json.loads((folder / "tfenv-nb" / "kernel.json").read_text())
    (folder / name).mkdir()
    (folder / name / "kernel.json").write_text(json.dumps({**spec, "metadata": {}, **changes}))


def test_a_notebook_lists_the_gpu_with_no_activation(notebook_env, user, tmp_path, sim_gpu, monkeypatch):
    assert "ipykernel" in (notebook_env / ".tfenv" / "conda-lock.yml").read_text()
    for name, value in {**user, **driver_variables(sim_gpu, name="NVIDIA Stand-In")}.items():
        monkeypatch.setenv(name, value)
    cells = (
        "import tensorflow as tf\n(gpu,) = tf.config.list_physical_devices('GPU')",
        "print(tf.config.experimental.get_device_details(gpu)['device_name'])",
        "import shutil; print(shutil.which('pip'))",
    )
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in cells])
    NotebookClient(notebook, kernel_name="tfenv-nb", timeout=300).execute()
    printed = ["".join(out.text for out in cell.outputs if out.name == "stdout") for cell in notebook.cells]
    assert printed[1:] == ["NVIDIA Stand-In\n", f"{notebook_env}/bin/pip\n"]


def test_verify_trains_in_a_kernel_that_starts_through_a_script(notebook_env, tfenv, user, tmp_path):
    script = tmp_path / "start"
    script.write_text('#!/bin/sh\nexec "$REAL_PYTHON" -m ipykernel_launcher "$@"\n')
    script.chmod(0o755)
    kernel_like_ours(user, "wrapped", argv=[str(script), "-f", "{connection_file}"])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    done, report, stages = verify_kernel(
        tfenv, user, "wrapped", REAL_PYTHON=notebook_env / "bin" / "python", PATH=path
    )
    assert (done.returncode, report["verdict"], stages["training"]) == (3, "gpu-unproven", "passed")


# With no card to convolve on, this makes real cuDNN load its late part, as the first convolution does.
FIRST_CONVOLUTION = """
import ctypes, sys
class AtImport:
    def find_spec(self, name, *_):
        if name == "tensorflow.python":
            ctypes.CDLL("libcudnn.so.8").cudnnOpsInferVersionCheck()
sys.meta_path.insert(0, AtImport())
"""


def test_verify_recovers_the_last_words_of_a_dying_kernel(notebook_env, tfenv, user, tmp_path):
    startup = tmp_path / "profile_default" / "startup" / "00-mine.py"  # only a kernel reads it
    startup.parent.mkdir(parents=True)
    startup.write_text(FIRST_CONVOLUTION)
    part = (notebook_env / "lib" / "libcudnn_ops_infer.so.8").resolve()
    aside = part.rename(part.with_name("aside"))
    try:
        done, report, stages = verify_kernel(tfenv, user, "nb", IPYTHONDIR=tmp_path)
    finally:
        aside.rename(part)
    assert (done.returncode, stages["import"]) == (1, "failed")
    assert "Could not load library libcudnn_ops_infer.so.8" in done.stdout
    assert "SIGABRT" in done.stdout + done.stderr
    assert "libcudnn_ops_infer.so.8" in json.dumps(report["findings"][0])


def test_verify_explains_a_kernel_with_no_ipykernel(cpu_env, notebook_env, tfenv, user):
    kernel_like_ours(user, "bare", argv=[str(interpreter_in(cpu_env)), "-m", "ipykernel_launcher"])
    done, report, stages = verify_kernel(tfenv, user, "bare")
    assert (done.returncode, stages["interpreter"]) == (1, "failed")
    assert report["findings"][0]["id"] == "ipykernel-missing"


async def install_conda(payload):
    import rattler

    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve([payload["channel"]], ["conda"], virtual_packages=virtual)
    await rattler.install(records, payload["prefix"], show_progress=False)


@pytest.fixture
def conda(tmp_path):
    if own := os.environ.get("CONDA_EXE") or shutil.which("conda"):
        return own
    settings = load_network_settings()
    channel = settings.with_login(settings.channels[0]) if settings.channels else CONDA_CHANNEL
    payload = {"channel": channel, "prefix": str(tmp_path / "conda")}
    call_in_child(install_conda, payload, variables=settings.child_variables())
    return tmp_path / "conda" / "bin" / "conda"


def test_conda_lists_and_activates_the_environment(conda, notebook_env, user, tmp_path):
    # For root, conda reads the list of every account in place of the one under HOME.
    (tmp_path / "sitecustomize.py").write_text("import os; os.geteuid = os.getegid = lambda: 1000")

    def run(*argv):
        variables = {"PATH": os.defpath, "PYTHONPATH": str(tmp_path), "LANG": "C.UTF-8", **user}
        return subprocess.run(argv, env=variables, capture_output=True, text=True, check=True).stdout

    assert str(notebook_env) in json.loads(run(conda, "env", "list", "--json"))["envs"]
    script = 'eval "$("$1" shell.bash hook)" && conda activate "$2" && command -v python && conda list --json'
    python, _, packages = run("bash", "-c", script, "bash", conda, notebook_env).partition("\n")
    assert python == f"{notebook_env}/bin/python"
    assert {"cudnn", "tensorflow"} <= {package["name"] for package in json.loads(packages)}


def test_create_serves_both_editors_and_remove_leaves_no_trace(tfenv, user, tmp_path):
    prefix = tmp_path / "both"
    words = ("--tf", "2.8", "--device", "cpu", "--jupyter", "--spyder-version", "5.5", "--no-verify")
    done = tfenv("create", *words, "--prefix", prefix, env=user)
    assert done.returncode == 0, done.stderr
    assert all(word in done.stdout for word in (f"{prefix}/bin/python", "PyCharm", "VS Code", "tfenv-both"))
    assert list(site_packages_in(prefix, Version("3.10")).glob("spyder_kernels-2.5.*"))
    subprocess.run([prefix / "bin" / "python", "-c", "import spyder_kernels.console.kernel"], check=True)
    kernel = Path(user["JUPYTER_DATA_DIR"], "kernels", "tfenv-both")
    listed = Path(user["HOME"], ".conda", "environments.txt")
    assert (kernel.exists(), str(prefix) in listed.read_text()) == (True, True)
    assert tfenv("remove", prefix, env=user).returncode == 0
    assert (kernel.exists(), str(prefix) in listed.read_text()) == (False, False)
