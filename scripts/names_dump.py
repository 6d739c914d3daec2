"""This program writes down all the names of the libraries in its own environment.

`scripts/names.py` runs it with the Python of each install, which is 3.7 or later:

    python names_dump.py FOLDER tensorflow keras < NODES_OF_THE_RELEASE_BEFORE

It writes FOLDER/tensorflow.json.gz and FOLDER/keras.json.gz. Each holds the library's version and its graph:
a node for each module, class and signature, under a key that is mostly the same in every release.
"""

from __future__ import annotations

import argparse
import gzip
import importlib
import json
import re
import sys
import warnings
from collections import deque
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

import names_keywords
import names_modules

OPAQUE = "?"  # the key of everything whose attributes and keywords are unknown
ROOT = "."  # the key of the top module

# The modules that count as part of each library. Any other, such as `keras.backend.np`, is opaque.
OWN_MODULES = {
    "tensorflow": r"tensorflow|keras|tensorboard\.summary",
    "keras": r"keras|tensorflow.*\.keras",
    "numpy": r"numpy",
    "scipy": r"scipy",
    "PIL": r"PIL",
}
# These modules are read and not run, unless the library has loaded them itself. Some are programs, and
# importing all of TensorFlow's private modules would be slow and can crash Python.
NOT_IMPORTED = re.compile(
    r"^tensorflow(?!\.python\.keras\b)[^.]*\.\w+\.|test|benchmark|setup|distutils|f2py|\._|\.tools\b|\.src\."
)
TESTS = re.compile(r"\.tests$|_test$")  # these are listed, but their names are not


