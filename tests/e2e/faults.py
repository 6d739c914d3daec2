"""Faults to inject into real environments. A file may be a hard link: each is replaced, never edited."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.shared_libraries import compile_library, stray_cudnn
from tests.sim_gpu import driver_variables, gpu_variables
from tfenv.network.uv import run_uv
from tfenv.util.files import write_atomically

GPU = ("--tf", "2.8", "--device", "gpu")
CPU = ("--tf", "2.8", "--device", "cpu")


@dataclass
class Scene:
    """An environment, and the folder and variables that tfenv is run with."""

    tfenv: Callable
    prefix: Path
    scratch: Path
    sim_gpu: Path | None = None
    variables: dict = field(default_factory=dict)
    options: tuple = ()

    @property
    def python(self):
        return self.prefix / "bin" / "python"

    @property
    def site(self):
        return self.prefix / "lib" / "python3.10" / "site-packages"

    def run(self, command, *options):
        done = self.tfenv(command, self.prefix, "--json", *options, env=self.variables, cwd=self.scratch)
        answer = json.loads(done.stdout)
        assert "error" not in answer, done.stderr
        return done.returncode, answer

    def verify(self):
        return self.run("verify", *self.options)

    def install(self, *words):
        done = run_uv(["pip", "install", "--python", self.python, *words])
        assert done.returncode == 0, done.stderr

    def disown(self):
        """Leave what another tool would have installed from the same lock."""
        shutil.rmtree(self.prefix / ".tfenv")
        for path in (self.prefix / "pip.conf", *self.site.glob("_tfenv_wiring.*")):
            path.unlink(missing_ok=True)

    def run_printed(self, text):
        """Run the first command in backquotes that starts this environment's Python."""
        command = next(part for part in text.split("`")[1::2] if str(self.python) in part)
        done = subprocess.run(shlex.split(command), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def errors_of(report):
    return [finding["id"] for finding in report["findings"] if finding["severity"] == "error"]


def complaints_of(report):
    return [finding for finding in report["findings"] if finding["severity"] != "info"]


def remove_cudnn_part(scene):
    (scene.prefix / "lib" / "libcudnn_cnn_infer.so.8").resolve().unlink()


def cut_off(library):
    with library.open("rb") as file:
        write_atomically(library.resolve(), file.read(1 << 20))


def cut_off_cublas(scene):
    cut_off(scene.prefix / "lib" / "libcublas.so.11")


def remove_cusolver(scene):
    (scene.prefix / "lib" / "libcusolver.so.11").resolve().unlink()


def shadow_cudnn(scene):
    """The wiring beats a stray copy, so the fault needs it off."""
    search = f"{stray_cudnn(scene.scratch, 8005)}:{scene.prefix / 'lib'}"
    scene.variables |= {"LD_LIBRARY_PATH": search, "TFENV_NO_WIRING": "1"}


def remove_ptxas(scene):
    (scene.site / "nvidia" / "cuda_nvcc" / "bin" / "ptxas").unlink()


def remove_libdevice(scene):
    for path in list(scene.prefix.rglob("libdevice.10.bc")):
        path.unlink(missing_ok=True)


def remove_wiring(scene):
    (scene.site / "_tfenv_wiring.pth").unlink()


def upgrade_keras(scene):
    """Several packages change, NumPy is not one of them, and the error speaks of NumPy."""
    scene.install("--upgrade", "keras==3.16.0", "numpy==1.26.4")


def install(*requirements):
    return lambda scene: scene.install("--no-deps", *requirements)


def uninstall_wrapt(scene):
    assert run_uv(["pip", "uninstall", "--python", scene.python, "wrapt"]).returncode == 0


def card(**settings):
    return lambda scene: scene.variables.update(driver_variables(scene.sim_gpu, **settings))


def hide_devices(scene):
    card()(scene)
    scene.variables["CUDA_VISIBLE_DEVICES"] = ""


def null_gpu(scene):
    scene.variables.update(gpu_variables(scene.sim_gpu, wrong="."))


def _replace_h5py_module(scene, statement):
    (module,) = scene.site.glob("h5py/_errors.*.so")
    module.unlink()
    compile_library(module, f"#include <unistd.h>\nvoid PyInit__errors() {{ {statement}; }}")


def hang(scene):
    _replace_h5py_module(scene, "for (;;) pause()")
    scene.options = ("--timeout", "12")


def crash(scene):
    _replace_h5py_module(scene, "*(volatile int *) 0 = 1")


def write(name):
    return lambda scene: (scene.scratch / name).write_text("print('my first model')\n", encoding="utf-8")


def numpy_in_user_site(scene):
    scene.variables["PYTHONUSERBASE"] = scene.scratch / "local"
    scene.install("--target", scene.scratch / "local/lib/python3.10/site-packages", "numpy==2.0.2")


def numpy_on_pythonpath(scene):
    scene.variables["PYTHONPATH"] = scene.scratch / "extra"
    scene.install("--target", scene.scratch / "extra", "numpy==2.0.2")


def repair(scene, fix):
    assert "tfenv repair" in fix, fix
    scene.options = ()
    code, outcome = scene.run("repair", "--yes", "--no-verify")
    assert (code, outcome["applied"]) == (0, True)


def set_variable(name, value):
    def cure(scene, fix):
        assert name in fix, fix
        scene.variables[name] = value

    return cure


def rename(scene, fix):
    (script,) = scene.scratch.glob("*.py")
    assert f"Rename {script}" in fix, fix
    script.rename(scene.scratch / "first_model.py")


def ask_for_the_cpu(scene, fix):
    assert "`--device cpu`" in fix, fix
    scene.options = ("--device", "cpu")
