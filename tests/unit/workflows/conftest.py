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
from tests.unit.workflows.toys import FLAGS, Environment, stock, write_project


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def registry(private_folders, shared_cache, monkeypatch, tmp_path):
    """Each test works in an empty folder, and has its own index and channel to publish to."""
    if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        pytest.skip("the release that these tests name has no build for an Intel Mac")
    for name in filter(_is_network_setting, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "etc"))
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("TFENV_CACHE_DIR", str(shared_cache))
    monkeypatch.chdir(tmp_path)
    with serving() as served:
        stock(served)
        monkeypatch.setenv("PIP_INDEX_URL", served.index)
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", served.url)
        yield served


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
def environment(create):
    """This environment is named `toy`, and belongs to no project."""
    return create(*FLAGS, "--name", "toy")
