"""Running rattler in a child process, because an interpreter that has used it can crash as it exits."""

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

# The working folder may hold a `json.py` or a `rattler.py` of the user's own.
_START = (
    "import sys; sys.path[:] = [folder for folder in sys.path if folder] + [sys.argv[1]];"
    "from tfenv.network.rattler import serve; serve()"
)


class ChildFailed(TfenvError):
    """The function raised. `kind` is the name of the exception's class, and `context` its text."""

    def __init__(self, kind: str, text: str) -> None:
        hint = "Run the command again. If it fails in the same way, add `--verbose` and report it."
        super().__init__(f"The conda engine failed ({kind})", context=text, hint=hint)
        self.kind = kind


def call_in_child(
    function: Callable[[Any], Any], payload: Any, *, variables: Mapping[str, str] | None = None
) -> Any:
    """Call a module-level function, plain or async. Its argument and its result travel as JSON."""
    call = {"module": function.__module__, "function": function.__name__, "payload": payload}
    done = run_child(
        [sys.executable, "-c", _START, Path(tfenv.__file__).parent.parent],
        input=json.dumps(call),
        env={**os.environ, **(variables or {})},
    )
    try:
        answer = json.loads(done.stdout.rpartition("\n")[2])
    except ValueError:
        raise ChildFailed(f"exit code {done.returncode}", done.stderr[-2000:]) from None
    if "result" not in answer:
        raise ChildFailed(answer["kind"], answer["text"])
    return answer["result"]


def serve() -> NoReturn:
    import asyncio

    call = json.load(sys.stdin)
    try:
        result = getattr(importlib.import_module(call["module"]), call["function"])(call["payload"])
        answer = {"result": asyncio.run(result) if asyncio.iscoroutine(result) else result}
    except Exception as error:
        answer = {"kind": type(error).__name__, "text": str(error)}
    sys.stdout.write(f"\n{json.dumps(answer)}")
    sys.stdout.flush()
    os._exit(0)
