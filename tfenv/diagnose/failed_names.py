"""This module works out which module, attribute or keyword argument a traceback says is missing."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfenv.diagnose.tracebacks import Traceback
from tfenv.errors import BadRequest
from tfenv.util.text import read_text

_MISSING_MODULE = re.compile(r"No module named '(?P<module>[\w.]+)'")
_MISSING_MEMBERS = (
    re.compile(r"cannot import name '(?P<member>\w+)'(?: from '(?P<module>[\w.]+)')?"),
    re.compile(r"(?:module '(?P<module>[\w.]+)' )?has no attribute '(?P<member>\w+)'"),
    re.compile(r"`np\.(?P<member>\w+)` was removed in the (?P<module>NumPy)"),
)
# Python and each generation of Keras have their own words for this.
_UNKNOWN_KEYWORD = re.compile(
    r"unexpected keyword|keyword argument|argument\(s\) not recognized", re.IGNORECASE
)
# An error names a module by its place in the package. These give the name under which people import it.
_PUBLIC_NAMES = (
    (r"^NumPy$", "numpy"),
    (r"^tensorflow_core\b", "tensorflow"),
    (r"^(?:tensorflow\.python\.)?keras\.(?:api\.)?(?:_v[12]|_tf_keras)\.keras\b", "tensorflow.keras"),
    (r"^tensorflow\._api\.v[12]\b", "tensorflow"),
    (r"^keras\.api\b", "keras"),
)


def list_failed_names(traceback: Traceback) -> Iterator[tuple[str, str]]:
    """Yield each full dotted name that may be the missing one, with a keyword or "". The likeliest is first.

    An error seldom gives the whole name, so the files that the traceback names are read too.
    """
    error = traceback.error
    if match := _MISSING_MODULE.search(error):
        yield match["module"], ""
    for match in filter(None, (pattern.search(error) for pattern in _MISSING_MEMBERS)):
        for name, keyword in _list_names_in_frames(traceback):
            if not keyword and name.endswith(f".{match['member']}"):
                yield name, ""
        if match["module"]:
            yield f"{_to_public_name(match['module'])}.{match['member']}", ""
    if _UNKNOWN_KEYWORD.search(error):
        words = set(re.findall(r"\w+", error))
        yield from (used for used in _list_names_in_frames(traceback) if used[1] in words)


def _to_public_name(module: str) -> str:
    for pattern, replacement in _PUBLIC_NAMES:
        module = re.sub(pattern, replacement, module)
    return module


def _list_names_in_frames(traceback: Traceback) -> Iterator[tuple[str, str]]:
    """Yield the imported names that the traceback's lines use, and each keyword that they call one with."""
    for file, line in reversed(dict.fromkeys(traceback.frames)):
        nodes = _parse_file(Path(file))
        imported = _find_imported_names(nodes)
        for node in nodes:
            if not isinstance(node, ast.ImportFrom | ast.Attribute | ast.Call):
                continue
            if not node.lineno <= line <= (node.end_lineno or node.lineno):
                continue
            if isinstance(node, ast.ImportFrom):
                yield from ((name, "") for name in _find_imported_names([node]).values())
            elif isinstance(node, ast.Attribute):
                yield _spell_out(node, imported), ""
            else:
                yield from ((_spell_out(node.func, imported), one.arg) for one in node.keywords if one.arg)


def _parse_file(path: Path) -> list[ast.AST]:
    """Return every node of a Python file, or none if it cannot be read."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # old code has escapes that Python now warns of
            return list(ast.walk(ast.parse(read_text(path, encoding="utf-8-sig")))) if path.is_file() else []
    except (BadRequest, OSError, SyntaxError, ValueError, RecursionError):
        return []


def _find_imported_names(nodes: list[ast.AST]) -> dict[str, str]:
    """Return the full name for each name that the imports define, such as `tensorflow` for `tf`."""
    imported = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            imported.update({alias.asname: alias.name for alias in node.names if alias.asname})
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.update({one.asname or one.name: f"{node.module}.{one.name}" for one in node.names})
    return imported


def _spell_out(node: ast.expr, imported: Mapping[str, str]) -> str:
    """Turn `tf.nn.relu` into `tensorflow.nn.relu`."""
    first, dot, rest = ast.unparse(node).partition(".")
    return imported.get(first, first) + dot + rest
