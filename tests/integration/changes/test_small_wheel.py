"""An environment for the CPU holds the files of `tensorflow-cpu`, which every tool knows as `tensorflow`."""

import subprocess
import sys

import pytest

from tests.unit.workflows.test_create_cpu_form import gpu_project
from tests.unit.workflows.toys import FLAGS, LOCK, TENSORFLOW, publish, write_project
from tfenv.store.activation import constraints_file_in

__all__ = ["gpu_project"]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has this release's small wheel")


@pytest.fixture(autouse=True)
def small_wheel(registry):
    modules = {"tensorflow/__init__.py": "__version__ = 'small'\n", "tensorflow/only_in_small.py": ""}
    registry.wheel("tensorflow-cpu", TENSORFLOW, "numpy>=2", modules=modules)
    publish(registry, "addon", "1.0", f"tensorflow=={TENSORFLOW}")


def uv_pip(made, *words):
    command = [sys.executable, "-m", "uv", "pip", *words, "--python", made.interpreter]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_later_install_sees_one_tensorflow(registry, create):
    made = create(*FLAGS)
    site_packages = made.folder_of("tensorflow").parent

    uv_pip(made, "install", "addon", "--index-url", registry.index)
    uv_pip(made, "check")
    frozen = uv_pip(made, "freeze").split()
    assert [line for line in frozen if "tensorflow" in line] == [f"tensorflow=={TENSORFLOW}"]
    assert made.version_of("tensorflow") == "small"

    constraints = constraints_file_in(made.prefix)
    with pytest.raises(AssertionError, match="tensorflow-cpu<0"):
        uv_pip(made, "install", "tensorflow-cpu", "--index-url", registry.index, "-c", constraints)

    uv_pip(made, "uninstall", "tensorflow")
    assert list(site_packages.glob("tensorflow*")) == []


def test_the_commands_keep_it_and_find_nothing_changed(registry, create, tfenv):
    write_project()
    made = create()
    tfenv("add", "addon")
    tfenv("repair", "--no-verify")

    assert made.version_of("tensorflow") == "small"
    assert not create().installed
    info = tfenv("info")
    assert (info["small_wheel"], info["up_to_date"]) == (True, True)
    assert not any(package["by_hand"] for package in info["packages"])
    assert any("tensorflow-cpu" in reason for reason in tfenv("plan")["reasons"])

    # Without the key, this is a lock of an earlier tfenv.
    lines = LOCK.read_text().splitlines(keepends=True)
    LOCK.write_text("".join(line for line in lines if not line.startswith("small-wheel")))
    assert not any("tensorflow-cpu" in reason for reason in tfenv("plan")["reasons"])
    assert create("--name", "earlier").version_of("tensorflow") == TENSORFLOW


def test_the_cpu_form_of_a_lock_for_the_gpu_takes_it(gpu_project, create):
    assert create("--device", "cpu").version_of("tensorflow") == "small"
    assert "tensorflow_cpu" not in LOCK.read_text()
