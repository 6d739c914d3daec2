"""The options that several commands share, and how they become a request or an environment."""

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tfenv import store
from tfenv.cli import completion
from tfenv.cli.output import ConsoleProgress, message
from tfenv.errors import BadRequest, TfenvError
from tfenv.platforms import PLATFORMS
from tfenv.request import Backend, Device, Request
from tfenv.util.requirement_lines import merge_lines

if TYPE_CHECKING:
    from tfenv.host.model import Host
    from tfenv.project.file import Project


def _option(*names: str, metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **more)


Tf = Annotated[
    str | None,
    _option(
        "--tf",
        metavar="VERSION",
        help="2.8, 2.8.0, latest, or a range such as '>=2.9,<2.12'. Default: the newest that runs here.",
        autocompletion=completion.releases,
    ),
]
Python = Annotated[
    str | None, _option("--python", metavar="VERSION", help="Such as 3.10. Default: the newest with a wheel.")
]
DeviceOption = Annotated[
    Literal["auto", "gpu", "cpu"] | None,
    _option("--device", metavar="auto|gpu|cpu", help="Default: auto.", case_sensitive=False),
]
BackendOption = Annotated[
    Literal["conda", "pip"] | None,
    _option("--backend", metavar="conda|pip", help="Default: chosen for the release.", case_sensitive=False),
]
Platform = Annotated[
    str | None, _option("--platform", metavar="NAME", help=f"{', '.join(PLATFORMS)} or wsl2.")
]
Platforms = Annotated[
    list[str] | None, _option("--platform", metavar="NAME", help=f"{', '.join(PLATFORMS)} or wsl2. Repeats.")
]
Gpus = Annotated[
    list[str] | None,
    _option(
        "--gpu", metavar="CARD", help="Plan for this card: 'RTX 3060', or a capability such as 8.6. Repeats."
    ),
]
Driver = Annotated[
    str | None, _option("--driver", metavar="VERSION", help="Plan for this NVIDIA driver, such as 470.82.")
]
Glibc = Annotated[
    str | None, _option("--glibc", metavar="VERSION", help="The oldest glibc to run on, such as 2.17.")
]
With = Annotated[
    list[str] | None, _option("--with", metavar="PACKAGE", help="Resolve this package too. Repeats.")
]
AsOf = Annotated[str | None, _option("--as-of", metavar="YYYY-MM-DD", help="Resolve as on this day.")]
From = Annotated[
    Path | None,
    _option("--from", metavar="PATH", help="Read an old project's requirements, from a file or a folder."),
]
Via = Annotated[
    str | None,
    _option("--via", metavar="LAUNCHER", help="Run the probe through this, such as 'srun --gres=gpu:1'."),
]
DEFAULT_TIMEOUT = 300.0
Timeout = Annotated[
    float,
    typer.Option("--timeout", metavar="SECONDS", min=1, help="A probe stage that takes longer has hung."),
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
        autocompletion=completion.environment_names,
    ),
]


def current_project() -> "Project | None":
    """The project round the working folder. From here on, its own matrices and recipes apply."""
    from tfenv.project.file import find_project

    project = find_project(Path.cwd())
    if project and project.matrix_dir:
        os.environ.setdefault("TFENV_MATRIX_DIR", str(project.matrix_dir))
    return project


def gather_request(
    *,
    tf: str | None = None,
    python: str | None = None,
    device: Device | Literal["auto"] | None = None,
    backend: Backend | None = None,
    platforms: Sequence[str] | str | None = None,
    gpus: Sequence[str] | None = None,
    driver: str | None = None,
    glibc: str | None = None,
    packages: Sequence[str] | None = None,
    as_of: str | None = None,
    source: Path | None = None,
    allow_unsupported: bool = False,
    host: "Host | None" = None,
    solving: bool = False,
    in_project: bool = True,
) -> tuple[Request, "Project | None"]:
    """Flags win over `--from`, which takes the place of `tfenv.toml`.

    `--from` fits the project to `host`, or with none to a team. If `solving`, it may ask the index too.
    """
    listed = (platforms,) if isinstance(platforms, str) else tuple(platforms or ())
    flags: dict[str, Any] = {
        "tensorflow": tf,
        "python": python,
        "device": device,
        "backend": backend,
        "platforms": listed or None,
        "gpus": tuple(gpus) if gpus else None,
        "driver": driver,
        "glibc": glibc,
        "as_of": None if as_of is None else _day(as_of),
        "allow_unsupported": allow_unsupported or None,
    }
    project = current_project() if in_project and not source else None
    base = project.request if project else Request()
    given = {key: value for key, value in flags.items() if value is not None}
    request = replace(
        base, **given, packages=merge_lines(base.packages, packages) if packages else base.packages
    )
    if source:
        from tfenv.cli.imported import imported_request

        request = imported_request(source, request, host, solving=solving)
    return request, project


def launcher_words(via: str | None) -> tuple[str, ...]:
    """Split `--via` into words. No shell ever sees it."""
    import shlex

    if via is None:
        return ()
    hint = "Give the command that starts a job, such as `--via 'srun --gres=gpu:1'`."
    try:
        words = shlex.split(via.replace("\\", "\\\\") if os.name == "nt" else via)
    except ValueError as error:
        raise BadRequest(f"Cannot read `--via`: {error}", hint=hint) from error
    if not words:
        raise BadRequest("`--via` is empty", hint=hint)
    return tuple(words)


def chosen_environment(name: str | None, *, ready: bool = True) -> store.Environment:
    """The named environment; else the project's; else the newest that tfenv made."""
    environment = _default_environment() if name is None else _named_environment(name)
    if ready and not environment.is_ready:
        raise TfenvError(
            f"The environment {environment.name} is unfinished: a command on it was cut short",
            hint=f"Run that command again, or delete it with `tfenv remove {environment.name}`.",
        )
    return environment


def _named_environment(name: str) -> store.Environment:
    if environment := store.find_environment(name, ConsoleProgress()):
        return environment
    import difflib

    nearest = difflib.get_close_matches(name, [known.name for known in store.environments()], n=1)
    raise BadRequest(
        f"tfenv did not make the folder {name}"
        if os.path.isdir(name)  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        else f"There is no environment named {name!r}",
        hint=f"Did you mean `{nearest[0]}`?"
        if nearest
        else "`tfenv list` shows the environments that tfenv made.",
    )


def _default_environment() -> store.Environment:
    if project := current_project():
        if environment := store.project_environment(project.directory, ConsoleProgress()):
            return environment
        raise BadRequest(
            f"The project in {project.directory} has no environment yet", hint="Run `tfenv create`."
        )
    finished = [environment for environment in store.environments() if environment.is_ready]
    if not finished:
        raise BadRequest("tfenv has made no environment yet", hint="Make one with `tfenv create`.")
    if len(finished) > 1:
        message(f"Using {finished[-1].name}, the newest environment.")
    return finished[-1]


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError as error:
        raise BadRequest(f"{text!r} is not a date", hint="Write it as in `--as-of 2022-12-20`.") from error
