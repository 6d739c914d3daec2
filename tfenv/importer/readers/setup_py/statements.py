"""This module follows the statements of a setup.py, to learn what the script would pass to `setup()`.

Where a test may go either way, both branches are followed, and their values are merged.
"""

import ast
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from tfenv.importer.readers.setup_py import operations
from tfenv.importer.readers.setup_py.conditions import WELL_KNOWN_VALUES, as_truth
from tfenv.importer.readers.setup_py.expressions import Evaluator, Scope
from tfenv.importer.readers.setup_py.values import (
    Alternatives,
    Condition,
    FileContent,
    Unknown,
    for_each_alternative,
    join_markers,
    merge,
    walk,
)
from tfenv.importer.syntax.common import UNKNOWN_TEXT

# No script can use these names, so a scope can hold them beside the script's own.
_MARKER = "<marker>"  # under which the present statement of a function is reached
_YIELDED = "<yielded>"


class SetupCall(NamedTuple):
    """The keywords of one call of `setup()`."""

    keywords: dict[str, Any]
    line_number: int


class _Flow(Enum):
    """How a block of statements ends."""

    GOES_ON = auto()
    ENDS_ROUND = auto()  # with `continue` or `break`
    LEAVES = auto()  # with `return` or `raise`


class Interpreter(Evaluator):
    """A reader that follows one script. It calls nothing that the script imports."""

    def __init__(self) -> None:
        super().__init__()
        self.setup_calls: list[SetupCall] = []
        self._returned: list[tuple[Any, str]] = []
        self._active_functions: list[ast.FunctionDef] = []

    def follow(self, statements: Sequence[ast.stmt]) -> _Flow:
        """Follow a block of statements."""
        for statement in statements:
            self.count_steps(None)
            try:
                flow = self._follow_statement(statement)
            except operations.CANNOT_BE_KNOWN:
                continue
            if flow is not _Flow.GOES_ON:
                return flow
        return _Flow.GOES_ON

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.scope[target.id] = value
        elif isinstance(target, ast.Subscript):
            table = self.evaluate(target.value)
            if isinstance(table, dict):
                self.assign(target.value, table | {self.evaluate(target.slice): value})
        elif isinstance(target, (ast.Tuple, ast.List)):
            fits = isinstance(value, tuple) and len(value) == len(target.elts)
            for position, part in enumerate(target.elts):
                unknown = value if isinstance(value, FileContent) else Unknown(part)
                self.assign(part, value[position] if fits else unknown)

    def call(self, node: ast.Call, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        function = self.evaluate(node.func)
        if isinstance(function, ast.FunctionDef):
            return self._call_helper(function, arguments, keywords)
        name = node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", "")
        if name == "setup":
            self.setup_calls.append(SetupCall(keywords, node.lineno))
            return None
        if function in WELL_KNOWN_VALUES.values():
            return function  # as in `platform.system()`
        if isinstance(node.func, ast.Attribute):
            owner = self.evaluate(node.func.value)
            if name in operations.CHANGING_METHODS:
                self.assign(
                    node.func.value, operations.call_changing_method(owner, name, arguments, keywords)
                )
                return None
            if not isinstance(owner, Unknown):

                def call_method(owner: Any, *arguments: Any) -> Any:
                    self.count_steps(arguments)
                    return operations.call_method(owner, name, list(arguments), keywords, node.lineno)

                return for_each_alternative(call_method, owner, *arguments)
        return operations.call_library(name, arguments, keywords, node.lineno)

    def visit_Yield(self, node: ast.Yield | ast.YieldFrom) -> None:
        if node.value:
            self.scope[_YIELDED] = (*self.scope.get(_YIELDED, ()), self.evaluate(node.value))

    visit_YieldFrom = visit_Yield

    def _follow_statement(self, statement: ast.stmt) -> _Flow:
        match statement:
            case ast.If(test=test, body=body, orelse=orelse):
                return self._follow_branches(as_truth(self.evaluate(test)), body, orelse)
            case ast.Try(body=body, handlers=handlers, orelse=orelse, finalbody=finalbody):
                # Either way is common: `except ImportError` often adds a package that is not installed yet.
                handled = [line for handler in handlers[:1] for line in handler.body]
                flow = self._follow_branches(Condition() if handled else True, body + orelse, handled)
                self.follow(finalbody)
                return flow
            case ast.With(items=items, body=body):
                for item in items:
                    if item.optional_vars:
                        self.assign(item.optional_vars, self.evaluate(item.context_expr))
                return self.follow(body)
            case ast.For():
                return self._follow_loop(statement)
            case ast.Return(value=value):
                self._returned.append((self.evaluate(value) if value else None, self.scope.get(_MARKER, "")))
                return _Flow.LEAVES
            case ast.Raise():
                return _Flow.LEAVES
            case ast.Continue() | ast.Break():
                return _Flow.ENDS_ROUND
        self._follow_simple_statement(statement)
        return _Flow.GOES_ON

    def _follow_simple_statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=targets, value=value):
                result = self.evaluate(value)
                for target in targets:
                    self.assign(target, result)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self.assign(target, self.evaluate(value))
            case ast.AugAssign(target=target, op=operator, value=value):
                self.assign(
                    target, self.apply_operator(operator, self.evaluate(target), self.evaluate(value))
                )
            case ast.Expr(value=value):
                self.evaluate(value)
            case ast.FunctionDef(name=name):
                self.scope[name] = statement
            case ast.ImportFrom(module=module, names=names):
                for alias in names:
                    if f"{module}.{alias.name}" in WELL_KNOWN_VALUES:
                        self.scope[alias.asname or alias.name] = WELL_KNOWN_VALUES[f"{module}.{alias.name}"]

    def _follow_branches(
        self, truth: bool | Condition, if_true: Sequence[ast.stmt], if_false: Sequence[ast.stmt]
    ) -> _Flow:
        if not isinstance(truth, Condition):
            return self.follow(if_true if truth else if_false)
        before = self.scope
        true_flow, true_scope = self._follow_in_copy(before, if_true, truth.if_true)
        false_flow, false_scope = self._follow_in_copy(before, if_false, truth.if_false)
        if _Flow.LEAVES in (true_flow, false_flow):
            self.scope = false_scope if true_flow is _Flow.LEAVES else true_scope
            return false_flow if true_flow is _Flow.LEAVES else true_flow

        self.scope = true_scope | false_scope
        for name in true_scope.keys() & false_scope.keys():
            if true_scope[name] is not false_scope[name]:
                self.scope[name] = merge(true_scope[name], false_scope[name], truth)
                self.count_steps(self.scope[name])
        self.scope[_MARKER] = before.get(_MARKER, "")
        return true_flow if true_flow is false_flow else _Flow.GOES_ON

    def _follow_in_copy(self, scope: Scope, body: Sequence[ast.stmt], marker: str) -> tuple[_Flow, Scope]:
        self.scope = scope | {_MARKER: join_markers(scope.get(_MARKER, ""), marker)}
        self.count_copy(scope)
        self.count_steps(self.scope[_MARKER])
        flow = self.follow(body)
        return flow, self.scope

    def _follow_loop(self, loop: ast.For) -> _Flow:
        for item in operations.as_items(self.evaluate(loop.iter)):
            self.assign(loop.target, item)
            if self.follow(loop.body) is _Flow.LEAVES:
                return _Flow.LEAVES
        return self.follow(loop.orelse)

    def _call_helper(self, function: ast.FunctionDef, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if function in self._active_functions:
            return ()  # it calls itself for each `-r` line, and the reader of that file follows those
        parameters = self._bind_parameters(function.args, arguments, keywords)
        outer_scope, outer_returned = self.scope, self._returned
        self.scope = outer_scope | parameters | {_MARKER: "", _YIELDED: ()}
        self.count_copy(outer_scope)
        self._returned = []
        self._active_functions.append(function)
        self.follow(function.body)
        self._active_functions.pop()

        scope, returned = self.scope, self._returned
        own_names = {_MARKER, _YIELDED, *parameters, *_list_local_names(function)}
        self.scope = outer_scope | {name: scope[name] for name in outer_scope.keys() - own_names}
        self._returned = outer_returned
        if scope[_YIELDED] or not returned:
            result = scope[_YIELDED]
        else:
            result = returned[0][0] if len(returned) == 1 else Alternatives(tuple(returned))
        return _prefer_file(result, parameters.values(), function.lineno)

    def _bind_parameters(
        self, signature: ast.arguments, arguments: list[Any], keywords: dict[str, Any]
    ) -> Scope:
        names = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
        defaults = zip(reversed(names), reversed(signature.defaults), strict=False)
        parameters = {name: self.evaluate(default) for name, default in defaults}
        parameters |= dict(zip(names, arguments, strict=False)) | keywords
        if signature.vararg:
            parameters[signature.vararg.arg] = tuple(arguments[len(names) :])
        if signature.kwarg:
            parameters[signature.kwarg.arg] = {key: keywords[key] for key in keywords if key not in names}
        return parameters


def _prefer_file(result: Any, arguments: Iterable[Any], line_number: int) -> Any:
    """Return the requirements file that a helper was given, if its own way to parse it cannot be followed."""
    names = [argument for argument in arguments if operations.is_requirements_file(argument)]
    if not names or isinstance(result, str):
        return result
    for part in walk(result):
        if isinstance(part, Unknown) or (isinstance(part, str) and UNKNOWN_TEXT in part):
            return FileContent(names[0], line_number)
    return result


@lru_cache(maxsize=64)
def _list_local_names(function: ast.FunctionDef) -> set[str]:
    nodes = list(ast.walk(function))
    assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return assigned - {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
