"""The first release makes a project, a lock, a cache, an environment and a kernel. Today's code uses them."""

import json
from functools import partial
from pathlib import Path

import pytest

from tfenv.util.files import delete_tree

PRINT_VERSIONS = "import tabulate, tensorflow; print(tensorflow.__version__)"


@pytest.fixture
def user_folder(tmp_path):
    """The cache is this test's own, so that only the first release has written to it."""
    (tmp_path / "thesis").mkdir()
    yield tmp_path
    delete_tree(tmp_path)


def succeed(program, user_folder, *args):
    variables = {"TFENV_HOME": user_folder / "home", "TFENV_CACHE_DIR": user_folder / "cache"}
    done = program(*args, env={**variables, "HOME": user_folder}, cwd=user_folder / "thesis")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout) if "--json" in args else done.stdout


@pytest.mark.extended
@pytest.mark.parametrize(("series", "lock_name"), [("2.8", "conda-lock.yml"), ("2.15", "pylock.toml")])
def test_what_the_first_release_made_opens_whole(first_tfenv, tfenv, user_folder, series, lock_name):
    then, today = partial(succeed, first_tfenv, user_folder), partial(succeed, tfenv, user_folder)
    then("init", "--tf", series, "--device", "cpu", "--with", "tabulate")
    then("lock")
    made = then("create", "--no-verify", "--jupyter", "--json")
    lock = user_folder / "thesis" / lock_name
    files = {path: path.read_bytes() for path in (lock, lock.with_name("tfenv.toml"))}

    # The project and its lock are current, and the environment is kept, and trains.
    assert today("lock", "--check", "--json")["files"] == [str(lock)]
    (listed_then,) = then("list", "--json")["environments"]
    assert today("list", "--json")["environments"] == [{**listed_then, "project": str(lock.parent.resolve())}]
    kept = today("create", "--json")
    assert (kept["prefix"], kept["installed"]) == (made["prefix"], False)
    assert kept["report"]["verdict"] == "cpu-trained"
    assert today("run", "python", "-c", PRINT_VERSIONS).startswith(f"{series}.")
    assert today("verify", "--kernel", "tfenv-thesis", "--json")["verdict"] == "cpu-trained"
    assert {path: path.read_bytes() for path in files} == files

    # The cache builds a second environment with no network.
    copy = today("create", "--lock", made["lockfile"], "--name", "copy", "--offline", "--no-verify", "--json")
    assert (copy["installed"], copy["download_bytes"]) == (True, 0)
    assert today("run", "copy", "python", "-c", PRINT_VERSIONS).startswith(f"{series}.")
    today("remove", "copy")

    # Today's code changes all three, and a teammate who has the first release can still read the result.
    today("add", "iniconfig")
    today("run", "thesis", "python", "-c", "import iniconfig, ipykernel, tabulate")
    then("lock", "--check")
    today("remove", "thesis")
    assert not Path(made["prefix"]).exists()
