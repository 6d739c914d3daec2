"""`kill -9` or Ctrl+C at a seeded random moment leaves the old state or the new one."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")

COMMANDS = {
    "create": ["create", "--no-verify"],
    "force": ["create", "--no-verify", "--force"],
    "add": ["add", "tqdm"],
    "repair": ["repair", "--no-verify"],
    "lock": ["lock"],
    "remove": ["remove", "project"],
}
DAMAGED = "lib/python3.10/site-packages/six.py"


class Project:
    """A real TensorFlow project, and what each command does to it when left alone."""

    def __init__(self, root, variables):
        self.folder = root / "project"
        self.prefix = root / "home" / "envs" / "project"
        self.variables = {**variables, "TFENV_HOME": str(root / "home")}
        self.folder.mkdir()
        (self.folder / "tfenv.toml").write_text('tf = "2.8"\ndevice = "cpu"\n')
        self.finish(COMMANDS["create"])
        self.first_files = self.files()
        self.undisturbed = {}

    def start(self, words):
        argv = [sys.executable, "-m", "tfenv", *words]
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
        }
        return subprocess.Popen(argv, cwd=self.folder, env=self.variables, start_new_session=True, **pipes)

    def finish(self, words):
        running = self.start(words)
        stdout, stderr = running.communicate()
        assert running.returncode == 0, stdout + stderr
        return stdout

    def files(self):
        return {
            path.name: path.read_text() for path in self.folder.iterdir() if not path.name.startswith(".")
        }

    def state(self):
        """The project's files, and every installed file's size if the environment is listed as ready."""
        if not json.loads(self.finish(["list", "--json"]))["environments"]:
            return self.files(), None
        sizes = {}
        for folder, subfolders, names in os.walk(self.prefix):
            subfolders[:] = [
                name for name in subfolders if name not in ("__pycache__", ".tfenv", "conda-meta")
            ]
            kept = (name for name in names if name not in ("RECORD", "uv_cache.json"))
            sizes |= {(folder, name): Path(folder, name).lstat().st_size for name in kept}
        return self.files(), sizes

    def prepare(self, command):
        for name, text in self.first_files.items():
            (self.folder / name).write_text(text)
        if command != "create":
            self.finish(COMMANDS["create"])
        elif self.prefix.exists():
            self.finish(COMMANDS["remove"])
        if command == "repair":
            (self.prefix / DAMAGED).unlink()
        if command == "lock":
            (self.folder / "tfenv.toml").write_text(self.first_files["tfenv.toml"] + 'packages = ["tqdm"]\n')

    def measure(self, command):
        if command not in self.undisturbed:
            self.prepare(command)
            old, start = self.state(), time.monotonic()
            self.finish(COMMANDS[command])
            self.undisturbed[command] = time.monotonic() - start, old, self.state()
        return self.undisturbed[command]


@pytest.fixture(scope="module")
def project(tmp_path_factory, tfenv_variables):
    made = Project(tmp_path_factory.mktemp("kills"), tfenv_variables)
    yield made
    made.start(COMMANDS["remove"]).communicate()


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(seed, marks=pytest.mark.extended) for seed in range(2, 102))]
)
def test_a_killed_command_leaves_the_old_state_or_the_new(project, seed):
    chance = random.Random(seed)
    command = list(COMMANDS)[seed % len(COMMANDS)]
    seconds, old, new = project.measure(command)
    project.prepare(command)

    running = project.start(COMMANDS[command])
    with suppress(subprocess.TimeoutExpired):
        running.wait(chance.uniform(0.15, 1.0) * seconds)
    with suppress(ProcessLookupError):
        os.killpg(running.pid, chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]))
    _, stderr = running.communicate()
    assert "error:" not in stderr

    left = project.state()
    is_old, is_new = left == old, left == new  # a failure would print megabytes
    assert is_old or is_new, f"{command} left a mixture:\n{stderr}"
    if command != "remove" or project.prefix.exists():
        project.finish(COMMANDS[command])
    is_finished = project.state() == new
    assert is_finished
    assert not [path.name for path in project.prefix.parent.glob(".*") if path.is_dir()]
