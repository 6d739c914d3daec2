"""This module finds the keyword arguments that a function or a class takes.

It runs inside the environment that is measured, on Python 3.7 and later. When in doubt, it counts a keyword
as accepted.
"""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterator
from types import FrameType, FunctionType, MethodType
from typing import Any, NamedTuple

NONSENSE = "no_such_keyword"
FILLERS = (1, 0.5, (1,))  # each is tried as the value of all the required arguments of a real call
KERAS_BASES = {"Layer", "Optimizer", "OptimizerV2", "BaseOptimizer", "_BaseOptimizer"}
# `Model` takes these two only together, so a call with one of them shows nothing.
PAIRED_KEYWORDS = {"inputs", "outputs"}

_KEYWORD = re.compile(r"[a-zA-Z]\w*")
_REFUSAL = re.compile(r"unexpected keyword|not understood|recognized|deprecated|no longer|n't supported")


class Keywords(NamedTuple):
    """The keywords that a call is known to take."""

    names: set[str]
    complete: bool  # every other keyword is refused


def read_function(function: Any) -> Keywords:
    """Read a function's keywords from its code, and from the code of its decorators."""
    names: set[str] = set()
    if isinstance(function, (MethodType, classmethod, staticmethod)):
        function = function.__func__
    while function is not None:
        wrapped = getattr(function, "__wrapped__", None)
        if isinstance(function, FunctionType):
            names.update(_list_parameters(function.__code__))
            if not function.__code__.co_flags & inspect.CO_VARKEYWORDS:
                return Keywords(names, complete=True)
            if wrapped is not None:
                # A decorator may rename old keywords, as Keras 2 does. It must then hold their names.
                names.update(_find_words(function, skip=wrapped))
                names.update(getattr(getattr(function, "__signature__", None), "parameters", ()))
        function = wrapped
    return Keywords(names, complete=False)


def read_class(cls: Any) -> Keywords:
    """Find the keywords of a class. A Keras layer, model or optimizer with `**kwargs` is really called."""
    if type(cls).__call__ is not type.__call__:  # its metaclass makes the instances, as for `tf.Variable`
        return Keywords(read_function(cls.__init__).names, complete=False)
    from_new = read_function(cls.__new__)
    if cls.__init__ is object.__init__:
        return from_new
    from_init = read_function(cls.__init__)
    declared = Keywords(from_init.names | from_new.names, from_init.complete)
    is_keras_class = "keras" in cls.__module__ and any(base.__name__ in KERAS_BASES for base in cls.__mro__)
    if is_keras_class and not declared.complete:
        return _measure_by_calls(cls, declared)
    return declared


def _measure_by_calls(cls: Any, declared: Keywords) -> Keywords:
    """Call a class with a keyword that nothing takes, and then with each word in the code that refused it."""
    parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
    required = [one.name for one in parameters if one.default is one.empty and "*" not in str(one)]
    for filler in FILLERS:
        arguments = dict.fromkeys(required, filler)
        watcher = _KeywordWatcher()
        sys.setprofile(watcher.observe)
        refusal = _call(cls, {**arguments, NONSENSE: None})
        sys.setprofile(None)
        if refusal is not None and NONSENSE in str(refusal):
            break
    else:
        return declared
    names = declared.names | watcher.parameters | (watcher.words & PAIRED_KEYWORDS)
    # Python refuses a keyword before it enters a method that has no `**kwargs`, so the watcher misses those.
    for base in cls.__mro__:
        for method in watcher.used_names & set(vars(base)):
            if type(vars(base)[method]) is FunctionType and f"{method}()" in str(refusal):
                watcher.words.update(read_function(vars(base)[method]).names)
    for word in sorted(watcher.words - names):
        if not _refuses(_call(cls, {**arguments, word: None}), word):
            names.add(word)
    return Keywords(names - {NONSENSE}, complete=True)


class _KeywordWatcher:
    """A profiler that reads the functions through which the nonsense keyword passes."""

    def __init__(self) -> None:
        self.parameters: set[str] = set()  # their named parameters
        self.words: set[str] = set()  # their texts, any of which may be a keyword that they look for
        self.used_names: set[str] = set()  # the attributes and globals that they use

    def observe(self, frame: FrameType, event: str, _result: Any) -> None:
        if event not in ("call", "return"):
            return
        values = list(frame.f_locals.values())
        if not any(type(value) is dict and NONSENSE in value for value in values):
            return
        code = frame.f_code
        if code.co_name == "__init__":
            self.parameters.update(_list_parameters(code))
        self.words.update(_list_parameters(code))
        self.used_names.update(code.co_names)
        used_globals = [frame.f_globals.get(name) for name in code.co_names]
        collections = [value for value in used_globals if isinstance(value, (tuple, list, set, frozenset))]
        self.words.update(_find_words([code.co_consts, values, collections]))


def _call(cls: Any, arguments: dict[str, Any]) -> Exception | None:
    try:
        cls(**arguments)
    except Exception as error:
        return error
    return None


def _refuses(error: Exception | None, keyword: str) -> bool:
    """Tell whether an error is about the keyword itself. An error about its value means that it was taken."""
    message = str(error).lower()
    return bool(_REFUSAL.search(message) and re.search(rf"\b{keyword.lower()}\b", message))


def _list_parameters(code: Any) -> list[str]:
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return [name for name in names if name not in ("self", "cls")]


def _find_words(value: Any, skip: Any = None, depth: int = 4) -> Iterator[str]:
    """Yield the texts that could be keywords, from collections and from a function's code and closure."""
    if isinstance(value, str) and _KEYWORD.fullmatch(value):
        yield value
    if depth == 0 or value is skip:
        return
    parts: list[Any] = []
    if type(value) in (tuple, list, set, frozenset, dict):
        parts = list(value)
    elif type(value) is FunctionType:
        parts = [*value.__code__.co_consts, *_read_closure(value)]
    for part in parts:
        yield from _find_words(part, skip, depth - 1)


def _read_closure(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # the variable was never set
            continue
