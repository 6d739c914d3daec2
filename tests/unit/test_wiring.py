"""The hook in a real virtual environment, with small libraries in place of NVIDIA's."""

import ast
import json
import os
import shlex
import struct
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from tests.shared_libraries import compile_library, stray_cudnn
from tests.small_environment import TARGET, replace_file, small_environment
from tfenv import standalone
from tfenv.errors import BadRequest
from tfenv.platforms import site_packages_in
from tfenv.probe.runner import run_probe
from tfenv.standalone import wiring_hook
from tfenv.standalone.probe.binaries import is_cut_off
from tfenv.wiring.libraries import stack_libraries
from tfenv.wiring.wire import stale_wiring, wire, wiring_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="builds ELF libraries")

SAMPLES = Path(__file__).parents[1] / "samples"

REPORT = """
import json, os
mapped = sorted({line.split(None, 5)[5].strip() for line in open("/proc/self/maps") if "libcu" in line})
print(json.dumps({"mapped": mapped, **os.environ}))
"""


@pytest.fixture
def prefix(tmp_path, tmp_path_factory):
    prefix = small_environment(tmp_path / "my [env]", tmp_path_factory.getbasetemp())
    wire(prefix, TARGET)
    return prefix


def nvidia(prefix):
    return site_packages_in(prefix, TARGET.python) / "nvidia"


def probe_libraries(prefix):
    stack = {"cuda": TARGET.cuda, "cudnn": TARGET.cudnn, "expect_gpu": False}
    (run,) = run_probe(prefix / "bin" / "python", **stack, timeout=60, until="libraries")
    return run


def put_earlier_hook(prefix, sample):
    hook = site_packages_in(prefix, TARGET.python) / "_tfenv_wiring.py"
    hook.write_bytes((SAMPLES / sample).read_bytes())
    return hook


def after(code, prefix, **variables):
    command = [prefix / "bin" / "python", "-c", f"{code}\n{REPORT}"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, cwd=prefix)
    assert done.returncode == 0, done.stderr
    return {**json.loads(done.stdout), "stderr": done.stderr}


@pytest.mark.parametrize(
    "code", ["import tensorflow", "import tensorflow.keras", "from tensorflow import keras"]
)
def test_importing_tensorflow_loads_the_stack(prefix, code):
    seen = after(code, prefix)
    required = {it.name for it in stack_libraries(TARGET.cuda, TARGET.cudnn, "linux") if it.required}
    assert {Path(path).name for path in seen["mapped"]} == required
    assert shlex.split(seen["XLA_FLAGS"]) == [f"--xla_gpu_cuda_data_dir={nvidia(prefix) / 'cuda_nvcc'}"]
    assert seen["PATH"] == f"{nvidia(prefix) / 'cuda_nvcc' / 'bin'}:{os.defpath}"
    assert seen["stderr"] == ""


@pytest.mark.parametrize(
    ("code", "variables"),
    [
        ("import sys; assert not {'_tfenv_wiring', 'ctypes', 'json'} & set(sys.modules)", {}),
        ("import importlib.util; assert importlib.util.find_spec('tensorflow')", {}),
        ("import tensorflow", {"TFENV_NO_WIRING": "1"}),
    ],
)
def test_nothing_else_is_touched(prefix, code, variables):
    seen = after(code, prefix, **variables)
    assert seen["mapped"] == []
    assert "XLA_FLAGS" not in seen


def test_another_import_hook_that_searches_again_is_no_trouble(prefix):
    code = """
import importlib.util, sys
class Again:
    busy = False
    def find_spec(self, name, path=None, target=None):
        if not self.busy:
            self.busy = True
            try:
                return importlib.util.find_spec(name)
            finally:
                self.busy = False
sys.meta_path.insert(2, Again())
import tensorflow
"""
    assert after(code, prefix)["mapped"]


def test_a_stray_cudnn_loses(prefix, tmp_path):
    code = "import tensorflow, ctypes; assert ctypes.CDLL('libcudnn.so.8').cudnnGetVersion() == 8100"
    seen = after(code, prefix, LD_LIBRARY_PATH=str(stray_cudnn(tmp_path)))
    assert all(path.startswith(str(prefix)) for path in seen["mapped"])


def test_a_cudnn_that_is_already_loaded_gets_none_of_our_parts(prefix, tmp_path):
    theirs = str(stray_cudnn(tmp_path) / "libcudnn.so.8")
    seen = after(f"import ctypes; ctypes.CDLL({theirs!r}); import tensorflow", prefix)
    assert [path for path in seen["mapped"] if "libcudnn" in path] == [theirs]


def test_the_environment_can_move(prefix):
    moved = prefix.rename(prefix.with_name("moved"))
    seen = after("import tensorflow", moved)
    assert seen["mapped"]
    assert all(path.startswith(str(moved)) for path in seen["mapped"])


