"""The walk lists a project's own files, and the scan survives whatever they hold."""

import json
import os
import sys

import pytest

from tests.unit.code_scan.projects import make_notebook, scan_project, write_files
from tfenv.errors import BadRequest
from tfenv.importer import notebooks, project_files
from tfenv.importer.code import one_file, workers
from tfenv.importer.notebooks import Cell, Notebook, read_notebook
from tfenv.importer.place import Place
from tfenv.importer.project_files import list_project_files


def test_a_place_is_printable():
    assert str(Place("a.py", 31)) == "a.py line 31"
    assert str(Place("a.ipynb", line=4, cell=2)) == "a.ipynb cell 2"
    assert str(Place("a\x1b[2J.py")) == "a [2J.py"


def test_the_walk_skips_what_tools_made(tmp_path):
    kept = [".github/workflows/ci.yml", ".travis.yml", "env/maze.py", "pkg/build/__init__.py"]
    skipped = [".git/HEAD", "any/pyvenv.cfg", "any/x.py", "build/lib/x.py", ".ipynb_checkpoints/a.ipynb"]
    skipped += ["web/node_modules/x.py", "x.egg-info/PKG-INFO", "mine/conda-meta/history"]
    write_files(tmp_path, dict.fromkeys(kept + skipped, ""))
    assert list(list_project_files(tmp_path).paths) == kept
    assert list_project_files(tmp_path / "env/maze.py") == project_files.ProjectFiles(
        tmp_path / "env", ("maze.py",)
    )
    with pytest.raises(BadRequest, match="Cannot read"):
        list_project_files(tmp_path / "missing")


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_the_walk_lists_only_regular_files_inside_the_folder(tmp_path):
    write_files(tmp_path, {"outside/other.py": "", "project/real.py": ""})
    project = tmp_path / "project"
    links = {"out": "../outside", "out.py": "../outside/other.py", "in.py": "real.py", "loop.py": "loop.py"}
    for name, target in links.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "pipe.py")
    assert list_project_files(project).paths == ("in.py", "real.py")


def test_the_walk_leaves_a_folder_of_data_and_still_finds_the_code_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(project_files, "_MAX_ENTRIES_WITHOUT_CODE", 30)
    monkeypatch.setattr(project_files, "_MAX_SUBFOLDER_WEIGHT", 5)
    images = [f"app/data/{kind}/{number}.jpg" for kind in range(10) for number in range(40)]
    write_files(tmp_path, dict.fromkeys([*images, "app/src/train.py"], ""))
    paths = list_project_files(tmp_path).paths
    assert "app/src/train.py" in paths
    assert len(paths) < len(images) / 2


def test_a_notebook_gives_its_code_cells_and_their_output(tmp_path):
    outputs = [{"text": ["2.4", ".1\n"]}, {"data": {"text/plain": "7", "image/png": "AAAA"}}]
    cells = [
        {"cell_type": "markdown", "source": "# A"},
        {"cell_type": "code", "source": "a", "outputs": outputs},
    ]
    new = {"cells": [*cells, None], "metadata": {"language_info": {"name": "python", "version": "3.6.9"}}}
    old = {"worksheets": [{"cells": [{"cell_type": "code", "input": ["a\n", "b"]}]}]}
    write_files(tmp_path, {"new.ipynb": json.dumps(new), "old.ipynb": json.dumps(old)})
    assert read_notebook(tmp_path / "new.ipynb") == Notebook((Cell(1, "a", "2.4.1\n7"),), "3.6.9")
    assert read_notebook(tmp_path / "old.ipynb") == Notebook((Cell(1, "a\nb", ""),), "")


def test_a_notebook_is_parsed_again_only_if_it_changes(tmp_path, monkeypatch):
    path = write_files(tmp_path, {"a.ipynb": make_notebook("a")}) / "a.ipynb"
    assert read_notebook(path) is read_notebook(path)
    path.write_bytes(make_notebook("changed"))
    assert read_notebook(path).cells[0].source == "changed"
    monkeypatch.setattr(notebooks, "MAX_NOTEBOOK_BYTES", 10)
    with pytest.raises(BadRequest, match="larger than"):
        read_notebook(path)


