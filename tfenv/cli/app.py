"""This module is the program's entry point: it finds the command that the user typed, and runs it."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import takewhile
from typing import Annotated, NoReturn

import typer
from typer._click.exceptions import NoArgsIsHelpError, UsageError

from tfenv import __version__
from tfenv.cli import hints, output
from tfenv.cli.failures import show_failure
from tfenv.cli.parser import CommandGroup, CommandWithUserCommand, PlainCommand
from tfenv.cli.step_display import step_display

# Each is a module in `commands/`. Only the one that runs is imported, so that start-up stays short.
# `help_content` has their groups and their examples.
COMMANDS = {
    "create": "Build a TensorFlow environment, and test it.",
    "run": "Run a script or a command in an environment.",
    "shell": "Open a shell in an environment.",
    "kernel": "Use an environment in Jupyter.",
    "info": "Show an environment's versions and packages.",
    "list": "List the environments that tfenv made.",
    "remove": "Delete an environment.",
    "init": "Start a project.",
    "add": "Add packages to the project.",
    "uninstall": "Remove packages from the project.",
    "upgrade": "Upgrade packages, or TensorFlow.",
    "lock": "Save the exact versions, so that everyone gets the same ones.",
    "export": "Write the exact versions for pip, conda, Docker or a cluster.",
    "verify": "Test any environment. If it fails, show the cause and the fix.",
    "explain": "Find the cause of an error in a log.",
    "doctor": "Check this machine's GPU, driver and system.",
    "repair": "Fix a broken environment.",
    "plan": "Show what would be installed, and why.",
    "matrix": "Show which TensorFlow versions run on this machine.",
    "cache": "Download, show or delete the packages that tfenv keeps.",
}

_PARSER_SETTINGS = {
    "run": {"allow_interspersed_args": False},  # the remaining words belong to the user's own command
    "explain": {"ignore_unknown_options": True},  # -1073740791 is an exit code, not an option
}

_HELP_FLAGS = ["-h", "--help"]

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
    words = _translate_help_command(arguments)
    command_name = _find_command_name(words)
    own_words = _select_own_words(words, command_name)
    output.verbose = "--verbose" in own_words
    if output.verbose:
        words.remove("--verbose")  # it is allowed in any position, which Typer does not offer

    step_display.start()
    try:
        return _run_application(command_name, words)
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except Exception as exception:
        return show_failure(exception, as_json="--json" in own_words, command_name=command_name)
    finally:
        step_display.stop()


def _select_own_words(words: list[str], command_name: str) -> list[str]:
    """Leave out the user's own command, in which a word such as `--verbose` is not meant for tfenv."""
    boundary = {"run": "run", "verify": "--"}.get(command_name)
    return list(takewhile(lambda word: word != boundary, words))


def _translate_help_command(arguments: Sequence[str]) -> list[str]:
    """Return the arguments, with `help create` or `--help create` spelled as `create --help`."""
    leading_flags = takewhile(lambda word: word.startswith("-"), arguments)
    if _find_command_name(arguments) != "help" and not set(_HELP_FLAGS).intersection(leading_flags):
        return list(arguments)
    names = [word for word in arguments if word != "help" and not word.startswith("-")]
    return [*names, "--help"]


def _run_application(command_name: str, words: list[str]) -> int:
    application = build_application(command_name)
    hints.running_command = hints.RunningCommand(application, words)
    try:
        # Typer returns the status of a `typer.Exit`, and otherwise what the command returned: None.
        return application(args=words, prog_name="tfenv", standalone_mode=False) or 0
    except NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except UsageError as error:
        from tfenv.cli.usage_errors import as_bad_request  # start-up need not wait for it

        raise as_bad_request(error, command_name) from None
    except typer.Abort:  # the user pressed Ctrl+C or Ctrl+D at a question
        output.print_message("\nStopped.")
        return 1


def _find_command_name(words: Sequence[str]) -> str:
    for word in words:
        if not word.startswith("-"):
            return word
    return ""


def build_application(command_name: str) -> typer.Typer:
    """Return a Typer that has imported no more commands than this run needs."""
    application = typer.Typer(
        cls=CommandGroup,
        callback=_global_options,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": _HELP_FLAGS},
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
        for subcommand in module.app.registered_commands:
            subcommand.cls = PlainCommand
        application.add_typer(module.app, name=name, cls=CommandGroup, short_help=COMMANDS[name])
    else:
        settings = _PARSER_SETTINGS.get(name, {})
        command_class = CommandWithUserCommand if name == "verify" else PlainCommand
        register = application.command(
            name, cls=command_class, short_help=COMMANDS[name], context_settings=settings
        )
        register(module.command)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        output.print_result(f"tfenv {__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show more details. Every command takes this.")
    ] = False,
) -> None:
    """Build a TensorFlow environment that works, and prove it by training a model."""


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