@pytest.mark.parametrize(
    ("flags", "kept_alone"),
    [("--xla_dump_to=/x", False), ("--xla_gpu_cuda_data_dir=/mine", True), ("/a/file/of/flags", True)],
)
def test_the_users_xla_flags_are_kept(prefix, flags, kept_alone):
    seen = after("import tensorflow", prefix, XLA_FLAGS=flags)["XLA_FLAGS"]
    assert seen == flags if kept_alone else seen.startswith(f"{flags} --xla_gpu_cuda_data_dir=")


def test_the_users_own_cuda_folder_also_gives_ptxas(prefix, tmp_path):
    mine = tmp_path / "my cuda"
    (mine / "bin").mkdir(parents=True)
    (mine / "bin" / "ptxas").touch()
    seen = after("import tensorflow", prefix, XLA_FLAGS=f"--xla_gpu_cuda_data_dir='{mine}'")
    assert seen["PATH"] == f"{mine / 'bin'}:{os.defpath}"


def test_a_flag_inherited_from_another_environment_is_replaced(prefix):
    theirs = "--xla_gpu_cuda_data_dir=/other/env"
    seen = after("import tensorflow", prefix, XLA_FLAGS=theirs, TFENV_WIRED_XLA_FLAG=theirs)
    assert "/other/env" not in seen["XLA_FLAGS"]
    assert "cuda_nvcc" in seen["XLA_FLAGS"]


@pytest.mark.parametrize(
    ("damage", "said"),
    [(None, "is missing"), (lambda it: it[:5000], "is cut off"), (lambda it: b"x" * 999, "does not load")],
)
def test_a_damaged_library_is_named_and_the_import_goes_on(prefix, damage, said):
    replace_file(next(nvidia(prefix).glob("*/lib/libcufft.so.10")), damage)
    seen = after("import tensorflow", prefix)
    assert f"libcufft.so.10 {said}" in seen["stderr"]
    assert any("libcudnn" in path for path in seen["mapped"]) == (said != "is cut off")


def test_nothing_that_links_to_a_cut_off_library_is_loaded(prefix):
    cublas = nvidia(prefix) / "cublas" / "lib"
    linked = ("-Wl,--no-as-needed", f"-L{cublas}", "-l:libcublas.so.11", f"-Wl,-rpath,{cublas}")
    compile_library(nvidia(prefix) / "cusolver" / "lib" / "libcusolver.so.11", "", *linked)
    replace_file(cublas / "libcublas.so.11", lambda content: content[:5000])
    assert "libcublas.so.11 is cut off" in after("import tensorflow", prefix)["stderr"]
    run = probe_libraries(prefix)
    assert run.exit_code == 0
    assert run.stage("libraries").detail.startswith("libcublas.so.11 is incomplete")


@pytest.mark.parametrize("sample", ["wiring-hook-v1.txt", "wiring-hook-v2.txt"])
def test_the_probe_works_with_the_hook_of_an_earlier_release(prefix, sample):
    put_earlier_hook(prefix, sample)
    run = probe_libraries(prefix)
    assert (run.facts.interpreter.wiring, run.stage("libraries").status) == ("on", "passed")
    assert {library.found_by for library in run.facts.libraries.libraries} == {"wiring"}

    replace_file(nvidia(prefix) / "cublas/lib/libcublas.so.11", lambda content: content[:5000])
    assert probe_libraries(prefix).stage("libraries").detail.startswith("libcublas.so.11 is incomplete")


def test_an_earlier_hook_is_stale_only_if_it_does_something_else(prefix):
    hook = put_earlier_hook(prefix, "wiring-hook-v2.txt")
    assert stale_wiring(prefix, TARGET) == ()
    hook.write_bytes(hook.read_bytes()[:-100])
    assert stale_wiring(prefix, TARGET) == (hook,)
    put_earlier_hook(prefix, "wiring-hook-v1.txt")  # it sets no variables
    assert stale_wiring(prefix, TARGET) == (hook,)


def test_damaged_settings_are_told_and_wiring_again_fixes_them(prefix):
    settings = next(path for path in wiring_files(prefix, TARGET) if path.suffix == ".json")
    settings.write_text("{")
    assert "cannot set up" in after("import tensorflow", prefix)["stderr"]
    assert stale_wiring(prefix, TARGET) == (settings,)
    wire(prefix, TARGET)
    assert after("import tensorflow", prefix)["mapped"]


def test_condas_loose_libdevice_is_put_where_xla_looks(prefix):
    (nvidia(prefix) / "cuda_nvcc").rename(prefix / "gone")
    (prefix / "lib" / "libdevice.10.bc").write_text("bitcode")
    wire(prefix, replace(TARGET, backend="conda"))
    (flag,) = shlex.split(after("import tensorflow", prefix)["XLA_FLAGS"])
    assert Path(flag.partition("=")[2], "nvvm", "libdevice", "libdevice.10.bc").read_text() == "bitcode"


@pytest.mark.parametrize(
    ("release", "users_value", "growth"),
    [("1.13.2", None, "true"), ("2.3.4", None, "true"), ("2.3.4", "false", "false"), ("2.4.0", None, None)],
)
def test_memory_growth_is_the_default_where_a_release_needs_it(prefix, release, users_value, growth):
    wire(prefix, replace(TARGET, tensorflow=Version(release)))
    variables = {"TF_FORCE_GPU_ALLOW_GROWTH": users_value} if users_value else {}
    assert after("import tensorflow", prefix, **variables).get("TF_FORCE_GPU_ALLOW_GROWTH") == growth


