"""This module reads the metadata that a build gives, and repairs requirements that only old tools accept.

One example is `opencv-python>=3.`. uv refuses a package that has it, and so does pip from 24.1.
"""

import hashlib
import re
import shutil
import zipfile
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from tfenv.util.wheel_records import encode_record_digest

_METADATA_FILE = re.compile(r"[^/]+\.dist-info/METADATA")
_REQUIRES_DIST = re.compile(r"^(?P<key>Requires-Dist: *)(?P<line>[^\r\n]+)", re.MULTILINE)
_END_OF_HEADERS = re.compile(r"\r?\n\r?\n|\Z")
# Matches the `pandas[excel]` of `pandas[excel] (>=1.)`.
_NAME_AND_EXTRAS = re.compile(r"\s*[\w.-]+\s*(\[[^\]]*\])?")
# Matches the `>=` and the `3.1` of `>=3.1.*`, `>=3.1.` or `>=3.1dev-r5`.
_CLAUSE = re.compile(r"(?P<operator>[<>~=!]=|[<>])\s*(?P<numbers>\d+(\.\d+)*)(?P<wildcard>\.\*)?")


def read_wheel_metadata(wheel_path: Path) -> bytes:
    """Return the content of a wheel's METADATA file."""
    with zipfile.ZipFile(wheel_path) as wheel:
        (name,) = filter(_METADATA_FILE.fullmatch, wheel.namelist())
        return wheel.read(name)


def repair_requirement(line: str) -> str | None:
    """Return the nearest valid requirement, which is the line itself if it is valid. Else return None."""
    if _is_valid(line):
        return line
    requirement, semicolon, marker = line.partition(";")
    name = _NAME_AND_EXTRAS.match(requirement)
    if name is None:
        return None
    clauses = []
    for clause in _CLAUSE.finditer(requirement, name.end()):
        takes_wildcard = clause["operator"] in ("==", "!=")
        clauses.append(clause[0] if takes_wildcard else clause["operator"] + clause["numbers"])
    for versions in (",".join(clauses), ""):
        repaired = f"{name[0].strip()}{versions}{semicolon}{marker}"
        if _is_valid(repaired):
            return repaired
    return None


def copy_repaired_wheel(wheel_path: Path, destination: Path) -> None:
    """Copy a wheel, and repair the requirements in the copy's metadata."""
    with zipfile.ZipFile(wheel_path) as wheel:
        name = next(filter(_METADATA_FILE.fullmatch, wheel.namelist()), None)
        metadata = wheel.read(name) if name else b""
        repaired = _repair_metadata(metadata)
        if name is None or repaired == metadata:
            shutil.copyfile(wheel_path, destination)
            return
        with zipfile.ZipFile(destination, "w") as copy:
            for member in wheel.infolist():
                content = wheel.read(member)
                if member.filename == name:
                    content = repaired
                elif member.filename == name.removesuffix("METADATA") + "RECORD":
                    content = content.replace(_record_fields(metadata), _record_fields(repaired))
                copy.writestr(member, content)


def _repair_metadata(content: bytes) -> bytes:
    def repair_header(header: re.Match[str]) -> str:
        return header["key"] + (repair_requirement(header["line"]) or header["line"])

    text = content.decode(errors="surrogateescape")
    headers = _END_OF_HEADERS.split(text, maxsplit=1)[0]
    repaired = _REQUIRES_DIST.sub(repair_header, headers) + text[len(headers) :]
    return repaired.encode(errors="surrogateescape")


def _record_fields(content: bytes) -> bytes:
    """Return a file's hash and size, as its row in a wheel's RECORD gives them."""
    digest = encode_record_digest(hashlib.sha256(content).digest())
    return f"sha256={digest},{len(content)}".encode()


def _is_valid(line: str) -> bool:
    try:
        Requirement(line)
    except InvalidRequirement:
        return False
    return True
