"""Commands find a project's environment after its folder is renamed, or deleted and cloned again."""

import shutil
from pathlib import Path

import pytest

from tests.unit.workflows.toys import FLAGS, write_local_package, write_project
from tfenv.store.project_links import MARKER_FOLDER


@pytest.fixture
def made(create, monkeypatch, tmp_path):
    """This is the environment of a project with a package of its own, in the folder `study`."""
    write_local_package("study", "lab")
    monkeypatch.chdir("study")
    write_project(more='editable = ["."]\n')
    environment = create()
    monkeypatch.chdir(tmp_path)
    return environment


def test_a_fresh_clone_keeps_the_environment_and_a_new_project_is_told_of_it(
    made, create, cli, tfenv, monkeypatch, tmp_path
):
    shutil.copytree("study", "clone", ignore=shutil.ignore_patterns(MARKER_FOLDER))
    shutil.rmtree("study")
    monkeypatch.chdir(Path("clone").rename("study"))
    again = create()
    assert (again.prefix, again.installed) == (made.prefix, False)

    monkeypatch.chdir(tmp_path)
    shutil.rmtree("study")
    Path("study").mkdir()
    monkeypatch.chdir("study")
    tfenv("init", *FLAGS)
    tfenv("lock")
    notes = cli("create", "--dry-run").stderr
    assert "Another environment is named study, so this one will be study-" in notes
    assert "`tfenv remove study`" in notes


def test_commands_that_name_the_environment_follow_a_rename(made, cli, tfenv, monkeypatch):
    Path("study").rename("thesis")
    write_local_package("study", "lab")  # this is someone else's code, under the old name
    assert "which is no longer in" in cli("repair", "study", "--no-verify").stderr

    monkeypatch.chdir("thesis")
    tfenv("repair", "study", "--no-verify")

    assert made.version_of("lab") == "thesis"
    assert tfenv("info")["up_to_date"]
    assert "come from its project" in cli("upgrade", "--name", "study").stderr


def test_another_folder_does_not_change_the_projects_environment_unseen(made, cli, monkeypatch):
    assert "so tfenv changes only the environment study" in cli("add", "tqdm").stderr

    assert (
        "It belongs to the project in" in cli("create", *FLAGS, "--with", "pandas", "--name", "study").stderr
    )

    write_local_package("other", "other")
    monkeypatch.chdir("other")
    added = cli("add", "pandas")
    assert (added.returncode, "`tfenv init --pyproject`" in added.stderr) == (0, True)
    assert "`tfenv add -e " in cli("export", "study", "--group", "test").stderr
