"""This module lists what a module holds: its attributes, and the modules that can be imported from it.

It runs inside the environment that is measured, on Python 3.7 and later.
"""

from __future__ import annotations

import contextlib
import inspect
import re
import symtable
import sys
import tokenize
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

# Python gives most names of this form to every module. These are the ones that a library chooses.
PUBLIC_DUNDERS = {"__version__", "__internal__", "__operators__"}
UNKNOWN = object()  # the value of an attribute that exists, but could not be loaded here

_WORD = re.compile(r"[A-Za-z_]\w*")
_DYNAMIC_NAMES = re.compile(r"import \*|globals\(\)|locals\(\)|__getattr__|sys\.modules")


def is_listed(name: str) -> bool:
    """Tell whether a module's attribute or submodule belongs in the table."""
    return name.isidentifier() and (not name.startswith("__") or name in PUBLIC_DUNDERS)


def own_attributes(module: ModuleType) -> dict[str, Any]:
    """Return a module's `__dict__`, without making a lazy module load."""
    attributes: dict[str, Any] = object.__getattribute__(module, "__dict__")
    return attributes


def load_lazy(module: ModuleType) -> Any:
    """Return the module that a lazy loader of TensorFlow stands for, or else the module itself."""
    while hasattr(type(module), "_load"):
        hasattr(module, "no_such_name")  # the loader of Keras chooses its module at the first look-up
        module = module._load()
    return module


def read_attributes(module: ModuleType, earlier_names: Iterable[str]) -> dict[str, Any]:
    """Return every attribute of a module, including those that `dir` hides.

    A module's `__getattr__` can serve names that are listed nowhere, such as `np.float` in NumPy 1.20. So
    every word in its source is tried, and every name that an earlier release had.
    """
    listed = {*dir(module), *own_attributes(module), *own_attributes(module).get("__all__", ())}
    hidden = set()
    if "__getattr__" in own_attributes(module):
        hidden = {*earlier_names, *_WORD.findall(inspect.getsource(module))}
    attributes = {}
    for name in sorted(filter(is_listed, listed | hidden)):
        try:
            attributes[name] = getattr(module, name)
        except AttributeError:
            continue
        except Exception:  # a lazy import needs something that is not installed
            if name in listed:
                attributes[name] = UNKNOWN
    return attributes


def serves_any_name(module: ModuleType) -> bool:
    """Tell whether a module makes up its attributes as they are asked for."""
    with contextlib.suppress(Exception):
        return hasattr(module, "no_such_name")
    return False


def read_source_names(file: Path) -> tuple[list[str], bool]:
    """Return the top-level names of a module without running it, and whether these are all of them."""
    try:
        with tokenize.open(file) as stream:
            source = stream.read()
        symbols = symtable.symtable(source, str(file), "exec").get_symbols()
    except (SyntaxError, ValueError):
        return [], False
    defined = [one for one in symbols if one.is_assigned() or one.is_imported() or one.is_declared_global()]
    names = [symbol.get_name() for symbol in defined if is_listed(symbol.get_name())]
    return names, not _DYNAMIC_NAMES.search(source)


def list_submodules(folders: Iterable[str]) -> dict[str, Path]:
    """Return the file of each module in a package's folders. A package with no file gives its folder."""
    found: dict[str, Path] = {}
    for folder in map(Path, folders):
        for path in sorted(folder.glob("*")):
            name = path.name.partition(".")[0]
            if not is_listed(name) or (name in found and found[name].is_file()):
                continue
            if (path / "__init__.py").is_file():
                found[name] = path / "__init__.py"
            elif path.suffix in (".py", ".so") or (path.is_dir() and any(path.rglob("*.py"))):
                found[name] = path
    return found


class LoadedFiles:
    """Finds the module that was loaded from a file, under whatever name it was imported."""

    def __init__(self) -> None:
        self._by_file: dict[str, ModuleType] = {}
        self._count = 0

    def find(self, file: Path) -> ModuleType | None:
        """Return the module of this file, or None if it has not been loaded."""
        if self._count != len(sys.modules):
            self._count = len(sys.modules)
            for module in list(sys.modules.values()):
                if isinstance(module, ModuleType):
                    # TensorFlow 1.14 puts each public module in a wrapper, which has no file of its own.
                    inner = own_attributes(module).get("_dw_wrapped_module", module)
                    self._by_file.setdefault(own_attributes(inner).get("__file__") or "", module)
        return self._by_file.get(str(file))
