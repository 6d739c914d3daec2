import os

import pytest

from tfenv.util.files import delete_tree, write_atomically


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
