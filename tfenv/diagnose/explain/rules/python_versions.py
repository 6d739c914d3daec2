"""This module explains code that was written for another version of Python."""

import re

from packaging.specifiers import SpecifierSet

from tfenv.diagnose.explain.rules.advice import spell_command
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.failed_names import find_missing_member, find_missing_module
from tfenv.diagnose.explain.rules.versions import Setup
from tfenv.diagnose.explain.structure.model import Failure
from tfenv.matrix import load_matrix
from tfenv.matrix.import_names import is_standard_module
from tfenv.matrix.name_changes import pythons_with
from tfenv.matrix.versions import boundary_versions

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
    # A newer Python has more exact words for a typing mistake, and reads all of that syntax.
    is_newer_syntax = error.says("invalid syntax") and _NEWER_SYNTAX.search(frame.source)
    if frame.module or is_newer_syntax:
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
    options = []
    if setup.tensorflow:
        with_tensorflow = [
            python for python in fitting if python in matrix.pythons_of_series(setup.tensorflow)
        ]
        fitting = with_tensorflow or fitting
        options = ["--tf", str(setup.tensorflow)] if with_tensorflow else []
    # The nearest Python is the likeliest to run the rest of the code.
    python = fitting[-1] if is_removed else fitting[0]
    limit = boundary_versions(pythons)[0]
    values = {
        "change": f"Python {limit} {'removed' if is_removed else 'added'} `{name}`.",
        "installed": _describe_python(setup),
        "command": spell_command("tfenv", "create", *options, "--python", str(python)),
        "tensorflow_advice": "" if options else " Add `--tf` with the TensorFlow that the code needs.",
    }
    return Cause("python-mismatch", values)


def _describe_python(setup: Setup) -> str:
    return f" You have Python {setup.python}." if setup.python else ""
