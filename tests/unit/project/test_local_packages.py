from pathlib import Path

import pytest

from tests.unit.project.files import local_folders, pyproject, refusal_of, write, write_package
from tfenv.project.file import read_project
from tfenv.project.local_packages import read_local_package

STATIC = {
    "pyproject.toml": """
        [project]
        name = "Lab_Tools"
        version = "1.0"
        dependencies = ["six", "tqdm>=4"]
        optional-dependencies = { test = ["pytest"] }
        scripts = { lab = "lab:main" }
        [tool.ruff]
        line-length = 100
    """,
    "setup.py": "setup(ext_modules=[fast])",
}
SETUP_CFG = {
    "setup.py": "import setuptools; setuptools.setup()",
    "setup.cfg": """
        [metadata]
        name = Lab_Tools
        version = 1.0
        [options]
        install_requires =
            six
        [options.entry_points]
        console_scripts = lab = lab:main
        [flake8]
        max-line-length = 100
    """,
}
SETUP_PY = {
    "setup.py": """
        raise SystemExit("this must never run")
        setup(name="Lab_Tools", version="1.0", install_requires=open("requirements.txt").read())
    """,
    "requirements.txt": "six\n",
}
DYNAMIC = {
    "pyproject.toml": """
        [project]
        name = "Lab_Tools"
        version = "1.0"
        dynamic = ["dependencies"]
        [tool.setuptools.dynamic]
        dependencies = { file = ["lists/base.in"] }
    """,
    "lists/base.in": "six\n",
}
POETRY = {
    "pyproject.toml": """
        [tool.poetry]
        name = "Lab_Tools"
        version = "1.0"
        dependencies = { six = "*" }
    """
}
KINDS = pytest.mark.parametrize(
    "files", [STATIC, SETUP_CFG, SETUP_PY, DYNAMIC, POETRY], ids=["static", "cfg", "py", "dynamic", "poetry"]
)


def read_changed(folder, files, old="", new=""):
    for name, text in files.items():
        path = write(folder / name, text)
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    return read_local_package(folder, None)


@KINDS
def test_the_fingerprint_follows_only_what_must_be_locked(tmp_path, files):
    original = read_changed(tmp_path, files)
    assert original.name == "lab-tools"
    for old, new in [("\n", "\r\n"), ("1.0", "1.1"), ("100", "88"), ("fast", "faster")]:
        assert read_changed(tmp_path, files, old, new) == original
    for old, new in [("six", "attrs"), ("Lab_Tools", "other")]:
        assert read_changed(tmp_path, files, old, new).fingerprint != original.fingerprint


@pytest.mark.parametrize(("files", "old"), [(STATIC, "pytest"), (STATIC, "main"), (SETUP_CFG, "main")])
def test_extras_and_scripts_change_the_fingerprint(tmp_path, files, old):
    assert read_changed(tmp_path, files).fingerprint != read_changed(tmp_path, files, old, "new").fingerprint


def test_a_fingerprint_stays_the_same_between_releases_of_tfenv(tmp_path):
    """Locks store it, so a change here would make them all out of date."""
    assert read_changed(tmp_path / "a", STATIC).fingerprint == "f370066101e4518a"
    assert read_changed(tmp_path / "b", SETUP_PY).fingerprint == "54287dcecdd82df1"


@pytest.mark.parametrize(
    ("typed", "path", "extras"),
    [(".", "libs/a", ()), (".[Test, docs]", "libs/a", ("docs", "test")), ("../../../b", "../b", ())],
)
def test_the_path_starts_from_the_project(tmp_path, monkeypatch, typed, path, extras):
    write_package(tmp_path / "b", "b")
    monkeypatch.chdir(write_package(tmp_path / "lab" / "libs" / "a", "a"))
    package = read_local_package(Path(typed), tmp_path / "lab")
    assert (package.path, package.extras) == (path, extras)
    assert read_local_package(Path(typed), None).path == (tmp_path / "lab" / path).resolve().as_posix()


@pytest.mark.parametrize(
    ("name", "said"),
    [("gone", "does not exist"), ("pyproject.toml", "is a file"), (".", "not a Python package")],
)
def test_a_folder_that_is_no_package_is_refused(tmp_path, name, said):
    write(tmp_path / "pyproject.toml", "[tool.ruff]\n")
    assert said in refusal_of(read_local_package, tmp_path / name, None)


def test_a_local_name_leaves_the_lists_and_brings_its_own_local_packages(tmp_path):
    write_package(tmp_path / "libs" / "b", "b")
    sources = 'b = { path = "../b" }\nc = { git = "https://git.example/c", tag = "v1" }'
    write_package(tmp_path / "libs" / "a", "a", f'dependencies = ["b", "c"]\n[tool.uv.sources]\n{sources}')
    text = "packages = ['A[fast]', 'six']\neditable = ['.\\libs\\a\\']\n[groups]\nDev = ['b', 'pytest']"
    project = read_project(write(tmp_path / "tfenv.toml", text))
    assert local_folders(project) == {"libs/a": "a", "libs/b": "b"}
    assert project.request.local_packages[0].extras == ("fast",)
    assert project.request.packages == ("six", "c @ git+https://git.example/c@v1")
    assert [(group.name, group.packages) for group in project.request.groups] == [("dev", ("pytest",))]


def test_a_missing_folder_does_not_stop_the_project_from_opening(tmp_path):
    (package,) = read_project(write(tmp_path / "tfenv.toml", 'editable = ["gone"]')).request.local_packages
    assert (package.path, package.fingerprint) == ("gone", "")


def test_the_fingerprint_follows_included_lists_and_no_other_text_file(tmp_path):
    files = {
        "setup.py": "setup(name='lab', data=['README.txt', 'words.txt'], needs=read('lists/all.txt'))",
        "README.txt": "Hello",
        "words.txt": "\0 is not text",
        "lists/all.txt": "-r base.txt",
        "lists/base.txt": "six\n-r all.txt",
    }
    original = read_changed(tmp_path, files)
    assert read_changed(tmp_path, files, "Hello", "Welcome") == original
    assert read_changed(tmp_path, files, "six", "attrs") != original


def test_a_folder_that_only_a_group_needs_is_for_that_group_with_all_that_it_brings(tmp_path):
    sources = 'b.path = "../b"\nc.git = "https://git.example/c"'
    write_package(tmp_path / "a", "a", f'dependencies = ["b", "c"]\n[tool.uv.sources]\n{sources}')
    write_package(tmp_path / "b", "b")
    write_package(tmp_path / "d", "d", 'dependencies = ["b"]')
    tables = "[dependency-groups]\ndocs = ['a']\n[tool.uv.sources]\na.path = 'a'"

    request = pyproject(tmp_path, tables).request
    assert {local.name: local.groups for local in request.local_packages} == {"a": ("docs",), "b": ("docs",)}
    assert (request.packages, request.groups[0].packages) == ((), ("c @ git+https://git.example/c",))

    request = pyproject(tmp_path, tables, settings="editable = ['d']").request
    assert {local.name: local.groups for local in request.local_packages} == {
        "a": ("docs",),
        "b": (),
        "d": (),
    }


def test_poetrys_path_for_a_standard_dependency_is_a_local_package(tmp_path):
    write_package(tmp_path / "a", "a")
    project = pyproject(tmp_path, "dependencies = ['a']\n[tool.poetry.dependencies]\na.path = 'a'")
    assert (local_folders(project), project.request.packages) == ({"a": "a"}, ())
