"""`tfenv lock` writes a lock, checks it, and moves its pins only when asked."""

from pathlib import Path

from tests.unit.workflows.toys import LOCK, contents, publish, write_project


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
