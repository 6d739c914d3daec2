import os
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tfenv.util.files import delete_tree, write_atomically
from tfenv.util.growing_file import GrowingFile


def pretend_mounted(folder, monkeypatch):
    """Add a line to the system's table of mounts. A real mount needs a privilege."""
    table = [*psutil.disk_partitions(all=True), SimpleNamespace(mountpoint=str(folder.resolve()))]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)


def test_writing_does_not_reach_through_a_hard_link(tmp_path):
    (tmp_path / "cached").write_text("old")
    os.link(tmp_path / "cached", tmp_path / "installed")
    write_atomically(tmp_path / "installed", "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "cached": "old",
        "installed": "new",
    }


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_deleting_never_follows_a_link_out(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "results.csv").touch()
    (tmp_path / "env" / "locked").mkdir(parents=True)
    (tmp_path / "env" / "locked" / "link").symlink_to(tmp_path / "data")
    (tmp_path / "env" / "locked").chmod(0o500)
    delete_tree(tmp_path / "env")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["data", "results.csv"]


def finish_download(path, text):
    partial = path.with_suffix(".part")
    partial.write_text(text)
    GrowingFile(partial).finish(path)


@pytest.mark.parametrize("write", [write_atomically, finish_download])
def test_a_rename_that_is_refused_for_a_moment_is_tried_again(tmp_path, monkeypatch, write):
    replace, refusals = Path.replace, [PermissionError(), PermissionError()]

    def refuse_twice(source, destination):
        if refusals:
            raise refusals.pop()
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", refuse_twice)
    write(tmp_path / "lock", "new")
    assert (tmp_path / "lock").read_text() == "new"


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_writing_does_not_reach_through_a_symbolic_link(tmp_path):
    (tmp_path / "cached").write_text("old")
    (tmp_path / "installed").symlink_to("cached")
    write_atomically(tmp_path / "installed", "new")
    assert (tmp_path / "cached").read_text() == "old"


@pytest.mark.skipif(os.name == "nt", reason="a mount point is a link on Windows")
def test_deleting_never_crosses_a_mount(tmp_path, monkeypatch):
    data = tmp_path / "env" / "my data"
    data.mkdir(parents=True)
    (data / "results.csv").touch()
    pretend_mounted(data, monkeypatch)
    for folder in (data, data.parent):
        with pytest.raises(OSError, match="mounted here"):
            delete_tree(folder)
    assert (data / "results.csv").exists()
