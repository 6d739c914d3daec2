"""This module finds a package's modules from its installed files, and the package that owns a file."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from tfenv.diagnose.installation import Installation
from tfenv.diagnose.packages.import_recipe import is_junk, listed_main_module
from tfenv.install.installed_packages import CondaPackage, Distribution
from tfenv.util.module_names import is_within
from tfenv.util.requirement_lines import normalize_name

# Matches `six.py` and `cv2.cpython-37m-x86_64-linux-gnu.so`.
_MODULE_FILE = re.compile(r"(?P<name>\w+)(\.py|(\.[\w-]+)?\.(so|pyd))")
# These are in the names of many packages, and seldom in those of their modules.
_NAME_DECORATION = re.compile(r"^(python-|py-?)|-(python|py)$")


def list_modules(files: Iterable[Sequence[str]]) -> Counter[str]:
    """Return the outermost modules that these files make, each with its number of files.

    Each file is given as the parts of its path, from a folder on `sys.path`. A folder with no `__init__.py`
    is a namespace that packages share, so `google/protobuf/` gives `google.protobuf`.
    """
    paths = []
    for *folders, file_name in files:
        match = _MODULE_FILE.fullmatch(file_name)
        if match and all(folder.isidentifier() for folder in folders) and match["name"].isidentifier():
            paths.append((*folders, match["name"]))
    packages = {path[:-1] for path in paths if path[-1] == "__init__"}

    modules: Counter[str] = Counter()
    for path in paths:
        parents = [path[:count] for count in range(1, len(path))]
        # A loose file in a folder may be a script or a plain library, so only its folder is imported.
        fallback = path[:-1] or path
        outermost = next((parent for parent in parents if parent in packages), fallback)
        modules[".".join(outermost)] += 1
    return modules


def choose_main_module(package: str, modules: Counter[str]) -> str | None:
    """Return the one module whose import shows that a package works, or None if it has no such module."""
    listed = listed_main_module(package)
    if listed and any(is_within(listed, module) for module in modules):
        return listed
    for name in (package, _NAME_DECORATION.sub("", package)):
        for module in modules:
            if normalize_name(module) == name:
                return module
    for module, _ in modules.most_common():
        if not is_junk(module) and not module.startswith("_"):
            return module
    return None


def modules_of_distribution(distribution: Distribution) -> Counter[str]:
    """Return the modules of a package that has Python's own metadata."""
    files = distribution.read_files()
    roots = [*_list_added_folders(files), distribution.folder]
    # Comparing text is many times faster than `Path.relative_to`, and a package can have 10,000 files.
    prefixes = [f"{root}{os.sep}" for root in roots]
    relative_files = []
    for file in map(str, files):
        prefix = next((prefix for prefix in prefixes if file.startswith(prefix)), None)
        if prefix:
            relative_files.append(file.removeprefix(prefix).split(os.sep))  # noqa: PTH206
    return list_modules(relative_files)


def modules_of_conda_package(package: CondaPackage) -> Counter[str]:
    """Return the modules of a conda package. A program such as ffmpeg has none."""
    in_site_packages = [file.partition("site-packages/")[2] for file in package.read_files() or ()]
    return list_modules(file.split("/") for file in in_site_packages if file)


class PackageIndex:
    """This class tells which installed package a module or a file belongs to. It reads them when asked."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation

    def owner_of_module(self, module: str) -> Distribution | None:
        """Return the package that has this module, or else the nearest parent of it."""
        name = module
        while name and name not in self._owners:
            name = name.rpartition(".")[0]
        return self._owners.get(name)

    def owner_of_file(self, file: str) -> Distribution | None:
        """Return the package that a file of a traceback belongs to. Python's own files have none."""
        path = Path(file)
        folders = [folder for folder in self._installation.search_path if path.is_relative_to(folder)]
        if not folders:
            return None
        relative = path.relative_to(max(folders, key=lambda folder: len(folder.parts)))
        return self.owner_of_module(".".join(relative.with_suffix("").parts))

    @cached_property
    def _owners(self) -> dict[str, Distribution]:
        owners: dict[str, Distribution] = {}
        for distribution in self._installation.distributions:
            for module in modules_of_distribution(distribution):
                owners.setdefault(module, distribution)
        return owners


def _list_added_folders(files: Sequence[Path]) -> Iterator[Path]:
    """Yield the folders that a package's own `.pth` files put on `sys.path`."""
    for file in files:
        if file.suffix == ".pth" and file.parent.name == "site-packages" and file.is_file():
            for line in file.read_text(encoding="utf-8", errors="replace").splitlines():
                if line.strip() and not line.startswith(("#", "import ", "import\t")):
                    yield file.parent / line.strip()
