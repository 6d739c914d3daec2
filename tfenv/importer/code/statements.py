"""This module goes through a file's statements in order, and follows its imports, aliases and guards."""

import ast
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tfenv.importer.code import guards
from tfenv.importer.code.aliases import OTHER, TRACKED_PACKAGES, Alias, Scope, is_tracked
from tfenv.importer.code.expressions import ExpressionReader, list_parameters
from tfenv.importer.code.uses import UseCollector

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class _Context(NamedTuple):
    """What the statements around a statement say about when it runs."""

    is_guarded: bool = False
    is_conditional: bool = False  # it is under an `if` of any kind
    is_in_function: bool = False

    @property
    def may_be_skipped(self) -> bool:
        return self.is_guarded or self.is_conditional

    @property
    def is_optional(self) -> bool:
        return self.may_be_skipped or self.is_in_function


class StatementReader:
    """A reader of one file, or of all the cells of one notebook."""

    def __init__(self, uses: UseCollector, *, reads_versions: bool) -> None:
        """Start a file. `reads_versions` can be False if no variable can hold a version, which is quicker."""
        self._uses = uses
        self._reads_versions = reads_versions
        self._expressions = ExpressionReader(uses)
        self._module_scope = self._expressions.scope
        self._waiting_functions: deque[tuple[_Function, Scope, _Context]] = deque()
        self._readers: dict[str, Callable[[Any, _Context], None]] = {
            "AnnAssign": self._read_assignment,
            "Assign": self._read_assignment,
            "AsyncFunctionDef": self._read_function_header,
            "ClassDef": self._read_class,
            "FunctionDef": self._read_function_header,
            "Global": self._read_global,
            "Import": self._read_import,
            "ImportFrom": self._read_import_from,
            "Try": self._read_try,
            "TryStar": self._read_try,
            "With": self._read_with,
        }

    def read_module(self, module: ast.Module) -> None:
        """Read a file or a cell. Functions come last, as they see the aliases that are made below them."""
        self._expressions.scope = self._module_scope
        self._read_block(module.body, _Context())
        while self._waiting_functions:
            function, scope, context = self._waiting_functions.popleft()
            self._expressions.scope = scope
            self._expressions.define_parameters(function.args)
            self._read_block(function.body, _Context(context.is_guarded, is_in_function=True))

    def add_plain_use(self, variable: str, suffix: str, keyword: str, line: int) -> None:
        """Record a use in a function that was left out of the module, which has been read."""
        alias = self._module_scope.find(variable) or OTHER
        for name in alias.names:
            self._uses.add_name(name + suffix, keyword, line, alias.is_guarded)

    def _read_block(self, statements: Sequence[ast.AST], context: _Context) -> None:
        for statement in statements:
            if isinstance(statement, ast.If):
                context = self._read_if(statement, context)
            else:
                self._readers.get(type(statement).__name__, self._read_other)(statement, context)

    def _read_other(self, statement: ast.AST, context: _Context) -> None:
        for field in statement._fields:
            value = getattr(statement, field)
            if field in ("body", "orelse", "cases"):
                self._read_block(value, context)
            else:
                self._expressions.read(value if isinstance(value, list) else [value], context.is_guarded)

    def _read_if(self, statement: ast.If, context: _Context) -> _Context:
        """Read an `if`, and return the context of the statements that follow it."""
        is_test = self._expressions.release_tests.is_test(statement.test)
        inner = _Context(
            is_guarded=context.is_guarded or is_test,
            is_conditional=context.is_conditional or not guards.is_main_test(statement.test),
            is_in_function=context.is_in_function,
        )
        self._expressions.read([statement.test], inner.is_guarded)
        self._read_block(statement.body, inner)
        self._read_block(statement.orelse, inner)
        # After `if IS_TF2: return ...`, the rest of the block is the other branch.
        return inner if is_test and isinstance(statement.body[-1], ast.Return) else context

    def _read_try(self, statement: ast.Try, context: _Context) -> None:
        is_guard = any(guards.catches_missing_name(handler) for handler in statement.handlers)
        inner = context._replace(is_guarded=context.is_guarded or is_guard)
        self._read_block(statement.body, inner)
        for handler in statement.handlers:
            self._expressions.read([handler.type], inner.is_guarded)
            if handler.name:
                self._expressions.define(handler.name)
            self._read_block(handler.body, inner._replace(is_conditional=True))
        self._read_block(statement.orelse, inner)
        self._read_block(statement.finalbody, context)

    def _read_with(self, statement: ast.With, context: _Context) -> None:
        for item in statement.items:
            self._expressions.read([item.context_expr], context.is_guarded)
            self._expressions.read([item.optional_vars], context.is_guarded)
            if guards.suppresses_missing_name(item):
                context = context._replace(is_guarded=True)
        self._read_block(statement.body, context)

    def _read_function_header(self, function: _Function, context: _Context) -> None:
        arguments = function.args
        annotations = [parameter.annotation for parameter in list_parameters(arguments)]
        header = [*function.decorator_list, *arguments.defaults, *arguments.kw_defaults, *annotations]
        self._expressions.read([*header, function.returns], context.is_guarded)
        self._expressions.define(function.name, may_be_skipped=context.is_guarded)
        self._waiting_functions.append((function, Scope(self._expressions.scope), context))

    def _read_class(self, statement: ast.ClassDef, context: _Context) -> None:
        header = [*statement.decorator_list, *statement.bases, *statement.keywords]
        self._expressions.read(header, context.is_guarded)
        outer = self._expressions.scope
        self._expressions.scope = Scope(outer, is_class=True)
        self._read_block(statement.body, context)
        self._expressions.scope = outer
        self._expressions.define(statement.name, may_be_skipped=context.is_guarded)

    def _read_global(self, statement: ast.Global, _context: _Context) -> None:
        self._expressions.scope.global_variables.update(statement.names)

    def _read_assignment(self, statement: ast.Assign | ast.AnnAssign, context: _Context) -> None:
        value = statement.value
        if value is None:
            return
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        self._expressions.read([value], context.is_guarded)
        if self._reads_versions:
            self._expressions.release_tests.note_assignment(targets, value)
        alias = self._expressions.resolve(value)
        for target in targets:
            if not isinstance(target, ast.Name):
                self._expressions.read([target], context.is_guarded)
            elif isinstance(value, ast.Constant) and value.value is None and context.is_guarded:
                # `except ImportError: tf = None` gives `tf` no other meaning.
                self._uses.defined_variables.add(target.id)
            else:
                self._bind(target.id, alias, context)

    def _read_import(self, statement: ast.Import, context: _Context) -> None:
        for imported in statement.names:
            self._uses.add_import(
                imported.name, [], statement.lineno, context.is_optional, context.is_guarded
            )
            if is_tracked(imported.name):
                self._uses.add_name(imported.name, "", statement.lineno, context.is_guarded)
            name = imported.name if imported.asname else imported.name.partition(".")[0]
            self._bind(imported.asname or name, Alias((name,)) if is_tracked(name) else OTHER, context)

    def _read_import_from(self, statement: ast.ImportFrom, context: _Context) -> None:
        module = statement.module if statement.module and not statement.level else ""
        if module:
            members = [imported.name for imported in statement.names if imported.name != "*"]
            self._uses.add_import(module, members, statement.lineno, context.is_optional, context.is_guarded)
        for imported in statement.names:
            if not is_tracked(module):
                self._bind(imported.asname or imported.name, OTHER, context)
            elif imported.name == "*":
                self._uses.add_name(module, "", statement.lineno, context.is_guarded)
                self._uses.starred_modules.setdefault(module, context.may_be_skipped)
            else:
                name = f"{module}.{imported.name}"
                self._uses.add_name(name, "", imported.lineno, context.is_guarded)
                self._bind(imported.asname or imported.name, Alias((name,)), context)

    def _bind(self, variable: str, alias: Alias, context: _Context) -> None:
        # A guarded `import tensorflow` asks only whether it is installed. A guarded import of a part of it
        # asks whether this release has that part, and that holds for each later use of the part.
        if context.is_guarded and not TRACKED_PACKAGES.issuperset(alias.names):
            alias = alias._replace(is_guarded=True)
        self._expressions.define(variable, alias, may_be_skipped=context.may_be_skipped)
