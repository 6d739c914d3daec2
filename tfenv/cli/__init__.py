"""This package is the command line: flags, questions and output. It is the only part of tfenv that prints.

Enter at `app.run_cli`. The work itself is done by `tfenv.workflows`.

- `commands` has a module for each command, and `options` the flags that several of them share.
- `parser` fits Typer with our help (`help_text`, `help_content`) and our errors (`usage_errors`).
- `terminal` is how a job talks to the user. It prints with `output`, and shows steps with `step_display`.
- `output` asks `screen` what a stream can show, and then applies `wrapping` and `colours`.
- `step_display` gets its words from `step_text`, and draws them with `live_rows`.
- `plan_text`, `report_text` and `finding_text` put results into words, and `failures` does that for errors.
- `change_text` does it for `add` and the like, and `command_text` for `verify -- COMMAND`.
- `hints` fits a hint to the command that is running.
- `completion` answers the Tab key, and `hand_over` starts the user's own program.
"""

from tfenv.cli.app import main, run_cli

__all__ = ["main", "run_cli"]
