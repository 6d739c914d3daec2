"""This module works out the tests in a setup.py. A test of the system or of Python becomes a marker."""

import ast
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tfenv.importer.readers.setup_py.values import Condition, is_known, join_markers
from tfenv.importer.syntax.common import UNKNOWN_TEXT


@dataclass(frozen=True)
class MarkerVariable:
    """A fact about the machine that a marker can test, such as `sys_platform`."""

    name: str


PYTHON_VERSION = MarkerVariable("python_version")

# The values in a plain `pip install`, which gives the script no options and sets no variables for it.
WELL_KNOWN_VALUES: dict[str, Any] = {
    "__name__": "__main__",
    "os.environ": {},
    "os.name": MarkerVariable("os_name"),
    "platform.machine": MarkerVariable("platform_machine"),
    "platform.system": MarkerVariable("platform_system"),
    "six.PY2": False,
    "six.PY3": True,
    "sys.argv": ("setup.py", "install"),
    "sys.platform": MarkerVariable("sys_platform"),
    "sys.version_info": PYTHON_VERSION,
    "sys.version_info.major": 3,
}

# For each comparison: its function, its sign in a marker, and the sign of its opposite.
_COMPARISONS: dict[type[ast.cmpop], tuple[Callable[[Any, Any], Any], str, str]] = {
    ast.Eq: (operator.eq, "==", "!="),
    ast.NotEq: (operator.ne, "!=", "=="),
    ast.Is: (operator.eq, "==", "!="),
    ast.IsNot: (operator.ne, "!=", "=="),
    ast.Lt: (operator.lt, "<", ">="),
    ast.LtE: (operator.le, "<=", ">"),
    ast.Gt: (operator.gt, ">", "<="),
    ast.GtE: (operator.ge, ">=", "<"),
    ast.In: (lambda item, items: item in items, "in", "not in"),
    ast.NotIn: (lambda item, items: item not in items, "not in", "in"),
}


def as_truth(value: Any) -> bool | Condition:
    """Return whether a value counts as true, or a `Condition` if it may go either way."""
    if isinstance(value, Condition):
        return value
    return bool(value) if is_known(value) and value != UNKNOWN_TEXT else Condition()


def negate(value: Any) -> bool | Condition:
    """Return the result of `not value`."""
    truth = as_truth(value)
    return Condition(truth.if_false, truth.if_true) if isinstance(truth, Condition) else not truth


def combine(values: Sequence[Any], *, needs_all: bool) -> Any:
    """Return the result of joining these values with `and`, or with `or`."""
    conditions = []
    for value in values:
        truth = as_truth(value)
        if isinstance(truth, Condition):
            conditions.append(truth)
        elif truth is not needs_all:
            return truth if conditions else value
    if not conditions:
        return values[-1]
    if not all(condition.if_true for condition in conditions):
        return Condition()
    joint, opposite_joint = ("and", "or") if needs_all else ("or", "and")
    return Condition(
        join_markers(*(condition.if_true for condition in conditions), operator=joint),
        join_markers(*(condition.if_false for condition in conditions), operator=opposite_joint),
    )


def compare(left: Any, comparison: ast.cmpop, right: Any) -> bool | Condition:
    """Return the result of one comparison."""
    function, sign, opposite = _COMPARISONS[type(comparison)]
    if is_known(left) and is_known(right):
        return bool(function(left, right))
    if isinstance(right, MarkerVariable) and isinstance(left, str):
        return Condition(f"{left!r} {sign} {right.name}", f"{left!r} {opposite} {right.name}")
    if not isinstance(left, MarkerVariable) or not is_known(right):
        return Condition()
    if left == PYTHON_VERSION and isinstance(right, tuple):
        right = ".".join(map(str, right[:2]))
    elif isinstance(right, tuple):
        right = " ".join(map(str, right))  # a marker's `in` looks for a part of a string
    return Condition(f"{left.name} {sign} {str(right)!r}", f"{left.name} {opposite} {str(right)!r}")


def starts_with(variable: MarkerVariable, prefix: str) -> Condition:
    """Return the result of a test such as `sys.platform.startswith("win")`."""
    if variable.name == "sys_platform" and prefix == "win":
        prefix = "win32"  # `darwin` has `win` in it too
    return Condition(f"{prefix!r} in {variable.name}", f"{prefix!r} not in {variable.name}")
