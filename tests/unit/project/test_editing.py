from pathlib import Path

import pytest

from tests.unit.project.files import BUILD_SYSTEM, local_folders, pyproject, refusal_of, write, write_package
from tfenv.project.editing import ProjectEdit, edit_project
from tfenv.project.file import read_project
from tfenv.project.local_packages import read_local_package
from tfenv.request import Group

PYPROJECT = f"""\
# The lab's code
[project]
name = "lab"
version = "1.0"
requires-python = ">=3.10"
dependencies = [
    "tensorflow[and-cuda]==2.15.*",  # the cluster's
    # tables
    "pandas<2",  # old files
    "seaborn",
]

[dependency-groups]
dev = ["pytest", {{ include-group = "Doc_Tools" }}]
Doc_Tools = ["sphinx", "seaborn"]

[tool.tfenv]
python = "3.10"  # for now
conda-packages = ["gdal 3.6"]

{BUILD_SYSTEM}"""


def save_edit(project, **changes):
    """Make an edit, and check that the project it returns is what the saved file gives."""
    edited, text = edit_project(project, ProjectEdit(**changes))
    project.path.write_bytes(text.encode())
    assert read_project(project.path) == edited
    return edited


@pytest.mark.parametrize(
    ("changes", "replacements"),
    [
        ({}, {}),
        (
            {"add_packages": ["Pandas>=2", "six"]},
            {"pandas<2": "Pandas>=2", '"seaborn",\n': '"seaborn",\n    "six",\n'},
        ),
        ({"add_packages": ["furo"], "group": "doc-tools"}, {'"seaborn"]': '"seaborn", "furo"]'}),
        ({"add_conda_packages": ["gdal>=3.8", "ffmpeg"]}, {'"gdal 3.6"': '"gdal>=3.8", "ffmpeg"'}),
        ({"remove": ["Seaborn"]}, {'    "seaborn",\n': "", ', "seaborn"': ""}),
        ({"remove": ["seaborn"], "group": "doc_tools"}, {', "seaborn"': ""}),
        ({"replace_lines": {"seaborn": "seaborn>=1"}}, {"seaborn": "seaborn>=1"}),
        ({"remove": ["gdal"]}, {'"gdal 3.6"': ""}),
        ({"tensorflow": "2.16"}, {"2.15": "2.16"}),
        ({"python": "3.11"}, {'"3.10"': '"3.11"'}),
        ({"python": "3.9"}, {"3.10": "3.9"}),
    ],
    ids=str,
)
def test_an_edit_changes_nothing_else(tmp_path, changes, replacements):
    def as_notepad_saves(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    path = tmp_path / "pyproject.toml"
    path.write_bytes(as_notepad_saves(PYPROJECT).encode())
    expected = PYPROJECT
    for old, new in replacements.items():
        expected = expected.replace(old, new)
    save_edit(read_project(path), **changes)
    assert path.read_bytes().decode() == as_notepad_saves(expected)


def test_the_projects_own_fingerprint_is_that_of_the_new_text(tmp_path):
    project = read_project(write(tmp_path / "pyproject.toml", PYPROJECT))
    edited = save_edit(project, add_packages=["six"])
    assert edited.request.local_packages != project.request.local_packages
    assert edited.request.local_packages == (read_local_package(tmp_path, tmp_path),)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tfenv.toml", ""),
        ("tfenv.toml", "[groups]\nother = []"),
        ("pyproject.toml", "[tool.tfenv]"),
        ("pyproject.toml", "tool.tfenv.device = 'cpu'"),
        ("pyproject.toml", "[tool]\ntfenv = { device = 'cpu' }"),
        ("pyproject.toml", "[tool.ruff]\n[project]\nname = 'x'\n[tool.tfenv]\n[project.urls]\n[tool.mypy]"),
    ],
)
def test_everything_can_be_added_to_and_removed_from_any_file(tmp_path, name, text):
    local = read_local_package(write_package(tmp_path / "lib[2]", "lib") / "[]", tmp_path)
    project = read_project(write(tmp_path / name, text))
    project = save_edit(project, add_packages=["pytest"], group="Dev")
    project = save_edit(
        project,
        add_packages=["six"],
        add_conda_packages=["ffmpeg"],
        add_local_packages=[local],
        tensorflow="2.8",
    )
    request = project.request
    assert (request.packages, request.conda_packages, request.tensorflow) == (("six",), ("ffmpeg",), "2.8")
    assert request.local_packages == (local,)
    assert Group("dev", ("pytest",)) in request.groups

    request = save_edit(project, remove=["six", "ffmpeg", "lib", "pytest"]).request
    assert (
        request.packages
        == request.conda_packages
        == request.local_packages
        == request.groups[-1].packages
        == ()
    )


