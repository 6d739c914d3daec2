"""Finds the command, runs it, and turns what goes wrong into text."""

import errno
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
from tfenv.errors import TfenvError

# Each is the module of that name, imported only when it runs, so that start-up stays short.
COMMANDS = {
    "create": "Build a pinned environment, and prove it by training.",
    "verify": "Prove any environment, or name the cause and the fix.",
    "run": "Run a command in an environment.",
    "shell": "Open a shell in an environment.",
    "list": "List the environments that tfenv made.",
    "add": "Add packages to the project, its lock and its environment.",
    "kernel": "Register an environment as a Jupyter kernel.",
    "repair": "Cure a broken environment.",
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

_PARSING = {
    "run": {"allow_interspersed_args": False},  # the rest belongs to the user's own command
    "explain": {"ignore_unknown_options": True},  # -1073740791 is an exit code
}

_HINTS = {
    errno.ENOSPC: "Free some space (`tfenv cache clean` may help), then run the same command again.",
    errno.EDQUOT: "Your disk quota is used up. Point TFENV_HOME and TFENV_CACHE_DIR at a larger disk.",
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EROFS),
        "Close programs that use it, or choose a folder that you can write to with "
        "`--prefix`, TFENV_HOME or TFENV_CACHE_DIR.",
    ),
}


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a legacy code page lacks most letters
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _interrupt)
    sys.exit(run_cli(sys.argv[1:]))


def run_cli(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    words = list(arguments)
    name = next((word for word in words if not word.startswith("-")), "")
    own = words[: words.index(name)] if name == "run" else words
    output.verbose = "--verbose" in own
    if output.verbose:
        words.remove("--verbose")
    try:
        _application(name)(args=words, prog_name="tfenv")
    except SystemExit as ended:
        return int(ended.code or 0)
    except KeyboardInterrupt:
        return 130
    except Exception as exception:
        if output.verbose:
            output.show_traceback()
        error = _as_tfenv_error(exception)
        output.show_error(error, as_json="--json" in own)
        return error.exit_code
    return 0


def _application(chosen: str) -> typer.Typer:
    application = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    completing = "_TFENV_COMPLETE" in os.environ
    for name, summary in COMMANDS.items():
        if name != chosen and not completing:
            if chosen not in COMMANDS:  # listed for the help, and for "did you mean"
                application.command(name, short_help=summary)(lambda: None)
            continue
        module = import_module(f"tfenv.cli.{name}")
        if hasattr(module, "app"):
            application.add_typer(module.app, name=name, short_help=summary)
        else:
            settings = _PARSING.get(name, {})
            application.command(name, short_help=summary, context_settings=settings)(module.command)
    return application


def _show_version(wanted: bool) -> None:
    if wanted:
        output.result(f"tfenv {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show details, and an error's traceback.")
    ] = False,
) -> None:
    """Build a pinned TensorFlow environment, and prove it by training a model inside it."""


def _interrupt(_number: int, _frame: object) -> NoReturn:
    if process := sys.modules.get("tfenv.util.process"):
        process.interrupt_children()
    raise KeyboardInterrupt


def _as_tfenv_error(exception: Exception) -> TfenvError:
    if isinstance(exception, TfenvError):
        return exception
    if isinstance(exception, OSError) and exception.strerror:
        place = f": {exception.filename}" if exception.filename else ""
        hint = _HINTS.get(exception.errno or 0, "Check the path, then run the same command again.")
        return TfenvError(f"{exception.strerror}{place}", hint=hint)
    return TfenvError(
        f"tfenv met a fault of its own: {type(exception).__name__}: {exception}",
        hint="Run the command again with `--verbose`, and report the traceback.",
    )
