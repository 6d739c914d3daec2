"""This module renders a lock's Python packages as a requirements file with hashes."""

from tfenv.export.layout import header_comment, join_lines
from tfenv.export.local_folders import editable_option
from tfenv.export.model import ExportInput
from tfenv.export.packages import (
    git_packages,
    hash_option,
    hashed_packages,
    pinned_requirement,
    url_requirement,
)


def render_requirements_txt(export: ExportInput) -> str:
    """Return a file that gives names and versions for any mirror to serve, and hashes that fix the files."""
    target = export.platform_lock.target
    instructions = [
        f"Install with Python {target.python}: python -m pip install --no-deps -r requirements.txt"
    ]
    from_git = git_packages(export.platform_lock)
    if from_git:
        instructions.append("pip cannot check a commit against a hash, so install these afterwards:")
    for package in from_git:
        instructions.append(f'  python -m pip install --no-deps "{url_requirement(package)}"')
    local_packages = export.platform_lock.local_packages
    if local_packages:
        instructions.append("A folder has no hash, so install these afterwards, from the project's folder:")
    for local in local_packages:
        instructions.append(f"  python -m pip install --no-deps {editable_option(local)}")

    lines = header_comment(target, *instructions)
    for package in hashed_packages(export.platform_lock):
        lines.append(f"{pinned_requirement(package)} {hash_option(package)}")
    return join_lines(lines)
