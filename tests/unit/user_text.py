"""This module collects the text that a user may read, from the data files and from the code."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tomli

ROOT = Path(__file__).parents[2]

# In findings files, these hold patterns, sample logs and notes for the people who write them.
_UNSHOWN_KEYS_OF_FINDINGS = (
    "phrases",
    "messages",
    "lines",
    "endings",
    "requires",
    "unless",
    "example",
    "reason",
)
_VALUE = "VALUE"  # stands for what an f-string fills in


@dataclass(frozen=True)
class Text:
    place: str
    words: str


@cache
def recipe_texts() -> list[Text]:
    """Return each text of several words in `recipes/`, with its placeholders filled in."""
    texts = []
    for path in sorted(ROOT.glob("recipes/**/*.toml")):
        content = tomli.loads(path.read_text(encoding="utf-8"))
        is_findings_file = "finding" in content or "clue" in content
        for words in _strings_in(content, _UNSHOWN_KEYS_OF_FINDINGS if is_findings_file else ()):
            if " " in words:
                texts.append(Text(path.relative_to(ROOT).as_posix(), _fill_placeholders(words)))
    return texts


@cache
def code_texts() -> list[Text]:
    """Return each string of several words in `tfenv/`. Of the docstrings, only those of commands count."""
    texts = []
    for path in sorted(ROOT.glob("tfenv/**/*.py")):
        file = path.relative_to(ROOT).as_posix()
        tree = ast.parse(path.read_text(encoding="utf-8"))
        strings = list(_string_literals(tree))
        if file.startswith("tfenv/cli/commands/"):
            strings += _help_texts(tree)
        texts += [Text(f"{file}:{line}", words) for line, words in strings if " " in words.strip()]
    return texts


def _strings_in(value, unshown_keys) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings_in(item, unshown_keys)
    elif isinstance(value, dict):
        yield from _strings_in([item for key, item in value.items() if key not in unshown_keys], unshown_keys)


def _fill_placeholders(words: str) -> str:
    with_fallbacks = re.sub(r"\{\w+\|([^{}]*)\}", r"\1", words)
    return re.sub(r"\{\w+\}", _VALUE, with_fallbacks)


def _string_literals(node: ast.AST) -> Iterator[tuple[int, str]]:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return  # a docstring
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.lineno, node.value
    elif isinstance(node, ast.JoinedStr):
        parts = [part.value if isinstance(part, ast.Constant) else _VALUE for part in node.values]
        yield node.lineno, "".join(parts)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _string_literals(child)


def _help_texts(module: ast.Module) -> Iterator[tuple[int, str]]:
    for node in module.body:
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
            yield node.lineno, ast.get_docstring(node) or ""
