"""`tfenv lock` writes a lock, checks it, and moves its pins only when asked."""

from dataclasses import replace
from pathlib import Path

import pytest

from tests.unit.workflows.toys import (
    LOCK,
    NEWER_THAN_THE_MATRIX,
    TENSORFLOW,
    contents,
    publish,
    write_project,
)
from tfenv.lock.storage import read_lock, write_lock


def test_check_passes_only_while_the_lock_matches_the_project(locked_project, cli):
    assert cli("lock", "--check").returncode == 0

    before = contents(LOCK)
    write_project("pandas", "tqdm")
    stale = cli("lock", "--check")
    assert stale.returncode == 1
    assert "tqdm is asked for, and not in the lock" in stale.stderr
    assert contents(LOCK) == before


def test_pins_move_only_as_far_as_upgrade_asks(registry, tfenv):
    write_project("pandas", "tqdm")
    written = tfenv("lock")
    assert [Path(file).name for file in written["files"]] == [LOCK.name]
    publish(registry, "pandas", "2.3.0")
    publish(registry, "tqdm", "5.0")

    assert tfenv("lock", "--upgrade", "pandas")["changes"] == ["~ pandas 2.2.0 -> 2.3.0"]
    assert tfenv("lock", "--upgrade")["changes"] == ["~ tqdm 4.0 -> 5.0"]
    assert "tqdm-5.0" in LOCK.read_text()


def test_a_named_lock_is_updated_where_it_is_from_its_own_request(locked_project, registry, tfenv):
    named = LOCK.rename("pylock.team.toml")
    locked_project.unlink()
    del registry.pages["pandas"]  # The index withdraws the locked version.
    publish(registry, "pandas", "2.3.0")

    answer = tfenv("lock", "--lock", named)

    assert answer["changes"] == ["~ pandas 2.2.0 -> 2.3.0"]
    assert "pandas-2.3.0" in named.read_text()
    assert not LOCK.exists()


@pytest.mark.parametrize(
    ("platforms", "checked_on", "exit_code"),
    [
        pytest.param(("linux-64", "wsl2"), "win-64", 0, id="two-names-of-one-platform"),
        pytest.param((), "linux-64", 0, id="the-machine-that-locked"),
        pytest.param((), "win-64", 2, id="another-machine"),
    ],
)
def test_the_check_of_a_release_newer_than_the_matrix_compares_platforms(
    platforms, checked_on, exit_code, locked_project, cli, monkeypatch
):
    lock = read_lock(LOCK)
    (platform_lock,) = lock.platforms
    on_linux = replace(platform_lock, target=replace(platform_lock.target, platform="linux-64"))
    request = replace(lock.request, tensorflow=NEWER_THAN_THE_MATRIX, platforms=platforms)
    write_lock(replace(lock, request=request, platforms=(on_linux,)), LOCK)
    text = locked_project.read_text().replace(TENSORFLOW, NEWER_THAN_THE_MATRIX)
    locked_project.write_text(text + (f"platforms = {list(platforms)}\n" if platforms else ""))
    monkeypatch.setattr("tfenv.workflows.check_lock.current_platform", lambda: checked_on)

    assert cli("lock", "--check").returncode == exit_code


def test_a_merge_conflict_is_fixed_with_the_versions_of_both_sides(locked_project, registry, tfenv, cli):
    sides = []
    for package in ("ipython", "tqdm"):
        write_project("pandas", package)
        tfenv("lock")
        sides.append(LOCK.read_text())
    LOCK.write_text("<<<<<<< HEAD\n{}=======\n{}>>>>>>> theirs\n".format(*sides))
    write_project("pandas", "ipython", "tqdm")
    publish(registry, "tqdm", "5.0")
    publish(registry, "ipython", "9.0")

    for words in (["lock", "--check"], ["add", "numpy"], ["uninstall", "tqdm"], ["upgrade"]):
        refused = cli(*words)
        assert (refused.returncode, "Run `tfenv lock`" in refused.stderr) == (2, True)
    assert "Fixed the merge conflict" in cli("lock").stdout

    versions = {package.name: package.version for package in read_lock(LOCK).platforms[0].packages}
    assert (versions["tqdm"], versions["ipython"]) == ("4.0", "8.22.0")
    assert cli("lock", "--check").returncode == 0
