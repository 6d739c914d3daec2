"""Reading `tfenv.toml`, and adding packages to it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any, cast

from tfenv.errors import BadRequest
from tfenv.request import Request
from tfenv.util.files import read_text, read_toml
from tfenv.util.requirement_lines import line_name, merge_lines

PROJECT_FILE = "tfenv.toml"
PROJECT_FORMAT = 1


@dataclass(frozen=True)
class Project:
    path: Path
    directory: Path
    name: str
    request: Request
    matrix_dir: Path | None = None


def find_project(start: Path) -> Project | None:
    """The project in this folder, or in the nearest one above it."""
    for folder in (start.absolute(), *start.absolute().parents):
        if os.path.isfile(folder / PROJECT_FILE):  # noqa: PTH113 - Path.is_file raises without permission
            return read_project(folder / PROJECT_FILE)
    return None


def read_project(path: Path) -> Project:
    # As a number, an unquoted 2.10 would be 2.1.
    document = read_toml(path, hint='Put text and versions in quotes, as in `tf = "2.8.4"`.', parse_float=str)
    values = _checked_values(document, path)
    directory = path.absolute().parent
    matrix_dir = directory / os.path.expanduser(values["matrix-dir"]) if "matrix-dir" in values else None  # noqa: PTH111
    if matrix_dir and not os.path.isdir(matrix_dir):  # noqa: PTH112
        raise BadRequest(
            f"`matrix-dir` in {path} names {matrix_dir}, which is not a folder",
            hint=f"Name the folder that holds `matrices/` or `recipes/`, starting from {directory}.",
        )
    request = Request(
        tensorflow=values.get("tf"),
        python=values.get("python"),
        device=values.get("device", "auto"),
        backend=values.get("backend"),
        platforms=values.get("platforms", ()),
        gpus=values.get("gpus", ()),
        driver=values.get("driver"),
        glibc=values.get("glibc"),
        packages=values.get("packages", ()),
        as_of=values.get("as-of"),
    )
    return Project(path, directory, values.get("name") or directory.name or "project", request, matrix_dir)


def with_packages(project: Project, lines: Sequence[str]) -> str:
    """The file's text with these packages added. Its comments, layout and line ends stay."""
    import tomlkit

    document = tomlkit.parse(read_text(project.path))
    key = next((key for key in document if _spelling(key) == "packages"), "packages")
    if not isinstance(document.get(key), list):
        document[key] = tomlkit.array().multiline(True)
        cast("list[str]", document[key]).extend(project.request.packages)
    listed = cast("list[str]", document[key])
    wanted = merge_lines(project.request.packages, lines)
    new = [line for line in wanted if line not in project.request.packages]
    for position in reversed(range(len(listed))):
        old = str(listed[position]).strip()
        if old in wanted or not old:
            continue
        # A successor takes the old line's place, and so keeps the comment beside it.
        if successor := next((line for line in new if line_name(line) == line_name(old)), None):
            listed[position] = successor
            new.remove(successor)
        else:
            del listed[position]
    for line in new:
        listed.append(line)
    text = tomlkit.dumps(document)
    return text.replace("\n", "\r\n") if b"\r" in project.path.read_bytes() else text


def _text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("text")
    if "\0" in str(value):
        raise ValueError("text")
    return str(value).strip()


def _texts(value: Any) -> tuple[str, ...]:
    try:
        items = value if isinstance(value, list) else [value]
        return tuple(dict.fromkeys(_text(item) for item in items if item != ""))
    except ValueError:
        raise ValueError("a list of texts") from None


def _one_of(*choices: str) -> Callable[[Any], str]:
    def choose(value: Any) -> str:
        if not isinstance(value, str) or value.strip().lower() not in choices:
            raise ValueError(f"{', '.join(choices[:-1])} or {choices[-1]}")
        return value.strip().lower()

    return choose


def _day(value: Any) -> date:
    try:
        return datetime.fromisoformat(str(value).strip()).date()
    except ValueError:
        raise ValueError("a date, year first") from None


# Each key's reader, and an example for the hint.
_KEYS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "format": (_text, str(PROJECT_FORMAT)),
    "name": (_text, '"thesis"'),
    "tf": (_text, '"2.10"'),
    "python": (_text, '"3.10"'),
    "device": (_one_of("auto", "gpu", "cpu"), '"gpu"'),
    "backend": (_one_of("conda", "pip"), '"pip"'),
    "platforms": (lambda value: tuple(name.lower() for name in _texts(value)), '["linux-64", "win-64"]'),
    "packages": (_texts, '["pandas", "scipy>=1.7"]'),
    "driver": (_text, '"470.82"'),
    "gpus": (_texts, '["RTX 3060", "A100"]'),
    "glibc": (_text, '"2.17"'),
    "as-of": (_day, "2022-12-20"),
    "matrix-dir": (_text, '"tfenv-data"'),
}

# What people would guess, where spelling alone does not lead to the key.
_GUESSES = {
    "tensorflow": "tf",
    "version": "tf",
    "dependencies": "packages",
    "requirements": "packages",
    "with": "packages",
    "cards": "gpus",
    "date": "as-of",
}


def _spelling(key: str) -> str:
    return key.strip().lower().replace("_", "-")


def _checked_values(document: dict[str, Any], path: Path) -> dict[str, Any]:
    values: dict[str, Any] = {}
    # The format comes first: a newer file's keys are not mistakes.
    for written in sorted(document, key=lambda written: _spelling(written) != "format"):
        key = _spelling(written)
        if key not in _KEYS:
            raise _unknown_key(written, document[written], path)
        if key in values:
            raise BadRequest(f"{path} sets `{key}` twice", hint="Keep one of the two lines.")
        read, example = _KEYS[key]
        try:
            values[key] = read(document[written])
        except ValueError as expected:
            raise BadRequest(
                f"`{key}` in {path} must be {expected}", hint=f"Write it as in `{key} = {example}`."
            ) from None
        if key == "format" and values[key] != str(PROJECT_FORMAT):
            raise BadRequest(
                f"{path} has format {values[key]}, and this tfenv reads format {PROJECT_FORMAT}",
                hint="Upgrade tfenv.",
            )
    return values


def _unknown_key(written: str, value: Any, path: Path) -> BadRequest:
    import difflib

    nearest = difflib.get_close_matches(_spelling(written)[:80], [*_KEYS, *_GUESSES], n=1, cutoff=0)[0]
    is_heading = isinstance(value, dict) and value and all(_spelling(key) in _KEYS for key in value)
    return BadRequest(
        f"{path} has an unknown key, {written!r}",
        context=f"The keys are {', '.join(_KEYS)}.",
        hint=f"Remove the heading [{written}]: every key goes at the top level."
        if is_heading
        else f"Did you mean `{_GUESSES.get(nearest, nearest)}`?",
    )
