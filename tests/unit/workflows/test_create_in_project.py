"""In a project, `tfenv create` keeps the lock and the environment in step with tfenv.toml."""

from tests.unit.workflows.toys import LOCK, contents, publish, write_project


def test_the_first_run_locks_and_builds_and_the_second_does_nothing(project, registry, create):
    made = create()
    assert made.name == "study"
    assert made.version_of("pandas") == "2.2.0"
    assert made.lockfile.read_text() == LOCK.read_text()
    notes = made.leave_notes()
    registry.requests.clear()

    again = create()

    assert not again.installed
    assert notes.exists()
    assert registry.requests == []


def test_force_rebuilds_from_the_lock_without_moving_a_pin(locked_project, registry, create):
    made = create()
    notes = made.leave_notes()
    before = contents(LOCK)
    publish(registry, "pandas", "2.3.0")

    create("--force", "--yes")

    assert not notes.exists()
    assert made.version_of("pandas") == "2.2.0"
    assert contents(LOCK) == before


def test_a_stale_lock_is_refused_offline_and_renewed_online(locked_project, registry, create, cli):
    made = create()
    write_project("pandas", "tqdm")
    publish(registry, "pandas", "2.3.0")

    refused = cli("create", "--offline", "--no-verify")
    assert refused.returncode == 2
    assert "tqdm is asked for, and not in the lock" in refused.stderr

    create()
    assert "tqdm-4.0" in LOCK.read_text()
    assert made.version_of("tqdm") == "4.0"
    assert made.version_of("pandas") == "2.2.0"


def test_a_fetched_lock_installs_offline(empty_cache, locked_project, registry, tfenv, create, cli):
    assert cli("create", "--offline", "--no-verify").returncode != 0
    tfenv("cache", "fetch")
    registry.requests.clear()

    made = create("--offline")

    assert made.version_of("pandas") == "2.2.0"
    assert registry.requests == []


def test_an_offline_rebuild_asks_before_it_drops_an_added_package(locked_project, create, tfenv, cli):
    made = create("--jupyter")
    write_project()
    tfenv("lock")

    refused = cli("create", "--offline", "--no-verify")
    assert refused.returncode == 2
    assert "ipykernel" in refused.stderr
    assert made.version_of("ipykernel") == "6.0"

    create("--offline", "--yes")
    assert (made.version_of("ipykernel"), made.version_of("pandas")) == (None, None)
