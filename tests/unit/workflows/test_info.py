"""`info` and `list` show what an environment holds, and which project it belongs to."""

import re
from pathlib import Path

from tests.unit.screens import COLUMNS, pretend_terminal
from tests.unit.workflows.toys import PYTHON, TENSORFLOW, write_local_package, write_project


def cells_by_first_word(text):
    rows = [re.split(r"  +", line) for line in text.splitlines() if line]
    return {row[0]: row[1:] for row in rows}


def test_info_shows_the_versions_the_project_and_why_each_package_is_there(create, cli):
    write_local_package("lab", "lab")
    write_project("pandas", more='editable = ["lab"]\n[groups]\ndev = ["tqdm"]\n')
    made = create()
    by_hand = made.folder_of("pandas").parent / "extra-1.0.dist-info"
    by_hand.mkdir()
    (by_hand / "METADATA").write_text("Name: extra\nVersion: 1.0\n")

    shown = cells_by_first_word(cli("info").stdout)

    assert (shown["TensorFlow"], shown["Python"], shown["Device"]) == ([TENSORFLOW], [PYTHON], ["CPU"])
    assert (shown["Project"], shown["Up to date"]) == ([str(Path.cwd().resolve())], ["yes"])
    assert shown["pandas"] == ["2.2.0", "you asked for it"]
    assert shown["tqdm"] == ["4.0", "group dev"]
    assert shown["extra"] == ["1.0", "installed by hand"]
    assert shown["lab"][1].endswith(f"editable from {Path('lab').resolve()}")
    assert "numpy" not in shown
    assert cells_by_first_word(cli("info", "--all").stdout)["numpy"] == ["2.1.0"]


def test_list_puts_paths_on_rows_of_their_own_in_a_narrow_terminal(locked_project, create, cli, monkeypatch):
    made = create()
    assert len(cli("list").stdout.splitlines()) == 2  # a pipe gets one row for each environment

    pretend_terminal(monkeypatch)
    header, row, *below = cli("list").stdout.splitlines()

    assert max(len(header), len(row)) <= COLUMNS
    assert row.split() == ["study", TENSORFLOW, PYTHON, "cpu", "pip"]
    assert " ".join(below).split() == f"project: {Path.cwd().resolve()} folder: {made.prefix}".split()
