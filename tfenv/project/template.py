"""This module gives the text of a new `tfenv.toml`, or of a new table `[tool.tfenv]`."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from tfenv.project.editable_document import EditableDocument, quote_text
from tfenv.project.editing import add_packages
from tfenv.project.keys import PROJECT_FORMAT
from tfenv.project.layout import Layout
from tfenv.request import Request

_COMMENT_COLUMN = 28

_Value = str | tuple[str, ...] | date | None


def render_project(name: str, request: Request) -> str:
    """Return the text of a project file. A key that the request leaves open is a commented example."""
    lines = [
        "# Commit this file and the lock that `tfenv lock` writes. `tfenv create` builds the environment.",
        f"format = {PROJECT_FORMAT}",
        _render_key("name", name, "of the environment"),
        _render_key("tf", request.tensorflow, '"2.10", "2.10.1" or a range', example='"2.10"'),
        _render_key(
            "python", request.python, "without it, the newest that TensorFlow supports", example='"3.10"'
        ),
        _render_key("device", request.device, '"auto" locks for a GPU where it can; "gpu"; "cpu"'),
        _render_key("backend", request.backend, '"conda" or "pip"', example='"pip"'),
        _render_key(
            "platforms", request.platforms, "such as linux-64, win-64, osx-arm64", example='["linux-64"]'
        ),
        "",
        "# What the team's machines have. The lock must run on all of them.",
        _render_key("gpus", request.gpus, "names, or capabilities such as 8.6", example='["RTX 3060"]'),
        _render_key("driver", request.driver, "the oldest NVIDIA driver", example='"470.82"'),
        _render_key("glibc", request.glibc, "the oldest Linux; `ldd --version` shows it", example='"2.17"'),
        _render_key("macos", request.macos, "the oldest macOS", example='"14"'),
        "",
        _render_key("as-of", request.as_of, "use no package newer than this day", example="2022-12-20"),
    ]
    if request.prefer_date:
        lines.append(_render_key("prefer-date", request.prefer_date, "prefer the packages of this day"))
    lines += [
        '# Your other packages, such as "pandas<2". `tfenv add` adds to this list.',
        *_render_list("packages", request.packages),
    ]
    if request.conda_packages:
        lines += ["", "# Programs and libraries from conda-forge. `tfenv add --conda` adds to this list."]
        lines += _render_list("conda-packages", request.conda_packages)
    return "\n".join(lines) + "\n"


def render_pyproject(
    path: Path, name: str | None, request: Request, *, may_install_itself: bool = True
) -> str:
    """Return the text of a pyproject.toml, new or not, with a `[tool.tfenv]` for this request.

    The request's packages join `[project].dependencies`. Without a name, the project's own name counts.
    """
    document = EditableDocument(path, missing_ok=True)
    layout = Layout(document, path)
    if request.packages or not document.text.strip():
        add_packages(document, layout, request.packages, None, project_name=name or path.parent.name)

    values = {
        "format": PROJECT_FORMAT,
        "name": name,
        "tf": request.tensorflow,
        "python": request.python,
        "device": None if request.device == "auto" else request.device,
        "backend": request.backend,
        "platforms": list(request.platforms),
        "gpus": list(request.gpus),
        "driver": request.driver,
        "glibc": request.glibc,
        "macos": request.macos,
        "as-of": request.as_of,
        "prefer-date": request.prefer_date,
        "conda-packages": list(request.conda_packages),
    }
    document.delete(("tool", "tfenv"))
    for key, value in values.items():
        if value:
            document.set(layout.setting(key), value)
    if layout.installs_itself and not may_install_itself:
        document.set(layout.setting("install-project"), False)
    document.end_with_blank_line(("tool", "tfenv"))
    return document.text_to_save


def _render_key(key: str, value: _Value, comment: str, *, example: str = "") -> str:
    if value is None or value == ():
        setting = f"# {key} = {example}"
    elif isinstance(value, date):
        setting = f"{key} = {value.isoformat()}"
    elif isinstance(value, str):
        setting = f"{key} = {quote_text(value)}"
    else:
        items = ", ".join(quote_text(text) for text in value)
        setting = f"{key} = [{items}]"
    return f"{setting:<{_COMMENT_COLUMN}}  # {comment}"


def _render_list(key: str, requirements: Sequence[str]) -> list[str]:
    items = [f"    {quote_text(requirement)}," for requirement in requirements]
    return [f"{key} = [", *items, "]"]