@pytest.mark.parametrize(
    ("line", "settings", "wanted", "new_line", "has_key"),
    [
        ("tensorflow>=2.15", "", "2.17", "tensorflow>=2.15", True),
        ("tensorflow>=2.15", "", "2.13", "tensorflow>=2.13", True),
        ("tensorflow>=2.15,<2.16", "", "2.17", "tensorflow==2.17.*", False),
        ("tensorflow-cpu==2.15.0", 'tf = "2.15"', "2.16.1", "tensorflow-cpu==2.16.1", True),
        ("tensorflow", "", "2.16", "tensorflow", True),
    ],
)
def test_tensorflow_changes_wherever_it_is_stated(tmp_path, line, settings, wanted, new_line, has_key):
    project = save_edit(pyproject(tmp_path, f'dependencies = ["{line}"]', settings), tensorflow=wanted)
    text = project.path.read_text(encoding="utf-8")
    assert project.request.tensorflow == wanted
    assert f'["{new_line}"]' in text
    assert ("\ntf = " in text) == has_key


def test_the_project_itself_can_be_removed_and_added_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = save_edit(read_project(write(tmp_path / "pyproject.toml", PYPROJECT)), remove=[str(tmp_path)])
    assert local_folders(project) == {}
    project = save_edit(project, add_local_packages=[read_local_package(Path(), tmp_path)])
    assert project.path.read_text(encoding="utf-8") == PYPROJECT
    project = save_edit(project, add_local_packages=[read_local_package(Path(".[test]"), tmp_path)])
    assert [package.extras for package in project.request.local_packages] == [("test",)]
    assert local_folders(save_edit(project, remove=["lab"])) == {}


def test_a_folder_that_is_gone_and_a_uv_source_can_be_removed(tmp_path):
    tables = "dependencies = ['lib']\n[tool.uv.sources]\nLib = { path = 'lib' }"
    project = save_edit(pyproject(tmp_path, tables, 'editable = ["../gone"]'), remove=["../gone/", "./lib"])
    assert local_folders(project) == {}
    assert "lib" not in project.path.read_text(encoding="utf-8").lower()


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"remove": ["seabron"]}, "Did you mean `seaborn`?"),
        ({"remove": ["numpy"]}, "pyproject.toml does not list numpy"),
        ({"remove": ["tensorflow"]}, "cannot be uninstalled"),
        ({"remove": ["pandas"], "group": "dev"}, "The group dev in pyproject.toml does not list pandas"),
        ({"remove": ["pandas"], "group": "tests"}, "Its groups are: dev, doc-tools."),
        ({"add_packages": ["six"], "group": "my tools"}, "not a valid name"),
        ({"add_packages": ["git+https://git.example/x"]}, "needs the name of its package"),
    ],
)
def test_a_wrong_edit_is_refused(tmp_path, changes, said):
    project = read_project(write(tmp_path / "pyproject.toml", PYPROJECT))
    assert said in refusal_of(edit_project, project, ProjectEdit(**changes))


def test_dynamic_dependencies_are_not_edited(tmp_path):
    project = pyproject(tmp_path, f'dynamic = ["dependencies"]\n{BUILD_SYSTEM}')
    assert "build supplies them" in refusal_of(edit_project, project, ProjectEdit(add_packages=["six"]))
    assert save_edit(project, add_packages=["six"], group="dev").request.groups == (Group("dev", ("six",)),)


