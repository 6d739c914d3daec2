"""This module finds which Python a project asks for, in whichever of its files says so first."""

from dataclasses import replace

from packaging.version import Version

from tfenv.importer.dependency import Dependency
from tfenv.importer.evidence.clues import cite_line
from tfenv.importer.evidence.model import Evidence
from tfenv.importer.model import DependencyFile
from tfenv.importer.stated_versions import StatedVersions, allowed_versions, names_python
from tfenv.importer.syntax.common import next_release
from tfenv.matrix.versions import allows_series

_OWN_CHOICE = "it is the newest that fits this TensorFlow and the project's packages"


def add_stated_python(stated: StatedVersions, evidence: Evidence) -> StatedVersions:
    """Return the main file's versions, with the Python that another file mentions if that names none."""
    found = _find_python_line(evidence)
    if stated.python or found is None:
        return stated
    _file, line = found
    return replace(stated, mentioned_python=allowed_versions([line], keep_patch=False))


def explain_python(evidence: Evidence, stated: StatedVersions, chosen: Version) -> str:
    """Return the words that complete "Python 3.7: "."""
    found = _find_python_line(evidence)
    if found is None:
        return _OWN_CHOICE
    citation = cite_line(evidence, *found)
    allowed = stated.python or stated.mentioned_python
    if allows_series(allowed, chosen):
        allows_next = allows_series(allowed, next_release(chosen))
        return _OWN_CHOICE if allows_next else citation
    return f"{citation}, and this is the nearest that fits this TensorFlow and the project's packages"


def _find_python_line(evidence: Evidence) -> tuple[DependencyFile, Dependency] | None:
    for file in filter(None, (evidence.main_file, *evidence.other_files)):
        for line in file.dependencies:
            if names_python(line) and line.specifier and not line.dropped:
                return file, line
    return None
