"""The text of a new `tfenv.toml`."""

from collections.abc import Sequence

from tfenv.project.file import PROJECT_FORMAT
from tfenv.request import Request

_COMMENT_COLUMN = 28


def render_project(name: str, request: Request) -> str:
    """A key that the request leaves open appears as a commented example."""
    packages = "".join(f"\n    {_quoted(line)}," for line in request.packages)
    as_of = request.as_of.isoformat() if request.as_of else None
    lines = [
        "# Commit this file and the lock that `tfenv lock` writes. `tfenv create` builds the environment.",
        f"format = {PROJECT_FORMAT}",
        _line("name", _quoted(name), "", "of the environment"),
        _line("tf", _quoted(request.tensorflow), '"2.10"', '"2.10", "2.10.1" or a range'),
        _line("python", _quoted(request.python), '"3.10"', "without it, the newest that has a wheel"),
        _line("device", _quoted(request.device), "", '"auto" locks for a GPU where it can; "gpu"; "cpu"'),
        _line("backend", _quoted(request.backend), '"pip"', '"conda" or "pip"'),
        _line("platforms", _list(request.platforms), '["linux-64"]', "such as linux-64, win-64, osx-arm64"),
        "",
        "# What the team's machines have. The lock must run on all of them.",
        _line("gpus", _list(request.gpus), '["RTX 3060"]', "names, or capabilities such as 8.6"),
        _line("driver", _quoted(request.driver), '"470.82"', "the oldest NVIDIA driver"),
        _line("glibc", _quoted(request.glibc), '"2.17"', "the oldest Linux; `ldd --version` shows it"),
        "",
        _line("as-of", as_of, "2022-12-20", "resolve as on this day"),
        "# Your other packages, as pip spells them. `tfenv add` extends the list.",
        f"packages = [{packages}\n]",
    ]
    return "\n".join(lines) + "\n"


def _line(key: str, value: str | None, example: str, comment: str) -> str:
    setting = f"# {key} = {example}" if value is None else f"{key} = {value}"
    return f"{setting:<{_COMMENT_COLUMN}}  # {comment}"


def _list(texts: Sequence[str]) -> str | None:
    return f"[{', '.join(str(_quoted(text)) for text in texts)}]" if texts else None


def _quoted(text: str | None) -> str | None:
    import tomlkit

    if text is None:
        return None
    text = text.encode(errors="replace").decode()  # a folder's name may not be valid Unicode
    is_plain = text.isprintable() and "'" not in text
    return tomlkit.string(text, literal=is_plain and '"' in text).as_string()
