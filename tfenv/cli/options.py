"""This module declares the flags that several commands share, and parses their values.

Each name is a type annotation. A command that has the parameter `tf: options.Tf` gets the flag `--tf`.
"""

import os
import shlex
from datetime import date
from typing import Annotated, Any, Literal

import typer

from tfenv.cli.completion import complete_environment, complete_release
from tfenv.errors import BadRequest
from tfenv.platforms import PLATFORMS

REPEATABLE = "Can be repeated."
_PLATFORM_HELP = f"The system: {', '.join(PLATFORMS)} or wsl2."


def _option(*names: str, metavar: str, help: str, **more: Any) -> Any:
    """Declare a flag whose help text states its default in words."""
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **more)


Tf = Annotated[
    str | None,
    _option(
        "--tf",
        metavar="VERSION",
        help='The TensorFlow version: 2.8, 2.8.0, latest, or a range such as ">=2.9,<2.12". '
        "Default: the newest that runs here.",
        autocompletion=complete_release,
    ),
]
Python = Annotated[
    str | None,
    _option(
        "--python", metavar="VERSION", help="The Python version, such as 3.10. Default: the newest that fits."
    ),
]
Device = Annotated[
    Literal["auto", "gpu", "cpu"] | None,
    _option(
        "--device",
        metavar="auto|gpu|cpu",
        help="Where to train. Default: auto, which takes the GPU if there is one.",
        case_sensitive=False,
    ),
]
Backend = Annotated[
    Literal["conda", "pip"] | None,
    _option(
        "--backend",
        metavar="conda|pip",
        help="The kind of environment. Default: the best one for this TensorFlow.",
        case_sensitive=False,
    ),
]
Platform = Annotated[str | None, _option("--platform", metavar="NAME", help=_PLATFORM_HELP)]
Platforms = Annotated[
    list[str] | None,
    _option("--platform", metavar="NAME", help=f"{_PLATFORM_HELP} {REPEATABLE}"),
]
Gpus = Annotated[
    list[str] | None,
    _option(
        "--gpu",
        metavar="CARD",
        help=f'The NVIDIA card, such as "RTX 3060", or its compute capability, such as 8.6. {REPEATABLE}',
    ),
]
Driver = Annotated[
    str | None, _option("--driver", metavar="VERSION", help="The NVIDIA driver, such as 470.82.")
]
Glibc = Annotated[
    str | None,
    _option("--glibc", metavar="VERSION", help="The oldest glibc (Linux) to run on, such as 2.17."),
]
Macos = Annotated[
    str | None, _option("--macos", metavar="VERSION", help="The oldest macOS to run on, such as 14.")
]
With = Annotated[
    list[str] | None, _option("--with", metavar="PACKAGE", help=f"Also install this package. {REPEATABLE}")
]
WithConda = Annotated[
    list[str] | None,
    _option(
        "--with-conda",
        metavar="PACKAGE",
        help=f"Also install this conda package, such as ffmpeg. {REPEATABLE}",
    ),
]
AsOf = Annotated[
    str | None, _option("--as-of", metavar="YYYY-MM-DD", help="Use only packages that existed on this day.")
]
From = Annotated[
    str | None,  # a Path would turn the `//` of an address into `/`
    _option(
        "--from", metavar="PATH|URL", help="Read an old project, from a file, a folder or a git address."
    ),
]
Via = Annotated[
    str | None,
    _option(
        "--via",
        metavar="LAUNCHER",
        help='Use a cluster node, through a command such as "srun --gres=gpu:1".',
    ),
]
Timeout = Annotated[
    float,
    typer.Option("--timeout", metavar="SECONDS", min=1, help="The time limit for each step of the test."),
]
AllowUnsupported = Annotated[
    bool,
    typer.Option("--allow-unsupported", help="Continue even if the card, driver or system is not supported."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Answer yes to any question.")]
Offline = Annotated[bool, typer.Option("--offline", help="Use only packages that are already in the cache.")]
EnvironmentName = Annotated[
    str | None,
    typer.Argument(
        metavar="[NAME|DIR]",
        help="The environment's name or folder. Default: the project's environment, or else the newest one.",
        show_default=False,
        autocompletion=complete_environment,
    ),
]
AnyEnvironment = Annotated[
    str | None,
    typer.Argument(
        metavar="[NAME|DIR|PYTHON]",
        help="An environment's name, its folder or its Python. Default: the active environment if it has "
        "TensorFlow, or else the project's, or else the newest one.",
        show_default=False,
        autocompletion=complete_environment,
    ),
]
ProbeDevice = Annotated[
    Literal["auto", "gpu", "cpu"],
    typer.Option(
        "--device",
        metavar="auto|gpu|cpu",
        help="With gpu, the test passes only if it trains on a GPU. With cpu, it needs no GPU.",
        case_sensitive=False,
    ),
]


def parse_launcher(via: str | None) -> tuple[str, ...]:
    """Split the value of `--via` into words. No shell ever sees it."""
    if via is None:
        return ()
    if os.name == "nt":
        via = via.replace("\\", "\\\\")  # shlex would take a path's backslashes for escapes
    hint = 'Give the command that starts a job, such as `--via "srun --gres=gpu:1"`.'
    try:
        words = shlex.split(via)
    except ValueError as error:
        raise BadRequest(f"Cannot read `--via`: {error}", hint=hint) from error
    if not words:
        raise BadRequest("`--via` is empty", hint=hint)
    return tuple(words)


def parse_date(as_of: str | None) -> date | None:
    """Read the value of `--as-of`."""
    if as_of is None:
        return None
    try:
        return date.fromisoformat(as_of.strip())
    except ValueError as error:
        raise BadRequest(
            f"{as_of!r} is not a date", hint="Give the year, month and day, such as `--as-of 2022-12-20`."
        ) from error
