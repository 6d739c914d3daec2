"""The other commands, and the ways in which Windows ends a program."""

import json

import pytest

pytestmark = pytest.mark.extended

# An environment whose `import tensorflow` starts a child and hangs. Prints what became of both.
HANG = """
import pathlib, psutil, subprocess, sys, tempfile, time, venv
folder = pathlib.Path(tempfile.mkdtemp())
venv.create(folder)
pids = folder / "pids"
(folder / "Lib/site-packages/tensorflow.py").write_text(
    "import os, subprocess, sys, time\\n"
    "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])\\n"
    "with open(os.path.join(sys.prefix, 'draft'), 'w') as file: print(os.getpid(), child.pid, file=file)\\n"
    "os.rename(file.name, os.path.join(sys.prefix, 'pids'))\\n"
    "time.sleep(600)\\n"
)
interrupt = sys.argv[1] == "interrupt"
start = ["-c", sys.argv[2]] if interrupt else ["-m", "tfenv"]
argv = [sys.executable, *start, "verify", folder, "--timeout", "300" if interrupt else "15"]
tfenv = subprocess.Popen(argv)
while not pids.exists() and tfenv.poll() is None:
    time.sleep(0.2)
processes = [psutil.Process(int(pid)) for pid in pids.read_text().split()]
(folder / "interrupt").touch()
print("exit", tfenv.wait(100), "alive", len(psutil.wait_procs(processes, 30)[1]))
"""

# Wine has no console to send Ctrl+C through. Windows raises the signal on a new thread, and so does this.
INTERRUPTED_TFENV = """
import pathlib, signal, sys, threading, time
from tfenv.cli import main
def interrupt():
    while not pathlib.Path(sys.argv[2], "interrupt").exists():
        time.sleep(0.2)
    signal.raise_signal(signal.SIGINT)
threading.Thread(target=interrupt, daemon=True).start()
main()
"""


@pytest.mark.parametrize(("how", "code"), [("timeout", 1), ("interrupt", 130)])
def test_a_hung_probe_ends_with_its_children(windows, how, code):
    done = windows.run(windows.python, "-c", HANG, how, INTERRUPTED_TFENV)
    assert done.stdout.endswith(f"exit {code} alive 0\n"), done.stdout + done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("doctor", "win-64"),
        ("matrix", "2.10"),
        ("cache show", "tfenv"),
        ("explain -1073740791", "0xC0000409"),
    ],
)
def test_a_command_prints_in_a_legacy_code_page(windows, words, expected):
    done = windows.tfenv(*words.split(), env={"PYTHONIOENCODING": "cp437"})
    assert (done.returncode, expected in done.stdout) == (0, True), done.stdout + done.stderr


def test_a_gpu_after_2_10_gets_the_steps_for_wsl2(windows):
    done = windows.tfenv("plan", "--tf", "2.15", "--device", "gpu")
    assert (done.returncode, "wsl --install" in done.stderr) == (2, True)


def test_a_team_locks_and_exports(windows, tmp_path):
    for words in ("init --tf 2.8 --device cpu", "lock", "lock --check", "export --format requirements"):
        done = windows.tfenv(*words.split(), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert "tensorflow==2.8.4" in done.stdout


def test_the_probe_runs_in_a_kernel(windows, create):
    made = create("test-cpu")
    done = windows.tfenv("kernel", made.name)
    assert done.returncode == 0, done.stderr
    done = windows.tfenv("verify", "--kernel", made.name, "--json")
    assert json.loads(done.stdout).get("verdict") == "cpu-trained", done.stderr
