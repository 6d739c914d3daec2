"""Windows Python runs tfenv, and Windows TensorFlow runs in what it builds."""

import json
from contextlib import contextmanager

import pytest

pytestmark = pytest.mark.extended

UNWIRED = {"TFENV_NO_WIRING": "1"}

# What the user of the first report did: load each DLL by its path, then train. With no card to train
# on, this calls the function through which cuDNN loads its late parts.
LOAD_BY_HAND = """
import ctypes, pathlib, sys
nvidia = pathlib.Path(sys.prefix, "Lib/site-packages/nvidia")
for name in ("cudart64_110", "cublasLt64_11", "cublas64_11", "cudnn64_8"):
    library = ctypes.WinDLL(str(next(nvidia.glob("*/bin/" + name + ".dll"))))
import tensorflow
print(library.cudnnGetVersion(), library.cudnnOpsInferVersionCheck(), library.cudnnCnnTrainVersionCheck())
"""

WHERE_FROM = """
import ctypes, json, sqlite3, ssl, sys, lzma, bz2, zlib
import tensorflow
def path_of(name):
    path, kernel32 = ctypes.create_unicode_buffer(1000), ctypes.WinDLL("kernel32")
    kernel32.GetModuleHandleW.restype = ctypes.c_void_p
    module = kernel32.GetModuleHandleW(name)
    return module and kernel32.GetModuleFileNameW(ctypes.c_void_p(module), path, 1000) and path.value
print(json.dumps({name: path_of(name) for name in sys.argv[1:]}))
"""
RUNTIME = ("vcruntime140.dll", "vcruntime140_1.dll", "msvcp140.dll", "msvcp140_1.dll", "sqlite3.dll")


def loaded_from(windows, environment, names, **env):
    # Wine would prefer its own stand-ins for the Visual C++ runtime.
    native = ",".join(name.removesuffix(".dll") for name in (*RUNTIME, "ucrtbase")) + "=n,b"
    variables = {"WINEDLLOVERRIDES": native, "WINEPATH": "", **env}
    done = windows.run(environment.python, "-c", WHERE_FROM, *names, env=variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@contextmanager
def without(windows, environment, name):
    (dll,) = windows.local(environment.prefix).glob(f"Lib/site-packages/nvidia/*/bin/{name}")
    aside = dll.rename(dll.with_suffix(".aside"))
    try:
        yield
    finally:
        aside.rename(dll)


def test_a_gpu_environment_loads_every_dll_from_inside(windows, gpu):
    assert (gpu.exit_code, gpu.report["verdict"]) == (3, "gpu-unproven"), gpu.report["findings"]
    facts = gpu.report
    required = {library["name"]: library["path"] for library in facts["libraries"] if library["required"]}
    assert {"cudart64_110.dll", "cudnn64_8.dll", "cudnn_cnn_train64_8.dll"} <= set(required)
    assert facts["ptxas"]["version"].startswith("11.")
    tools = [facts["ptxas"]["path"], facts["libdevice"]["path"]]
    assert all(path.isascii() for path in tools)  # XLA can read no other
    expand = "import json, os, sys; print(json.dumps([*map(os.path.realpath, sys.argv[1:])]))"
    for path in (*required.values(), *json.loads(windows.run(gpu.python, "-c", expand, *tools).stdout)):
        assert path.startswith(gpu.prefix)


def test_the_wiring_fixes_the_dll_that_is_not_found(windows, gpu):
    complaint = "Could not load dynamic library 'cudart64_110.dll'"
    assert complaint in windows.run(gpu.python, "-c", "import tensorflow", env=UNWIRED).stderr
    wired = windows.run(gpu.python, "-c", "import tensorflow")
    assert (wired.returncode, complaint in wired.stderr) == (0, False)


def test_the_wiring_fixes_the_silent_death_after_loading_by_hand(windows, gpu):
    unwired = windows.run(gpu.python, "-c", LOAD_BY_HAND, env=UNWIRED)
    assert unwired.returncode & 0xFF == 0xC0000409 & 0xFF  # Wine passes on only the low byte
    wired = windows.run(gpu.python, "-c", LOAD_BY_HAND)
    assert (wired.returncode, wired.stdout.split()[1:]) == (0, ["0", "0"]), wired.stderr


def test_the_environment_wins_over_another_cuda_on_path(windows, gpu):
    stray = gpu.prefix.rpartition("\\")[0] + "\\.stray-cuda"
    (own,) = windows.local(gpu.prefix).glob("Lib/site-packages/nvidia/*/bin/cudart64_110.dll")
    copy = windows.local(stray) / own.name
    copy.parent.mkdir(exist_ok=True)
    copy.write_bytes(own.read_bytes())
    try:
        path = windows.first_on_path(stray)
        assert loaded_from(windows, gpu, [own.name], **path, **UNWIRED)[own.name].startswith(stray)
        assert loaded_from(windows, gpu, [own.name], **path)[own.name].startswith(gpu.prefix)
    finally:
        copy.unlink()
        copy.parent.rmdir()


@pytest.mark.parametrize("name", ["cudnn_cnn_infer64_8.dll", "cublasLt64_11.dll"])
def test_verify_names_a_dll_that_is_gone(windows, gpu, name):
    with without(windows, gpu, name):
        done = windows.tfenv("verify", gpu.name, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"]) == (1, "failed")
    assert name in report["findings"][0]["summary"] + report["findings"][0]["evidence"]


@pytest.mark.parametrize("words", [(), ("--backend", "conda")], ids=["default", "conda"])
def test_a_cpu_environment_trains_and_brings_its_own_runtime(windows, create, words):
    made = create("-".join(["test-cpu", *words[1:]]), *words)
    assert (made.exit_code, made.report["verdict"]) == (0, "cpu-trained"), made.report["findings"]
    assert "files-changed" not in [finding["id"] for finding in made.report["findings"]]
    for name, path in loaded_from(windows, made, RUNTIME).items():
        assert str(path).startswith(made.prefix), name
    pip = windows.tfenv("run", made.name, "pip", "check")
    assert (pip.returncode, pip.stdout.strip()) == (0, "No broken requirements found."), pip.stderr
    version = windows.tfenv("run", made.name, "pip", "--version", env={"PYTHONIOENCODING": "utf-8"})
    assert made.prefix in version.stdout
