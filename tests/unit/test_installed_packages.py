"""Reading the records of pip and conda, whole or damaged."""

import json
import os
from pathlib import Path

import pytest
from packaging.version import Version

from tfenv.install.installed_packages import all_distributions_in, conda_packages, distributions_in

METADATA = """\
Name: My.Tool
Version: 1.0+local
Author: Ren\xe9
Requires-Dist: numpy>=1.20
Requires-Dist: dataclasses; python_version < "3.7"
Requires-Dist: pytest; extra == "test"
Requires-Dist: not a requirement

Requires-Dist: only-in-the-description
"""


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="latin-1")


def test_a_wheels_records_are_read(tmp_path):
    files = {
        "METADATA": METADATA,
        "INSTALLER": "uv\n",
        "RECORD": '"tool/a,b.py",,\n\n../tool,,\n',
        "direct_url.json": '{"url": "file:///tool"}',
    }
    write(tmp_path / "My_Tool-1.0.dist-info", files)
    (tool,) = distributions_in(tmp_path)
    assert (str(tool), tool.folder, tool.installer) == ("my-tool 1.0", tmp_path, "uv")
    assert tool.read_stated_version() == "1.0+local"
    assert [needed.name for needed in tool.requirements(Version("3.6.15"))] == ["numpy", "dataclasses"]
    assert [needed.name for needed in tool.requirements(Version("3.12.1"))] == ["numpy"]
    assert tool.read_files() == [tmp_path / "tool" / "a,b.py", tmp_path.parent / "tool"]
    assert tool.read_direct_url() == {"url": "file:///tool"}


def test_an_egg_info_is_read_as_a_folder_or_as_one_file(tmp_path):
    files = {
        "gast-0.3-py3.7.egg-info/PKG-INFO": "Version: 0.3.0\n",
        "gast-0.3-py3.7.egg-info/requires.txt": 'six\n\n[test]\npytest\n\n[:python_version<"3.8"]\nwrapt\n',
        "gast-0.3-py3.7.egg-info/installed-files.txt": "../gast.py\n",
        "old.egg-info": "Version: 2.0\n",
    }
    write(tmp_path, files)
    gast, old = all_distributions_in(tmp_path)
    assert [needed.name for needed in gast.requirements(Version("3.7"))] == ["six", "wrapt"]
    assert gast.read_files() == [tmp_path / "gast.py"]
    assert (gast.read_stated_version(), old.read_stated_version()) == ("0.3.0", "2.0")


def test_the_newest_copy_comes_first_and_leftovers_are_passed_over(tmp_path):
    for time, name in enumerate(["numpy-2.0", "numpy-1.26", "~umpy-1.20", "odd-latest"]):
        (tmp_path / f"{name}.dist-info").mkdir()
        os.utime(tmp_path / f"{name}.dist-info", (time, time))
    assert list(map(str, distributions_in(tmp_path))) == ["numpy 1.26", "numpy 2.0"]
    assert len(all_distributions_in(tmp_path)) == 4
    assert distributions_in(tmp_path / "absent") == []


@pytest.mark.parametrize("text", ["", "[1]", "\xff\xfe\0", '{"files": 1', "[" * 10_000], ids=range(5))
def test_damaged_records_count_as_absent(tmp_path, text):
    write(tmp_path / "tool-1.0.dist-info", {"METADATA": text, "direct_url.json": text})
    write(tmp_path / "conda-meta", {"lib-1.0-0.json": text})
    (tool,) = distributions_in(tmp_path)
    assert (tool.requirement_lines, tool.read_direct_url(), tool.installer) == ((), {}, "")
    assert tool.read_stated_version() == "1.0"
    assert conda_packages(tmp_path)["lib"].read_files() is None


def test_condas_records_are_read(tmp_path):
    record = json.dumps({"files": ["Lib\\numpy\\core.pyd"]})
    write(tmp_path / "conda-meta", {"numpy-base-1.26.4-py310_0.json": record, "other.json": "{}"})
    (package,) = conda_packages(tmp_path).values()
    assert (package.name, package.version, package.build) == ("numpy-base", "1.26.4", "py310_0")
    assert package.read_files() == ["Lib/numpy/core.pyd"]
