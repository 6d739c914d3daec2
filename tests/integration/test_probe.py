"""The probe's supervision and its search for libraries. Real TensorFlow is in tests/e2e."""

import ast
import json
import signal
import subprocess
import sys
import time

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.shared_libraries import compile_library, stray_cudnn
from tests.sim_gpu import driver_variables
from tests.small_environment import TARGET, replace_file, small_environment
from tfenv.errors import BadRequest
from tfenv.platforms import site_packages_in
from tfenv.probe.model import STAGES
from tfenv.probe.program import probe_sources
from tfenv.probe.recorder import Recorder
from tfenv.probe.runner import run_probe
from tfenv.standalone.probe import binaries
from tfenv.util.process import start_child
from tfenv.wiring.wire import wire

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="builds ELF libraries")
here_and_through_a_launcher = pytest.mark.parametrize("launcher", [(), ("env",)], ids=["here", "launcher"])

# Two nodes whose output is mixed, after a wait in the queue.
CLUSTER = """
import os, subprocess, sys, time
print("job 7 queued and waiting for resources", flush=True)
time.sleep(float(sys.argv[1]))
tasks = [subprocess.Popen(sys.argv[2:], env={**os.environ, "SLURMD_NODENAME": it}) for it in ("n1", "n2")]
sys.exit(max(task.wait() for task in tasks))
"""
HANG = """
import os, subprocess, time
helper = subprocess.Popen(["sleep", "600"])
with open("pids", "a") as file:
    print(os.getpid(), helper.pid, file=file)
time.sleep(600)
"""


@pytest.fixture
def prefix(tmp_path, tmp_path_factory):
    return small_environment(tmp_path / "env", tmp_path_factory.getbasetemp())


@pytest.fixture
def site(prefix):
    return site_packages_in(prefix, TARGET.python)


@pytest.fixture
def probe(prefix, tmp_path):
    def run(**options):
        usual = {
            "cuda": TARGET.cuda,
            "cudnn": TARGET.cudnn,
            "expect_gpu": False,
            "timeout": 60,
            "cwd": tmp_path,
        }
        runs = run_probe(prefix / "bin" / "python", **usual | {"env": {"PATH": "/usr/bin:/bin"}} | options)
        return runs if len(runs) > 1 else runs[0]

    return run


def libraries(run):
    return {library["component"]: library for library in run.stage("libraries").facts["libraries"]}


