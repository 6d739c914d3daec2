"""`tfenv add` takes groups, conda packages, folders and files, and knows the names that people get wrong."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.unit.workflows.toys import FLAGS, LOCK, PYTHON, TENSORFLOW, contents, publish, write_project
from tfenv.lock.storage import read_lock
from tfenv.platforms import current_platform
from tfenv.project.file import read_project
from tfenv.request import Group


def write_package(folder, name):
    folder.mkdir(parents=True)
    (folder / "pyproject.toml").write_text(
        f'[project]\nname = "{name}"\nversion = "1"\ndependencies = ["tqdm"]\n'
    )


def test_a_group_is_installed_for_whoever_adds_to_it(locked_project, create, cli):
    made = create()

    done = cli("add", "--group", "docs", "tqdm")

    assert done.stdout == "Added tqdm to tfenv.toml, pylock.toml and the environment study.\n"
    assert done.stderr.count("+ tqdm 4.0") == 1
    assert read_project(locked_project).request.groups == (Group("docs", ("tqdm",)),)
    assert made.version_of("tqdm") == "4.0"

    # NumPy is installed already, so nothing is rebuilt, and no file of the user's is in the way.
    notes = made.leave_notes()
    assert cli("add", "numpy").returncode == 0
    assert notes.exists()
    assert "numpy" in read_lock(made.lockfile).request.packages
    assert not create().installed

    for words in (["--conda", "ffmpeg"], ["ffmpeg"]):
        refused = cli("add", "-n", "study", *words)
        assert (refused.returncode, "`tfenv add --conda ffmpeg`" in refused.stderr) == (2, True)


def test_wrong_names_are_corrected_unless_the_user_insists(locked_project, registry, tfenv, cli):
    registry.wheel("scikit-learn", "1.5")
    publish(registry, "graphviz", "0.20")
    publish(registry, "gdal", "0.1")
    registry.conda("python", f"{PYTHON}.1", subdir=current_platform())
    registry.conda("ffmpeg", "7.0", subdir=current_platform())

    done = cli("add", "sklearn>=1", "ffmpeg", "graphviz", "pip:gdal")

    request = read_project(locked_project).request
    assert request.packages == ("pandas", "scikit-learn>=1", "graphviz", "gdal")
    assert request.conda_packages == ("ffmpeg",)
    assert "`pip:ffmpeg`" in done.stderr
    assert "`tfenv add --conda graphviz`" in done.stderr
    # A name that the project lists already is not corrected, so its lock stays current.
    assert cli("lock", "--check", "--with", "gdal").returncode == 0
    assert "- scikit-learn 1.5" in tfenv("uninstall", "sklearn", "ffmpeg")["changes"]
    assert read_project(locked_project).request.conda_packages == ()


def test_a_folder_is_stored_relative_to_the_project_and_never_deleted(
    locked_project, tfenv, cli, monkeypatch, tmp_path
):
    write_package(tmp_path / "libs" / "lab", "lab-tools")
    monkeypatch.chdir("libs")
    assert "`tfenv add -e lab`" in cli("add", "lab").stderr

    assert "+ tqdm 4.0" in tfenv("add", "./lab")["changes"]
    (local,) = read_project(tmp_path / locked_project).request.local_packages
    assert (local.name, local.path) == ("lab-tools", "libs/lab")

    tfenv("lock", "--output", tmp_path / "locks" / "pylock.toml")
    (local,) = read_lock(tmp_path / "locks" / "pylock.toml").platforms[0].local_packages
    assert local.path == "../libs/lab"

    assert "- tqdm 4.0" in tfenv("uninstall", "./lab")["changes"]
    assert read_project(tmp_path / locked_project).request.local_packages == ()
    assert (tmp_path / "libs" / "lab" / "pyproject.toml").exists()


def test_a_folder_that_is_gone_can_still_be_uninstalled(locked_project, tfenv):
    write_package(Path("lab"), "lab-tools")
    tfenv("add", "-e", "lab")
    shutil.rmtree("lab")

    tfenv("uninstall", "lab")

    assert read_project(locked_project).request.local_packages == ()


def test_a_change_in_two_lock_files_is_shown_once(registry, tfenv, cli):
    registry.wheel("tensorflow", "2.10.1")
    registry.wheel("wheel", "1.0")
    for platform in ("linux-64", "win-64"):
        registry.conda("python", "3.10.1", subdir=platform)
        registry.conda("pip", "26.0", "python", subdir=platform)
        registry.conda("setuptools", "80.0", "python", subdir=platform)
    Path("tfenv.toml").write_text('tf = "2.10"\ndevice = "cpu"\nplatforms = ["linux-64", "win-64"]\n')
    assert len(tfenv("lock")["files"]) == 2

    assert cli("add", "tqdm").stderr.count("+ tqdm") == 1


def test_a_requirements_file_is_added_without_its_tensorflow(locked_project, cli):
    Path("old.txt").write_text("tensorflow==2.8.0\ntqdm\n")
    Path("new.txt").write_text(f"tensorflow=={TENSORFLOW}\ntqdm>=4  # a comment\n")

    refused = cli("add", "-r", "old.txt")
    done = cli("add", "-r", "new.txt")

    assert (refused.returncode, "`tfenv upgrade --tf 2.8.0`" in refused.stderr) == (2, True)
    assert "is left out" in done.stderr
    assert read_project(locked_project).request.packages == ("pandas", "tqdm>=4")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ([], "`tfenv add pandas`"),
        ([""], "is empty"),
        (["tensorflow==2.15"], "`tfenv upgrade --tf 2.15`"),
        (["--conda", "tensorflow=2.15"], "`tfenv upgrade --tf 2.15`"),
        (["--group", "dev", "--conda", "x264"], "`tfenv add --conda x264`"),
        (["--group", "dev", "ffmpeg"], "`tfenv add --conda ffmpeg`"),
        (["--group", "dev", "-e", "."], "Leave `--group` out"),
        (["--conda", "-r", "list.txt"], "Leave `--conda` out"),
        (["list.txt"], "`tfenv add -r list.txt`"),
        (["./nowhere"], "nowhere"),
    ],
)
def test_a_refusal_changes_nothing(locked_project, cli, words, advice):
    Path("list.txt").write_text("tqdm\n")
    before = contents(locked_project, LOCK)

    refused = cli("add", *words)

    assert (refused.returncode, contents(locked_project, LOCK)) == (2, before)
    assert advice in refused.stderr
    assert "--with" not in refused.stderr


def test_a_file_name_is_never_looked_up_on_the_index(locked_project, registry, cli):
    registry.requests.clear()
    assert "`tfenv add -r requirements.txt`" in cli("add", "requirements.txt").stderr
    assert registry.requests == []


def test_the_command_that_made_an_environment_with_a_wrong_name_still_matches_it(registry, create):
    publish(registry, "ffmpeg", "1.4")
    made = create(*FLAGS, "--with", "pip:ffmpeg")  # an earlier release took `--with ffmpeg` in this way

    assert not create(*FLAGS, "--with", "ffmpeg").installed
    assert not create(*FLAGS, "--with", "ffmpeg", "--name", made.name).installed


def test_a_warning_about_a_teammates_platform_is_not_repeated(cli):
    write_project(device="auto", more='platforms = ["win-64"]\n')
    (warning,) = [line for line in cli("lock").stderr.splitlines() if "native Windows" in line]
    added = cli("add", "tqdm")
    assert added.returncode == 0, added.stderr
    assert (warning in added.stderr) == (sys.platform == "win32")
