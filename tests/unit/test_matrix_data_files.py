"""The loader of `matrices/` and `recipes/`, and the table of TensorFlow's distribution names."""

from pathlib import Path

import pytest

from tfenv.errors import BadRequest
from tfenv.matrix import distributions, load_matrix
from tfenv.matrix.data_files import data_folders, read_data_file, read_data_files, read_shipped
from tfenv.util.paths import shipped_data_dir


def test_every_shipped_file_is_utf_8_and_of_this_format() -> None:
    files = read_data_files(shipped_data_dir(), "matrices/*.toml", "recipes/**/*.toml", hint="")
    assert len(files) > 20
    assert not any("format" in file.content for file in files)


def test_a_missing_shipped_file_asks_for_a_new_install() -> None:
    with pytest.raises(BadRequest, match="Cannot read") as refusal:
        read_shipped("recipes/missing.toml")
    assert refusal.value.hint == "Install tfenv again."


def test_a_teams_folder_comes_last(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(tmp_path))
    assert data_folders() == [shipped_data_dir(), tmp_path]


def test_a_teams_file_is_parsed_once_until_it_is_edited(tmp_path: Path) -> None:
    assert read_data_file(tmp_path, "own.toml", hint="") is None
    (tmp_path / "own.toml").write_text("format = 1\nvalue = 1", encoding="utf-16")
    first = read_data_file(tmp_path, "own.toml", hint="")
    assert first == (tmp_path / "own.toml", {"value": 1})
    assert read_data_file(tmp_path, "own.toml", hint="") is first
    (tmp_path / "own.toml").write_text("format = 2")
    with pytest.raises(BadRequest, match="has format 2"):
        read_data_file(tmp_path, "own.toml", hint="")


def test_every_distribution_that_tfenv_installs_is_in_the_table() -> None:
    assert all(distributions.is_tensorflow_wheel(row.distribution) for row in load_matrix().wheels)


def test_the_properties_of_distributions() -> None:
    assert distributions.interchangeable_names() == ["tensorflow", "tensorflow-cpu", "tensorflow-gpu"]
    assert not distributions.is_tensorflow_wheel("tensorflow-base")
    assert not distributions.is_tensorflow_wheel("tensorflow-text")
    assert distributions.is_cpu_only("tensorflow-mkl")
    assert not distributions.is_cpu_only("tensorflow-intel")
    assert distributions.always_has_cuda("tensorflow-gpu")
    assert not distributions.always_has_cuda("tensorflow")
