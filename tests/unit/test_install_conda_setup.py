"""Graphviz must list its plugins once, where its package does not ship the list."""

import sys

import pytest

from tests.tiny_packages import Notes
from tfenv.install.conda_setup import set_up_conda_packages
from tfenv.install.inventory import find_foreign_files

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes and scripts")


def write_dot(prefix, script):
    (prefix / "lib" / "graphviz").mkdir(parents=True)
    (prefix / "bin").mkdir()
    (prefix / "bin" / "dot").write_text(f"#!/bin/sh\n{script}\n")
    (prefix / "bin" / "dot").chmod(0o755)


def test_the_command_runs_once_and_its_file_is_not_the_users(tmp_path):
    config = tmp_path / "lib" / "graphviz" / "config8"
    write_dot(tmp_path, f"echo \"$@\" >> '{config}'")
    set_up_conda_packages(["ffmpeg"], tmp_path, Notes())
    assert not config.exists()
    for _ in range(2):
        set_up_conda_packages(["graphviz"], tmp_path, Notes())
    assert config.read_text() == "-c\n"
    assert config not in find_foreign_files(tmp_path)


def test_a_failure_is_a_warning(tmp_path):
    write_dot(tmp_path, "exit 1")
    notes = Notes()
    set_up_conda_packages(["graphviz"], tmp_path, notes)
    assert notes.lines[0].startswith("graphviz may not work")
