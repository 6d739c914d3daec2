"""This module makes the `.pth` files of an editable package safe for Python to read.

hatchling and flit write the package's folder in UTF-8. On Windows, Python reads it in the system's code page.
In a folder such as that of the user Łukasz, it then finds no package, or cannot start at all.
"""

import os
from pathlib import Path

from tfenv.util.pth_files import format_pth_line
from tfenv.util.wheel_records import with_new_content


def escape_pth_files(site_packages: Path) -> None:
    """Rewrite the `.pth` files in a folder that holds one package, and keep its RECORD true."""
    for pth_file in site_packages.glob("*.pth"):
        content = pth_file.read_bytes()
        if content.isascii():
            continue
        escaped = b"".join(_escape_line(line) + b"\n" for line in content.splitlines())
        pth_file.write_bytes(escaped)
        for record in site_packages.glob("*.dist-info/RECORD"):
            rows = with_new_content(record.read_text(encoding="utf-8"), pth_file.name, escaped)
            record.write_bytes(rows.encode())


def _escape_line(line: bytes) -> bytes:
    """Escape a line that names a folder in UTF-8. One in the code page is read correctly, and stays."""
    folder = line.decode(errors="replace")
    if Path(folder).is_absolute() and os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on a long line
        return format_pth_line(folder).encode()
    return line