def wait_for(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("it never happened")


def all_gone(pid_file):
    def gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(gone(int(pid)) for pid in pid_file.read_text().split())


def test_a_wired_stack_is_reported_with_versions_and_tools(prefix, probe, tmp_path):
    wire(prefix, TARGET)
    stray = stray_cudnn(tmp_path)
    run = probe(env={"LD_LIBRARY_PATH": str(stray)}, until="libraries")
    found, facts = libraries(run), run.stage("libraries").facts
    assert [stage.status for stage in run.stages] == ["passed", "passed"]
    assert {library["found_by"] for library in found.values()} == {"wiring"}
    assert (found["cudart"]["version"], found["cudnn_cnn_train"]["version"]) == ("11.2", "8.1.0")
    assert found["cudnn"]["copies"] == [str(stray / "libcudnn.so.8")]
    assert (facts["ptxas"]["version"], facts["libdevice"]["source"]) == ("11.8.89", "xla-flags")


def test_libraries_out_of_reach_are_told_from_absent_ones(probe, site):
    replace_file(site / "nvidia/cufft/lib/libcufft.so.10")
    run = probe(until="libraries")
    assert run.stage("libraries").status == "failed"
    assert libraries(run)["cublas"]["copies"] == [str(site / "nvidia/cublas/lib/libcublas.so.11")]
    assert (libraries(run)["cufft"]["problem"], libraries(run)["cufft"]["copies"]) == ("missing", [])


@pytest.mark.parametrize(
    ("tags", "version"), [("enable", "8.3.2"), ("disable", "8.1.0")], ids=["RUNPATH", "RPATH"]
)
def test_tensorflows_run_path_is_followed_as_the_loader_does(prefix, probe, site, tmp_path, tags, version):
    run_path = ":".join(f"$ORIGIN/../nvidia/{folder.name}/lib" for folder in (site / "nvidia").iterdir())
    source = """
        void *dlopen(), *dlsym();
        long ask() { return ((long (*)())dlsym(dlopen("libcudnn.so.8", 2), "cudnnGetVersion"))(); }
    """
    framework = site / "tensorflow" / "libtensorflow_framework.so.2"
    compile_library(framework, source, f"-Wl,--{tags}-new-dtags,-rpath,{run_path}", "-ldl")
    variables = {"LD_LIBRARY_PATH": str(stray_cudnn(tmp_path))}

    found = libraries(probe(env=variables, until="libraries"))
    asked = [prefix / "bin/python", "-c", f"import ctypes; print(ctypes.CDLL({str(framework)!r}).ask())"]
    really = int(subprocess.check_output(asked, env=variables))
    assert found["cudnn"]["version"] == f"8.{really // 100 % 10}.{really % 100}" == version
    assert found["cublas"]["found_by"] == "run-path"


@pytest.mark.parametrize(
    ("damage", "problem"),
    [(None, "missing"), (lambda it: it[:5000], "cut-off"), (lambda it: b"x" * 999, "unloadable")],
)
def test_a_damaged_late_part_is_named(prefix, probe, site, damage, problem):
    wire(prefix, TARGET)
    replace_file(site / "nvidia/cudnn/lib/libcudnn_cnn_train.so.8", damage)
    run = probe(until="libraries")
    assert "libcudnn_cnn_train.so.8" in run.stage("libraries").detail
    assert {name: it["problem"] for name, it in libraries(run).items() if it["problem"]} == {
        "cudnn_cnn_train": problem
    }


def test_a_library_that_kills_the_loader_is_named(prefix, probe, site):
    wire(prefix, TARGET)
    fatal = compile_library(
        site / "nvidia/cufft/lib/libcufft.so.10", "__attribute__((constructor)) void f() { abort(); }"
    )
    run = probe(until="libraries")
    assert run.stage("libraries").exit_code == run.exit_code == -signal.SIGABRT
    assert run.stage("libraries").facts["loading"] == str(fatal)


@here_and_through_a_launcher
def test_a_crash_names_its_stage_and_keeps_the_other_evidence(probe, site, sim_gpu, launcher):
    (site / "tensorflow/__init__.py").write_text(
        "import os; print('last words', end=''); os.kill(os.getpid(), 4)"
    )
    seen = []
    variables = driver_variables(sim_gpu, init_error=803)
    run = probe(launcher=launcher, env=variables, expect_gpu=True, on_stage=seen.append)
    assert (run.stage("import").exit_code, run.trained_on) == (-signal.SIGILL, None)
    assert "last words" in run.stage("import").output
    assert (run.stage("driver").status, run.stage("driver").facts["init"]) == ("failed", 803)
    assert tuple(stage.name for stage in seen) == STAGES


def test_an_error_that_quotes_a_traceback_is_told_by_its_cause(probe, site):
    quoted = (
        "Traceback (most recent call last):\n  ...\nImportError: libcuda.so.1: cannot open\n\nSee the guide."
    )
    (site / "tensorflow/__init__.py").write_text(f"raise ImportError({quoted!r})")
    assert probe().stage("import").detail == "ImportError: libcuda.so.1: cannot open"


def test_leaving_early_with_status_0_is_no_pass(probe, site):
    (site / "tensorflow/__init__.py").write_text("import os; os._exit(0)")
    assert probe().stage("import").status == "failed"


@here_and_through_a_launcher
def test_a_hang_names_its_stage_and_leaves_no_process(probe, site, tmp_path, launcher):
    (site / "tensorflow/__init__.py").write_text(HANG)
    run = probe(launcher=launcher, timeout=4)
    assert ([stage.name for stage in run.stages if stage.hung], run.exit_code) == (["import"], 0)
    wait_for(lambda: all_gone(tmp_path / "pids"))


@pytest.mark.parametrize("name", ["tensorflow", "json"])
def test_the_working_folder_comes_first_as_for_a_script(probe, site, tmp_path, name):
    (site / "tensorflow/__init__.py").write_text("import json")
    (tmp_path / f"{name}.py").write_text("raise ImportError('mine')")
    assert probe().stage("import").facts["error"]["file"] == str(tmp_path / f"{name}.py")


def test_the_probe_writes_nothing(prefix, probe):
    wire(prefix, TARGET)
    before = sorted(prefix.rglob("*"))
    assert "not TensorFlow" in probe().stage("import").detail
    assert sorted(prefix.rglob("*")) == before


def test_an_interpreter_that_cannot_start_fails_one_stage(probe):
    run = probe(env={"PYTHONHOME": "/nowhere"})
    assert [stage.name for stage in run.failed] == ["interpreter"]
    assert "encodings" in run.output


def test_a_missing_interpreter_is_refused(prefix, probe):
    (prefix / "bin" / "python").unlink()
    with pytest.raises(BadRequest, match="Cannot run"):
        probe()


def test_each_node_gets_a_result_and_the_queue_is_no_hang(probe, site, sim_gpu):
    (site / "tensorflow/__init__.py").write_text("import os; os._exit(int(os.environ['SLURMD_NODENAME'][1]))")
    messages = []
    launcher = [sys.executable, "-c", CLUSTER, "6"]
    runs = probe(launcher=launcher, timeout=5, env=driver_variables(sim_gpu), on_message=messages.append)
    assert [(run.node, run.exit_code) for run in runs] == [("n1", 1), ("n2", 2)]
    assert not any(stage.hung for run in runs for stage in run.stages)
    assert runs[0].host.gpus[0].name == "NVIDIA GeForce RTX 3060"
    assert messages == ["job 7 queued and waiting for resources"]


@pytest.mark.parametrize(("has_card", "status"), [(True, "failed"), (False, "skipped")])
def test_the_nodes_own_card_decides_whether_a_gpu_is_expected(probe, sim_gpu, has_card, status):
    variables = driver_variables(sim_gpu, init_error=100, nvml_error=0 if has_card else 9)
    run = probe(launcher=["env"], env=variables, expect_gpu=None, until="driver")
    assert (run.host.has_nvidia_card, run.stage("driver").status) == (has_card, status)


def test_a_job_that_is_cancelled_says_so(probe, site):
    (site / "tensorflow/__init__.py").write_text(
        "import os, time; os.kill(os.getppid(), 15); time.sleep(600)"
    )
    run = probe(launcher=["sh", "-c", '"$@"; echo CANCELLED DUE TO TIME LIMIT', "launcher"])
    assert any("the job ended" in stage.detail for stage in run.failed)
    assert "DUE TO TIME LIMIT" in run.output


def test_ssh_gets_words_that_survive_its_shell(probe, tmp_path):
    ssh = tmp_path / "ssh"
    ssh.write_text('#!/bin/sh\nshift\nexec sh -c "$*"\n')
    ssh.chmod(0o755)
    assert probe(launcher=[str(ssh), "node"], until="interpreter").stage("interpreter").status == "passed"


@pytest.mark.parametrize("order", [("wsl", "ubuntu"), ("ubuntu", "wsl")])
def test_of_two_system_copies_the_probe_takes_the_loaders(probe, tmp_path, order):
    """WSL2 has its own libcuda, and Ubuntu's packages can add another. Only the loader knows which wins."""
    if subprocess.run(["sh", "-c", "unshare -rm true"]).returncode:
        pytest.skip("it needs a mount namespace, to have a loader cache of its own")
    source = "int cuInit() { return 0; } int cuDriverGetVersion() {} int cuDeviceGetCount() {}"
    for folder in order:
        compile_library(tmp_path / folder / "libcuda.so.1", source)
        compile_library(tmp_path / folder / "libcufft.so.10", "")
    cache = tmp_path / "ld.so.cache"
    subprocess.run(
        ["/sbin/ldconfig", "-iX", "-C", cache, *(tmp_path / folder for folder in order)], check=True
    )
    with_cache = ["unshare", "-rm", "sh", "-c", 'mount --bind "$0" /etc/ld.so.cache && exec "$@"', str(cache)]

    run = probe(launcher=with_cache, until="driver")
    assert run.stage("driver").facts["library"] == str(tmp_path / order[0] / "libcuda.so.1")
    assert libraries(run)["cufft"]["path"] == str(tmp_path / order[0] / "libcufft.so.10")


@here_and_through_a_launcher
def test_the_program_fits_a_windows_command_line(monkeypatch, launcher):
    lengths = []

    def measured(argv, **options):
        lengths.append(len(subprocess.list2cmdline(argv)))
        return start_child(argv, **options)

    monkeypatch.setattr("tfenv.host.launch.start_child", measured)
    run_probe(
        sys.executable, cuda=TARGET.cuda, cudnn=TARGET.cudnn, expect_gpu=True, timeout=60, launcher=launcher
    )
    assert max(lengths) < 32767 - 1000  # room for longer paths, and for a launcher's options


def test_the_shortened_program_is_valid_on_the_oldest_python():
    sources = probe_sources()
    assert all(ast.parse(text, feature_version=(3, 6)).body for text in sources.values())


def test_a_flood_of_output_keeps_both_ends():
    recorder = Recorder(["import"], None)
    for output in (b"first\n", *[b"noise\n" * 10000] * 50, b"last"):
        recorder.record_output(output)
    recorder.record_exit(1)
    output = recorder.stages[0].output
    assert (output[:5], output[-4:]) == ("first", "last")
    assert len(output) < 500_000


JSON = st.recursive(st.none() | st.text(max_size=3), lambda it: st.lists(it) | st.dictionaries(st.text(), it))
EVENTS = st.fixed_dictionaries(
    {}, optional={"status": st.just("failed") | JSON, "facts": JSON, "detail": JSON}
)


@given(st.lists(st.binary() | EVENTS.map(lambda event: f"@tfenv-event {json.dumps(event)}\n".encode())))
def test_no_output_gives_a_traceback(outputs):
    recorder = Recorder(["import", "devices"], None)
    for output in outputs:
        recorder.record_output(output)
    recorder.record_exit(0)
    assert [stage.name for stage in recorder.stages] == ["import", "devices"]


@given(st.sampled_from([b"\x7fELF\x02", b"MZ"]), st.binary(max_size=400))
def test_no_library_gives_a_traceback(tmp_path_factory, magic, content):
    path = tmp_path_factory.getbasetemp() / "any.so"
    path.write_bytes(magic + content)
    assert binaries.read_run_path(str(path), binaries.DT_RPATH) == []
    assert binaries.read_run_path(str(path), binaries.DT_RUNPATH) == []
    assert binaries.is_cut_off(str(path)) or len(magic + content) >= 64
