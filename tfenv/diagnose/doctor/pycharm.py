"""This module reads which interpreters a project's PyCharm settings select."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import platformdirs

from tfenv.diagnose.doctor.selection import InterpreterSelection
from tfenv.errors import BadRequest
from tfenv.util.text import read_text


def read_pycharm_selections(project_dir: Path) -> Iterator[InterpreterSelection]:
    """Yield the project's interpreter, and that of each run configuration that has its own."""
    yield from _read_project_selections(project_dir)
    yield from _read_run_selections(project_dir)


def _read_project_selections(project_dir: Path) -> Iterator[InterpreterSelection]:
    selected_names = _read_selected_names(project_dir / ".idea")
    if not selected_names:
        return
    path_by_name = _read_interpreter_table()
    for file, name in selected_names:
        if not name:
            continue
        is_path = name in path_by_name or "/" in name or "\\" in name
        interpreter = _expand_macros(path_by_name.get(name, name), project_dir)
        yield InterpreterSelection("pycharm", file, interpreter, is_path=is_path)


def _read_selected_names(idea_dir: Path) -> list[tuple[Path, str]]:
    """Return each settings file with the name of the interpreter that it selects."""
    selected = []
    for module_file in sorted(idea_dir.glob("*.iml")):
        for entry in _find_elements(module_file, ".//orderEntry[@jdkType='Python SDK']"):
            selected.append((module_file, entry.get("jdkName", "")))
    if selected:
        return selected  # a module's own choice wins over the project's
    project_file = idea_dir / "misc.xml"
    components = _find_elements(project_file, ".//component[@project-jdk-type='Python SDK']")
    return [(project_file, component.get("project-jdk-name", "")) for component in components]


def _read_run_selections(project_dir: Path) -> Iterator[InterpreterSelection]:
    workspace_file = project_dir / ".idea" / "workspace.xml"
    for configuration in _find_elements(workspace_file, ".//configuration"):
        options = {option.get("name"): option.get("value", "") for option in configuration.findall("option")}
        if options.get("SDK_HOME") and options.get("IS_MODULE_SDK") != "true":
            interpreter = _expand_macros(options["SDK_HOME"], project_dir)
            yield InterpreterSelection("pycharm-run", workspace_file, interpreter)


def _read_interpreter_table() -> dict[str, str]:
    """Return the path of each interpreter by PyCharm's name for it. This table is outside the project."""
    settings_dir = platformdirs.user_config_path("JetBrains", appauthor=False, roaming=True)
    tables = settings_dir.glob("PyCharm*/options/jdk.table.xml")
    path_by_name = {}
    # Each version of PyCharm has a table, and the one written last wins.
    for table in sorted(tables, key=lambda path: path.stat().st_mtime):
        for entry in _find_elements(table, ".//jdk"):
            values = {child.tag: child.get("value", "") for child in entry}
            if values.get("name") and values.get("homePath"):
                path_by_name[values["name"]] = values["homePath"]
    return path_by_name


def _expand_macros(value: str, project_dir: Path) -> str:
    return value.replace("$USER_HOME$", "~").replace("$PROJECT_DIR$", str(project_dir))


def _find_elements(file: Path, query: str) -> list[ElementTree.Element]:
    """Return the elements that match an XPath query, or none if the file cannot be read."""
    try:
        return ElementTree.fromstring(read_text(file)).findall(query)
    except (BadRequest, ElementTree.ParseError, ValueError, LookupError, RecursionError):
        return []
