"""Each module here is one command: it declares the flags, calls a job in `tfenv.workflows`, and prints.

`tfenv.cli.app` imports the module that has the command's name, and registers its function `command`. A
command with subcommands offers a Typer named `app` instead. A function's docstring is its `--help` text.
"""
