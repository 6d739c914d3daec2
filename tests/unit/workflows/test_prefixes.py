"""A folder in which an environment cannot work is refused, and no command gets another Python there."""

import os
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from tests.small_environment import TARGET
from tests.unit.test_store import give_python, lay_down
from tests.unit.workflows.toys import LOCK
from tfenv.editors import conda_list
from tfenv.errors import BadRequest
from tfenv.install.prefix_checks import check_prefix_characters
from tfenv.lock.model import Package, PlatformLock
from tfenv.util.files import write_atomically

posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows allows no such name")
COPY_WITH_LINKS = partial(shutil.copytree, symlinks=True)
CONDA_PYTHON = Package("conda", "python", "3.10.0", "https://example.org/linux-64/python-3.10.0-0.conda")


@pytest.fixture
def started(monkeypatch):
    """This list collects the commands that `run` and `shell` would start."""
    commands = []
    for module in ("run", "shell"):
        monkeypatch.setattr(f"tfenv.cli.commands.{module}.hand_over", lambda argv, _: commands.append(argv))
    return commands


@posix_only
@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        ("o'brien", "an apostrophe"),
        ('"new"', "a double quote"),
        ("a $(date)", "a dollar sign"),
        ("a `date`", "a backquote"),
        ("LAB\\nina", "a backslash"),
        ("10:30", "a colon"),
        ("a\nb", "a line break"),
        ("a\tb", "a tab"),
        ("th\udce8se", "not in UTF-8"),
    ],
)
def test_a_character_that_breaks_conda_packages_is_named(tmp_path, folder, cause):
    with pytest.raises(BadRequest, match=cause) as refusal:
        check_prefix_characters(PlatformLock(TARGET, (CONDA_PYTHON,)), tmp_path / folder / "env")
    assert str(refusal.value).isprintable()


@pytest.mark.parametrize(
    ("platform", "packages", "prefix"),
    [
        ("linux-64", (CONDA_PYTHON,), "/ma thèse (old) #1 & 100%!/env"),
        ("linux-64", (), "/home/o'brien/env"),
        ("win-64", (CONDA_PYTHON,), PureWindowsPath("C:/Users/O'Brien/$work/env")),
    ],
)
def test_other_paths_are_accepted(platform, packages, prefix):
    platform_lock = PlatformLock(replace(TARGET, platform=platform), packages)
    assert check_prefix_characters(platform_lock, prefix) is None


@posix_only
@pytest.mark.parametrize("folder", ["10:30", "th\udce8se"], ids=["colon", "latin-1"])
def test_create_refuses_before_the_download(locked_project, empty_cache, registry, cli, tmp_path, folder):
    registry.requests.clear()
    done = cli("create", "--lock", LOCK, "--prefix", tmp_path / folder / "env")
    assert (done.returncode, "TFENV_HOME" in done.stderr) == (2, True)
    assert (registry.requests, os.path.lexists(tmp_path / folder)) == ([], False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports noexec")
def test_a_noexec_mount_is_named(locked_project, cli, started, monkeypatch, tmp_path):
    old = give_python(lay_down(tmp_path / "old"))
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=os.ST_NOEXEC))
    for words in (["create", "--prefix", tmp_path / "new"], ["run", old.prefix], ["shell", old.prefix]):
        done = cli(*words)
        assert (done.returncode, "noexec" in done.stderr) == (2, True)
    assert started == []


def test_a_prefix_that_would_split_path_starts_nothing(cli, started, tmp_path):
    old = give_python(lay_down(tmp_path / f"a{os.pathsep}b" / "env"))
    for words in (["run", old.prefix, "python"], ["shell", old.prefix], ["verify", old.prefix, "--", "ls"]):
        assert "cannot be put on PATH" in cli(*words).stderr
    assert started == []


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_a_python_that_links_to_nothing_starts_nothing(cli, started, tmp_path):
    """An environment of an earlier tfenv does not know where it was built, so only the link shows a move."""
    old = lay_down(tmp_path / "new-name")
    old.python.parent.mkdir()
    old.python.symlink_to(tmp_path / "old-name" / ".tfenv" / "python" / "bin" / "python")
    done = cli("run", old.prefix, "python")
    assert (done.returncode, "old-name" in done.stderr, "tfenv repair" in done.stderr) == (1, True, True)
    assert started == []


def test_a_copy_never_runs_the_python_of_its_original(environment, cli, tfenv, started, tmp_path):
    copy = shutil.copytree(environment.prefix, tmp_path / "copy", symlinks=True)
    script = copy / environment.interpreter.relative_to(environment.prefix).with_stem("pip")
    script.touch(mode=0o755)
    assert "was moved or copied from" in cli("run", copy, "pip").stderr
    (copy / ".tfenv" / "python").mkdir()  # a real environment has its base Python here
    assert "its Python still uses that folder" in cli("run", copy, "python").stderr
    assert started == []

    tfenv("repair", copy, "--yes", "--no-verify")
    assert (cli("run", copy, "python").stderr, started) == ("", [["python"]])


def test_a_moved_python_that_still_works_runs_with_a_warning(environment, cli, started, tmp_path):
    moved = environment.prefix.rename(tmp_path / "moved")
    done = cli("run", moved, "python")
    assert (done.stderr.startswith("warning: toy was built in"), started) == (True, [["python"]])


@pytest.mark.parametrize(("carry", "is_listed"), [(shutil.move, False), (COPY_WITH_LINKS, True)])
@pytest.mark.parametrize("words", [("repair", "--no-verify"), ("remove",)], ids=["repair", "remove"])
def test_conda_forgets_the_old_folder_after_a_move_but_not_a_copy(
    environment, tfenv, tmp_path, carry, is_listed, words
):
    write_atomically(Path.home() / ".conda" / "environments.txt", f"{environment.prefix}\n")
    carry(environment.prefix, tmp_path / "new")
    tfenv(*words, tmp_path / "new", "--yes")
    assert (environment.prefix in conda_list.read_prefixes()) == is_listed
