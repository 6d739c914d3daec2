"""This module recognises guards: the code with which a project handles several releases of a package."""

import ast
import re
from collections.abc import Callable, Sequence

VERSION_WORDS = frozenset({"__version__", "VERSION", "hasattr"})
_CATCHING_FUNCTIONS = ("suppress", "raises", "assertRaises")
# Every guard has one of these words, a name that `TEST_NAME` fits, or a variable that holds a version.
GUARD_WORDS = VERSION_WORDS | {"getattr", "except", *_CATCHING_FUNCTIONS}

_PACKAGE = r"(?:tf|tensorflow|keras|np|numpy|scipy|pil|pillow)"
# `IS_TF2`, `tf_version`, `keras_3`, `is_tf_available` and `HAS_KERAS`, but not `resnet_version`.
TEST_NAME = re.compile(
    rf"""(?<![a-z0-9])(?:
        (?:tf|tensorflow|keras)_?v?[123]\d*x?
        | {_PACKAGE}_?(?:version\w*|ver|major|minor|available|installed|is_v?\d+|[lg][te]_?\d+)
        | (?:has|have|new|old|legacy)_{_PACKAGE}
        | is_(?:tensorflow|tf_keras)
        | type_checking
    )(?![a-z0-9])""",
    re.IGNORECASE | re.VERBOSE,
)

_ERRORS_OF_A_MISSING_NAME = frozenset(
    {"ImportError", "ModuleNotFoundError", "AttributeError", "Exception", "BaseException"}
)


class ReleaseTests:
    """A judge of whether a condition asks which release is installed. It serves one file."""

    def __init__(self, is_alias: Callable[[str], bool]) -> None:
        self._is_alias = is_alias
        self._variables: set[str] = set()  # those that hold a version, or the answer to such a test

    def note_assignment(self, targets: Sequence[ast.expr], value: ast.expr) -> None:
        """Remember the variables of an assignment such as `major = int(tf.__version__[0])`."""
        if self._reads_version(value):
            for target in targets:
                parts = target.elts if isinstance(target, ast.Tuple) else [target]
                self._variables.update(part.id for part in parts if isinstance(part, ast.Name))

    def is_test(self, condition: ast.expr) -> bool:
        for node in ast.walk(condition):
            name = _last_name(node)
            if not name:
                continue
            if name == "getattr" or self._is_version_name(name):
                return True
            # `tf1` may be an alias of tensorflow.compat.v1, and then it is no test.
            if TEST_NAME.search(name) and not self._is_alias(name):
                return True
        return False

    def _reads_version(self, value: ast.AST) -> bool:
        """Tell whether a value is made from a version, and is not some object that was merely given one."""
        if self._is_version_name(_last_name(value)):
            return True
        if isinstance(value, ast.Dict | ast.JoinedStr | ast.keyword | ast.Lambda):
            return False
        return any(self._reads_version(child) for child in ast.iter_child_nodes(value))

    def _is_version_name(self, name: str) -> bool:
        return name in VERSION_WORDS or name in self._variables


def catches_missing_name(handler: ast.ExceptHandler) -> bool:
    """Tell whether an `except` catches the error of a module or an attribute that does not exist."""
    return handler.type is None or _names_such_an_error(handler.type)


def suppresses_missing_name(item: ast.withitem) -> bool:
    """Tell whether a `with` is like `contextlib.suppress(ImportError)`."""
    call = item.context_expr
    if not isinstance(call, ast.Call) or _last_name(call.func) not in _CATCHING_FUNCTIONS:
        return False
    return any(_names_such_an_error(argument) for argument in call.args)


def is_main_test(condition: ast.expr) -> bool:
    """Tell whether a condition is `__name__ == "__main__"`."""
    if not isinstance(condition, ast.Compare) or isinstance(condition.ops[0], ast.NotEq):
        return False
    return "__name__" in (_last_name(condition.left), _last_name(condition.comparators[0]))


def _names_such_an_error(expression: ast.expr) -> bool:
    return any(_last_name(node) in _ERRORS_OF_A_MISSING_NAME for node in ast.walk(expression))


def _last_name(node: ast.AST) -> str:
    """Return a variable's name, or the last part of a dotted name, or "" for anything else."""
    if isinstance(node, ast.Name):
        return node.id
    return node.attr if isinstance(node, ast.Attribute) else ""