def test_a_notebook_is_code_with_aliases_that_carry_across_cells(tmp_path):
    notebook = make_notebook(
        "try:\n  %tensorflow_version 1.x\nexcept Exception:\n  pass\nimport tensorflow as tf",
        "!pip install a \\\n  b\nfiles = !ls\ntf.one?\npip install c\ntf.two()",
        "print 'old'",
        "%%bash\nimport not_python",
        "%%time\ntf.three()",
        "%%writefile helper.py\nimport yaml",
        "import helper\nx = (1\n  %tf.four)",
    )
    scan = scan_project(tmp_path, {"a.ipynb": notebook})
    assert [(use.name, use.place.cell) for use in scan.names] == [
        ("tensorflow", 1),
        ("tensorflow.two", 2),
        ("tensorflow.three", 5),
        ("tensorflow.four", 7),
    ]
    assert [use.module for use in scan.imports] == ["tensorflow", "yaml"]
    assert [file.reason for file in scan.unparsed] == ["its cell 3 is Python 2 code"]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.py", b"import cv2\ndef f():\n  print 'a'", "it is Python 2 code (line 3)"),
        ("a.py", b"def f():\n  try: pass\n  except E, e: pass", "it is Python 2 code (line 3)"),
        ("a.py", b"def f(:\n  pass", "it has a syntax error (line 1)"),
        ("a.py", b"x = = 1", "it has a syntax error (line 1)"),
        ("a.py", "import cv2".encode("utf-16"), "it is binary, or is not saved as UTF-8"),
        ("a.py", b"import cv2; x = " + b"-" * 20_000 + b"1", "it is nested too deeply"),
        ("a.py", b"import cv2; x = 1" + b"+a" * 100_000, "it is nested too deeply"),
        (
            "a.py",
            b"import PIL\ndef f(): " + b"PIL.f(" * 300 + b")" * 300,
            "it has a syntax error (line 2)",
        ),
        ("a.py", b"#" * (one_file.MAX_FILE_BYTES + 1), "it is larger than 2 MB"),
        ("a.ipynb", b"{", "it is not a valid notebook"),
        ("a.ipynb", b"[" * 100_000, "it is not a valid notebook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_does_not_parse_is_named_and_passed_over(tmp_path, name, content, reason):
    scan = scan_project(tmp_path, {name: content, "good.py": "import yaml"})
    assert [(file.path, file.reason) for file in scan.unparsed] == [(name, reason)]
    assert ([use.module for use in scan.imports], scan.file_count) == (["yaml"], 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "start",
    [b"\xef\xbb\xbf#\n", b"# coding: gbk \xd6\xd0\n", b"# coding: none\n", b"# \xe9\r\n", b"x = '\\d'\r"],
)
def test_odd_encodings_and_old_escapes_are_read_in_silence(tmp_path, start):
    scan = scan_project(tmp_path, {"a.py": start + b"import yaml"})
    assert [(use.module, use.place.line) for use in scan.imports] == [("yaml", 2)]


def make_jobs(folder):
    write_files(folder, {f"{number}.py": f"import numpy\nnumpy.f{number}(é=1)" for number in range(5)})
    return [one_file.Job(str(path), None) for path in sorted(folder.glob("?.py"))]


def test_workers_give_the_same_results_and_import_nothing_from_the_project(tmp_path, monkeypatch):
    jobs = [*make_jobs(tmp_path), one_file.Job("a.ipynb", ["import keras"])]
    write_files(tmp_path, dict.fromkeys(["json.py", "ast.py", "sitecustomize.py"], "open('ran', 'w')"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(workers, "scan_files", lambda _jobs: pytest.fail("A worker failed"))
    assert workers.scan_in_workers(jobs, 2) == one_file.scan_files(jobs)
    assert not (tmp_path / "ran").exists()


def test_the_scan_goes_on_if_no_worker_can_start(tmp_path, monkeypatch):
    jobs = make_jobs(tmp_path)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert workers.scan_in_workers(jobs, 2) == one_file.scan_files(jobs)
