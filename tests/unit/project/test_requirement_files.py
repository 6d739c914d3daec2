from pathlib import Path

import pytest

from tests.unit.project.files import refusal_of, write
from tfenv.importer.requirement_files import read_requirement_file
from tfenv.importer.right_names import find_needed_program, find_right_name


def test_a_file_gives_its_packages_and_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UV_INDEX", "https://lab.example/simple")
    (tmp_path / "libs" / "a").mkdir(parents=True)
    wheel = write(tmp_path / "b-1.0-py3-none-any.whl", "")
    write(tmp_path / "lists" / "pins.txt", "tqdm==4.6\nunused==1")
    (tmp_path / "lists" / "base.txt").write_text("Six==1.16 \\\r\n  --hash=sha256:aa\r\n", encoding="utf-16")
    text = """
        # tools
        -r base.txt
        -c pins.txt
        -i https://lab.example/simple/
        --pre
        tqdm  # bars
        -e .[test]
        libs/a
        ./b-1.0-py3-none-any.whl
    """
    file = read_requirement_file(write(tmp_path / "lists" / "dev.txt", text))
    assert file.packages == ("six==1.16", "tqdm==4.6", f"b @ {wheel.as_uri()}")
    assert file.folders == (Path(".[test]"), Path("libs/a"))
    assert len(file.notes) == 2


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (
            "--extra-index-url https://me:hunter22@lab.example/s",
            "index https://lab.example/s, which is not in",
        ),
        ("-f ./wheels", "public index"),
        ("--no-index", "public index"),
        ("please install this", "cannot read it"),
        ("-r https://lab.example/more.txt", "only local files"),
        ("./gone-1.0-py3-none-any.whl", "not the file of a package"),
        ("six<1", "another line asks for six>=1"),
        ("<<<<<<< HEAD", "merge conflict at line 2"),
    ],
)
def test_a_line_that_cannot_be_followed_is_refused(tmp_path, line, said):
    refusal = refusal_of(read_requirement_file, write(tmp_path / "requirements.txt", f"six>=1\n{line}"))
    assert said in refusal
    assert "hunter22" not in refusal


@pytest.mark.parametrize(
    ("line", "conda", "requirement", "from_conda"),
    [
        ("SKLearn>=1", False, "scikit-learn>=1", False),
        ("cv2", False, "opencv-python", False),
        ("cv2>=4", True, "opencv>=4", True),
        ("GDAL==3.6.2", False, "gdal==3.6.2", True),
        ("ffmpeg", False, "ffmpeg", True),
        ("ffmpeg>=6; os_name != 'nt'", False, "ffmpeg>=6; os_name != 'nt'", True),
    ],
)
def test_a_wrong_name_gets_the_right_one(line, conda, requirement, from_conda):
    right = find_right_name(line, conda=conda)
    assert (right.requirement, right.from_conda) == (requirement, from_conda)


def test_other_names_are_left_alone():
    assert find_right_name("sklearn @ https://lab.example/s.zip") is None
    assert find_right_name("ffmpeg", conda=True) is None
    assert find_right_name("graphviz") is None
    assert find_needed_program("pydot>=1") == "graphviz"
