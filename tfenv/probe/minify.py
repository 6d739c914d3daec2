"""This module makes the probe's code short enough for a Windows command line, however it is written.

Windows allows 32,767 characters for the whole line, and with `--via` the probe shares it with two other
programs. Only what no traceback shows is changed, so the names of modules and functions stay.
"""

import ast
import builtins
import re
import string

# The indentation of one line, as `ast.unparse` writes it: four spaces for each level.
_INDENTATION = re.compile(r"^( {4})+", re.MULTILINE)


def minify(code: str) -> str:
    """Return equivalent code, with one-letter local variables and one space for each level of indentation.

    The code must have no docstrings, which are the only strings that `ast.unparse` spreads over lines.
    """
    module = ast.parse(code)
    functions, other_statements = _split_outer_functions(module.body)
    reserved_names = set(dir(builtins)) | {function.name for function in functions}
    for statement in other_statements:
        nodes = list(ast.walk(statement))
        reserved_names.update(_assigned_names(nodes), _declared_names(nodes))
    for function in functions:
        _shorten_local_names(function, reserved_names)
    return _INDENTATION.sub(lambda spaces: " " * (len(spaces[0]) // 4), ast.unparse(module))


def _split_outer_functions(statements: list[ast.stmt]) -> tuple[list[ast.FunctionDef], list[ast.stmt]]:
    """Return the functions and methods that are in no other function, and the remaining statements."""
    functions = []
    other_statements = []
    for statement in statements:
        if isinstance(statement, ast.FunctionDef):
            functions.append(statement)
        elif isinstance(statement, ast.ClassDef):
            functions += [member for member in statement.body if isinstance(member, ast.FunctionDef)]
        else:
            other_statements.append(statement)
    return functions, other_statements


def _shorten_local_names(function: ast.FunctionDef, reserved_names: set[str]) -> None:
    """Rename the variables that a function assigns, in its inner functions too. Parameters stay."""
    nodes = list(ast.walk(function))
    variables = [node for node in nodes if isinstance(node, ast.Name)]
    kept_names = reserved_names | _declared_names(nodes)
    long_names = [name for name in _assigned_names(nodes) if name not in kept_names]

    used_names = kept_names | {variable.id for variable in variables}
    free_letters = [letter for letter in string.ascii_lowercase if letter not in used_names]
    short_names = dict(zip(long_names, free_letters, strict=False))
    for variable in variables:
        variable.id = short_names.get(variable.id, variable.id)


def _assigned_names(nodes: list[ast.AST]) -> list[str]:
    """Return each name that `=`, `for` or `with` binds, once."""
    names: list[str] = []
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id not in names:
            names.append(node.id)
    return names


def _declared_names(nodes: list[ast.AST]) -> set[str]:
    """Return the names that are bound in any other way, such as by a parameter or an import."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
            names.add(node.name)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            names.update(node.names)
    return names