def test_the_drivers_cache_is_large_unless_the_user_has_set_its_size(prefix):
    assert after("import tensorflow", prefix)["CUDA_CACHE_MAXSIZE"] == str(4 << 30)
    assert after("import tensorflow", prefix, CUDA_CACHE_MAXSIZE="0")["CUDA_CACHE_MAXSIZE"] == "0"


@pytest.mark.parametrize(("release", "first"), [("1.15.5", True), ("2.8.4", False)])
def test_an_old_release_finds_its_own_programs_with_no_activation(prefix, release, first):
    wire(prefix, replace(TARGET, tensorflow=Version(release), device="cpu", cuda=None, cudnn=None))
    assert after("", prefix, PATH="/bin")["PATH"] == (f"{prefix / 'bin'}:/bin" if first else "/bin")
    assert after("", prefix, PATH="/bin", TFENV_NO_WIRING="1")["PATH"] == "/bin"


def test_a_cpu_environment_gets_no_wiring(tmp_path):
    wire(tmp_path, replace(TARGET, device="cpu", cuda=None, cudnn=None))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("cuda", "cudnn", "system", "names"),
    [
        ("10.0", "7.6", "linux", {"libcublas.so.10.0", "libcudnn.so.7"}),
        ("10.1", "7.6", "win", {"cudart64_101.dll", "cublas64_10.dll", "cudnn64_7.dll"}),
        ("11.0", "8.0", "linux", {"libcusolver.so.10", "libcudnn_cnn_train.so.8"}),
        ("11.8", "8.9", "win", {"cudart64_110.dll", "cusolver64_11.dll", "cudnn_ops_infer64_8.dll"}),
        ("12.5", "9.3", "linux", {"libcufft.so.11", "libcudnn_graph.so.9"}),
    ],
)
def test_each_stack_has_its_names(cuda, cudnn, system, names):
    assert names <= {it.name for it in stack_libraries(Version(cuda), Version(cudnn), system)}


def test_a_team_can_add_a_stack(tmp_path, monkeypatch):
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(tmp_path))
    file = tmp_path / "matrices" / "libraries.toml"
    file.parent.mkdir()
    file.write_text(
        '[[cuda]]\nversions = "==13.*"\nlibraries = [{component = "cudart", linux = "libcudart.so.13"}]'
    )
    names = [it.name for it in stack_libraries(Version("13.0"), Version("9.3"), "linux")]
    assert names[:2] == ["libcudart.so.13", "libcudnn.so.9"]
    file.write_text('[[cuda]]\nversions = "thirteen"')
    with pytest.raises(BadRequest, match="invalid"):
        stack_libraries(Version("13.0"), None, "linux")


@given(st.binary(max_size=300))
def test_no_file_gives_the_hook_a_traceback(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.so"
    path.write_bytes(b"\x7fELF\x02" + content)
    assert wiring_hook._is_cut_off(str(path)) or len(content) >= 59


def test_the_hook_and_the_probe_agree_wherever_a_library_is_cut(tmp_path):
    library = compile_library(tmp_path / "libwhole.so", "")
    sizes = range(library.stat().st_size, -1, -8)
    answers = []
    for size in sizes:
        os.truncate(library, size)
        answers.append(is_cut_off(str(library)))
        assert wiring_hook._is_cut_off(str(library)) == answers[-1], size
    assert answers == sorted(answers)
    assert (answers[0], answers[-1]) == (False, True)


OFFSETS = st.integers(0, 300) | st.integers(0, 2**64 - 1)


@given(OFFSETS, OFFSETS, st.integers(0, 3), st.binary(max_size=200) | st.integers(0, 200).map(bytes))
def test_the_hook_and_the_probe_agree_on_any_elf_header(tmp_path_factory, segments, sections, count, rest):
    path = tmp_path_factory.getbasetemp() / "any.so"
    path.write_bytes(struct.pack("<5s27xQQ8xH6x", b"\x7fELF\x02", segments, sections, count) + rest)
    assert wiring_hook._is_cut_off(str(path)) == is_cut_off(str(path))


STANDALONE = (
    "wiring_hook.py",
    "probe_bootstrap.py",
    "probe/*.py",
    "kernel_client.py",
    "read_host.py",
    "relay.py",
)


@pytest.mark.parametrize("pattern", STANDALONE)
def test_what_runs_elsewhere_is_python_3_6_and_stands_alone(pattern):
    imported = set()
    for path in standalone.FOLDER.glob(pattern):
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 6))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif (
                isinstance(node, ast.ImportFrom) and node.level != 1
            ):  # the probe's modules import each other
                imported.add("." * node.level + node.module)
    assert imported
    packages = {"jupyter_client"} if pattern == "kernel_client.py" else {"tensorflow", "numpy"}
    assert {it.partition(".")[0] for it in imported} <= sys.stdlib_module_names | packages
