"""Reading files as people really save them, and writing them whole or not at all."""

import codecs
import os
import re
import shutil
import stat
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tomli

from tfenv.errors import BadRequest
from tfenv.progress import format_size

MAX_INPUT_BYTES = 8 * 10**6
MAX_NESTING = 32

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)

# What copying from a web page or a chat leaves in a file. A parser's own message names none of it.
_PASTE_DAMAGE = (
    (r"^\s*```", "is a Markdown code fence. Delete it."),
    (r"^[^#\n]*[\xa0\u2007\u202f\u3000]", "has a no-break or wide space. Type a plain one in its place."),
    (r"^[^#\n]*[\u2018\u2019\u201c\u201d]", "has a typographic quote. Type a straight one in its place."),
)
_TAB_IN_YAML = (r"^ *\t", "is indented with a tab. YAML needs spaces.")


def sniff_encoding(head: bytes) -> str:
    """The encoding of a text file that starts with these bytes."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    sample = head[:512]
    if sample[1::2].count(0) > len(sample) // 4:
        return "utf-16-le"
    if sample[0::2].count(0) > len(sample) // 4:
        return "utf-16-be"
    return "utf-8-sig"


def read_text(path: Path) -> str:
    """A user's text file in any usual encoding, with `\\n` line ends."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        reason = "it is a folder" if path.is_dir() else error.strerror
        raise BadRequest(f"Cannot read {path}: {reason}", hint="Check the path of the file.") from error
    if len(raw) > MAX_INPUT_BYTES:
        raise BadRequest(
            f"{path} is larger than the limit of {format_size(MAX_INPUT_BYTES)}",
            hint="Check that this is the file that you meant.",
        )
    encoding = sniff_encoding(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError:
        # Notepad's "ANSI", or a UTF-16 file that was cut off.
        text = raw.decode("cp1252" if encoding == "utf-8-sig" else encoding, errors="replace")
    if "\0" in text:
        raise BadRequest(f"{path} is not a text file", hint="Check the path, or save the file as UTF-8.")
    return re.sub(r"\r+\n|\r", "\n", text)


def read_toml(path: Path, *, hint: str, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    text = read_text(path)
    try:
        document = tomli.loads(text, parse_float=parse_float)
    except RecursionError as error:
        raise _too_deep(path, hint) from error
    except ValueError as error:
        line = error.lineno if isinstance(error, tomli.TOMLDecodeError) else 0
        hint = _paste_damage(text, [line], _PASTE_DAMAGE) or hint
        raise BadRequest(f"{path} is not valid TOML: {error}", hint=hint) from error
    level: list[Any] = [document]
    for _ in range(MAX_NESTING):
        nested = (node for node in level if isinstance(node, dict | list))
        level = [child for node in nested for child in (node.values() if isinstance(node, dict) else node)]
    if level:
        raise _too_deep(path, hint)
    return document


def read_yaml(path: Path, *, hint: str) -> Any:
    """Every scalar comes back as text, so that `3.10` is never the number 3.1."""
    import yaml  # only locks and conda files need it

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    text = read_text(path)
    try:
        depth = 0
        for event in yaml.parse(text, Loader=loader):
            if isinstance(event, yaml.AliasEvent):
                raise BadRequest(
                    f"{path} uses the YAML alias *{event.anchor}, and tfenv reads no aliases",
                    hint="Write the value out in full.",
                )
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise _too_deep(path, hint)
        return yaml.load(text, Loader=loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        lines = [mark.line + 1, mark.line] if mark else []  # YAML often notices a line late
        hint = _paste_damage(text, lines, (*_PASTE_DAMAGE, _TAB_IN_YAML)) or hint
        raise BadRequest(f"{path} is not valid YAML", context=str(error), hint=hint) from error


def _paste_damage(text: str, numbers: Sequence[int], kinds: Sequence[tuple[str, str]]) -> str | None:
    lines = text.split("\n")
    for number in numbers:
        for pattern, advice in kinds:
            if 0 < number <= len(lines) and re.search(pattern, lines[number - 1]):
                return f"Line {number} {advice}"
    return None


def _too_deep(path: Path, hint: str) -> BadRequest:
    return BadRequest(f"{path} is nested deeper than the limit of {MAX_NESTING} levels", hint=hint)


def write_atomically(path: Path, text: str | bytes) -> None:
    """Replace the file in one step. This never writes through a hard link into the cache."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        draft.write_bytes(text.encode() if isinstance(text, str) else text)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def delete_tree(path: Path) -> None:
    """Delete a file or folder, read-only parts included, without following a link out of it."""
    path = long_path(path)
    if _is_link(path) or not path.is_dir():
        path.unlink(missing_ok=True)
    elif sys.version_info >= (3, 12):
        shutil.rmtree(path, onexc=_retry_writable)
    else:
        shutil.rmtree(path, onerror=_retry_writable)


def long_path(path: Path) -> Path:
    """The spelling of a path that Windows does not limit to 260 characters."""
    full = os.path.abspath(path)  # noqa: PTH100 - resolve() would follow a link
    if sys.platform != "win32" or full.startswith("\\\\?\\"):
        return path
    return Path(rf"\\?\UNC{full[1:]}" if full.startswith("\\\\") else rf"\\?\{full}")


def _is_link(path: Path) -> bool:
    """Windows' junctions count, which `Path.is_symlink` does not see."""
    try:
        path.readlink()
    except (OSError, ValueError):
        return False
    return True


def _retry_writable(_action: object, name: str, _error: object) -> None:
    path = Path(name)
    if not os.path.lexists(path):
        return
    path.parent.chmod(stat.S_IRWXU)
    if path.is_dir() and not _is_link(path):
        path.chmod(stat.S_IRWXU)
        shutil.rmtree(path)
        return
    if os.name == "nt" and not _is_link(path):
        path.chmod(stat.S_IWRITE)  # Windows will not delete a read-only file
    path.unlink()
