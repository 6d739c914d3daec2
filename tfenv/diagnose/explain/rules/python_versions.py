"""This module explains code that was written for another version of Python."""

import re

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.diagnose.explain.rules.advice import spell_command
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.failed_names import find_missing_member, find_missing_module
from tfenv.diagnose.explain.rules.versions import Setup
from tfenv.diagnose.explain.structure.model import Failure
from tfenv.diagnose.wording import describe_allowed_versions
from tfenv.matrix import load_matrix
from tfenv.matrix.import_names import is_standard_module
from tfenv.matrix.name_changes import pythons_with

_PYTHON_2_STATEMENT = re.compile(
    r"""
        (?:print|exec)\ ['\w]
      | except\ [\w.]+,\ \w+:  |  raise\ \w+,
      | def\ \w+\((?:\w+,\ )*\(  |  .*lambda\ \(      # a tuple as a parameter
    """,
    re.VERBOSE,
)
_NEWER_SYNTAX = re.compile(
    r"""
        \bf'  |  :=  |  ^match\s  |  \bfile=sys\.
      | \)\ ?->  |  \w:\ ?[A-Za-z][\w.\[\], ]{0,80}[=,)]    # type hints
      | \*,\s  |  \[\*\w  |  \{\*\*                         # keyword-only parameters, and unpacking
    """,
    re.VERBOSE,
)


def explain_other_python(error: Failure, setup: Setup) -> Cause | None:
    """Return the cause if the error is about a name or a syntax that only other Pythons have."""
    name = find_missing_module(error) or ".".join(find_missing_member(error))
    pythons = pythons_with(name)
    if pythons:
        return _report_name(name, pythons, setup)
    frame = error.innermost_frame
    if frame and frame.module and error.says("cannot import name") and _imports_from_python(frame.source):
        return Cause("python-mismatch/syntax", {"installed": _describe_python(setup)})
    if error.kind not in ("SyntaxError", "TabError") or not error.frames:
        return None
    frame = error.frames[-1]
    if frame.source.startswith(("pip ", "python ", "conda ")):
        return Cause("not-environment/usage")  # a command for the shell was typed into Python
    if _PYTHON_2_STATEMENT.match(frame.source):
        return Cause("python-mismatch/python-2")
    if frame.module or _NEWER_SYNTAX.search(frame.source):
        return Cause("python-mismatch/syntax", {"installed": _describe_python(setup)})
    return None


def _imports_from_python(source: str) -> bool:
    return source.startswith("from ") and is_standard_module(source.split()[1])


def _report_name(name: str, pythons: SpecifierSet, setup: Setup) -> Cause | None:
    if setup.python and setup.python in pythons:
        return None
    matrix = load_matrix()
    fitting = sorted(pythons.filter(matrix.all_pythons))
    if not fitting:
        return Cause("python-mismatch/python-2")
    is_removed = fitting[-1] < max(matrix.all_pythons)
    python = fitting[-1] if is_removed else fitting[0]
    keeps_tensorflow = len(setup.tensorflows) == 1 and _has_wheel(setup.tensorflows[0], python)
    series = ["--tf", str(setup.tensorflows[0])] if keeps_tensorflow else []
    values = {
        "name": f"`{name}`",
        "having": describe_allowed_versions(pythons, None),
        "installed": _describe_python(setup),
        "command": spell_command("tfenv", "create", *series, "--python", str(python)),
    }
    return Cause("python-mismatch", values)


def _has_wheel(series: Version, python: Version) -> bool:
    matrix = load_matrix()
    patches = [version for version in matrix.versions if version.release[:2] == series.release]
    return any(python in matrix.pythons(patch, "linux-64") for patch in patches)


def _describe_python(setup: Setup) -> str:
    return f" You have Python {setup.python}." if setup.python else ""
