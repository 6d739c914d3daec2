"""These tests run whole commands, with the real solvers and installer, on tiny packages.

They know tfenv only as a user does: by its command line, its variables and the files that it writes.
"""

import json
import os
import platform
import sys
from pathlib import Path

import pytest

from tests.fake_registry import serving
from tests.unit.workflows.toys import LOCK, Environment, stock, write_project
from tfenv.install import windows_paths


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def server():
    with serving() as served:
        yield served


@pytest.fixture(scope="session")
def solved_locks():
    """Solving is the slow part, so the usual project's lock is made once and kept here."""
    return {}


@pytest.fixture(autouse=True)
def registry(private_folders, server, shared_cache, monkeypatch, tmp_path):
    """Each test works in an empty folder, and finds the index and the channel freshly stocked."""
    if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        pytest.skip("the release that these tests name has no build for an Intel Mac")
    for name in filter(_is_network_setting, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "etc"))
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("TFENV_CACHE_DIR", str(shared_cache))
    # On Windows, a test's folder is too deep for real TensorFlow, but not for the tiny packages.
    monkeypatch.setattr(windows_paths, "long_paths_enabled", lambda: True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIP_INDEX_URL", server.index)
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", server.url)
    for published in (server.files, server.pages, server.records):
        published.clear()
    stock(server)
    return server


def _is_network_setting(name):
    return name.startswith(("PIP_", "UV_", "CONDA", "MAMBA", "SSL_")) or name.upper().endswith(
        ("_PROXY", "_BUNDLE")
    )


@pytest.fixture
def empty_cache(registry, monkeypatch, tmp_path_factory):
    """A test that counts downloads or damages the cache does not share it."""
    monkeypatch.setenv("TFENV_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def tfenv(cli):
    """Run a command that must succeed, and return its JSON answer."""

    def run(*args):
        done = cli(*args, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def create(tfenv):
    """Run `tfenv create` with no training, and return the environment."""

    def run(*args):
        answer = tfenv("create", "--no-verify", *args)
        return Environment.described_by(answer)

    return run


@pytest.fixture
def project():
    """The working folder is a project that asks for pandas, and has no lock yet."""
    write_project("pandas")
    return Path("tfenv.toml")


@pytest.fixture
def locked_project(project, solved_locks, tfenv):
    """The working folder is the same project, with its lock."""
    if LOCK not in solved_locks:
        tfenv("lock")
        solved_locks[LOCK] = LOCK.read_bytes()
    LOCK.write_bytes(solved_locks[LOCK])
    return project


@pytest.fixture
def environment(locked_project, create):
    """This environment is named `toy`, has pandas, and belongs to no project."""
    locked_project.unlink()
    made = create("--lock", LOCK, "--name", "toy")
    LOCK.unlink()
    return made
