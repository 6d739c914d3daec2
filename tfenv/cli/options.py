"""This module declares the flags that several commands share, and parses their values.

Each name is a type annotation. A command that has the parameter `tf: options.Tf` gets the flag `--tf`.
"""

import os
import shlex
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tfenv.cli.completion import complete_environment, complete_release
from tfenv.errors import BadRequest
from tfenv.platforms import PLATFORMS

REPEATABLE = "You can give this more than once."


def _option(*names: str, metavar: str, help: str, **more: Any) -> Any:
    """Declare a flag whose help text states its default in words."""
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **more)


Tf = Annotated[
    str | None,
    _option(
        "--tf",
        metavar="VERSION",
        help="2.8, 2.8.0, latest, or a range such as '>=2.9,<2.12'. Default: the newest that runs here.",
        autocompletion=complete_release,
    ),
]
Python = Annotated[
    str | None, _option("--python", metavar="VERSION", help="Such as 3.10. Default: the newest with a wheel.")
]
Device = Annotated[
    Literal["auto", "gpu", "cpu"] | None,
    _option("--device", metavar="auto|gpu|cpu", help="Default: auto.", case_sensitive=False),
]
Backend = Annotated[
    Literal["conda", "pip"] | None,
    _option("--backend", metavar="conda|pip", help="Default: chosen for the release.", case_sensitive=False),
]
Platform = Annotated[
    str | None, _option("--platform", metavar="NAME", help=f"{', '.join(PLATFORMS)} or wsl2.")
]
Platforms = Annotated[
    list[str] | None,
    _option("--platform", metavar="NAME", help=f"{', '.join(PLATFORMS)} or wsl2. {REPEATABLE}"),
]
Gpus = Annotated[
    list[str] | None,
    _option(
        "--gpu",
        metavar="CARD",
        help=f"Plan for this card: 'RTX 3060', or a capability such as 8.6. {REPEATABLE}",
    ),
]
Driver = Annotated[
    str | None, _option("--driver", metavar="VERSION", help="Plan for this NVIDIA driver, such as 470.82.")
]
Glibc = Annotated[
    str | None, _option("--glibc", metavar="VERSION", help="The oldest glibc to run on, such as 2.17.")
]
With = Annotated[
    list[str] | None, _option("--with", metavar="PACKAGE", help=f"Add this package. {REPEATABLE}")
]
WithConda = Annotated[
    list[str] | None,
    _option("--with-conda", metavar="PACKAGE", help=f"Add this conda package, such as ffmpeg. {REPEATABLE}"),
]
AsOf = Annotated[
    str | None, _option("--as-of", metavar="YYYY-MM-DD", help="Choose no package newer than this day.")
]
From = Annotated[
    Path | None,
    _option("--from", metavar="PATH", help="Read an old project's requirements, from a file or a folder."),
]
Via = Annotated[
    str | None,
    _option(
        "--via",
        metavar="LAUNCHER",
        help="Reach a cluster node through this command, such as 'srun --gres=gpu:1'.",
    ),
]
Timeout = Annotated[
    float,
    typer.Option(
        "--timeout", metavar="SECONDS", min=1, help="Stop a stage of the test after this many seconds."
    ),
]
AllowUnsupported = Annotated[
    bool, typer.Option("--allow-unsupported", help="Go on although the card, driver or system does not fit.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Answer yes to any question.")]
Offline = Annotated[bool, typer.Option("--offline", help="Use only packages that are already in the cache.")]
EnvironmentName = Annotated[
    str | None,
    typer.Argument(
        metavar="[NAME|DIR]",
        help="Default: the project's, else the newest.",
        show_default=False,
        autocompletion=complete_environment,
    ),
]
AnyEnvironment = Annotated[
    str | None,
    typer.Argument(
        metavar="[NAME|DIR|PYTHON]",
        help="Default: the active environment if it has TensorFlow, else the project's, else the newest.",
        show_default=False,
        autocompletion=complete_environment,
    ),
]
ProbeDevice = Annotated[
    Literal["auto", "gpu", "cpu"],
    typer.Option(
        "--device",
        metavar="auto|gpu|cpu",
        help="cpu: pass even if a GPU is not used. gpu: pass only if the training ran on a GPU.",
        case_sensitive=False,
    ),
]


def parse_launcher(via: str | None) -> tuple[str, ...]:
    """Split the value of `--via` into words. No shell ever sees it."""
    if via is None:
        return ()
    if os.name == "nt":
        via = via.replace("\\", "\\\\")  # shlex would take a path's backslashes for escapes
    hint = "Give the command that starts a job, such as `--via 'srun --gres=gpu:1'`."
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
        raise BadRequest(f"{as_of!r} is not a date", hint="Write it as in `--as-of 2022-12-20`.") from error
