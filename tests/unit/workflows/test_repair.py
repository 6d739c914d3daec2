"""`tfenv repair` puts an environment back to its lock."""

import shutil

from tests.unit.workflows.toys import LOCK, TENSORFLOW, publish


def test_a_removed_package_comes_back_but_not_in_a_dry_run(environment, tfenv):
    shutil.rmtree(environment.folder_of("numpy"))
    shutil.rmtree(environment.folder_of("numpy-2.1.0.dist-info"))

    rehearsed = tfenv("repair", "toy", "--dry-run")
    assert any("numpy" in change for change in rehearsed["changes"])
    assert environment.version_of("numpy") is None

    repaired = tfenv("repair", "toy", "--no-verify")
    assert repaired["applied"]
    assert environment.version_of("numpy") == "2.1.0"


def test_an_edited_file_is_restored_though_the_cache_shares_it(empty_cache, environment, tfenv):
    module = environment.folder_of("tensorflow") / "__init__.py"
    module.write_text("__version__ = 'edited by hand'\n")
    assert environment.version_of("tensorflow") == "edited by hand"

    tfenv("repair", "toy", "--no-verify")

    assert environment.version_of("tensorflow") == TENSORFLOW


def test_update_locks_the_project_again_and_rebuilds(locked_project, registry, create, tfenv):
    made = create()
    del registry.pages["pandas"]  # The index withdraws the locked version.
    publish(registry, "pandas", "2.3.0")

    answer = tfenv("repair", "--update", "--no-verify")

    assert answer["changes"] == ["~ pandas 2.2.0 -> 2.3.0"]
    assert "pandas-2.3.0" in LOCK.read_text()
    assert made.version_of("pandas") == "2.3.0"
