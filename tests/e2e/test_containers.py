"""The container recipes, run on a minimal Debian that has only micromamba added. This needs root.

No container engine is needed: their shell steps run under `chroot`. Where Apptainer can build, it does too.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sim_gpu import driver_variables
from tfenv.export.container_steps import PREFIX
from tfenv.util.files import delete_tree

pytestmark = [
    pytest.mark.extended,
    pytest.mark.skipif(
        sys.platform != "linux" or os.geteuid() or not all(map(shutil.which, ("debootstrap", "micromamba"))),
        reason="needs root, debootstrap and micromamba",
    ),
]

CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"
TRAIN = """
import numpy, tensorflow as tf
x = numpy.linspace(0, 1, 64).reshape(-1, 1)
model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")
losses = model.fit(x, 3 * x + 2, epochs=5, verbose=0).history["loss"]
print(tf.__version__, losses[-1] < losses[0])
"""
COUNT_GPUS = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    root = tmp_path_factory.mktemp("base") / "root"
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    run("debootstrap", "--variant=minbase", "--include=ca-certificates", "bookworm", root, *mirrors[:1])
    shutil.copy(shutil.which("micromamba"), root / "bin")
    # This machine may reach its packages through a mirror with its own certificate.
    shutil.copy(Path("/", CERTIFICATES), root / CERTIFICATES)
    (root / "etc" / "pip.conf").write_text(f"[global]\ncert = /{CERTIFICATES}\n")
    yield root
    delete_tree(root)


@pytest.fixture
def root(base, tmp_path):
    run("cp", "--archive", base, tmp_path / "root")
    yield tmp_path / "root"
    delete_tree(tmp_path / "root")


def inside(root, *argv, **variables):
    """The mount lives in a namespace of its own, and so ends with the command."""
    variables = {"PATH": "/usr/sbin:/usr/bin:/bin", "HOME": "/root", **variables}
    settings = [f"{name}={value}" for name, value in variables.items()]
    return run("unshare", f"--mount-proc={root}/proc", "chroot", root, "env", "-i", *settings, *argv)


def recipe(tfenv, folder, file, *request, base_image=()):
    locked = tfenv("lock", *request, "--json", cwd=folder)
    assert locked.returncode == 0, locked.stderr
    lock = json.loads(locked.stdout)["files"][0]
    assert tfenv("export", "--lock", lock, "--output", folder / file, *base_image).returncode == 0
    return (folder / file).read_text()


def test_the_dockerfiles_steps_give_an_environment_that_trains(tfenv, root, tmp_path):
    # An old Python with an old pip, and packages that exist only as source.
    text = recipe(tfenv, tmp_path, "Dockerfile", "--tf", "2.4", "--device", "cpu", "--format", "pip")
    for step in re.findall(r"^RUN <<'END_OF_STEP'\n(.*?)^END_OF_STEP$", text, re.M | re.S):
        inside(root, "sh", "-c", step)
    assert inside(root, f"{PREFIX}/bin/python", "-c", TRAIN).split() == ["2.4.4", "True"]
    assert "constraints.txt" in inside(root, f"{PREFIX}/bin/python", "-m", "pip", "config", "list")


def test_the_apptainer_steps_give_an_environment_that_lists_a_gpu_unactivated(tfenv, root, tmp_path):
    text = recipe(tfenv, tmp_path, "lab.def", "--tf", "2.8", "--device", "gpu")
    sections = dict(re.findall(r"^%(\w+)\n(.*?)(?=^%|\Z)", text, re.M | re.S))
    inside(root, "sh", "-c", sections["post"])
    runscript = ("sh", "-c", sections["environment"] + sections["runscript"], "runscript")
    assert inside(root, *runscript, "-c", TRAIN).split() == ["2.8.4", "True"]

    driver_variables(root / "stand-in")
    count = (f"{PREFIX}/bin/python", "-c", COUNT_GPUS)
    assert inside(root, *count, LD_LIBRARY_PATH="/stand-in/driver").strip() == "1"
    assert inside(root, *count, LD_LIBRARY_PATH="/stand-in/driver", TFENV_NO_WIRING=1).strip() == "0"


@pytest.mark.skipif(not shutil.which("apptainer"), reason="needs Apptainer")
def test_apptainer_builds_the_definition(tfenv, base, tmp_path):
    recipe(tfenv, tmp_path, "lab.def", "--tf", "2.8", "--device", "cpu", base_image=("--base-image", base))
    image = tmp_path / "image"
    try:
        built = subprocess.run(
            ["apptainer", "build", "--sandbox", image, tmp_path / "lab.def"], capture_output=True, text=True
        )
        if "Running post scriptlet" in built.stderr and "permitted capability set" in built.stderr:
            pytest.skip("Apptainer read the definition, but this machine does not let it start a container")
        assert built.returncode == 0, built.stderr
        assert run("apptainer", "run", image, "-c", TRAIN).split() == ["2.8.4", "True"]
    finally:
        delete_tree(image)
