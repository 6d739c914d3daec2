"""This module holds the parts of a command line that the audit scripts share."""

import argparse
import difflib
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from tfenv.errors import TfenvError
from tfenv.matrix import Matrix
from tfenv.matrix.records import Release


def choose_releases(series: Sequence[str], matrix: Matrix, parser: argparse.ArgumentParser) -> list[Release]:
    """Return the releases of the series that the user named, or every release if they named none."""
    if not series:
        return list(matrix.releases)
    unknown = set(series) - {str(release.series) for release in matrix.releases}
    if unknown:
        parser.error(f"matrices/releases.toml has no series {', '.join(sorted(unknown))}")
    return [release for release in matrix.releases if str(release.series) in series]


def diff_with_index(file_name: str, stored: str, fresh: str) -> list[str]:
    """Return the lines of a diff from a stored file to what the index says that it should hold."""
    changes = difflib.unified_diff(
        stored.splitlines(), fresh.splitlines(), fromfile=file_name, tofile="index", n=0, lineterm=""
    )
    return list(changes)


def run_and_exit(main: Callable[[], int]) -> NoReturn:
    """Exit with the code that `main` returns. Show an error of tfenv's as a message, not a traceback."""
    try:
        sys.exit(main())
    except TfenvError as error:
        lines = [f"error: {error}"]
        if error.context:
            lines.append(error.context)
        lines.append(f"hint: {error.hint}")
        sys.exit("\n".join(lines))
