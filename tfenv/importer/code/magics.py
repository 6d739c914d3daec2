"""This module turns a notebook's cell into plain Python, by taking out IPython's own commands."""

import re
import textwrap

_CELL_MAGIC = re.compile(r"\A(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(?P<name>\w+)(?P<arguments>.*)")
_MAGICS_WITH_PYTHON_BODY = frozenset({"capture", "debug", "prun", "time", "timeit"})
_MAGICS_THAT_WRITE_A_FILE = frozenset({"writefile", "file"})

_COMMAND = re.compile(
    r"""^(?P<indent>[ \t]*)(?:
        (?:[\w, ]+=[ ]*)?(?:!(?!=)|%%?[a-zA-Z])  # `!ls`, `%time`, `files = !ls`
        | \?
        | [\w.*]+\?\??[ ]*$  # a request for help
        | (?:pip3?|conda|cd|ls|pwd|mkdir|cat|rm|cp|mv|run)[ ]+[\w./~"'-]  # IPython lets these omit the `%`
    )(?:.*\\\n)*.*""",
    re.MULTILINE | re.VERBOSE,
)


def find_written_file(source: str) -> str:
    """Return the path that a `%%writefile` cell writes, or "" for any other cell."""
    magic = _CELL_MAGIC.match(source)
    if magic is None or magic["name"] not in _MAGICS_THAT_WRITE_A_FILE or not magic["arguments"].strip():
        return ""
    return magic["arguments"].split()[-1].strip("\"'").removeprefix("./")


def blank_magics(source: str) -> str:
    """Return a cell's Python, with each line where it was. A cell in another language has none."""
    magic = _CELL_MAGIC.match(source)
    if magic and magic["name"] not in _MAGICS_WITH_PYTHON_BODY:
        is_python_file = find_written_file(source).endswith(".py")
        if not is_python_file:
            return ""
    # A command may be the only statement of its block, so `pass` takes its place.
    python = _COMMAND.sub(lambda command: f"{command['indent']}pass" + "\n" * command[0].count("\n"), source)
    return textwrap.dedent(python)
