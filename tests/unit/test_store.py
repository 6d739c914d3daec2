import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import filelock
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfenv import store
from tfenv.errors import BadRequest, TfenvError
from tfenv.progress import Progress
from tfenv.store import Environment

SAMPLE = (Path(__file__).parents[1] / "samples" / "environment-v1.json").read_text()


def lay_down(prefix, *, ready=True, record=SAMPLE):
    environment = Environment(prefix)
    environment.meta_dir.mkdir(parents=True)
    environment.record_file.write_text(record)
    if ready:
        environment.ready_file.touch()
    return environment


def give_python(environment):
    """`run` and `shell` refuse an environment that has no Python."""
    environment.python.parent.mkdir(exist_ok=True)
    environment.python.touch(mode=0o755)
    return environment


@pytest.fixture
def old():
    environment = lay_down(store.named_prefix("thesis"))
    (environment.prefix / "old.txt").touch()
    return environment


def test_a_record_of_format_1_opens_whole(old):
    assert (old.name, str(old.target.tensorflow), str(old.target.cudnn)) == ("thesis", "2.10.1", "8.1")
    assert json.loads(old.record.render()) == json.loads(SAMPLE)


@pytest.mark.parametrize(
    ("record", "cause"), [('{"format": 2}', "newer tfenv"), (SAMPLE[:90], "damaged"), ("[]", "damaged")]
)
def test_an_unreadable_record_is_refused_and_hides_no_other(old, record, cause):
    broken = lay_down(store.named_prefix("broken"), record=record)
    with pytest.raises(BadRequest, match=cause):
        broken.name  # noqa: B018
    assert store.list_environments() == [old]


@pytest.mark.parametrize(
    "name", ["", ".", "..", "../up", "a/b", "a\\b", "-rf", "a\n", "it's", "nul", "x" * 65]
)
def test_a_name_that_is_not_plain_is_refused(name):
    with pytest.raises(BadRequest, match="cannot be an environment's name"):
        store.named_prefix(name)


@given(text=st.text())
def test_the_suggested_name_is_always_valid(text):
    assert store.named_prefix(store.nearest_valid_name(text)).parent.name == "envs"


def test_list_keeps_an_unfinished_environment_apart_and_run_refuses_it(cli):
    lay_down(store.named_prefix("thesis"), ready=False)
    listed = json.loads(cli("list", "--json").stdout)
    assert (listed["environments"], [row["name"] for row in listed["unfinished"]]) == ([], ["thesis"])
    done = cli("run", "thesis", "python")
    assert (done.returncode, "unfinished" in done.stderr) == (1, True)


@pytest.mark.parametrize("words", [["list"], ["run", "thesis", sys.executable, "-V"]], ids=["list", "run"])
def test_using_an_environment_does_not_import_the_slow_file_locks(old, words):
    give_python(old)
    argv = [sys.executable, "-X", "importtime", "-m", "tfenv", *words]
    imports = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "tfenv.store.file_locks" in imports
    assert "filelock" not in imports


def test_a_failed_build_leaves_nothing(old, tmp_path):
    new = Environment(tmp_path / "env")

    def fail():
        with store.exclusive_access(new, Progress()), store.claim_folder(new, old.record):
            (new.prefix / "half").touch()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert (list(tmp_path.iterdir()), store.list_environments()) == ([], [old])


def test_the_users_empty_folder_outlasts_its_environment(old, tmp_path):
    with store.claim_folder(Environment(tmp_path), replace(old.record, made_folder=False)):
        (tmp_path / "bin").mkdir()
    store.delete_environment(Environment(tmp_path))
    assert list(tmp_path.iterdir()) == []


def interrupt_replacement(old, edits):
    """What a kill leaves just before the commit."""
    undo = [{"path": str(path), "old": path.read_text(), "new": text} for path, text in edits.items()]
    (old.meta_dir / "undo.json").write_text(json.dumps({"format": 1, "files": undo}))
    old.prefix.rename(old.previous_dir)
    lay_down(old.prefix)
    for path, text in edits.items():
        path.write_text(text)


def test_any_command_undoes_an_interrupted_replacement_and_its_edits(old, tmp_path):
    project, lock = tmp_path / "tfenv.toml", tmp_path / "conda-lock.yml"
    project.write_text("old project")
    lock.write_text("old lock")
    interrupt_replacement(old, {project: "new project", lock: "new lock"})
    project.write_text("edited by hand since")
    assert store.list_environments() == [old]
    assert (old.prefix / "old.txt").exists()
    assert (project.read_text(), lock.read_text()) == ("edited by hand since", "old lock")
    assert [path.name for path in old.prefix.parent.iterdir()] == ["thesis"]


def test_work_in_the_successor_of_a_killed_replacement_is_kept(old, cli):
    interrupt_replacement(old, {})
    os.utime(old.ready_file, (time.time() - 60,) * 2)
    os.utime(old.record_file, (time.time() - 60,) * 2)
    (old.prefix / "notes.txt").write_text("three days of work")

    assert store.list_environments() == [old]  # this look-up cannot tell the user, so it changes nothing
    assert (old.prefix / "notes.txt").exists()

    said = cli("run", "thesis", "python").stderr
    kept, newest = store.list_environments()
    assert (newest, (old.prefix / "old.txt").exists()) == (old, True)
    assert (kept.prefix / "notes.txt").read_text() == "three days of work"
    assert f"`tfenv remove {kept.name}`" in said


def test_an_environment_set_aside_with_no_successor_is_found_again(old):
    old.prefix.rename(old.previous_dir)
    assert store.list_environments() == [old]


def test_undoing_never_deletes_files_that_took_the_place(old):
    old.prefix.rename(old.previous_dir)
    old.prefix.mkdir()
    (old.prefix / "notes.txt").touch()
    with pytest.raises(TfenvError, match="other files are there now"):
        store.find_environment("thesis")
    assert (old.prefix / "notes.txt").exists()


def test_a_finished_replacement_commits_its_edits(old, tmp_path):
    with store.exclusive_access(old, Progress()), store.replace_environment(old, {tmp_path / "lock": "new"}):
        lay_down(old.prefix)
    assert (tmp_path / "lock").read_text() == "new"
    assert not (old.prefix / "old.txt").exists()
    assert [path.name for path in old.prefix.parent.iterdir()] == ["thesis"]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_deleting_an_environment_leaves_what_it_links_to(old, tmp_path):
    (tmp_path / "results.csv").touch()
    (old.prefix / "data").symlink_to(tmp_path)
    store.delete_environment(old)
    assert (old.prefix.exists(), (tmp_path / "results.csv").exists()) == (False, True)


def test_looking_up_an_environment_leaves_this_runs_own_replacement_alone(old):
    with store.exclusive_access(old, Progress()), store.replace_environment(old, {}):
        assert store.find_environment("thesis") is None
        lay_down(old.prefix)
    assert not (old.prefix / "old.txt").exists()


def test_a_replacement_that_another_run_has_under_way_is_left_alone(old):
    old.prefix.rename(old.previous_dir)
    with filelock.FileLock(old.prefix.with_name(".thesis.tfenv-lock")):
        assert store.list_environments() == []
    assert store.list_environments() == [old]


def test_a_project_is_locked_by_the_file_that_earlier_releases_use(tmp_path):
    other_run = filelock.FileLock(tmp_path / ".tfenv.toml.tfenv-lock")
    with store.exclusive_project_access(tmp_path / "tfenv.toml", Progress()), pytest.raises(filelock.Timeout):
        other_run.acquire(blocking=False)
    assert list(tmp_path.iterdir()) == []
