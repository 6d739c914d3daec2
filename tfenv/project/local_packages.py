"""This module reads the folder of an editable package. It runs nothing in that folder."""

import json
import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.project.model import PYPROJECT_FILE
from tfenv.project.standard_tables import StandardTables
from tfenv.request import LocalPackage
from tfenv.util.documents import read_ini, read_toml
from tfenv.util.requirement_lines import normalize_name, split_extras
from tfenv.util.text import read_text

_FINGERPRINT_LENGTH = 16

# The fields that decide what must be locked or installed. A new version or description changes neither.
_PROJECT_FIELDS = (
    "dependencies",
    "optional-dependencies",
    "requires-python",
    "scripts",
    "gui-scripts",
    "entry-points",
)
_POETRY_FIELDS = ("dependencies", "extras", "scripts", "plugins")
_SETUP_CFG_OPTIONS = ("install_requires", "extras_require", "python_requires", "entry_points", "scripts")
_SETUP_CFG_SECTIONS = ("options.extras_require", "options.entry_points")

_WITH_EXTRAS = re.compile(r"(?P<folder>.+)\[(?P<extras>[\w\s,.-]*)\]", re.DOTALL)  # ../lab[test,docs]
_REQUIREMENTS_FILE = re.compile(r"[\w./-]+\.(?:txt|in)\b")  # requirements/base.txt
_INCLUDED_FILE = re.compile(r"^(?:-r|--requirement)[ =]*([\w./-]+)", re.MULTILINE)  # -r base.txt
# A setup.py mentions these files too, and none of them lists requirements.
_OTHER_FILE = re.compile(
    r"readme|change|history|news|licen[cs]e|authors|version|manifest|cmakelists", re.IGNORECASE
)
_LITERAL_VERSION = re.compile(r"""\b(?:__)?version(?:__)?\s*=\s*["'][^"'\n]*["']""", re.IGNORECASE)


def read_local_package(folder: Path, base: Path | None) -> LocalPackage:
    """Describe the package in a folder, or raise BadRequest if it holds none.

    The folder may end in extras, as in `.[test]`. The result's path is relative to `base`, which is the
    project's folder, or absolute if there is none.
    """
    written_folder, extras = split_folder_and_extras(str(folder))
    folder = Path(os.path.expanduser(written_folder))  # noqa: PTH111 - Path.expanduser raises on ~nobody
    name, fingerprint = identify_package(folder, read_folder_tables(folder))
    return LocalPackage(format_folder(folder, base), name, extras, fingerprint)


def split_folder_and_extras(entry: str) -> tuple[str, tuple[str, ...]]:
    """Return the two parts of a text such as `../lab[test]`."""
    match = _WITH_EXTRAS.fullmatch(entry)
    if match is None:
        return entry, ()
    return match["folder"], split_extras(match["extras"])


def parse_entry(entry: str) -> LocalPackage:
    """Return the path and the extras in an item of `editable`. The folder is not read."""
    folder, extras = split_folder_and_extras(entry)
    path = os.path.expanduser(folder).replace("\\", "/")  # noqa: PTH111 - Path.expanduser raises on ~nobody
    return LocalPackage(posixpath.normpath(path), extras=extras)


def locate_entry(directory: Path, entry: str) -> str:
    """Return the real path of an item of `editable`, so that two spellings of one folder compare equal."""
    return os.path.realpath(directory / parse_entry(entry).path)


def format_entry(package: LocalPackage) -> str:
    """Return a package as the list `editable` spells it."""
    if package.extras or _WITH_EXTRAS.fullmatch(package.path):  # `[]` protects a folder named `lab[2]`
        return f"{package.path}[{','.join(package.extras)}]"
    return package.path


def format_folder(folder: Path, base: Path | None) -> str:
    """Return the path from `base` to a folder, with forward slashes. With no base, it is absolute."""
    if base is None:
        return Path(os.path.realpath(folder)).as_posix()
    try:
        relative = Path(os.path.relpath(folder, base))
        if os.pardir in relative.parts:  # `..` leads elsewhere if a link is on the way
            relative = Path(os.path.relpath(os.path.realpath(folder), os.path.realpath(base)))
    except ValueError:  # on Windows, it is on another drive
        return format_folder(folder, None)
    return relative.as_posix()


def read_folder_tables(folder: Path) -> StandardTables:
    """Read a folder's pyproject.toml. If there is none, every table is empty."""
    path = folder / PYPROJECT_FILE
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises without permission
        return StandardTables({}, path)
    return StandardTables(read_toml(path, hint="Correct that line of the file.", parse_float=str), path)


