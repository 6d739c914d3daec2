"""These helpers write a project's files and read them back as short lines."""

from tfenv.importer.project_files import list_project_files
from tfenv.importer.readers.discovery import read_project_files


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def read_all(path):
    return read_project_files(path, list_project_files(path), "linux-64")


def read_file(folder, name, content, others=None):
    write_files(folder, {name: content, **(others or {})})
    (file,) = read_all(folder / name).files
    return file


def summarize(file):
    """Return each line, with `-` before a dropped one, `?` before a constraint, and any group after it."""
    return [_summarize_line(line) for line in file.dependencies]


def _summarize_line(line):
    if line.dropped:
        return f"-{line.name or line.original_text}"
    start = "?" if line.is_constraint else ""
    return start + line.line + (f" ({line.optional_group})" if line.optional_group else "")
