"""This module tells the project's own modules from outside ones, and finds the folders that hold them.

Scripts change sys.path in ways that cannot be followed without running them, so the rule depends on the name:

- The name of a known package, such as `yaml`, is the project's own only where Python would surely take the
  project's file: in the root, in `src/`, beside a script, or in a folder that a sys.path line names.
- Any other name is the project's own if any folder has it, unless it lies deep in an unrelated package.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from tfenv.matrix.import_names import is_common_file_name, package_for_import, why_not_installable

_USUAL_ROOTS = ("", "src")
# The project's build makes a module of each of these.
_MODULE_SUFFIXES = {"py": "", "pyx": "", "so": "", "pyd": "", "proto": "_pb2"}
_NOT_LIBRARIES = frozenset({"doc", "docs", "example", "examples", "scripts", "test", "tests"})


class OwnModules:
    """An index of a project's modules. A folder is a relative path, and the root is ""."""

    def __init__(self, paths: Iterable[str], path_words: Iterable[str]) -> None:
        """Index the files. `path_words` are the words of the project's lines that mention sys.path."""
        self._path_words = frozenset(path_words)
        self._holders: dict[str, set[str]] = defaultdict(set)  # for each name, the folders that have it
        self._modules: set[str] = set()  # their paths, without the suffix
        self._packages: set[str] = set()  # the folders that have an `__init__.py`
        self._folders: set[str] = set()  # those with any module in or below them
        for path in paths:
            self._add(path)
        self._imported_names: set[str] = set()
        self._needed_roots: set[str] = set()

    def claim(self, module: str, importer: str) -> bool:
        """Tell whether a file's import is of the project's own module, and if so remember what it needs."""
        name = module.partition(".")[0]
        holders = self._holders.get(name)
        if not holders:
            return False
        beside = posixpath.dirname(importer)
        nearest_first = [folder for folder in (beside, *_USUAL_ROOTS) if folder in holders] + sorted(holders)
        folder = next(
            (folder for folder in nearest_first if self._is_reached(module, folder, importer)), None
        )
        if folder is None:
            return False
        self._imported_names.add(name)
        is_package = posixpath.join(folder, name) in self._folders
        if folder in _USUAL_ROOTS:
            is_needed = is_package or folder != beside
        else:
            # Where each chapter of a course has its own `utils`, no one of them belongs on the path.
            is_needed = is_package and folder != beside and len(holders) == 1
        if is_needed:
            self._needed_roots.add(folder)
        return True

    def list_roots(self) -> tuple[str, ...]:
        """Return the folders that must be on sys.path, going by the packages and the claimed imports."""
        roots = set(self._needed_roots)
        for package in self._packages - {""}:
            folder, name = posixpath.split(package)
            is_top_level = folder == "" or (folder in _USUAL_ROOTS and folder not in self._packages)
            if is_top_level and name not in _NOT_LIBRARIES:
                roots.add(folder)
        return tuple(folder or "." for folder in sorted(roots))

    def list_names(self) -> frozenset[str]:
        """Return the top-level names: those in the usual roots, and any other that a file imports."""
        names = set(self._imported_names)
        for path in (*self._modules, *self._packages):
            folder, name = posixpath.split(path)
            if folder == "" or (folder in _USUAL_ROOTS and folder not in self._packages):
                names.add(name)
        return frozenset(name for name in names if name.isidentifier())

    def _add(self, path: str) -> None:
        folder, file_name = posixpath.split(path)
        ending = _MODULE_SUFFIXES.get(file_name.rpartition(".")[2])
        if ending is None or "." not in file_name:
            return
        name = file_name.partition(".")[0] + ending
        if name == "__init__":
            self._packages.add(folder)
        else:
            self._modules.add(posixpath.join(folder, name))
            self._holders[name].add(folder)
        while folder.strip("/") and folder not in self._folders:
            self._folders.add(folder)
            folder, name = posixpath.split(folder)
            self._holders[name].add(folder)

    def _is_reached(self, module: str, folder: str, importer: str) -> bool:
        """Tell whether the import means the module of that name in this folder."""
        name = module.partition(".")[0]
        path = posixpath.join(folder, name)
        if importer == f"{path}.py" and path not in self._packages:
            return False  # a file that is named after a package imports that package, and not itself
        is_on_path = folder in _USUAL_ROOTS or posixpath.basename(folder) in self._path_words
        is_in_package = folder != "" and folder in self._packages

        if _is_known_package(module):
            # A folder with no `__init__.py` loses to an installed package, wherever it is on the path.
            if path not in self._modules and path not in self._packages:
                return False
            return not is_in_package and (is_on_path or folder == posixpath.dirname(importer))
        if why_not_installable(module) and not self._has_submodule(path, module):
            return is_on_path and (path in self._modules or path in self._packages)
        # A folder of scripts often has an `__init__.py` that it does not need.
        return is_on_path or not is_in_package or importer.startswith(f"{folder}/")

    def _has_submodule(self, path: str, module: str) -> bool:
        parts = module.split(".")
        if len(parts) == 1:
            return path in self._packages and posixpath.dirname(path) not in self._packages
        submodule = f"{path}/{parts[1]}"
        return submodule in self._modules or submodule in self._folders


@cache  # it is asked once for each folder that has the name, in each file that imports it
def _is_known_package(module: str) -> bool:
    return package_for_import(module) is not None and not is_common_file_name(module.partition(".")[0])
