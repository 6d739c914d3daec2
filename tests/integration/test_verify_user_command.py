"""`verify -- COMMAND` with real processes. The probe's report is made up here, and real in `tests/e2e`."""

import json
import os
import signal
import sys
import venv
from pathlib import Path

import psutil
import pytest

from tests.unit.made_up_runs import CPU_STACK, NO_CARD, run_on
from tfenv import api
from tfenv.cli.terminal import Terminal
from tfenv.diagnose.command.run import KEPT_CHARACTERS
from tfenv.diagnose.verify.report import NodeReport, Report
from tfenv.platforms import interpreter_in
from tfenv.probe.model import Stage
from tfenv.workflows import verify as workflow

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links or a POSIX shell")

CUDA_WARNING = (
    "2024-01-02 10:00:0{}.5: W dso_loader.cc:64] Could not load dynamic library 'libcudnn.so.8'; "
    "dlerror: libcudnn.so.8: cannot open shared object file: No such file or directory"
)
HARMLESS_TRACEBACK = (
    "Exception ignored in: <function>\nTraceback (most recent call last):\nTypeError: clean-up"
)


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("foreign") / "env"
    venv.create(prefix, symlinks=sys.platform != "win32")
    return prefix


@pytest.fixture
def passing_probe(monkeypatch, tmp_path):
    def verify(python, *_, **__):
        output = f"{CUDA_WARNING.format(1)}\n{HARMLESS_TRACEBACK}"
        run = run_on("CPU", Stage("import", "passed", output=output))
        return Report(python, (NodeReport(run, NO_CARD, "cpu-trained"),), CPU_STACK)

    monkeypatch.setattr(workflow, "verify", verify)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_script(cli, env, passing_probe):
    """Run this code as `train.py`, and return the exit code and the JSON answer."""

    def run(code, *flags, arguments=()):
        Path("train.py").write_text(code, encoding="utf-8")
        done = cli("verify", env, "--json", *flags, "--", "train.py", *arguments)
        return done.returncode, json.loads(done.stdout)

    return run


@pytest.mark.parametrize("flags", [[], pytest.param(["--via", "env -i"], marks=posix_only)])
def test_the_command_gets_the_environment_and_its_own_words(run_script, env, flags):
    words = ["--verbose", "--help", "--", "a b", "$HOME", ""]
    code = (
        "import json, os, sys; get = os.getenv; "
        "print(json.dumps([sys.prefix, get('VIRTUAL_ENV'), get('CUDA_VISIBLE_DEVICES'), sys.argv]))"
    )
    exit_code, answer = run_script(code, "--device", "cpu", *flags, arguments=words)
    assert (exit_code, answer["verdict"], answer["command"]["status"]) == (0, "cpu-trained", "passed")
    assert json.loads(answer["command"]["output"]) == [str(env), str(env), "-1", ["train.py", *words]]


def test_an_unknown_error_fails_and_is_quoted_in_the_text_and_the_report(cli, env, passing_probe):
    code = "print('epoch 1'); raise NotImplementedError('loss')"
    done = cli("verify", env, "--report", "report.md", "--", "python", "-c", code)
    assert done.returncode == 1
    assert "\nepoch 1\n" in done.stdout
    assert "does not know the cause of this error:\n  NotImplementedError: loss" in done.stdout
    assert done.stdout.endswith("failed: Your command ended with exit code 1.\n")
    report = Path("report.md").read_text(encoding="utf-8")
    assert report.startswith("# tfenv verify: failed")
    assert "NotImplementedError: loss" in report.partition("# Your command: failed")[2]


