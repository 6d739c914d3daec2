"""An environment imports the packages of the project that it was made from, whatever happens to it."""

import os
import subprocess
import sys
import venv
from dataclasses import replace
from pathlib import Path

import pytest

from tests.small_environment import TARGET
from tests.unit.workflows.toys import PYTHON, TENSORFLOW
from tfenv import store
from tfenv.diagnose.verify.drift import read_drift
from tfenv.platforms import interpreter_in
from tfenv.store import ProjectCode, ProjectImport
from tfenv.util.pth_files import format_pth_line
from tfenv.wiring.project_paths import project_paths_file, write_project_paths
from tfenv.workflows.steps.project_code import set_project_code

PLAIN_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@pytest.fixture
def code(tmp_path):
    folder = tmp_path / "lab"
    folder.mkdir()
    return ProjectCode(str(folder), (str(folder),), (ProjectImport("pandas", "train.py line 1", True),))


def stored(environment):
    return store.Environment(environment.prefix)


def written_folders(environment):
    path = project_paths_file(environment.prefix, stored(environment).target)
    return path.read_text().splitlines()[1:] if path.exists() else []


@pytest.mark.parametrize("name", ["lab", "thèse 模型", "it's é", "a\N{NO-BREAK SPACE}"])
@pytest.mark.parametrize("variables", [{}, PLAIN_LOCALE], ids=["own-locale", "plain-locale"])
def test_python_imports_from_a_folder_of_any_name(tmp_path, name, variables):
    prefix, folder = tmp_path / "env", tmp_path / name
    venv.create(prefix, symlinks=sys.platform != "win32")
    folder.mkdir()
    (folder / "own_model.py").write_text("ANSWER = 42")
    write_project_paths(prefix, TARGET, [str(folder)])

    program = "import own_model, sys; print(own_model.ANSWER, len(sys.path) - len(set(sys.path)))"
    argv = [interpreter_in(prefix), "-c", program]
    done = subprocess.run(argv, env={**os.environ, **variables}, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("42 0\n", "")


@pytest.mark.parametrize(
    "folder",
    ["{root}/a\nimport this", "{root}/a\rimport this", "{root}/a\u2028b", "{root}/a\n", "import this"],
)
def test_a_folder_that_python_could_take_for_code_is_never_written(tmp_path, folder):
    write_project_paths(tmp_path, TARGET, [folder.format(root=tmp_path)])
    assert not project_paths_file(tmp_path, TARGET).exists()


def test_an_ascii_folder_is_written_as_a_plain_path():
    assert format_pth_line("/home/ada/my lab") == "/home/ada/my lab"


def test_the_folders_survive_every_rebuild_and_are_no_drift(environment, code, tfenv, cli):
    assert "project_code" not in stored(environment).record_file.read_text()
    set_project_code(stored(environment), code)
    lock = Path("pylock.toml")
    lock.write_bytes(stored(environment).lockfile.read_bytes())

    for words in (
        ["create", "--lock", lock, "--name", "toy", "--force", "--no-verify"],
        ["add", "tqdm", "--name", "toy"],
        ["uninstall", "tqdm", "--name", "toy"],
        ["upgrade", "--name", "toy"],
        ["repair", "toy", "--no-verify"],
    ):
        tfenv(*words)  # it would refuse to delete a file that it took for the user's
        assert (stored(environment).record.project_code, written_folders(environment)) == (
            code,
            [format_pth_line(code.folder)],
        )

    assert not read_drift(stored(environment)).changed
    assert tfenv("info", "toy")["import_paths"] == [code.folder]
    Path(code.folder).rmdir()
    assert f"{code.folder} (moved or deleted)" in cli("info", "toy").stdout


def test_a_replacement_with_other_packages_is_not_tested_for_the_old_imports(environment, code, create):
    set_project_code(stored(environment), code)
    create("--tf", TENSORFLOW, "--python", PYTHON, "--device", "cpu", "--name", "toy", "--force")
    assert stored(environment).record.project_code == replace(code, imports=())


def test_an_environment_can_forget_its_project(environment, code):
    assert set_project_code(set_project_code(stored(environment), code), None).record.project_code is None
    assert written_folders(environment) == []
