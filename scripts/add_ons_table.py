"""This module writes the table of add-ons in docs/guides/other-packages.md."""

from collections.abc import Iterable, Sequence

from packaging.version import Version

from tfenv.matrix.add_ons import group_add_ons
from tfenv.matrix.records import AddOnResult

START = "<!-- `make add-ons` writes this table. -->\n"
END = "<!-- End of the table. -->\n"


def replace_table(page: str, results: Iterable[AddOnResult], all_series: Sequence[Version]) -> str:
    """Return the page with a fresh table between its two markers."""
    rows = [["Add-on", *(f"TensorFlow {series}" for series in all_series)], ["---"] * (len(all_series) + 1)]
    for add_on in sorted(group_add_ons(results, ()), key=lambda add_on: add_on.name):
        rows.append([add_on.name, *(_describe(add_on.result_for(series)) for series in all_series)])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"{page[: page.index(START)]}{START}\n{table}\n{page[page.index(END) :]}"


def _describe(result: AddOnResult | None) -> str:
    if result is None:
        return "Not measured"
    if result.version is None:
        return "None works"
    needs = result.needs
    parts = [f"`{text}`" for text in (*needs.packages, *needs.caps, *needs.variables)]
    if needs.newest_python:
        parts.append(f"Python {needs.newest_python}")
    return f"{result.version}, with {', '.join(parts)}" if parts else str(result.version)
