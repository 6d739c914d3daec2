"""This module runs rattler in a child process, because a Python that has used it can crash as it exits."""

import importlib
import json
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

import tfenv
from tfenv.errors import TfenvError
from tfenv.util.process import run_child

# The working folder comes off the path: it may hold a `json.py` or a `rattler.py` of the user's own.
_CHILD_PROGRAM = (
    "import sys; sys.path[:] = [folder for folder in sys.path if folder] + [sys.argv[1]];"
    "from tfenv.network.rattler import serve_call; serve_call()"
)
_SHOWN_STDERR_CHARACTERS = 2000


class ChildFailed(TfenvError):
    """An error in the child process. `kind` is the name of the exception's class, and `context` its text."""

    def __init__(self, kind: str, text: str) -> None:
        hint = "Run the command again. If it fails in the same way, add `--verbose` and report it."
        super().__init__(f"The step that handles conda packages failed ({kind})", context=text, hint=hint)
        self.kind = kind


class ChildInterrupted(ChildFailed):
    """tfenv itself ended the child, as after Ctrl+C. Nothing else should be tried in its place."""


def call_in_child(
    function: Callable[[Any], Any], payload: Any, *, variables: Mapping[str, str] | None = None
) -> Any:
    """Call a module-level function, plain or async, in a new process, and return its result.

    The payload and the result travel as JSON. Raise ChildFailed if the function raises or the child dies.
    """
    call = {"module": function.__module__, "function": function.__name__, "payload": payload}
    folder_above_tfenv = Path(tfenv.__file__).parent.parent
    child = run_child(
        [sys.executable, "-c", _CHILD_PROGRAM, folder_above_tfenv],
        input=json.dumps(call),
        env={**os.environ, **(variables or {})},
    )
    _other_output, _, last_line = child.stdout.rpartition("\n")
    try:
        answer = json.loads(last_line)
    except ValueError:
        if child.was_interrupted:
            raise ChildInterrupted("it was stopped", "") from None
        raise ChildFailed(f"exit code {child.returncode}", child.stderr[-_SHOWN_STDERR_CHARACTERS:]) from None
    if "result" not in answer:
        raise ChildFailed(answer["kind"], answer["text"])
    return answer["result"]


def serve_call() -> NoReturn:
    """Make the call that arrives on stdin, and print the answer as the last line. This runs in the child."""
    import asyncio  # slow to import, and the parent does not need it

    call = json.load(sys.stdin)
    try:
        module = importlib.import_module(call["module"])
        function = getattr(module, call["function"])
        result = function(call["payload"])
        if asyncio.iscoroutine(result):
            result = asyncio.run(result)
        answer = {"result": result}
    except Exception as error:
        answer = {"kind": type(error).__name__, "text": str(error)}
    sys.stdout.write(f"\n{json.dumps(answer)}")
    sys.stdout.flush()
    os._exit(0)  # the crash comes during Python's normal shutdown
