"""This module packs a standalone program into the arguments of `python -c`, so that any Python can run it.

A file would not do, because a node shares no temporary folder with this machine. Nor would standard input,
which not every launcher passes on. The text must be short, because Windows limits a whole command line
to 32,767 characters.
"""

import ast
import base64
import json
import zlib
from functools import cache
from pathlib import Path

# This is the code after `-c`. It unpacks the program from the next argument, and runs it.
_UNPACKER = (
    # The probe restores this state before it imports TensorFlow, to match a user's own script.
    "import sys;STARTUP=(sys.path[:],set(sys.modules));"
    # The empty entry is the working folder, where a user's file could shadow a standard module.
    "sys.path[:]=filter(None,sys.path);"
    "import binascii,zlib;"
    "exec(compile(zlib.decompress(binascii.a2b_base64(sys.argv[1])),'<tfenv>','exec'))"
)


def program_arguments(source: Path, settings: object = None) -> list[str]:
    """Return the arguments that make a Python run this file's code without the file.

    The program finds its settings in `sys.argv[2]`, as packed JSON.
    """
    packed_program = pack(shortened_text(source).encode())
    packed_settings = pack(json.dumps(settings).encode())
    return ["-c", _UNPACKER, packed_program, packed_settings]


def pack(content: bytes) -> str:
    """Compress the content, and encode it in base 64 so that it can be one argument of a command."""
    return base64.b64encode(zlib.compress(content)).decode()


@cache
def shortened_text(source: Path) -> str:
    """Return the file's code without comments, docstrings and the annotations of its functions."""
    tree = ast.parse(source.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(tree)
