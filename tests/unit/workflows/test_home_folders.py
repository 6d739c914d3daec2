"""tfenv copes with no home, a read-only home, and the Microsoft Store's Python."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import platformdirs
import pytest

from tests.unit.workflows.toys import FLAGS, LOCK
from tfenv import store
from tfenv.editors import kernels
from tfenv.util import microsoft_store
from tfenv.util.paths import cache_dir, home_dir

STORE_PYTHON = r"C:\Program Files\WindowsApps\PythonSoftwareFoundation.Python.3.12_3.12.0_x64__qbz5n2kfra8p0"

needs_accounts = pytest.mark.skipif(sys.platform == "win32", reason="every Windows account has a profile")


def remove_home(monkeypatch):
    def find_no_account(user_id):
        raise KeyError(user_id)

    monkeypatch.delenv("HOME")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr("pwd.getpwuid", find_no_account)


@pytest.fixture
def unwritable(tmp_path):
    """Not even root can make this folder, since its parent is a file."""
    (tmp_path / "file").touch()
    return tmp_path / "file" / "tfenv"


@pytest.fixture
def app_data(monkeypatch, tmp_path):
    """tfenv uses its default home, which lies in this folder, as it does on Windows."""
    folder = tmp_path / "AppData"
    monkeypatch.delenv("TFENV_HOME")
    monkeypatch.setenv("LOCALAPPDATA", str(folder))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(folder / "jupyter"))
    monkeypatch.setattr(platformdirs, "user_data_path", lambda name, **_: folder / name)
    return folder


def move_to_store_python(monkeypatch):
    monkeypatch.setattr(microsoft_store, "sys", SimpleNamespace(base_prefix=STORE_PYTHON))


@needs_accounts
@pytest.mark.parametrize(("variable", "command"), [("TFENV_HOME", "list"), ("TFENV_CACHE_DIR", "cache")])
def test_no_home_names_the_variables(cli, monkeypatch, variable, command):
    remove_home(monkeypatch)
    monkeypatch.delenv(variable)
    failed = cli(command)
    assert "This account has no home folder" in failed.stderr
    assert variable in failed.stderr


@needs_accounts
def test_a_variable_with_an_unknown_account_is_named(cli, monkeypatch):
    monkeypatch.setenv("TFENV_HOME", "~no-such-account/tfenv")
    assert "TFENV_HOME is ~no-such-account/tfenv" in cli("list").stderr


@needs_accounts
def test_with_no_home_the_variables_are_enough_but_for_a_kernel(create, cli, monkeypatch):
    remove_home(monkeypatch)
    monkeypatch.delenv("JUPYTER_DATA_DIR", raising=False)
    made = create(*FLAGS, "--with", "ipykernel")
    assert "JUPYTER_DATA_DIR" in cli("kernel", made.name).stderr
    assert cli("remove", made.name, "--yes").returncode == 0


def test_a_prefix_needs_no_writable_home(locked_project, cli, monkeypatch, unwritable):
    monkeypatch.setenv("TFENV_HOME", str(unwritable))
    created = cli("create", "--lock", LOCK, "--prefix", "env", "--no-verify")
    assert created.returncode == 0, created.stderr
    assert "may not find this environment by its name" in created.stderr
    assert cli("info", "./env").returncode == 0
    assert cli("remove", "./env", "--yes").returncode == 0
    assert not Path("env").exists()


def test_an_unwritable_cache_names_its_variable(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("TFENV_CACHE_DIR", str(tmp_path))
    (tmp_path / "uv").touch()  # uv cannot make its folder here, even as root
    failed = cli("create", *FLAGS, "--prefix", "env")
    assert "hint: Set TFENV_CACHE_DIR" in failed.stderr


def test_the_store_python_keeps_out_of_app_data(app_data, locked_project, create, cli, monkeypatch):
    earlier = create("--lock", LOCK, "--name", "earlier")
    assert earlier.prefix.is_relative_to(app_data)
    move_to_store_python(monkeypatch)

    refused = cli("create", "--lock", LOCK, "--prefix", app_data / "env")
    assert (refused.returncode, "Microsoft Store" in refused.stderr) == (2, True)
    monkeypatch.delenv("TFENV_CACHE_DIR")
    assert home_dir() == Path.home() / ".local" / "share" / "tfenv"
    assert cache_dir() == Path.home() / ".cache" / "tfenv"
    environment = store.find_environment("earlier")
    assert environment.prefix == earlier.prefix

    monkeypatch.setattr(kernels, "write_atomically", None)  # this process's own writes would be hidden
    spec_file = kernels.write_kernel(environment).directory / "kernel.json"
    assert json.loads(spec_file.read_bytes())["argv"][0] == str(environment.python)
