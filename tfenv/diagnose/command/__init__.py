"""This package is `tfenv verify -- COMMAND`: it runs the user's own command, and explains its failure.

Enter at `prepare.prepare_command` before the probe, and at `run.run_command` after it.

- `prepare` finds the program, and the variables that it runs with.
- `run` runs it here or on a cluster's nodes, and keeps the end of its output.
- `causes` explains a failure, with the help of `explain`.
- `result` holds what happened, and `markdown` adds that to a report.
"""
