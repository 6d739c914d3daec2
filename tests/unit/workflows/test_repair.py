"""`tfenv repair` puts an environment back to its lock."""

import json
import shutil
from pathlib import Path

from tests.unit.workflows.toys import LOCK, TENSORFLOW, publish
from tfenv import store

TEAM_FINDING = """
format = 1

[[finding]]
key = "stage-failed"
severity = "error"
summary = "A stage failed"
fix = "Ask the lab."
"""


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


def test_an_update_is_judged_with_the_data_of_its_own_project(locked_project, create, cli, monkeypatch):
    Path("data/recipes").mkdir(parents=True)
    Path("data/recipes/signatures.toml").write_text(TEAM_FINDING)
    locked_project.write_text(locked_project.read_text() + 'matrix-dir = "data"\n')
    create()
    monkeypatch.chdir("..")

    done = cli("repair", "study", "--update")

    assert "Ask the lab" in done.stdout + done.stderr


def test_verify_undoes_an_interrupted_rebuild_of_a_python_given_by_its_path(environment, cli):
    # A rebuild that is killed leaves the old folder aside, and an unfinished one in its place.
    previous = store.Environment(environment.prefix).previous_dir
    shutil.copytree(environment.prefix, previous, symlinks=True)
    store.Environment(environment.prefix).ready_file.unlink()

    done = cli("verify", environment.interpreter, "--json")

    assert json.loads(done.stdout)["verdict"] == "failed"  # the toy TensorFlow cannot train
    assert not previous.exists()