@pytest.mark.parametrize("comma", ["", ","])
@pytest.mark.parametrize("after", ["", "  # why", "\n  # 'old',", "  # why\n\n# 'old'"])
@pytest.mark.parametrize("remove", [[], ["a"], ["b"], ["a", "b"]])
def test_a_list_in_any_layout_takes_new_lines_and_keeps_its_comment_lines(tmp_path, comma, after, remove):
    path = write(tmp_path / "tfenv.toml", f"packages = [\n  # first\n  'a',\n  'b'{comma}{after}\n]\n")
    edited = save_edit(read_project(path), remove=remove, add_packages=["c", "d"])
    assert edited.request.packages == tuple(name for name in "abcd" if name not in remove)
    assert '  "c",\n' in path.read_text()
    assert '  "d",\n]' in path.read_text()
    assert "# first" in path.read_text()
    assert ("# 'old'" in path.read_text()) == ("# 'old'" in after)


OLD_PYTHON, NEW_PYTHON = "six==1; python_version<'3.10'", "six==2; python_version>='3.10'"


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        (['six==3; python_version >= "3.10"'], (OLD_PYTHON, 'six==3; python_version >= "3.10"')),
        (["six==3"], ("six==3",)),
        (["six>=3", "six<4"], ("six>=3", "six<4")),
    ],
)
def test_a_line_with_a_marker_leaves_the_lines_for_other_machines(tmp_path, added, expected):
    project = pyproject(tmp_path, f"dependencies = {[OLD_PYTHON, NEW_PYTHON]}")
    assert save_edit(project, add_packages=added).request.packages == expected


def test_a_new_version_replaces_the_one_in_uvs_older_list(tmp_path):
    project = pyproject(tmp_path, "[tool.uv]\ndev-dependencies = ['pytest==7']")
    edited = save_edit(project, add_packages=["pytest==8"], group="dev")
    assert edited.request.groups == (Group("dev", ("pytest==8",)),)


def test_poetrys_list_is_never_hidden_by_a_new_one(tmp_path):
    project = pyproject(tmp_path, "[tool.poetry.dependencies]\npandas = '*'")
    assert "Poetry's own table" in refusal_of(save_edit, project, add_packages=["six"])


def test_a_group_cannot_take_the_name_of_a_list(tmp_path):
    project = read_project(write(tmp_path / "tfenv.toml", ""))
    assert "cannot be named gpus" in refusal_of(save_edit, project, add_packages=["six"], group="GPUs")


def test_a_folder_is_not_taken_for_the_conda_package_that_its_path_starts_with(tmp_path):
    write_package(tmp_path / "gdal" / "tools", "tools")
    path = write(tmp_path / "tfenv.toml", "conda-packages = ['gdal']\neditable = ['gdal/tools']")
    request = save_edit(read_project(path), remove=["gdal/tools"]).request
    assert (request.conda_packages, request.local_packages) == (("gdal",), ())


@pytest.mark.parametrize(
    ("old", "new"),
    [("[\n]", '[\n    "b",\n]'), ("['a']", "['a', \"b\"]"), ("[\n\t'a'\n]", "[\n\t'a',\n\t\"b\",\n]")],
)
def test_an_item_on_a_line_of_its_own_ends_in_a_comma(tmp_path, old, new):
    path = write(tmp_path / "tfenv.toml", f"packages = {old}\n")
    save_edit(read_project(path), add_packages=["b"])
    assert path.read_text() == f"packages = {new}\n"


@pytest.mark.parametrize(
    ("text", "advice"), [('packages = [\n"a"\n"b"\n]', "Put a comma"), ("gpus = []\ngpus = []", "twice")]
)
def test_a_mistake_of_merging_by_hand_is_named(tmp_path, text, advice):
    assert advice in refusal_of(read_project, write(tmp_path / "tfenv.toml", text))
