"""Child processes that never outlive tfenv."""

from tfenv.util.process.children import Argv, Finished, interrupt_children, quote_command, run_child, started

__all__ = ["Argv", "Finished", "interrupt_children", "quote_command", "run_child", "started"]
