"""An environment works until its successor is ready, and replacing it harms nothing else."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from tests.unit.test_files import pretend_mounted
from tests.unit.workflows.toys import FLAGS, LOCK
from tfenv import store
from tfenv.store import discarding
from tfenv.store.keeping import has_new_work

needs_links = pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")


@pytest.mark.parametrize(
    "words",
    [
        pytest.param(["repair", "toy", "--no-verify"], id="repair"),
        pytest.param(["create", *FLAGS, "--name", "toy", "--force", "--no-verify"], id="create"),
    ],
)
def test_the_old_environment_works_during_every_download(
    environment, registry, tfenv, monkeypatch, tmp_path, words
):
    monkeypatch.setenv("TFENV_CACHE_DIR", str(tmp_path / "empty-cache"))
    pandas = environment.folder_of("pandas")
    answer, was_in_place = registry.answer, []

    def look_and_answer(address, authorization):
        if address.endswith(".whl"):
            was_in_place.append(pandas.is_dir() and (environment.prefix / ".tfenv" / "ready").exists())
        return answer(address, authorization)

    monkeypatch.setattr(registry, "answer", look_and_answer)
    tfenv(*words)
    assert set(was_in_place) == {True}


def test_a_failed_rebuild_deletes_nothing_until_the_old_environment_is_back(environment, cli, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    def look_and_delete(path):
        was_back.append(store.Environment(environment.prefix).is_ready)
        shutil.rmtree(path)

    was_back = []
    monkeypatch.setattr("tfenv.workflows.steps.building.wire_lock", interrupt)
    monkeypatch.setattr(discarding, "delete_tree", look_and_delete)
    monkeypatch.setattr("tfenv.store.folders.delete_tree", look_and_delete)
    assert cli("repair", "toy").returncode == 130
    assert was_back == [True]
    assert list(environment.prefix.parent.iterdir()) == [environment.prefix]


def test_a_rebuild_and_its_test_leave_nothing_that_looks_like_the_users_work(environment, tfenv, monkeypatch):
    def look_and_discard(path, successor):
        answers.append(has_new_work(successor))
        discarding.discard(path, successor)

    answers = []
    (environment.folder_of("pandas") / "__init__.py").write_text("# The rebuild carries this patch over.")
    monkeypatch.setattr("tfenv.store.replacing.discard", look_and_discard)
    tfenv("add", "tqdm", "--name", "toy")
    assert answers == [False]


@needs_links
def test_a_linked_project_file_and_lock_stay_links(locked_project, create, tfenv):
    Path("shared").mkdir()
    for path in (locked_project, LOCK):
        path.symlink_to(path.rename("shared" / path))
    create()
    tfenv("add", "tqdm", "--no-verify")
    for path in (locked_project, LOCK):
        assert path.is_symlink()
        assert "tqdm" in path.read_text()


@pytest.mark.skipif(os.name == "nt", reason="a mount point is a link on Windows")
def test_an_environment_with_a_mount_inside_is_left_whole(environment, cli, monkeypatch):
    data = environment.prefix / "data"
    data.mkdir()
    (data / "results.csv").touch()
    pretend_mounted(data, monkeypatch)
    for command in ("remove", "repair"):
        done = cli(command, "toy", "--yes")
        assert (done.returncode, "umount" in done.stderr) == (1, True)
    assert (data / "results.csv").exists()
    assert store.Environment(environment.prefix).is_ready


def test_a_file_that_cannot_be_deleted_stops_no_command(locked_project, cli, tfenv, monkeypatch, tmp_path):
    """Windows refuses to delete a DLL that a program has loaded through another hard link."""

    def refuse_the_dll(unlink):
        def guarded(path, **keywords):
            if os.fspath(path).endswith("loaded.dll"):
                raise PermissionError(errno.EACCES, "Access is denied", path)
            unlink(path, **keywords)

        return guarded

    prefix = tmp_path / "envs" / "env"
    tfenv("create", "--prefix", prefix, "--no-verify")
    with monkeypatch.context() as fault:
        for owner in (os, Path):  # Python 3.10's pathlib keeps its own reference to the function
            fault.setattr(owner, "unlink", refuse_the_dll(owner.unlink))
        (prefix / "loaded.dll").touch()
        done = cli("create", "--prefix", prefix, "--no-verify", "--force", "--yes")
        assert (done.returncode, "tfenv will try again later" in done.stderr) == (0, True)
        assert [row["prefix"] for row in tfenv("list")["environments"]] == [str(prefix)]
        fault.setattr("tfenv.cli.commands.run.hand_over", lambda *args: None)
        assert cli("run", prefix, "python").returncode == 0

        (prefix / "loaded.dll").touch()
        tfenv("remove", prefix, "--yes")
        assert [path.name for path in prefix.parent.rglob("*") if path.suffix == ".py"] == []
        assert not prefix.exists()

    assert tfenv("list")["environments"] == []
    assert list(prefix.parent.iterdir()) == []
