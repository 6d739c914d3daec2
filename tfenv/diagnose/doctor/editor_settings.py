"""Which interpreter a project's editor settings select. Settings that cannot be read select none."""

import configparser
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from tfenv.diagnose.catalog import finding
from tfenv.diagnose.finding import Finding
from tfenv.errors import BadRequest
from tfenv.util.files import read_text

_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")
_VS_CODE_KEYS = ("python.defaultInterpreterPath", "python.pythonPath")


@dataclass(frozen=True)
class Selection:
    editor: str  # the variant of the finding
    file: Path
    value: str
    is_path: bool = True  # else the editor's own name for an interpreter


def check_editor_settings(project_dir: Path, python: Path) -> list[Finding]:
    selections = (*_vs_code(project_dir), *_pycharm(project_dir), *_spyder(project_dir))
    return [
        finding(f"editor-interpreter/{chosen.editor}", f"{chosen.file}: {chosen.value}", python=python)
        for chosen in dict.fromkeys(selections)
        if not _is_same(chosen, project_dir, python)
    ]


def _is_same(chosen: Selection, project_dir: Path, python: Path) -> bool:
    prefix = _prefix_of(python)
    if not chosen.is_path:  # PyCharm names an interpreter after its folder, or a `.venv` after the project
        name = prefix.parent.name if prefix.name.startswith(".") else prefix.name
        return re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", chosen.value) is not None
    try:
        return _prefix_of(project_dir / os.path.expanduser(chosen.value)).samefile(prefix)  # noqa: PTH111
    except (OSError, ValueError):
        return False


def _prefix_of(path: Path) -> Path:
    # The interpreter's own link is not followed: in a virtual environment it leads to the base Python.
    folder = path if path.is_dir() else path.parent
    return folder.parent if folder.name.lower() in ("bin", "scripts") else folder


def _vs_code(project_dir: Path) -> Iterator[Selection]:
    for file in (project_dir / ".vscode" / "settings.json", *sorted(project_dir.glob("*.code-workspace"))):
        settings = _json_with_comments(file)
        if isinstance(settings, dict) and file.suffix == ".code-workspace":
            settings = settings.get("settings")
        if not isinstance(settings, dict):
            continue
        if value := next((settings[key] for key in _VS_CODE_KEYS if isinstance(settings.get(key), str)), ""):
            value = re.sub(r"\$\{env:(\w+)\}", lambda name: os.environ.get(name[1], ""), value)
            value = re.sub(r"\$\{workspace(Folder|Root)\}", lambda _: str(project_dir), value)
            yield Selection("vs-code", file, value.replace("${userHome}", "~"))


def _json_with_comments(file: Path) -> object:
    with suppress(BadRequest, ValueError, RecursionError):
        text = read_text(file)
        for pattern in (_COMMENT, _LAST_COMMA):
            text = pattern.sub(lambda match: match[1] or "", text)
        return json.loads(text)
    return None


def _pycharm(project_dir: Path) -> Iterator[Selection]:
    idea = project_dir / ".idea"
    named = [
        (file, entry.get("jdkName"))
        for file in sorted(idea.glob("*.iml"))
        for entry in _elements(file, ".//orderEntry[@jdkType='Python SDK']")
    ] or [  # a module's own choice wins over the project's
        (idea / "misc.xml", entry.get("project-jdk-name"))
        for entry in _elements(idea / "misc.xml", ".//component[@project-jdk-type='Python SDK']")
    ]
    known = _pycharm_interpreters() if named else {}
    for file, name in named:
        if name:
            value = _expanded(known.get(name, name), project_dir)
            yield Selection("pycharm", file, value, is_path=name in known or bool(re.search(r"[/\\]", name)))
    for run in _elements(idea / "workspace.xml", ".//configuration"):
        options = {option.get("name"): option.get("value", "") for option in run.findall("option")}
        if options.get("SDK_HOME") and options.get("IS_MODULE_SDK") != "true":
            yield Selection(
                "pycharm-run", idea / "workspace.xml", _expanded(options["SDK_HOME"], project_dir)
            )


def _pycharm_interpreters() -> dict[str, str]:
    """PyCharm keeps the paths outside the project. Its newest version has the last word."""
    import platformdirs

    settings = platformdirs.user_config_path("JetBrains", appauthor=False, roaming=True)
    paths = {}
    for table in sorted(
        settings.glob("PyCharm*/options/jdk.table.xml"), key=lambda path: path.stat().st_mtime
    ):
        for entry in _elements(table, ".//jdk"):
            values = {child.tag: child.get("value", "") for child in entry}
            if values.get("name") and values.get("homePath"):
                paths[values["name"]] = values["homePath"]
    return paths


def _expanded(value: str, project_dir: Path) -> str:
    return value.replace("$USER_HOME$", "~").replace("$PROJECT_DIR$", str(project_dir))


def _elements(file: Path, query: str) -> list[ElementTree.Element]:
    try:
        return ElementTree.fromstring(read_text(file)).findall(query)
    except (BadRequest, ElementTree.ParseError, ValueError, LookupError, RecursionError):
        return []


def _spyder(project_dir: Path) -> Iterator[Selection]:
    """Spyder has one choice for all projects, so it matters only in a project that Spyder has opened."""
    if not (project_dir / ".spyproject").is_dir():
        return
    linux = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "spyder-py3")
    folder = (linux if sys.platform == "linux" else Path.home() / ".spyder-py3") / "config"
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    for name in ("spyder.ini", "transient.ini"):
        with suppress(BadRequest, configparser.Error, AttributeError):
            parser.read_string(read_text(folder / name))
    if parser.has_section("main_interpreter"):
        chosen = parser["main_interpreter"]
        if str(chosen.get("default", "True")) == "True":
            yield Selection("spyder", folder / "spyder.ini", "the same as Spyder's", is_path=False)
        elif value := chosen.get("custom_interpreter") or chosen.get("executable"):
            yield Selection("spyder", folder / "spyder.ini", str(value))
