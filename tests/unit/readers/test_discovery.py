import os

import pytest

from tests.unit.readers.reading import read_all, read_file, summarize, write_files
from tfenv.errors import BadRequest
from tfenv.importer.readers.dispatch import MAX_SCRIPT_BYTES
from tfenv.importer.requirement_files import read_requirement_file

# In the order in which they are trusted.
PROJECT = {
    "poetry.lock": '[[package]]\nname = "a"\nversion = "1"\n',
    "requirements.txt": "a\n",
    "setup.py": "setup(\n  install_requires=['a'])\n",
    "requirements/gpu.txt": "a\n",
    "chapter/requirements.txt": "a\n",
    "docker/Dockerfile.gpu": "FROM python:3.7\nRUN pip install \\\n  a\n",
    ".github/workflows/conda.yml": "steps:\n- run: pip install a\n",
    "README.md": "Caf\xe9 needs\nTensorFlow 1.14.\n\n    pip install a\n",
    "docs/install.rst": "pip install a\n",
}
LEFT_OUT = {
    "pyproject.toml": "[build-system]\nrequires = []\n",
    "env_config.yaml": "backend: tensorflow\n",
    "docs/requirements.txt": "sphinx\n",
    "third_party/lab/requirements.txt": "a\n",
    "a/b/c/requirements.txt": "a\n",
    ".github/workflows/docs.yml": "steps:\n- run: pip install sphinx\n",
    "chapter/README.md": "It says nothing.\n",
}


def names(lists, folder):
    return [file.path.relative_to(folder).as_posix() for file in lists.files]


def test_a_folder_gives_every_file_that_says_something_best_first(tmp_path):
    write_files(tmp_path, PROJECT | LEFT_OUT)
    lists = read_all(tmp_path)
    assert names(lists, tmp_path) == list(PROJECT)
    assert lists.unreadable == ()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_saved_on_windows_give_the_same_lines(tmp_path, encoding):
    write_files(tmp_path / "a", PROJECT)
    saved = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in PROJECT.items()}
    write_files(tmp_path / "b", saved)
    plain, other = ([file.dependencies for file in read_all(tmp_path / name).files] for name in "ab")
    assert plain == other


def test_only_the_broken_list_that_would_have_decided_stops_the_import(tmp_path):
    broken = {
        "setup.py": "tensorflow(",
        "chapter/Pipfile": "[tensorflow",
        "README": "a" * (MAX_SCRIPT_BYTES + 1),
    }
    write_files(tmp_path, broken)
    assert {path for path, _reason in read_all(tmp_path).unreadable} == {tmp_path / name for name in broken}
    write_files(tmp_path, {"Pipfile": "[tensorflow"})
    with pytest.raises(BadRequest, match="not valid TOML"):
        read_all(tmp_path)
    write_files(tmp_path, {"requirements.txt": "tensorflow", "uv.lock": "[tensorflow"})
    assert names(read_all(tmp_path), tmp_path) == ["requirements.txt"]


def test_a_python_version_file_counts_with_or_without_a_list(tmp_path):
    write_files(tmp_path, {".python-version": "3.9.7\n"})
    assert [summarize(file) for file in read_all(tmp_path).files] == [["python==3.9"]]
    write_files(tmp_path, {"requirements.txt": "a\n"})
    assert [summarize(file) for file in read_all(tmp_path).files] == [["python==3.9", "a"]]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_an_included_link_out_of_the_folder_is_not_followed(tmp_path):
    write_files(tmp_path, {"lab/requirements.txt": "-r more.txt\na\n", "secret.txt": "hidden\n"})
    (tmp_path / "lab" / "more.txt").symlink_to(tmp_path / "secret.txt")
    assert summarize(read_all(tmp_path / "lab").files[0]) == ["--r more.txt", "a"]


def test_a_readme_does_not_install_the_project_from_the_index(tmp_path):
    write_files(
        tmp_path, {"setup.cfg": "[metadata]\nname = Tide_Gauge", "README.md": "pip install tide-gauge six"}
    )
    assert summarize(read_all(tmp_path).files[-1]) == ["-tide-gauge", "six"]


def test_a_list_can_be_named_like_a_page(tmp_path):
    assert summarize(read_file(tmp_path, "install.txt", "a==1\nb\n")) == ["a==1", "b"]


@pytest.mark.parametrize("name", ["Dockerfile", "README.md", "tox.ini"])
def test_add_takes_only_a_requirements_file(tmp_path, name):
    write_files(tmp_path, {name: "six\n"})
    with pytest.raises(BadRequest, match="not a requirements file"):
        read_requirement_file(tmp_path / name)
