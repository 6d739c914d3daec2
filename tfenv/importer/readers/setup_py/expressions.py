"""This module works out the value of an expression in a setup.py, as far as it can be known."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tfenv.importer.readers.setup_py import conditions, operations
from tfenv.importer.readers.setup_py.values import (
    Condition,
    FileContent,
    Unknown,
    as_text,
    for_each_alternative,
    is_known,
    merge,
    walk,
)
from tfenv.util.requirement_lines import normalize_name, parse_requirement_name

Scope = dict[str, Any]

_MAX_STEPS = 100_000  # a long setup.py takes a few thousand
_CHARACTERS_IN_A_STEP = 20
_NAMES_IN_A_STEP = 20


class TooComplex(Exception):
    """The script takes more steps to follow than any real setup.py does."""


class Evaluator(ast.NodeVisitor, ABC):
    """A visitor that returns the value of each expression, with the names in `scope`."""

    def __init__(self) -> None:
        self.scope: Scope = {}
        self.line_numbers: dict[str, int] = {}  # where each string is first written
        self._step_count = 0

    @abstractmethod
    def call(self, node: ast.Call, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        """Return the result of a call."""

    @abstractmethod
    def assign(self, target: ast.expr, value: Any) -> None:
        """Give a name, or a part of what it holds, a new value."""

    def evaluate(self, node: ast.expr) -> Any:
        """Return the value of an expression, which is `Unknown` if it cannot be worked out."""
        try:
            value = self.visit(node)
        except operations.CANNOT_BE_KNOWN:
            value = Unknown(node)
        self.count_steps(value)
        return value

    def count_steps(self, value: Any) -> None:
        """Count the size of a value as work, so that a list that doubles in a loop soon ends the reading."""
        for part in walk(value):
            self._step_count += 1
            if isinstance(part, Condition):
                part = part.if_true
            if isinstance(part, str):
                self._step_count += len(part) // _CHARACTERS_IN_A_STEP
            if self._step_count > _MAX_STEPS:
                raise TooComplex

    def count_copy(self, scope: Scope) -> None:
        """Count the work of copying a scope."""
        self._step_count += len(scope) // _NAMES_IN_A_STEP

    def apply_operator(self, operator: ast.operator, left: Any, right: Any) -> Any:
        """Return the result of an operator such as `+`."""

        def apply(left: Any, right: Any) -> Any:
            result = operations.apply_operator(operator, left, right)
            self.count_steps(result)
            return result

        if isinstance(left, tuple) or (isinstance(right, tuple) and not isinstance(operator, ast.Mod)):
            return apply(left, right)  # a list can hold alternatives as one of its items
        return for_each_alternative(apply, left, right)

    def generic_visit(self, node: ast.AST) -> Any:
        raise TypeError(node)

    def visit_Constant(self, node: ast.Constant) -> Any:
        if isinstance(node.value, str):
            self.line_numbers.setdefault(node.value, node.lineno)
        return node.value

    def visit_Name(self, node: ast.Name) -> Any:
        return self.scope[node.id] if node.id in self.scope else conditions.WELL_KNOWN_VALUES[node.id]

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        owner = self.evaluate(node.value)
        if isinstance(owner, FileContent):
            return owner  # as in `[line.req for line in parse_requirements(path)]`
        return conditions.WELL_KNOWN_VALUES[ast.unparse(node)]

    def visit_List(self, node: ast.List | ast.Tuple | ast.Set) -> Any:
        return tuple(self._evaluate_items(node.elts))

    visit_Tuple = visit_Set = visit_List

    def visit_Dict(self, node: ast.Dict) -> Any:
        table: dict[Any, Any] = {}
        for key, value_node in zip(node.keys, node.values, strict=True):
            value = self.evaluate(value_node)
            if key is not None:
                table[self.evaluate(key)] = value
            elif isinstance(value, dict):
                table |= value
        return table

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        text = ""
        for part in node.values:
            value = self.evaluate(part.value if isinstance(part, ast.FormattedValue) else part)
            text = self.apply_operator(ast.Add(), text, for_each_alternative(as_text, value))
        return text

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return self.apply_operator(node.op, self.evaluate(node.left), self.evaluate(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return conditions.negate(self.evaluate(node.operand))
        return ast.literal_eval(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        values = [self.evaluate(value) for value in node.values]
        if isinstance(node.op, ast.Or) and isinstance(values[0], FileContent):
            return values[0]
        return conditions.combine(values, needs_all=isinstance(node.op, ast.And))

    def visit_Compare(self, node: ast.Compare) -> Any:
        operands = [self.evaluate(operand) for operand in (node.left, *node.comparators)]
        results = list(map(conditions.compare, operands, node.ops, operands[1:]))
        return conditions.combine(results, needs_all=True)

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        truth = conditions.as_truth(self.evaluate(node.test))
        if isinstance(truth, Condition):
            return merge(self.evaluate(node.body), self.evaluate(node.orelse), truth)
        return self.evaluate(node.body if truth else node.orelse)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        key = self.evaluate(node.slice)
        container = self.evaluate(node.value)
        if isinstance(container, dict) and isinstance(key, str) and not is_known(tuple(container)):
            return container[key] if key in container else self._find_requirement(key)
        return for_each_alternative(partial(operations.get_item, key=key), container)

    def _find_requirement(self, name: str) -> str:
        """Return the script's line for a package, for `pins["six"]` in a table that a pattern has made."""
        self.count_steps(tuple(self.line_numbers))
        lines = [text for text in self.line_numbers if parse_requirement_name(text) == normalize_name(name)]
        return max(lines, key=len)

    def visit_Slice(self, node: ast.Slice) -> Any:
        return slice(*(self.evaluate(part) if part else None for part in (node.lower, node.upper, node.step)))

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> Any:
        return tuple(self.evaluate(node.elt) for _ in self._run_loops(node.generators))

    visit_SetComp = visit_GeneratorExp = visit_ListComp

    def visit_DictComp(self, node: ast.DictComp) -> Any:
        return {self.evaluate(node.key): self.evaluate(node.value) for _ in self._run_loops(node.generators)}

    def visit_Call(self, node: ast.Call) -> Any:
        arguments = list(self._evaluate_items(node.args))
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                keywords[keyword.arg] = value
            else:
                keywords |= value if isinstance(value, dict) else {"**": Unknown(keyword.value)}
        return self.call(node, arguments, keywords)

    def _evaluate_items(self, nodes: Sequence[ast.expr]) -> Iterator[Any]:
        for node in nodes:
            if isinstance(node, ast.Starred):
                yield from operations.as_items(self.evaluate(node.value))
            else:
                yield self.evaluate(node)

    def _run_loops(self, loops: Sequence[ast.comprehension]) -> Iterator[None]:
        """Yield once for each round of a comprehension that its tests may keep, with its names set."""
        if not loops:
            yield
            return
        for item in operations.as_items(self.evaluate(loops[0].iter)):
            self.assign(loops[0].target, item)
            if all(conditions.as_truth(self.evaluate(test)) is not False for test in loops[0].ifs):
                yield from self._run_loops(loops[1:])
