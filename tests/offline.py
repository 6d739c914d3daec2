"""These fixtures keep a test away from the network and from the user's own folders."""

import os
import socket
from subprocess import CompletedProcess

import pytest

from tfenv.cli import run_cli
from tfenv.network import outages


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """No test sees the user's environments, cache or home folder."""
    root = tmp_path_factory.mktemp("user")
    for name in [name for name in os.environ if name.startswith("TFENV_")]:
        monkeypatch.delenv(name)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "NETRC"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TFENV_HOME", str(root / "tfenv"))
    monkeypatch.setenv("TFENV_CACHE_DIR", str(root / "cache"))
    monkeypatch.setenv("HOME", str(root))
    monkeypatch.setenv("USERPROFILE", str(root))
    monkeypatch.setenv("APPDATA", str(root / ".config"))
    monkeypatch.setattr(outages, "_failure_times", {})  # a later server may get a dead one's port


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    look_up = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host not in (None, "localhost", "127.0.0.1", "::1"):
            pytest.fail(f"a unit test asked the network for {host}")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def cli(capsys):
    """Run a tfenv command in this process."""

    def run(*args):
        capsys.readouterr()
        code = run_cli([str(word) for word in args])
        return CompletedProcess(args, code, *capsys.readouterr())

    return run
