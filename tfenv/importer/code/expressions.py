"""This module finds the tracked names in an expression, and the keyword arguments of their calls."""

import ast
from collections.abc import Iterable, Sequence
from typing import Any

from tfenv.importer.code.aliases import OTHER, Alias, Scope
from tfenv.importer.code.guards import ReleaseTests
from tfenv.importer.code.uses import UseCollector

# Nodes of other types are searched through all their fields. These are the common ones, made quick.
_CHILD_FIELDS: dict[type, tuple[str, ...]] = {
    ast.BinOp: ("left", "right"),
    ast.Compare: ("left", "comparators"),
    ast.List: ("elts",),
    ast.Subscript: ("value", "slice"),
    ast.Tuple: ("elts",),
    ast.keyword: ("value",),
}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class ExpressionReader:
    """A reader of the expressions of one file. `scope` is that of the statement that is being read."""

    def __init__(self, uses: UseCollector) -> None:
        self.scope = Scope()
        self.release_tests = ReleaseTests(self._is_alias)
        self._uses = uses

    def read(self, nodes: Iterable[ast.AST | None], is_guarded: bool) -> None:
        """Record the uses in some expressions. It keeps a stack, since a long sum is nested very deep."""
        stack: list[Any] = list(nodes)
        while stack:
            node = stack.pop()
            kind = type(node)
            if kind is ast.Constant or not isinstance(node, ast.AST):
                continue
            if kind is ast.Name or kind is ast.Attribute:
                stack.append(self._read_dotted_name(node, (), is_guarded))
            elif isinstance(node, ast.Call):
                stack += (*node.args, *node.keywords)
                stack.append(self._read_dotted_name(node.func, node.keywords, is_guarded))
            elif kind in _CHILD_FIELDS or not self._read_special_form(node, is_guarded):
                for field in _CHILD_FIELDS.get(kind, node._fields):
                    child = getattr(node, field)
                    stack += child if isinstance(child, list) else (child,)

    def resolve(self, node: ast.AST) -> Alias:
        """Return what an expression stands for, if it is a dotted name."""
        base, suffix = _split_dotted_name(node)
        alias = self.scope.find(base.id) if isinstance(base, ast.Name) else None
        if alias is None or not alias.names:
            return OTHER
        return Alias(tuple(name + suffix for name in alias.names), alias.is_guarded)

    def define(self, variable: str, alias: Alias = OTHER, *, may_be_skipped: bool = False) -> None:
        self._uses.defined_variables.add(variable)
        self.scope.bind(variable, alias, may_be_skipped=may_be_skipped)

    def define_parameters(self, arguments: ast.arguments) -> None:
        for parameter in list_parameters(arguments):
            self.define(parameter.arg)

    def _read_dotted_name(
        self, node: ast.AST, keywords: Sequence[ast.keyword], is_guarded: bool
    ) -> ast.AST | None:
        """Record a dotted name. If it starts from another expression, as `f().x` does, return that."""
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            self.define(node.id)
            return None
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            self._uses.patched_names.update(self.resolve(node).names)
            return node.value
        base, suffix = _split_dotted_name(node)
        if not isinstance(base, ast.Name):
            return base

        alias = self.scope.find(base.id)
        if alias is None and self._uses.starred_modules:
            add, alias = self._uses.add_free_name, Alias((base.id,))
        elif alias is not None and alias.names:
            add = self._uses.add_name
        else:
            return None
        is_guarded = is_guarded or alias.is_guarded
        for name in alias.names:
            add(name + suffix, "", base.lineno, is_guarded)
            for keyword in keywords:
                if keyword.arg:
                    add(name + suffix, keyword.arg, keyword.lineno, is_guarded)
        return None

    def _read_special_form(self, node: ast.AST, is_guarded: bool) -> bool:
        """Read an expression that is a guard or has variables of its own. Return False for any other."""
        if isinstance(node, ast.IfExp) and not is_guarded and self.release_tests.is_test(node.test):
            self.read([node], is_guarded=True)
        elif isinstance(node, ast.BoolOp) and not is_guarded and self.release_tests.is_test(node.values[0]):
            self.read(node.values, is_guarded=True)
        elif isinstance(node, ast.Lambda):
            self.read([*node.args.defaults, *node.args.kw_defaults], is_guarded)
            outer, self.scope = self.scope, Scope(self.scope)
            self.define_parameters(node.args)
            self.read([node.body], is_guarded)
            self.scope = outer
        elif isinstance(node, _COMPREHENSIONS):
            outer, self.scope = self.scope, Scope(self.scope)
            for loop in node.generators:
                for part in (loop.iter, loop.target, *loop.ifs):
                    self.read([part], is_guarded)
            self.read([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt], is_guarded)
            self.scope = outer
        else:
            return False
        return True

    def _is_alias(self, variable: str) -> bool:
        alias = self.scope.find(variable)
        # TensorFlow's own `tf2` module is there to answer `tf2.enabled()`.
        return alias is not None and any(not name.endswith(f".{variable}") for name in alias.names)


def list_parameters(arguments: ast.arguments) -> list[ast.arg]:
    starred = [parameter for parameter in (arguments.vararg, arguments.kwarg) if parameter]
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]


def _split_dotted_name(node: ast.AST) -> tuple[ast.AST, str]:
    """Split `tf.nn.relu` into the node of `tf` and the text ".nn.relu"."""
    suffix = ""
    while isinstance(node, ast.Attribute):
        suffix = f".{node.attr}{suffix}"
        node = node.value
    return node, suffix
