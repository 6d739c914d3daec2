"""The command line: one module per command, and the only part of tfenv that prints."""

from tfenv.cli.app import main, run_cli

__all__ = ["main", "run_cli"]
