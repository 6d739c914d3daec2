"""The rules that choose a source package's tools, and that repair its requirements."""

from datetime import date

import pytest
from packaging.version import Version

from tfenv.lock.building.metadata import repair_requirement
from tfenv.lock.building.tool_choice import list_tool_days
from tfenv.network.index_pages import IndexFile


@pytest.mark.parametrize(
    ("published", "python", "days"),
    [
        (date(2021, 10, 6), "3.9", [date(2021, 10, 6), None]),
        (date(2011, 1, 13), "3.7", [date(2019, 12, 1), None]),
        (date(2021, 1, 20), "3.11", [date(2022, 12, 1), date(2021, 1, 20), None]),
        (None, "3.7", [None]),
    ],
)
def test_the_tools_are_of_the_packages_day_unless_the_python_is_newer(published, python, days):
    assert list_tool_days(published, Version(python)) == days


@pytest.mark.parametrize(
    ("line", "repaired"),
    [
        ("six (>=1.0)", "six (>=1.0)"),
        ("opencv-python (>=3.) ; extra == 'all'", "opencv-python>=3; extra == 'all'"),
        ("torch[gpu]>=1.8.*,!=1.9.*", "torch[gpu]>=1.8,!=1.9.*"),
        ("numpy>=1.14<2", "numpy>=1.14,<2"),
        ("pytz (>dev)", "pytz"),
        ("six~=1", "six"),
        ("six; nonsense", None),
    ],
)
def test_a_requirement_is_repaired_as_little_as_it_needs(line, repaired):
    assert repair_requirement(line) == repaired


@pytest.mark.parametrize(
    ("filename", "version"),
    [
        ("absl-py-0.9.0.tar.gz", "0.9.0"),
        ("regex-2017.04.05.tar.gz", "2017.4.5"),
        ("nltk-3.4.zip", "3.4"),
        ("py-3to2-1.1.tar.bz2", "1.1"),
        ("lab-2-0.5.tar.gz", "0.5"),
        ("lab-1.0-1.tar.gz", "1.0.post1"),
        ("PyYAML-5.1-cp37-cp37m-win32.whl", "5.1"),
        ("PyYAML-3.10.win32-py2.5.exe", None),
    ],
)
def test_a_files_name_gives_its_version(filename, version):
    assert IndexFile(filename, "").version == (version and Version(version))