@pytest.mark.parametrize(("code", "ids", "unexplained"), [
    pytest.param("raise TypeError('Descriptors cannot not be created directly.')", ["protobuf-mismatch"],
                 None, id="known"),
    pytest.param("print('Descriptors cannot not be created directly.')\nraise NotImplementedError", [],
                 "NotImplementedError", id="survived-error"),
    pytest.param("print('Descriptors cannot not be created directly.')\n1 / 0", ["not-environment"],
                 None, id="own-mistake"),
    pytest.param(f"print({CUDA_WARNING.format(7)!r}); exit('no data')", [], "no data", id="harmless-warning"),
    pytest.param("exit(3)", [], "It printed no error message.", id="silent"),
    pytest.param("import os; os.kill(os.getpid(), 11)", ["native-crash"], None, id="crash", marks=posix_only),
    pytest.param("import os; os.kill(os.getpid(), 9)", ["host-out-of-memory"], None, id="killed",
                 marks=posix_only),
])  # fmt: skip
def test_a_failure_is_blamed_on_its_own_cause_or_on_none(run_script, code, ids, unexplained):
    exit_code, answer = run_script(code)
    assert (exit_code, answer["verdict"]) == (1, "failed")
    assert [finding["id"] for finding in answer["findings"]] == ids
    assert answer["command"]["unexplained"] == unexplained


def test_only_the_end_of_a_long_output_is_kept(run_script):
    _, answer = run_script("import sys; sys.stdout.buffer.write(b'\\xff' * 10**6 + b'end')")
    output = answer["command"]["output"]
    assert (len(output), output[-3:]) == (KEPT_CHARACTERS, "end")


@posix_only
def test_a_node_tells_its_signal_and_its_missing_program(run_script, cli, env):
    _, answer = run_script("import os; os.kill(os.getpid(), 11)", "--via", "env")
    assert (answer["command"]["exit_code"], bool(answer["command"]["node"])) == (-11, True)
    done = cli("verify", env, "--via", "env", "--", "no-such-program")
    assert (done.returncode, "Cannot start no-such-program" in done.stdout) == (1, True)


@posix_only
def test_a_job_that_ends_before_the_command_is_no_pass(run_script):
    exit_code, answer = run_script(
        "import os, time; os.kill(os.getppid(), 15); time.sleep(60)", "--via", "env"
    )
    assert (exit_code, answer["command"]["status"]) == (1, "failed")


def test_output_is_shown_as_it_comes_and_ctrl_c_leaves_no_process(cli, env, passing_probe, monkeypatch):
    shown = []

    def press_ctrl_c(_terminal, text):
        shown.append(text)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Terminal, "show_command_output", press_ctrl_c)
    done = cli("verify", env, "--", "python", "-c", "import os, time; print(os.getpid()); time.sleep(600)")
    assert done.returncode == 130
    assert not psutil.pid_exists(int(shown[0]))


def test_the_command_is_not_run_after_a_failed_test(cli, env, tmp_path):
    done = cli(
        "verify", env, "--device", "cpu", "--", "python", "-c", f"open({str(tmp_path / 'ran')!r}, 'w')"
    )
    assert (done.returncode, (tmp_path / "ran").exists()) == (1, False)
    assert "Your command was not run" in done.stdout


@pytest.mark.parametrize(("words", "exit_code", "said"), [
    (["--", "no-such-program"], 127, "Check the spelling"),
    (["--", "trian.py"], 127, "There is no file"),
    (["--", "python train.py"], 127, "Leave out the quotes"),
    (["--", f".{os.sep}notes.txt"], 127, "Put the program that runs this file before it"),
    (["python", "train.py"], 2, "Put `--` before your own command"),
    (["--"], 2, "There is no command after"),
    (["--kernel", "python3", "--", "train.py"], 2, "cannot run inside a Jupyter kernel"),
])  # fmt: skip
def test_a_faulty_command_is_refused_before_the_test(cli, env, tmp_path, monkeypatch, words, exit_code, said):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").touch()
    done = cli("verify", env, *words)
    assert (done.returncode, done.stdout) == (exit_code, "")
    assert said in done.stderr


def test_the_python_api_returns_the_result_and_prints_nothing(env, passing_probe, capfd):
    report = api.verify(interpreter_in(env), command=["python", "-c", "print('hello'); exit(4)"])
    assert (report.verdict, report.exit_code) == ("failed", 1)
    assert (report.command.exit_code, report.command.output) == (4, "hello\n")
    assert capfd.readouterr() == ("", "")
    with pytest.raises(api.BadRequest, match="must be a list"):
        api.verify(env, command="python train.py")