def identify_package(folder: Path, tables: StandardTables) -> tuple[str, str]:
    """Return the name and the fingerprint of the package in a folder, whose pyproject.toml is given."""
    _check_is_package(folder, tables)
    project = tables.get_table("project")
    name = tables.written_name
    declared = {field: project[field] for field in _PROJECT_FIELDS if project.get(field)}

    if not project or any(tables.is_dynamic(field) for field in _PROJECT_FIELDS):
        setup_cfg = _read_setup_cfg(folder)
        setup_py = _read_if_present(folder / "setup.py")
        name = name or setup_cfg.get("metadata", {}).get("name", "") or _find_name_in_setup_py(setup_py)
        declared["dynamic"] = _collect_dynamic_declarations(folder, tables, setup_cfg, setup_py)

    name = normalize_name(name)
    return name, _hash({"name": name, **declared})


def _check_is_package(folder: Path, tables: StandardTables) -> None:
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises without permission
        problem = "is a file, not a folder" if os.path.lexists(folder) else "does not exist"
        raise BadRequest(
            f"{folder} {problem}", hint="Name the folder that holds the package's pyproject.toml or setup.py."
        )
    has_setup_py = os.path.isfile(folder / "setup.py")  # noqa: PTH113 - as above
    if not (tables.written_name or tables.has_build_system or has_setup_py):
        raise BadRequest(
            f"{os.path.realpath(folder)} is not a Python package, so it cannot be installed",
            context="It has no setup.py, and no pyproject.toml that names a package.",
            hint="Put a pyproject.toml there with these three lines: "
            '`[project]`, `name = "my-package"` and `version = "0.1"`.',
        )


def _collect_dynamic_declarations(
    folder: Path, tables: StandardTables, setup_cfg: Mapping[str, Mapping[str, str]], setup_py: str
) -> dict[str, Any]:
    """Return the settings and files from which a build may take requirements and scripts."""
    setuptools = tables.get_table("tool", "setuptools", "dynamic")
    poetry = tables.get_table("tool", "poetry")
    options = setup_cfg.get("options", {})
    declared = {
        "setuptools": [setuptools.get(field) for field in _PROJECT_FIELDS],
        "poetry": [poetry.get(field) for field in _POETRY_FIELDS],
        "hatch": tables.get_table("tool", "hatch", "metadata", "hooks"),
        "setup.cfg options": [options.get(option) for option in _SETUP_CFG_OPTIONS],
        "setup.cfg sections": [setup_cfg.get(section) for section in _SETUP_CFG_SECTIONS],
        "setup.py": _LITERAL_VERSION.sub("", setup_py),
    }
    mentions = json.dumps(declared, default=str).replace("\\n", " ")
    return {**declared, "files": _read_mentioned_files(folder, mentions)}


def _read_mentioned_files(folder: Path, mentions: str) -> dict[str, str]:
    """Return, by name, the text of each requirements file that is mentioned or that one of those includes."""
    texts: dict[str, str] = {}
    names = _REQUIREMENTS_FILE.findall(mentions)
    while names:
        name = names.pop()
        is_in_url = name.startswith("/")  # Windows would look for `//host/list.txt` on the network
        if name in texts or is_in_url or _OTHER_FILE.match(posixpath.basename(name)):
            continue
        try:
            texts[name] = _read_if_present(folder / name)
        except BadRequest:  # it is the package's data: too large, or not text
            continue
        for included in _INCLUDED_FILE.findall(texts[name]):
            names.append(posixpath.normpath(posixpath.join(posixpath.dirname(name), included)))
    return texts


def _read_if_present(path: Path) -> str:
    return read_text(path) if os.path.isfile(path) else ""  # noqa: PTH113 - as above


def _read_setup_cfg(folder: Path) -> dict[str, dict[str, str]]:
    path = folder / "setup.cfg"
    if not os.path.isfile(path):  # noqa: PTH113 - as above
        return {}
    return read_ini(path, hint="Correct that line of the file.")


def _find_name_in_setup_py(source: str) -> str:
    """Return the name in `setup(name="lab")`, or an empty text if only running the file would tell."""
    import ast  # slow to import, and few packages need it
    import warnings

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python warns of the escapes in old files, such as "\d"
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return ""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("setup", "setuptools.setup"):
            for keyword in node.keywords:
                if keyword.arg == "name" and isinstance(keyword.value, ast.Constant):
                    return str(keyword.value.value)
    return ""


def _hash(declared: Mapping[str, Any]) -> str:
    import hashlib  # slow to import, and most projects have no local package

    text = json.dumps(_sort_lists(declared), sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:_FINGERPRINT_LENGTH]


def _sort_lists(value: Any) -> Any:
    """Remove the order and the spaces from lists of requirements, since a formatter may change both."""
    if isinstance(value, Mapping):
        return {key: _sort_lists(item) for key, item in value.items()}
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return sorted(item.replace(" ", "") for item in value)
    return value
