import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tfenv.cache.clean import remove_packages
from tfenv.cache.contents import list_cached_packages
from tfenv.platforms import interpreter_in
from tfenv.progress import Progress
from tfenv.util.files import delete_tree
from tfenv.util.paths import cache_dir

CHECKOUT = Path(__file__).parents[2]
FIRST_RELEASE = "0c933fb"  # this commit wrote version 1 of every stored format


def pytest_collection_modifyitems(items):
    """Run the newest release first. Its CUDA is then gone from the disk before that of 2.8 arrives."""
    items.sort(key=lambda item: item.path.name != "test_newest_release.py")


@pytest.fixture(scope="module")
def forget_downloads():
    """Take out of the cache what a module's tests have added to it, since no later test needs it."""
    before = {package.folder for package in list_cached_packages()}
    yield
    remove_packages(
        [package for package in list_cached_packages() if package.folder not in before], Progress()
    )


@pytest.fixture(scope="session")
def tfenv_variables(tmp_path_factory):
    """A user with no environments yet. The download cache is the real one: it holds gigabytes."""
    root = tmp_path_factory.mktemp("user")
    inherited = {
        name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "CONDA_PREFIX")
    }
    yield {
        **inherited,
        "HOME": str(root),
        "USERPROFILE": str(root),
        "TFENV_HOME": str(root / "tfenv"),
        "TFENV_CACHE_DIR": str(cache_dir()),
    }
    delete_tree(root)


@pytest.fixture(scope="session")
def tfenv(tfenv_variables, tmp_path_factory):
    """Run the real command. `env` adds variables, or with None takes them away."""
    empty = tmp_path_factory.mktemp("cwd")

    def run(*args, env=None, cwd=None, input="", python=sys.executable):
        variables = {**tfenv_variables, **(env or {})}
        return subprocess.run(
            [python, "-m", "tfenv", *map(str, args)],
            env={name: str(value) for name, value in variables.items() if value is not None},
            cwd=cwd or empty,
            input=input,
            capture_output=True,
            text=True,
            timeout=1500,
        )

    return run


@pytest.fixture(scope="session")
def first_tfenv(tfenv, tmp_path_factory):
    """Like `tfenv`, but run the first release, which is installed from git with its own dependencies."""
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone does not have commit {FIRST_RELEASE}")
    source, venv = tmp_path_factory.mktemp("first-source"), tmp_path_factory.mktemp("first-venv")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(source, filter="data")
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    python = interpreter_in(venv)
    subprocess.run([python, "-m", "pip", "install", "--quiet", source], check=True)

    def run(*args, env=None, **keywords):
        return tfenv(*args, env={"PYTHONPATH": None, **(env or {})}, python=python, **keywords)

    yield run
    delete_tree(venv)


@pytest.fixture(scope="session")
def build_environment(tfenv):
    """Build with no probe. Each request is solved once; later environments come from its lock."""
    locks = {}

    def build(prefix, *args):
        request = ("--lock", locks[args]) if args in locks else args
        done = tfenv("create", *request, "--prefix", prefix, "--no-verify", "--json")
        assert done.returncode == 0, done.stderr
        if args not in locks:
            lockfile = prefix / ".tfenv" / os.path.split(json.loads(done.stdout)["lockfile"])[1]
            locks[args] = prefix.with_name(lockfile.name)
            locks[args].write_bytes(lockfile.read_bytes())
        return prefix

    return build


@pytest.fixture
def create(build_environment, tmp_path_factory):
    """A throw-away environment that the test may break. Its large binaries are hard links: never edit one."""
    prefixes = []

    def make(*args):
        prefixes.append(tmp_path_factory.mktemp("made") / "env")
        return build_environment(prefixes[-1], *args)

    yield make
    for prefix in prefixes:
        delete_tree(prefix)


@pytest.fixture(scope="session")
def cpu_env(build_environment, tmp_path_factory):
    """Shared by every test: change nothing in it."""
    prefix = build_environment(tmp_path_factory.mktemp("cpu") / "cpu-env", "--tf", "2.8", "--device", "cpu")
    yield prefix
    delete_tree(prefix)


@pytest.fixture(scope="session")
def gpu_env(build_environment, tmp_path_factory):
    """Shared by every test: change nothing in it."""
    prefix = build_environment(tmp_path_factory.mktemp("gpu") / "gpu-env", "--tf", "2.8", "--device", "gpu")
    yield prefix
    delete_tree(prefix)
