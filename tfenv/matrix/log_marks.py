"""This module reads `matrices/log-marks.toml`: words that only some releases print."""

import re
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from tfenv.matrix.data_files import read_shipped


def list_marked_versions(library: str, log: str) -> Iterator[SpecifierSet]:
    """Yield a range of the library's versions for each of its marks that a log has."""
    for mark in read_shipped("matrices/log-marks.toml")["mark"]:
        if mark["library"] == library and re.search(mark["pattern"], log):
            yield SpecifierSet(mark["versions"])
