"""`kill -9` or Ctrl+C at a seeded random moment leaves the old state or the new one.

Most seeds use a small project, which real solvers and installers build from a local server. One round of
the cases uses real TensorFlow. With REAL_TENSORFLOW=1, every seed does.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from pathlib import Path

import pytest

from tests.e2e.slow_registry import serving_slowly
from tests.tiny_packages import noise
from tests.unit.workflows import toys
from tests.unit.workflows.conftest import _is_network_setting
from tfenv.platforms import current_platform
from tfenv.store import Environment
from tfenv.util.files import delete_tree

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")

COMMANDS = {
    "create": ["create", "--no-verify"],
    "force": ["create", "--no-verify", "--force"],
    "add": ["add", "tqdm"],
    "repair": ["repair", "--no-verify"],
    "lock": ["lock"],
    "remove": ["remove", "project"],
}
# The seeds take these in turn. A third of them start with an empty cache.
CASES = [
    ("repair", "cold"),
    ("force", "warm"),
    ("add", "warm"),
    ("remove", "warm"),
    ("create", "cold"),
    ("create", "warm"),
    ("repair", "warm"),
    ("force", "cold"),
    ("lock", "warm"),
    ("add", "cold"),
    ("force", "warm"),
    ("add", "warm"),
]
SEEDS = range(300)
SEEDS_IN_CI = SEEDS[:4]
SEEDS_WITH_TENSORFLOW = SEEDS if os.environ.get("REAL_TENSORFLOW") else SEEDS[-len(CASES) :]


class Project:
    """A project with an environment, and what each command does to it when left alone."""

    def __init__(self, root, settings, variables):
        self.folder = root / "project"
        self.environment = Environment(root / "home" / "envs" / "project")
        self.prefix = self.environment.prefix
        self.variables = {**variables, "TFENV_HOME": str(root / "home")}
        self.variables.pop("PYTHONDONTWRITEBYTECODE", None)  # or each run would first compile tfenv itself
        self.caches = {"warm": variables["TFENV_CACHE_DIR"], "cold": root / "cold-cache"}
        self.folder.mkdir()
        (self.folder / "tfenv.toml").write_text(settings)
        self.finish(COMMANDS["create"])
        self.first_files = self.files()
        self.first_environment = self.prefix.rename(root / "first-environment")
        self.undisturbed = {}

    def start(self, words):
        argv = [sys.executable, "-m", "tfenv", *words]
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
        }
        # A shell's background job ignores Ctrl+C, and its children would inherit that.
        earlier_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            return subprocess.Popen(
                argv, cwd=self.folder, env=self.variables, start_new_session=True, **pipes
            )
        finally:
            signal.signal(signal.SIGINT, earlier_handler)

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
        """The project's files, and every installed file's size if the environment is ready."""
        if not self.environment.is_ready:
            return self.files(), None
        sizes = {}
        for folder, subfolders, names in os.walk(self.prefix):
            subfolders[:] = [
                name for name in subfolders if name not in ("__pycache__", ".tfenv", "conda-meta")
            ]
            kept = (name for name in names if name not in ("RECORD", "uv_cache.json"))
            sizes |= {(folder, name): Path(folder, name).lstat().st_size for name in kept}
        return self.files(), sizes

    def prepare(self, command, cache_state):
        """Put the project, its environment and the cache into the state that the command starts from."""
        delete_tree(self.caches["cold"])
        self.variables["TFENV_CACHE_DIR"] = str(self.caches[cache_state])
        for name, text in self.first_files.items():
            (self.folder / name).write_text(text)
        delete_tree(self.prefix.parent)
        if command != "create":
            shutil.copytree(self.first_environment, self.prefix, symlinks=True, copy_function=os.link)
        if command == "repair":
            next(self.prefix.glob("lib/python3*/site-packages/pip/__init__.py")).unlink()
        if command == "lock":
            (self.folder / "tfenv.toml").write_text(self.first_files["tfenv.toml"] + 'packages = ["tqdm"]\n')

    def run_undisturbed(self, command, cache_state):
        """Return the seconds that the command takes, and the states before and after it."""
        if (command, cache_state) not in self.undisturbed:
            self.prepare(command, cache_state)
            old, start = self.state(), time.monotonic()
            self.finish(COMMANDS[command])
            self.undisturbed[command, cache_state] = time.monotonic() - start, old, self.state()
        return self.undisturbed[command, cache_state]

    @cached_property
    def seconds_to_fill_cache(self):
        return max(self.run_undisturbed("repair", "cold")[0] - self.run_undisturbed("repair", "warm")[0], 0)

    def is_in_window(self):
        """Tell whether the old environment is aside and whole, and the new one is not ready yet."""
        return Environment(self.environment.previous_dir).is_ready and not self.environment.is_ready

    def assert_python_works(self):
        code = "import sys, numpy, tensorflow; print(sys.prefix)"
        done = subprocess.run([self.environment.python, "-IBc", code], capture_output=True, text=True)
        assert done.stdout.strip() == str(self.prefix), done.stderr


def stock_small_project(registry, backend):
    """Publish the packages of a small project, and return its settings."""
    toys.stock(registry)
    # An archive of this size is unpacked while it is downloaded.
    modules = {f"numpy/part{number}.py": f"NUMBER = {number}\n" for number in range(50)}
    modules |= {"numpy/__init__.py": "from numpy import part0, part49\n", "numpy/core.so": noise(5 * 10**6)}
    registry.wheel("numpy", "2.2.0", modules=modules)
    if backend == "conda":
        toys.publish_conda_python(registry, current_platform())
    return f'tf = "{toys.TENSORFLOW}"\npython = "{toys.PYTHON}"\ndevice = "cpu"\nbackend = "{backend}"\n'


@pytest.fixture(scope="module")
def get_project(tmp_path_factory, tfenv_variables):
    """Return the project of a kind, which is built when it is first needed."""

    @cache
    def get(kind):
        root = tmp_path_factory.mktemp("kills").resolve()
        cleanup.callback(delete_tree, root)
        if kind == "tensorflow":
            return Project(root, 'tf = "2.8"\ndevice = "cpu"\n', tfenv_variables)
        registry = cleanup.enter_context(serving_slowly())
        variables = {name: value for name, value in tfenv_variables.items() if not _is_network_setting(name)}
        variables |= {
            "PIP_CONFIG_FILE": os.devnull,
            "XDG_CONFIG_DIRS": str(root / "etc"),
            "PIP_INDEX_URL": registry.index,
            "CONDA_CHANNEL_ALIAS": registry.url,
            "TFENV_CACHE_DIR": str(root / "warm-cache"),
        }
        return Project(root, stock_small_project(registry, kind), variables)

    with ExitStack() as cleanup:
        yield get


def make_case(seed):
    round_number, position = divmod(seed, len(CASES))
    if seed in SEEDS_WITH_TENSORFLOW:
        kind = "tensorflow"
    elif round_number % 2 == 0 and sys.platform == "linux":  # the small conda Python is a script for Linux
        kind = "conda"
    else:
        kind = "pip"
    marks = [] if seed in SEEDS_IN_CI else [pytest.mark.extended]
    return pytest.param(seed, kind, *CASES[position], marks=marks)


# The slow seeds come first, so that one worker gets them all and the others need no real TensorFlow.
@pytest.mark.parametrize(
    ("seed", "kind", "command", "cache_state"), [make_case(seed) for seed in SEEDS[::-1]]
)
def test_a_killed_command_leaves_the_old_state_or_the_new(get_project, seed, kind, command, cache_state):
    chance, project = random.Random(seed), get_project(kind)
    seconds, old, new = project.run_undisturbed(command, "warm")
    if cache_state == "cold":
        seconds += project.seconds_to_fill_cache
    project.prepare(command, cache_state)

    running = project.start(COMMANDS[command])
    with suppress(subprocess.TimeoutExpired):
        running.wait(chance.uniform(0.15, 1.0) * seconds)
    signal_number = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT])
    with suppress(ProcessLookupError):
        os.killpg(running.pid, signal_number)
    _, stderr = running.communicate()
    assert "error:" not in stderr

    # No tfenv command has run since the kill.
    was_in_window = project.is_in_window()
    if was_in_window:
        assert signal_number == signal.SIGKILL, "Ctrl+C must put the old environment back by itself"
    elif project.environment.is_ready or command not in ("create", "remove"):
        project.assert_python_works()

    listed = json.loads(project.finish(["list", "--json"]))["environments"]
    assert bool(listed) == project.environment.is_ready
    left = project.state()
    is_old, is_new = left == old, left == new  # a failure would print megabytes
    assert is_old or is_new, f"{command} left a mixture:\n{stderr}"
    if was_in_window:
        project.assert_python_works()
    if was_in_window and cache_state == "cold":
        project.finish([*COMMANDS["force"], "--offline"])  # the window opens only after the last download

    if command != "remove" or project.prefix.exists():
        project.finish(COMMANDS[command])
    is_finished = project.state() == new
    assert is_finished
    assert not [path.name for path in project.prefix.parent.glob(".*") if path.is_dir()]
