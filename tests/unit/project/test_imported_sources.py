"""An import must never turn a local or private package into a plain name."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.project.files import refusal_of, write, write_package
from tests.unit.test_old_projects import imported
from tfenv.errors import BadRequest
from tfenv.network.uv import default_index
from tfenv.project.editing import ProjectEdit, edit_project
from tfenv.project.file import read_project

STANDARD = '[project]\nname = "app"\ndependencies = ["tensorflow==2.15.*", "six", "Secret_Lib>=1"]\n'
POETRY = '[tool.poetry.dependencies]\ntensorflow = "2.15.1"\nsix = { version = "*", source = "PyPI" }\n'
PIPFILE = '[packages]\ntensorflow = "==2.15.1"\nsix = { version = "*", index = "pypi" }\n'
LAB_INDEX = 'name = "lab"\nurl = "https://lab.example/simple"\nexplicit = true\npriority = "explicit"\n'
ADD_FOLDER = "`tfenv add -e libs/secret`"
PRIVATE = "it comes from lab, which is not in your pip or uv settings"

FILES = {
    "uv-path": (f'{STANDARD}[tool.uv.sources]\nsecret-lib = {{ path = "libs/secret" }}', ADD_FOLDER),
    "uv-workspace": (
        f'{STANDARD}[tool.uv]\nworkspace.members = ["libs/*"]\nsources.secret-lib.workspace = true',
        ADD_FOLDER,
    ),
    "uv-index": (
        f'{STANDARD}[tool.uv.sources]\nsecret-lib.index = "lab"\n[[tool.uv.index]]\n{LAB_INDEX}',
        PRIVATE,
    ),
    "uv-marker": (
        f'{STANDARD}[tool.uv.sources]\nsecret-lib = [{{ path = "x", marker = "m" }}]',
        "cannot follow",
    ),
    "own-name": (STANDARD.replace("Secret_Lib>=1", "App[test]"), ".[test]"),
    "poetry-path": (f'{POETRY}secret-lib = {{ path = "libs/secret", develop = true }}', ADD_FOLDER),
    "poetry-source": (
        f'{POETRY}secret-lib.source = "lab"\n[[tool.poetry.source]]\n{LAB_INDEX}',
        PRIVATE,
    ),
    "poetry-2": (f'{STANDARD}[tool.poetry.dependencies]\nsecret-lib.source = "lab"', PRIVATE),
    "pipfile-path": (f'{PIPFILE}secret-lib = {{ path = "./libs/secret", editable = true }}', ADD_FOLDER),
    "pipfile-index": (
        f'{PIPFILE}secret-lib.index = "lab"\n[[source]]\nname = "pypi"\n[[source]]\n{LAB_INDEX}',
        PRIVATE,
    ),
    "requirements": ("tensorflow==2.15.1\nsix\nsecret-lib==1.0\n-e file:libs/secret", ADD_FOLDER),
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def import_case(folder, kind):
    write_package(folder / "libs" / "secret", "secret-lib")
    name = {"pipfile": "Pipfile", "requirements": "requirements.txt"}.get(
        kind.split("-")[0], "pyproject.toml"
    )
    write(folder / name, FILES[kind][0])
    return imported(folder)


@pytest.mark.parametrize("kind", FILES)
def test_a_local_or_private_package_is_left_out_and_listed(tmp_path, kind):
    result = import_case(tmp_path, kind)
    assert (result.request.packages, result.request.local_packages) == (("six",), ())
    assert any(FILES[kind][1] in str(change) for change in result.changes)


@pytest.mark.parametrize("kind", ["uv-index", "poetry-source", "pipfile-index"])
def test_a_package_from_an_index_of_the_users_own_stays(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("UV_INDEX", "https://lab.example/simple")
    assert import_case(tmp_path, kind).request.packages[-1].startswith("secret-lib")


REQUIREMENTS = "tensorflow==2.15.1\nsecret-lib\n"
WITH_MAIN_INDEX = pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", f"{REQUIREMENTS}--index-url URL"),
        ("environment.yml", "dependencies: [tensorflow=2.15, pip: [secret-lib, '-i URL']]"),
        ("Pipfile", f'{PIPFILE}secret-lib = "*"\n[[source]]\nname = "pypi"\nurl = "URL"'),
        ("pyproject.toml", f'{STANDARD}[[tool.uv.index]]\nurl = "URL"'),
        ("pyproject.toml", f'{STANDARD}[[tool.poetry.source]]\nname = "lab"\nurl = "URL"'),
        ("pyproject.toml", f'{STANDARD}[[tool.pdm.source]]\nname = "pypi"\nurl = "URL"'),
    ],
    ids=["pip", "conda", "pipenv", "uv", "poetry", "pdm"],
)


@WITH_MAIN_INDEX
def test_an_index_in_place_of_the_public_one_must_be_the_users_own(tmp_path, monkeypatch, name, text):
    path = write(tmp_path / name, text.replace("URL", "https://ada:hunter22@lab.example/simple"))
    refusal = refusal_of(imported, path)
    assert "`UV_INDEX=https://lab.example/simple`" in refusal
    assert "hunter22" not in refusal
    monkeypatch.setenv("UV_INDEX", "https://lab.example/simple")
    assert imported(path).request.packages[-1].startswith("secret-lib")


@WITH_MAIN_INDEX
def test_a_file_may_name_the_public_index(tmp_path, name, text):
    for url in (default_index(), default_index().replace(".org", ".python.org")):
        result = imported(write(tmp_path / name, text.replace("URL", url)))
        assert result.request.packages[-1].startswith("secret-lib")
        assert result.unused_indexes == ()


def test_a_file_that_allows_no_index_is_refused_unless_it_has_no_name_to_look_up(tmp_path):
    assert "`--no-index`" in refusal_of(imported, write(tmp_path / "a.txt", f"{REQUIREMENTS}--no-index"))
    assert imported(write(tmp_path / "b.txt", "tensorflow==2.15.1\n--no-index")).request.packages == ()


def test_the_user_hears_of_an_extra_index_before_any_name_is_looked_up(cli, tmp_path, monkeypatch):
    def stop_at_the_first_lookup(*arguments):
        raise BadRequest("The lookups start here", hint="")

    monkeypatch.setattr("tfenv.importer.check_pins.relax_uninstallable_pins", stop_at_the_first_lookup)
    write(tmp_path / "requirements.txt", f"{REQUIREMENTS}--extra-index-url https://lab.example/simple")
    said = cli("init", "--from", ".", "--device", "cpu").stderr
    assert said.index("https://lab.example/simple, but tfenv does not look") < said.index("lookups start")


def test_a_private_conda_channel_is_named_and_a_mirror_is_not(tmp_path):
    channels = "[defaults, 'https://mirror.example/conda-forge/', 'https://lab.example/ours']"
    path = write(tmp_path / "environment.yml", f"channels: {channels}\ndependencies: [tensorflow=2.15, six]")
    assert [index.url for index in imported(path).unused_indexes] == ["https://lab.example/ours"]


def test_a_git_source_keeps_its_address(tmp_path):
    source = 'secret-lib = { git = "https://git.example/s", tag = "v1" }'
    write(tmp_path / "pyproject.toml", f"{STANDARD}[tool.uv.sources]\n{source}")
    assert imported(tmp_path).request.packages == ("six", "secret-lib @ git+https://git.example/s@v1")


def test_a_lock_with_groups_gives_its_default_ones(tmp_path):
    public_file = f"https://files.example/packages/ab/cd/{'0' * 60}/six-1.16-py3-none-any.whl"
    groups = "'default' in dependency_groups or 'dev' in dependency_groups"
    text = f"""
        lock-version = "1.0"
        default-groups = ["default"]
        [[packages]]
        name = "tensorflow"
        version = "2.15.1"
        [[packages]]
        name = "six"
        version = "1.16"
        marker = "os_name == 'nt' and ({groups}) and os_name != 'a'"
        wheels = [{{ url = "{public_file}" }}]
        [[packages]]
        name = "pytest"
        version = "8"
        marker = "'dev' in dependency_groups"
        [[packages]]
        name = "tool"
        vcs = {{ type = "git", url = "https://git.example/tool", commit-id = "abc" }}
    """
    packages = imported(write(tmp_path / "pylock.toml", text)).request.packages
    assert packages == (
        'six==1.16; os_name == "nt" and os_name != "a"',
        "tool @ git+https://git.example/tool@abc",
    )


def test_a_list_wins_over_the_lock_that_tfenv_made_from_it(cli, tmp_path):
    write(tmp_path / "requirements.txt", "tensorflow==2.15.1")
    shutil.copy(Path(__file__).parents[2] / "samples" / "v1-conda-lock.yml", tmp_path / "conda-lock.yml")
    assert "TensorFlow 2.15.1" in cli("plan", "--from", ".", "--device", "cpu").stdout


ODD_VALUES = st.sampled_from(
    [
        1,
        True,
        "",
        "x",
        "[",
        "a\0b",
        "http://[",
        "../..",
        [],
        ["x", 1],
        [{}],
        [[]],
        {},
        {"x": "y"},
        {"x": [{}]},
    ]
)
PLACES = st.sampled_from(
    [
        *("project", "project.name", "project.dependencies", "project.dynamic", "project.requires-python"),
        *("project.optional-dependencies", "dependency-groups", "build-system", "tool.poetry.dependencies"),
        *("tool.poetry.source", "tool.uv", "tool.uv.index", "tool.uv.index-url", "tool.uv.sources.x"),
        *("tool.uv.sources.x.path", "tool.uv.sources.x.git", "tool.uv.sources.x.workspace"),
        *("tool.uv.workspace.members", "tool.uv.dev-dependencies", "tool.tfenv.editable", "tool.tfenv.tf"),
    ]
)


@settings(max_examples=60)
@given(st.lists(st.tuples(PLACES, ODD_VALUES), max_size=3))
def test_no_pyproject_gives_a_traceback(tmp_path, changes):
    document = {"project": {"name": "a", "dependencies": ["x", "tensorflow==2.15.1"]}, "tool": {"tfenv": {}}}
    for place, value in changes:
        *parents, key = place.split(".")
        table = document
        for parent in parents:
            if not isinstance(table.get(parent), dict):
                table[parent] = {}
            table = table[parent]
        table[key] = json.loads(json.dumps(value))
    path = write(tmp_path / "pyproject.toml", tomlkit.dumps(document))
    with suppress(BadRequest):
        assert imported(path).request.local_packages == ()
    with suppress(BadRequest):
        project, _text = edit_project(
            read_project(path), ProjectEdit(add_packages=["six"], tensorflow="2.16")
        )
        assert ("six" in project.request.packages, project.request.tensorflow) == (True, "2.16")
