"""This module gives the text of a new `tfenv.toml`."""

from collections.abc import Sequence
from datetime import date

from tfenv.project.editable_document import quote_text
from tfenv.project.keys import PROJECT_FORMAT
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
        _render_key("python", request.python, "without it, the newest that has a wheel", example='"3.10"'),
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
        "",
        _render_key("as-of", request.as_of, "resolve as on this day", example="2022-12-20"),
        "# Your other packages, as pip spells them. `tfenv add` extends the list.",
        *_render_packages(request.packages),
    ]
    return "\n".join(lines) + "\n"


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


def _render_packages(requirements: Sequence[str]) -> list[str]:
    items = [f"    {quote_text(requirement)}," for requirement in requirements]
    return ["packages = [", *items, "]"]
