"""This module is the program's entry point: it finds the command that the user typed, and runs it."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from tfenv import __version__
from tfenv.cli import output
from tfenv.cli.failures import show_failure
from tfenv.cli.step_display import step_display

# Each is a module in `commands/`. Only the one that runs is imported, so that start-up stays short.
COMMANDS = {
    "create": "Build a pinned environment, and prove it by training.",
    "verify": "Prove any environment, or name the cause and the fix.",
    "run": "Run a command in an environment.",
    "shell": "Open a shell in an environment.",
    "list": "List the environments that tfenv made.",
    "add": "Add packages to the project, its lock and its environment.",
    "uninstall": "Remove packages from the project.",
    "upgrade": "Upgrade packages, or TensorFlow.",
    "info": "Show an environment's versions and packages.",
    "kernel": "Register an environment as a Jupyter kernel.",
    "repair": "Fix a broken environment.",
    "remove": "Delete an environment that tfenv made.",
    "doctor": "Check this machine's cards, driver and system.",
    "explain": "Name the cause of the failure in a log.",
    "plan": "Show what would be installed, and why.",
    "matrix": "Show every release, and which ones this machine can run.",
    "init": "Write a project file, tfenv.toml.",
    "lock": "Write a lock, for the same environment everywhere.",
    "export": "Write a lock as requirements, a container recipe or a module.",
    "cache": "Fetch, show or clean downloaded packages.",
}

_PARSER_SETTINGS = {
    "run": {"allow_interspersed_args": False},  # the remaining words belong to the user's own command
    "explain": {"ignore_unknown_options": True},  # -1073740791 is an exit code, not an option
}

_EXIT_INTERRUPTED = 130  # what a shell reports after Ctrl+C

# Starting up makes many objects and almost no garbage, so Python's default of 700 wastes time.
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> NoReturn:
    """Run the `tfenv` program with this process's arguments, and exit."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # an old Windows code page lacks most letters
    _handle_stop_signals()
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
    exit_status = run_cli(sys.argv[1:])
    gc.freeze()  # Python would search for garbage again as it exits, which takes a tenth of a short run
    sys.exit(exit_status)


def run_cli(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    words = list(arguments)
    command_name = _find_command_name(words)
    # After `run`, a word such as `--verbose` belongs to the user's own command.
    own_words = words[: words.index("run")] if command_name == "run" else words
    output.verbose = "--verbose" in own_words
    if output.verbose:
        words.remove("--verbose")  # it is allowed in any position, which Typer does not offer

    step_display.start()
    try:
        application = _build_application(command_name)
        application(args=words, prog_name="tfenv")
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except Exception as exception:
        return show_failure(exception, as_json="--json" in own_words, command_name=command_name)
    finally:
        step_display.stop()
    return 0


def _find_command_name(words: Sequence[str]) -> str:
    for word in words:
        if not word.startswith("-"):
            return word
    return ""


def _build_application(command_name: str) -> typer.Typer:
    """Return a Typer that has imported no more commands than this run needs."""
    application = typer.Typer(
        callback=_global_options,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    if "_TFENV_COMPLETE" in os.environ:  # the shell is asking what the Tab key should offer
        for name in COMMANDS:
            _register_command(application, name)
    elif command_name in COMMANDS:
        _register_command(application, command_name)
    else:
        # No command will run. The help and "did you mean" need only their names and summaries.
        for name, summary in COMMANDS.items():
            application.command(name, short_help=summary)(lambda: None)
    return application


def _register_command(application: typer.Typer, name: str) -> None:
    module = import_module(f"tfenv.cli.commands.{name}")
    if hasattr(module, "app"):
        application.add_typer(module.app, name=name, short_help=COMMANDS[name])
    else:
        settings = _PARSER_SETTINGS.get(name, {})
        application.command(name, short_help=COMMANDS[name], context_settings=settings)(module.command)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        output.print_result(f"tfenv {__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show details, and an error's traceback.")
    ] = False,
) -> None:
    """Build a pinned TensorFlow environment, and prove it by training a model inside it."""


def _handle_stop_signals() -> None:
    """Treat every request to stop like Ctrl+C, so that unfinished changes are undone."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)  # no system has all four
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:  # `nohup` ignores SIGHUP
            signal.signal(number, _interrupt)


def _interrupt(_number: int, _frame: object) -> NoReturn:
    # A signal handler must not import. If this module was never loaded, no child process was started.
    children = sys.modules.get("tfenv.util.process.children")
    if children:
        children.interrupt_children()
    raise KeyboardInterrupt
