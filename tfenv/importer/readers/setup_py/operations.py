"""This module works out the operators, methods and library functions that a setup.py builds lists with.

Each function raises one of `CANNOT_BE_KNOWN` if it cannot tell the result.
"""

import ast
import re
from typing import Any

from tfenv.importer.readers.setup_py.conditions import PYTHON_VERSION, MarkerVariable, starts_with
from tfenv.importer.readers.setup_py.values import FileContent, Unknown, as_text, is_known

CANNOT_BE_KNOWN = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)
CHANGING_METHODS = frozenset({"add", "append", "extend", "insert", "remove", "update"})

_TEXT_METHODS = frozenset(
    {"endswith", "lower", "lstrip", "partition", "replace", "rstrip", "split", "splitlines", "startswith"}
    | {"strip", "upper"}
)
_READING_METHODS = frozenset({"open", "read_text", "read_bytes"})
_PATH_FUNCTIONS = frozenset({"abspath", "join", "joinpath", "normpath", "realpath", "Path", "PurePath"})
_COPYING_FUNCTIONS = frozenset({"copy", "deepcopy", "frozenset", "list", "set", "sorted", "tuple"})
_REQUIREMENTS_FILE = re.compile(r"[^\n]*req[^\n]*\.(?:txt|in|pip)", re.IGNORECASE)
# A width such as that of `{:999999999}`, or one taken from an argument, could fill the memory.
_WIDE_FIELD = re.compile(r"\{[^{}]*:[^{}]*(?:\d{3}|\{)|%(?:\([^()]*\))?[-+ #.\d]*(?:\d{3}|\*)")
_MAX_TEXT_CHARACTERS = 20_000
_MAX_PART_CHARACTERS = 200  # of a template, a separator, an argument or the name of a file


def apply_operator(operator: ast.operator, left: Any, right: Any) -> Any:
    """Return the result of `+`, `|`, `%` on a string, or `/` on a path."""
    if isinstance(operator, ast.Div):
        return f"{as_text(left)}/{as_text(right)}"
    if isinstance(operator, ast.Mod) and isinstance(left, str):
        if isinstance(right, dict):
            return _as_template(left) % {key: as_text(value) for key, value in right.items()}
        values = right if isinstance(right, tuple) else (right,)
        return _as_template(left) % tuple(value if is_known(value) else as_text(value) for value in values)
    if isinstance(operator, ast.BitOr) and isinstance(left, dict):
        return left | right
    if not isinstance(operator, (ast.Add, ast.BitOr)):
        raise TypeError(operator)
    if isinstance(left, str) or isinstance(right, str):
        return as_text(left) + as_text(right)
    return (*as_items(left), *as_items(right))


def as_items(value: Any) -> tuple[Any, ...]:
    """Return what a loop over a value would see. A value that is not known stands for all its items."""
    return tuple(value) if isinstance(value, (tuple, dict)) else (value,)


def get_item(container: Any, key: Any) -> Any:
    """Return the result of `container[key]`."""
    if isinstance(container, FileContent):
        return container
    if container == PYTHON_VERSION:
        if key in (0, slice(1), slice(0, 1)):
            return (3,)[key]
        if isinstance(key, slice):
            return container
    return container[key]


def call_method(owner: Any, name: str, arguments: list[Any], keywords: dict[str, Any], line: int) -> Any:
    """Return the result of a method that changes nothing."""
    if isinstance(owner, FileContent) or name == "copy":
        return owner
    if isinstance(owner, MarkerVariable) and name == "startswith":
        return starts_with(owner, arguments[0])
    if isinstance(owner, dict) and name in ("get", "pop"):
        return owner.get(*arguments)
    if isinstance(owner, dict) and name in ("items", "keys", "values"):
        return tuple(getattr(owner, name)())
    if isinstance(owner, str):
        return _call_text_method(owner, name, arguments, keywords, line)
    raise TypeError(name)


def call_changing_method(owner: Any, method: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    """Return what a list, a set or a dict holds after one of the methods that change it."""
    if isinstance(owner, dict):
        return owner | dict(*arguments, **keywords)
    items = as_items(owner)
    if method == "remove":
        return tuple(item for item in items if item != arguments[0])
    if method in ("extend", "update"):
        return (*items, *as_items(arguments[0]))
    return (*items, arguments[-1])


def call_library(name: str, arguments: list[Any], keywords: dict[str, Any], line: int) -> Any:
    """Return the result of a function that the script does not define, given the last part of its name."""
    if name in ("dict", "OrderedDict"):
        return dict(*arguments, **keywords)
    if name == "getenv":
        return arguments[1] if len(arguments) > 1 else keywords.get("default")
    if name in _PATH_FUNCTIONS:
        return "/".join(map(as_text, arguments))
    if name in _COPYING_FUNCTIONS:
        return arguments[0] if arguments else ()
    if name in ("chain", "from_iterable", "sum"):
        lists = arguments if name == "chain" else as_items(arguments[0])
        return tuple(item for items in lists for item in as_items(items))
    if name in ("str", "dedent") and isinstance(arguments[0], str):
        return arguments[0]
    if name == "bool" and is_known(arguments[0]):
        return bool(arguments[0])
    return _find_file(name, [*arguments, *keywords.values()], line)


def is_requirements_file(value: Any) -> bool:
    """Tell whether a value is a path such as `requirements/base.txt`."""
    is_short_text = isinstance(value, str) and len(value) <= _MAX_PART_CHARACTERS
    return is_short_text and _REQUIREMENTS_FILE.fullmatch(value) is not None


def _find_file(function_name: str, arguments: list[Any], line: int) -> FileContent:
    """Return the file that a call such as `open(path)` or `parse_requirements("requirements.txt")` reads."""
    if function_name in ("exists", "isfile", "len"):
        raise TypeError(function_name)
    for argument in arguments:
        if isinstance(argument, FileContent):
            return argument
        if is_requirements_file(argument) or (function_name == "open" and isinstance(argument, str)):
            return FileContent(argument, line)
    raise TypeError(function_name)


def _call_text_method(text: str, name: str, arguments: list[Any], keywords: dict[str, Any], line: int) -> Any:
    if name in _READING_METHODS:
        return FileContent(text, line)
    if name == "joinpath":
        return "/".join(map(as_text, (text, *arguments)))
    if name in ("resolve", "absolute"):
        return text
    if name == "format":
        named = {key: as_text(value) for key, value in keywords.items()}
        return _as_template(text).format(*map(as_text, arguments), **named)
    if name == "join" and len(text) <= _MAX_PART_CHARACTERS and not isinstance(arguments[0], Unknown):
        return text.join(map(as_text, as_items(arguments[0])))
    if name not in _TEXT_METHODS or any(len(as_text(one)) > _MAX_PART_CHARACTERS for one in arguments):
        raise ValueError(name)
    result = getattr(_check_length(text), name)(*arguments)
    return tuple(result) if isinstance(result, list) else result


def _as_template(text: str) -> str:
    if len(text) > _MAX_PART_CHARACTERS or _WIDE_FIELD.search(text):
        raise ValueError(text)
    return text


def _check_length(text: str) -> str:
    if len(text) > _MAX_TEXT_CHARACTERS:
        raise ValueError(text)
    return text