class Walker:
    """Walks through one library, and builds its graph."""

    def __init__(self, top_name: str, earlier: dict[str, Any]) -> None:
        self.nodes: dict[str, dict[str, Any]] = {}
        self._top_name = top_name
        self._own_modules = re.compile(OWN_MODULES[top_name])
        self._earlier = earlier
        self._seen: dict[int, tuple[str, Any]] = {}  # the object is kept, so that no other gets its id
        self._read_files: dict[Path, str] = {}
        self._loaded_files = names_modules.LoadedFiles()
        self._modules: deque[tuple[str, str, ModuleType]] = deque()
        self._packages: deque[tuple[str, str, list[str]]] = deque()
        self._classes: deque[tuple[str, type]] = deque()

    def walk(self, top_module: ModuleType) -> None:
        """Visit everything. Attributes come before imports, since an import can replace an attribute."""
        self._modules.append((self._add_node(ROOT, top_module), self._top_name, top_module))
        while self._modules or self._packages or self._classes:
            if self._modules:
                self._visit_module(*self._modules.popleft())
            elif self._packages:
                self._visit_package(*self._packages.popleft())
            else:
                self._visit_class(*self._classes.popleft())

    def _visit_module(self, key: str, name: str, module: ModuleType) -> None:
        earlier_names = self._earlier.get(key, {}).get("members", ())
        for member, value in names_modules.read_attributes(module, earlier_names).items():
            self._link(key, member, self._key_of(value))
        self.nodes[key]["all_members"] = not names_modules.serves_any_name(module)
        if hasattr(module, "__path__"):
            self._packages.append((key, name, list(module.__path__)))

    def _visit_package(self, key: str, name: str, folders: list[str]) -> None:
        for member, path in names_modules.list_submodules(folders).items():
            self._link(key, member, self._key_of_submodule(f"{name}.{member}", path))
        # A library can also put a module straight into `sys.modules`, with no file of that name.
        for full_name in [one for one in sys.modules if one.startswith(f"{name}.")]:
            member = full_name[len(name) + 1 :]
            if names_modules.is_listed(member) and sys.modules[full_name] is not None:
                self._link(key, member, self._key_of(sys.modules[full_name]))

    def _visit_class(self, key: str, cls: type) -> None:
        for member, value in list(vars(cls).items()):
            if not member.startswith("_"):
                self._link(key, member, self._key_of(value))
        bases = [base for base in cls.__bases__ if base.__name__ not in ("object", "ABC", "Generic")]
        hooks = {
            name for meta in type(cls).__mro__[:-2] for name in vars(meta)
        }  # all but `type` and `object`
        self.nodes[key]["bases"] = sorted({self._key_of(base) or OPAQUE for base in bases})
        self.nodes[key]["all_members"] = not hooks & {"__getattr__", "__getattribute__"}
        self.nodes[key].update(_describe_keywords(names_keywords.read_class(cls)))

    def _key_of(self, value: Any) -> str | None:
        """Return the key of a value's node. Return None for a lazy module that turns out not to exist."""
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        kind = type(value)  # `isinstance` would ask the value, and some values answer anything
        if issubclass(kind, ModuleType):
            return self._key_of_module(value)
        if issubclass(kind, type):
            if not self._own_modules.match(str(getattr(value, "__module__", ""))):
                return OPAQUE
            key = self._add_node(f"{value.__module__}:{value.__qualname__}", value)
            self._classes.append((key, value))
            return key
        if kind in (FunctionType, MethodType, classmethod, staticmethod) or "Dispatcher" in kind.__name__:
            return self._key_of_function(value)
        return OPAQUE

    def _key_of_function(self, function: Any) -> str:
        """Return the key of a signature. All the functions that take the same keywords share one node."""
        keywords = names_keywords.read_function(function)
        key = f"({' '.join(sorted(keywords.names))}{'' if keywords.complete else ' **'})"
        self.nodes[key] = _describe_keywords(keywords)
        self._seen[id(function)] = (key, function)
        return key

    def _key_of_module(self, module: ModuleType) -> str | None:
        try:
            loaded = names_modules.load_lazy(module)
        except Exception as error:
            is_absent = isinstance(error, ModuleNotFoundError) and self._own_modules.match(error.name or "")
            return None if is_absent else OPAQUE
        if loaded is not module:
            return self._key_of(loaded)
        name = module.__name__
        if not self._own_modules.match(name):
            return OPAQUE
        key = self._add_node(name, module)
        self._modules.append((key, name, module))
        return key

    def _key_of_submodule(self, name: str, path: Path) -> str | None:
        if TESTS.search(name):
            return OPAQUE
        module = sys.modules.get(name) or self._loaded_files.find(path)
        if module is None and not NOT_IMPORTED.search(name):
            try:
                module = importlib.import_module(name)
            except (Exception, SystemExit) as error:  # it may work beside other packages
                print(f"{name} is read and not run: {error!r}")
        if module is not None:
            return self._key_of(module)
        if path.suffix == ".so":
            return OPAQUE
        if path not in self._read_files:
            self._read_files[path] = self._read_source(name, path)
        return self._read_files[path]

    def _read_source(self, name: str, path: Path) -> str:
        """Add the node of a module that is not run. What its names stand for stays unknown."""
        key = self._add_node(name, path)
        members, complete = ([], True) if path.is_dir() else names_modules.read_source_names(path)
        folders = []
        if path.is_dir() or path.name == "__init__.py":
            folders = [str(path if path.is_dir() else path.parent)]
            self._packages.append((key, name, folders))
        for member in set(members) - set(names_modules.list_submodules(folders)):
            self._link(key, member, OPAQUE)
        self.nodes[key]["all_members"] = complete
        return key

    def _add_node(self, key: str, value: Any) -> str:
        while key in self.nodes:  # two objects can give themselves the same name
            key += "'"
        self.nodes[key] = {"members": {}}
        self._seen[id(value)] = (key, value)
        return key

    def _link(self, key: str, member: str, target: str | None) -> None:
        if target is not None and target not in self.nodes[key]["members"].setdefault(member, []):
            self.nodes[key]["members"][member].append(target)


def _describe_keywords(keywords: names_keywords.Keywords) -> dict[str, Any]:
    return {"keywords": sorted(keywords.names), "all_keywords": keywords.complete}


def main() -> None:
    """Write a dump of each library that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("top_names", nargs="+", choices=OWN_MODULES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    earlier = json.load(sys.stdin)
    for top_name in options.top_names:
        top_module = importlib.import_module(top_name)
        walker = Walker(top_name, earlier)
        walker.walk(top_module)
        dump = json.dumps({"version": top_module.__version__, "nodes": walker.nodes})
        (options.folder / f"{top_name}.json.gz").write_bytes(gzip.compress(dump.encode(), compresslevel=1))


if __name__ == "__main__":
    main()
