"""Write docs/findings.md from the recipes. Run it after changing a finding."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from tfenv.diagnose.catalog import PLACEHOLDER, Recipe, read_clues

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "findings.md"

_OPENING = """\
# Findings

Every finding that `verify`, `doctor` and `explain` can report, by id. An id keeps its meaning in later
releases. Each has one row for each way that it can show. Words in capitals stand for values from your case.

`python scripts/write_findings.py` writes this page from `recipes/`.
"""


def render() -> str:
    recipes = [clue for clue in read_clues(ROOT).values() if isinstance(clue, Recipe)]
    recipes.sort(key=lambda recipe: (recipe.id, recipe.key))
    return "\n".join((_OPENING, *_sections(recipes)))


def _sections(recipes: list[Recipe]) -> Iterator[str]:
    for name, variants in groupby(recipes, key=lambda recipe: recipe.id):
        yield f"## {name}\n\n| Severity | Meaning | Fix |\n| --- | --- | --- |"
        for recipe in variants:
            seen = f"<br>In a log: {_code(recipe.example.splitlines()[-1])}" if recipe.example else ""
            yield f"| {recipe.severity} | {_cell(recipe.summary)}{seen} | {_cell(recipe.fix)} |"
        yield ""


def _cell(template: str) -> str:
    text = PLACEHOLDER.sub(lambda found: found[1].upper() if found[2] is None else found[2], template)
    return re.sub(r"\s*\n\s*", " ", text).replace("|", r"\|")


def _code(line: str) -> str:
    return "`` " + line.strip().replace("|", r"\|") + " ``"


if __name__ == "__main__":
    PAGE.write_bytes(render().encode())
