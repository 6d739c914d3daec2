"""This package runs child processes that never outlive tfenv, however it ends.

Enter it at `run_child`, or at `start_child` to talk to a child while it runs.

- `children` starts and ends them, with a `ProcessTree` from `posix` or from `windows`.
- `quoting` spells a command for the user to type.
- `programs` finds the program that some other process is running.
"""

from tfenv.util.process.children import ChildResult, interrupt_children, run_child, start_child
from tfenv.util.process.quoting import Argv, quote_command

__all__ = ["Argv", "ChildResult", "interrupt_children", "quote_command", "run_child", "start_child"]
