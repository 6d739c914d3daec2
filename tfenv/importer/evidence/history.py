"""This module asks git when a project's code last changed."""

from datetime import date, datetime, timezone
from pathlib import Path

from tfenv.importer.project_files import CODE_SUFFIXES
from tfenv.util.git import has_git, run_git

_TIME_LIMIT_SECONDS = 5
# These get changed for years after the last change to what the project does.
_NOT_CODE = ("setup.py", "doc", "docs")


def find_last_change(folder: Path) -> date | None:
    """Return the day of the last commit that changed code in this folder, or None if git cannot tell."""
    if not has_git():
        return None
    paths = [f"*{suffix}" for suffix in CODE_SUFFIXES] + [f":(exclude){name}" for name in _NOT_CODE]
    # The repository's own settings can name programs. `git log` would run one to check a signature, and
    # any command would run one to download what a partial clone lacks, if a protocol were allowed.
    command = ["rev-list", "--max-count=1", "--no-merges", "--format=%at"]
    result = run_git(
        [*command, "HEAD", "--", *paths],
        cwd=folder,
        timeout=_TIME_LIMIT_SECONDS,
        variables={"GIT_ALLOW_PROTOCOL": ""},
    )
    words = result.stdout.split()
    if result.returncode or not words:
        return None
    try:
        return datetime.fromtimestamp(int(words[-1]), timezone.utc).date()
    except (ValueError, OverflowError, OSError):  # the author's clock was far off
        return None
