import json

import pytest
import tomli

from tests.unit.project.files import BUILD_SYSTEM, local_folders, write, write_package
from tfenv.project.file import find_project

OWN_TABLES = f"""\
requires-python = ">=3.10,<3.12"
dependencies = [
    "tensorflow>=2.15,<2.17",  # the cluster's
]

{BUILD_SYSTEM}
[tool.ruff]
line-length = 100
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "My Lab").mkdir()
    monkeypatch.chdir(tmp_path / "My Lab")
    return tmp_path / "My Lab"


def test_pyproject_gets_the_table_and_keeps_the_rest(cli, folder):
    path = write_package(folder, "lab", OWN_TABLES) / "pyproject.toml"
    before = path.read_text(encoding="utf-8")
    done = cli("init", "--pyproject", "--platform", "linux-64", "--with", "six", "--with-conda", "ffmpeg")
    table = (
        'format = 1\ntf = "2.16"\npython = "3.11"\nplatforms = ["linux-64"]\nconda-packages = ["ffmpeg"]\n'
    )
    expected = before.replace("cluster's\n", 'cluster\'s\n    "six",\n') + f"\n[tool.tfenv]\n{table}"
    assert path.read_text(encoding="utf-8") == expected
    assert "as editable" in done.stdout
    assert local_folders(find_project(folder)) == {".": "lab"}


def test_a_table_in_the_middle_is_set_apart(cli, folder):
    path = write_package(folder, "lab", f"[tool.ruff]\nfix = true\n\n{BUILD_SYSTEM}") / "pyproject.toml"
    cli("init", "--pyproject", "--tf", "2.15", "--platform", "linux-64")
    assert '["linux-64"]\n\n[build-system]' in path.read_text(encoding="utf-8")


def test_pyproject_is_made_if_there_is_none(cli, folder):
    result = json.loads(cli("init", "--pyproject", "--tf", "tf2.15", "--json").stdout)
    document = tomli.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))
    assert (result["name"], document["project"]["name"]) == ("my-lab", "my-lab")
    assert find_project(folder).request.tensorflow == "2.15"


def test_a_version_that_the_dependencies_name_is_not_repeated(cli, folder):
    write_package(folder, "lab", 'dependencies = ["tensorflow==2.15.*"]')
    assert cli("init", "--pyproject", "--tf", "2.8").returncode == 2
    assert find_project(folder) is None
    assert cli("init", "--pyproject").returncode == 0
    assert "tf = " not in (folder / "pyproject.toml").read_text(encoding="utf-8")


def test_plain_init_mentions_the_pyproject_and_leaves_it_alone(cli, folder):
    path = write_package(folder, "lab", OWN_TABLES) / "pyproject.toml"
    before = path.read_bytes()
    assert "`tfenv init --pyproject`" in cli("init", "--tf", "2.15", "--with-conda", "ffmpeg").stdout
    project = find_project(folder)
    assert (project.path.name, project.request.conda_packages) == ("tfenv.toml", ("ffmpeg",))
    assert (path.read_bytes(), local_folders(project)) == (before, {})
    assert "tfenv would ignore" in cli("init", "--pyproject", "--force").stderr


def test_an_existing_table_is_never_hidden_or_replaced_unasked(cli, folder):
    write(folder / "pyproject.toml", '[tool.tfenv]\ntf = "2.8"\ndevice = "cpu"\n')
    assert "is a project already" in cli("init").stderr
    assert "--force" in cli("init", "--pyproject").stderr
    assert cli("init", "--pyproject", "--force", "--tf", "2.15").returncode == 0
    request = find_project(folder).request
    assert (request.tensorflow, request.device) == ("2.15", "auto")
    assert "tfenv ignores [tool.tfenv]" in cli("init", "--force", "--tf", "2.15").stderr


@pytest.mark.parametrize("flags", [(), ("--pyproject",)])
def test_from_never_installs_the_project(cli, folder, flags):
    write_package(folder, "lab", BUILD_SYSTEM)
    write(folder / "requirements.txt", "tensorflow==2.15.*\n-e .\nlab\nsix")
    assert "`tfenv add -e .`" in cli("init", "--from", ".", "--offline", *flags).stderr
    request = find_project(folder).request
    assert (request.packages, request.local_packages) == (("six",), ())


def test_a_team_is_told_why_it_gets_an_old_tensorflow(cli, folder):
    platforms = ["--platform", "linux-64", "--platform", "win-64", "--platform", "osx-arm64"]
    said = cli("init", *platforms).stdout
    assert "TensorFlow 2.11 has no GPU build for native Windows" in said
    assert "With `--tf latest --force`, this command gives TensorFlow 2." in said
    assert "--tf latest" not in cli("init", *platforms, "--tf", "latest", "--force").stdout


POETRY = '[tool.poetry]\nname = "lab"\n[tool.poetry.dependencies]\npython = "~3.10"\ntensorflow = "~2.15.0"\n'
DYNAMIC = (
    '[project]\nname = "lab"\ndynamic = ["dependencies"]\n'
    '[tool.setuptools.dynamic]\ndependencies.file = ["pins.txt"]\n'
)
STANDARD = '[project]\nname = "lab"\nrequires-python = ">=3.10"\ndependencies = ["tensorflow<2.16"]\n'


@pytest.mark.parametrize(
    ("files", "tensorflow", "python"),
    [
        ({"pyproject.toml": POETRY + BUILD_SYSTEM}, "2.15", "3.10"),
        ({"pyproject.toml": DYNAMIC + BUILD_SYSTEM, "pins.txt": "tensorflow==2.14.0"}, "2.14.0", "3.11"),
        (
            {"pyproject.toml": BUILD_SYSTEM, "setup.cfg": "[options]\ninstall_requires=tensorflow<2.9"},
            "2.8",
            "3.10",
        ),
        ({"pyproject.toml": STANDARD, ".python-version": "3.10.4\n"}, "2.15", "3.10"),
        ({"pyproject.toml": STANDARD, ".python-version": "3.9\n"}, "2.15", "3.11"),
        ({"pyproject.toml": STANDARD, ".python-version": "3.13\n"}, "2.15", "3.11"),
    ],
    ids=["poetry", "dynamic", "setup-cfg", "pinned-python", "forbidden-python", "unsupported-python"],
)
def test_the_versions_suit_the_other_files_of_the_package(cli, folder, files, tensorflow, python):
    for name, text in files.items():
        write(folder / name, text)
    done = cli("init", "--pyproject", "--platform", "linux-64", "--device", "cpu")
    assert done.returncode == 0, done.stderr
    settings = tomli.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["tfenv"]
    assert (settings["tf"], settings["python"]) == (tensorflow, python)
    assert ("does not fit" in done.stderr) == (not files.get(".python-version", python).startswith(python))
