"""An environment follows its project's folder, and no other folder takes it over."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.unit.test_store import SAMPLE, lay_down
from tfenv import store
from tfenv.store import Environment, project_links
from tfenv.store.project_links import MARKER_FOLDER


def make_project(folder):
    folder.mkdir()
    (folder / "tfenv.toml").write_text('tf = "2.10"\n')
    (folder / "conda-lock.yml").touch()
    return folder.resolve()


def make_environment(project, name="thesis", *, prefix=None, ready=True, **keys):
    """Lay down an environment as an earlier release did: its record has only the project's path."""
    record = json.dumps({**json.loads(SAMPLE), "name": name, "project": str(project), **keys})
    return lay_down(prefix or store.named_prefix(name), record=record, ready=ready)


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "study")


@pytest.fixture
def environment(project):
    made = make_environment(project)
    assert store.find_project_environment(project) == made
    return Environment(made.prefix)


def test_an_earlier_environment_gains_the_link_and_keeps_its_age(project):
    made = make_environment(project)
    os.utime(made.record_file, (1000, 1000))

    found = store.find_project_environment(project)

    assert found.record.project_link.inode == project.stat().st_ino
    assert made.record_file.stat().st_mtime == 1000
    assert (project / MARKER_FOLDER / ".gitignore").read_text().splitlines()[-1] == "*"


def test_the_environment_follows_a_rename_and_the_old_name_does_not_inherit_it(project, environment):
    renamed = project.rename(project.with_name("thesis"))
    newcomer = make_project(project)

    assert store.find_project_environment(newcomer) is None
    assert store.find_project_environment(renamed).record.project == str(renamed)
    assert store.find_project_environment(newcomer) is None


def test_two_projects_that_swap_names_keep_their_environments(project, environment):
    other = make_project(project.with_name("other"))
    others_environment = make_environment(other, "other")
    store.find_project_environment(other)

    waiting = project.rename(project.with_name("waiting"))
    other.rename(project)
    waiting.rename(other)

    assert store.find_project_environment(project) == others_environment
    assert store.find_project_environment(other) == environment


def test_a_copy_takes_nothing_even_after_the_original_has_moved(project, environment):
    copy = Path(shutil.copytree(project, project.with_name("copy")))
    assert store.find_project_environment(copy) is None

    renamed = project.rename(project.with_name("renamed"))
    assert store.find_project_environment(copy) is None
    assert store.find_project_environment(renamed) == environment


def test_a_move_to_another_disk_is_known_by_the_marker(project, environment):
    link = replace(environment.record.project_link, device=-1)
    environment.record_file.write_text(replace(environment.record, project_link=link).render())
    moved = Path(shutil.copytree(project, project.with_name("on-another-disk")))
    assert store.find_project_environment(moved) is None

    shutil.rmtree(project)
    assert store.find_project_environment(moved) == environment


def test_another_device_number_on_a_cluster_node_rewrites_nothing(project, environment):
    link = replace(environment.record.project_link, device=-1)
    environment.record_file.write_text(replace(environment.record, project_link=link).render())
    assert store.find_project_environment(project).record.project_link == link


def test_git_clean_deletes_the_marker_and_loses_nothing(project, environment):
    shutil.rmtree(project / MARKER_FOLDER)

    assert store.find_project_environment(project) == environment
    assert store.find_project_environment(project.rename(project.with_name("later"))) == environment


def test_a_fresh_clone_at_the_same_path_gets_both_environments(project, environment):
    cpu_form = make_environment(project, "cpu", cpu_form=True)
    store.find_project_environment(project)
    clone = make_project(project.with_name("clone"))  # made first, so that it cannot get the old inode
    shutil.rmtree(project)
    clone.rename(project)

    assert store.find_project_environment(project) == environment
    assert store.list_project_environments(project) == [environment, cpu_form]
    assert store.list_left_behind(project) == []


def test_a_project_that_moved_far_keeps_its_environment_while_a_clone_has_its_place(project, environment):
    (project.parent / "archive").mkdir()
    moved = project.rename(project.parent / "archive" / "study")
    make_project(project)

    assert store.find_project_environment(moved) == environment
    assert store.find_project_environment(project) is None


def test_a_project_that_cannot_be_written_to_is_known_by_its_path(project, monkeypatch):
    def refuse(path, _text):
        raise PermissionError(13, "Read-only file system", path)

    monkeypatch.setattr(project_links, "write_atomically", refuse)
    made = make_environment(project)

    assert store.find_project_environment(project) == made
    assert Environment(made.prefix).record.project_link is None


def test_an_environment_inside_the_project_is_found_and_marked_as_moved(project):
    made = make_environment(project, prefix=project / ".venv")
    store.registry.register_prefix(made.prefix)
    assert not store.find_project_environment(project).record.was_moved

    renamed = project.rename(project.with_name("renamed"))
    found = store.find_project_environment(renamed)

    assert (found.prefix, found.record.was_moved) == (renamed / ".venv", True)
    assert store.list_environments() == [found]


def test_an_environment_inside_the_project_is_found_beside_a_named_one(project):
    inside = make_environment(project, prefix=project / ".venv")
    store.registry.register_prefix(inside.prefix)
    make_environment(project, "cpu", cpu_form=True)
    store.find_project_environment(project)

    renamed = project.rename(project.with_name("renamed"))

    assert store.find_project_environment(renamed).prefix == renamed / ".venv"


@pytest.mark.parametrize(("gpu_is_ready", "expected"), [(True, "gpu"), (False, "cpu"), (None, "cpu")])
def test_the_cpu_form_serves_only_if_there_is_no_other(project, gpu_is_ready, expected):
    if gpu_is_ready is not None:
        make_environment(project, "gpu", ready=gpu_is_ready)
    make_environment(project, "cpu", cpu_form=True)
    assert store.find_project_environment(project).name == expected
