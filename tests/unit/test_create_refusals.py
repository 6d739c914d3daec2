import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tfenv import __version__
from tfenv.cli.app import COMMANDS
from tfenv.util.requirement_lines import merge_requirements


def assert_untouched():
    assert not any(Path(os.environ[name]).exists() for name in ("TFENV_HOME", "TFENV_CACHE_DIR"))


@pytest.mark.parametrize(
    ("words", "nearest"),
    [
        pytest.param(["--tf", "9.9"], "--tf ", id="unknown-release"),
        pytest.param(["--tf", "banana"], "--tf ", id="not-a-version"),
        pytest.param(["--tf", "2.8", "--python", "3.12"], "--python 3.10", id="no-wheel"),
        pytest.param(["--tf", "2.8", "--name", "../up"], "--name up", id="name"),
        pytest.param(["--tf", "2.8", "--as-of", "yesterday"], "--as-of 20", id="date"),
        pytest.param(["--tf", "2.8", "--with=--index-url=x"], "--with", id="option-as-package"),
        pytest.param(["--tf", "2.8", "--via", "srun 'open"], "--via", id="launcher"),
        pytest.param(["--tf", "2.8", "--lock", "pylock.toml"], "--lock pylock.toml", id="lock-and-release"),
        pytest.param(["--tf", "2.8", "--offline"], "tfenv cache fetch", id="offline-with-no-lock"),
        pytest.param(
            ["--tf", "2.16", "--platform", "linux-aarch64"], "tfenv lock --platform", id="elsewhere"
        ),
    ],
)
def test_a_wrong_request_exits_2_names_one_that_works_and_touches_nothing(cli, words, nearest):
    done = cli("create", *words)
    assert done.returncode == 2, done.stderr
    assert nearest in done.stderr.partition("hint:")[2]
    assert_untouched()


@pytest.mark.parametrize("flags", [[], ["--force", "--yes"]])
def test_a_prefix_that_holds_the_users_files_is_refused(cli, tmp_path, flags):
    (tmp_path / "thesis.tex").write_text("Chapter 1")
    done = cli("create", "--tf", "2.8", "--prefix", tmp_path, *flags)
    assert done.returncode == 2
    assert "thesis.tex" in done.stderr
    assert str(tmp_path / "env") in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]
    assert_untouched()


def test_remove_leaves_a_folder_that_tfenv_did_not_make(cli, tmp_path):
    (tmp_path / "pyvenv.cfg").touch()
    done = cli("remove", tmp_path, "--yes")
    assert (done.returncode, (tmp_path / "pyvenv.cfg").exists()) == (2, True)


def test_with_json_an_error_is_one_object_too(cli):
    done = cli("create", "--tf", "banana", "--json")
    assert "banana" in json.loads(done.stdout)["error"]["message"]


def test_a_fault_of_our_own_shows_a_traceback_only_when_asked(cli, monkeypatch):
    monkeypatch.setattr("tfenv.store.list_environments", lambda: 1 / 0)
    plain, verbose = cli("list"), cli("list", "--verbose")
    assert (plain.returncode, "Traceback" in plain.stderr, "hint:" in plain.stderr) == (1, False, True)
    assert "Traceback" in verbose.stderr


def test_version(cli):
    assert cli("--version").stdout == f"tfenv {__version__}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(cli, name):
    done = cli(name, "--help")
    assert (done.returncode, f"tfenv {name}" in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize("words", [["--help"], ["plan", "--tf", "2.8"], ["list"], ["run", "python"]])
def test_the_quick_commands_import_no_solver(words):
    code = "import sys; from tfenv.cli import run_cli; run_cli(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True, check=True)
    modules = set(done.stdout.splitlines()[-1].split())
    assert "tfenv.cli.app" in modules
    assert not modules & {"rattler", "conda_lock", "uv", "requests", "yaml", "rich", "tomlkit", "filelock"}


@pytest.mark.parametrize(
    ("listed", "added", "merged"),
    [
        (["pandas"], ["scipy"], ("pandas", "scipy")),
        (["scikit_learn<1", "tqdm"], ["Scikit-Learn>=1"], ("tqdm", "Scikit-Learn>=1")),
        (["pandas", "tqdm"], ["pandas"], ("pandas", "tqdm")),
    ],
)
def test_an_added_package_takes_the_place_of_its_older_line(listed, added, merged):
    assert merge_requirements(listed, added) == merged
