"""This module is the command `tfenv lock`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from tfenv.cli import options
from tfenv.cli.output import print_json, print_result
from tfenv.cli.terminal import Terminal
from tfenv.errors import BadRequest
from tfenv.lock.model import PlatformLock
from tfenv.progress import format_count, format_size
from tfenv.workflows.check_lock import check_locks
from tfenv.workflows.lock import LockOptions, WrittenLock, update_lock_file, write_locks
from tfenv.workflows.steps.git_projects import using_old_project
from tfenv.workflows.steps.projects import using_current_project
from tfenv.workflows.steps.requests import RequestOptions
from tfenv.workflows.steps.warnings import warn_about_lock_file


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PACKAGE]...", help="With --upgrade: upgrade only these.", show_default=False
        ),
    ] = None,
    tf: options.Tf = None,
    python: options.Python = None,
    device: Annotated[
        Literal["auto", "gpu", "cpu"] | None,
        typer.Option(metavar="gpu|cpu", help="Default: gpu.", case_sensitive=False, show_default=False),
    ] = None,
    backend: options.Backend = None,
    platforms: options.Platforms = None,
    gpus: options.Gpus = None,
    driver: options.Driver = None,
    glibc: options.Glibc = None,
    macos: options.Macos = None,
    packages: options.With = None,
    conda_packages: options.WithConda = None,
    as_of: options.AsOf = None,
    source: options.From = None,
    allow_unsupported: options.AllowUnsupported = False,
    lock_format: Annotated[
        Literal["conda", "pip"] | None,
        typer.Option(
            "--format",
            metavar="conda|pip",
            help="Write one file in this format, for all platforms.",
            case_sensitive=False,
        ),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE|DIR",
            help="Where to write. Default: the project's folder, or this one.",
        ),
    ] = None,
    lock_file: Annotated[
        Path | None,
        typer.Option(
            "--lock", metavar="FILE", help="Update this lock file. It remembers what it was made for."
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and fail if the lock is out of date.")
    ] = False,
    upgrade: Annotated[bool, typer.Option("--upgrade", "-U", help="Upgrade packages.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a damaged lock, or a file that tfenv did not write.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Write the exact version of every package to a lock file.

    The file is conda-lock.yml or pylock.toml. Any machine can write it for any platform. When you lock
    again, every version that still fits stays. It also fixes a git merge conflict in the lock.
    """
    _check_flags(names, lock_format, backend, check=check, upgrade=upgrade)
    asked = RequestOptions(
        tensorflow=tf,
        python=python,
        device=device,
        backend=lock_format or backend,
        platforms=platforms or (),
        gpus=gpus or (),
        driver=driver,
        glibc=glibc,
        macos=macos,
        packages=packages or (),
        conda_packages=conda_packages or (),
        as_of=options.parse_date(as_of),
        allow_unsupported=allow_unsupported,
    )
    lock_options = LockOptions(output=output, upgrade=names or upgrade, force=force)
    terminal = Terminal(as_json=json)

    if lock_file:
        if check or source is not None or asked != RequestOptions() or lock_options != LockOptions():
            raise BadRequest(
                "`--lock` takes no other options, because the file remembers what it was made for",
                hint="Give `--lock FILE` alone. To write a lock with other options, use `--output FILE`.",
            )
        _show_written([update_lock_file(lock_file.absolute(), terminal)], terminal, as_json=json)
        return

    with (
        using_current_project(ignore=source is not None) as project,
        using_old_project(asked, source, terminal) as asked,
    ):
        if check:
            _show_current(check_locks(asked, project, output, terminal), as_json=json)
        else:
            _show_written(write_locks(asked, project, lock_options, terminal), terminal, as_json=json)


def _check_flags(
    names: Sequence[str] | None, lock_format: str | None, backend: str | None, *, check: bool, upgrade: bool
) -> None:
    if names and not upgrade:
        raise BadRequest(
            f"`lock` does not know what to do with {names[0]!r}",
            hint="To add a package, use `--with NAME`. To upgrade one, use `--upgrade NAME`.",
        )
    if check and upgrade:
        raise BadRequest("`--check` changes nothing, so it cannot upgrade", hint="Leave one of the two out.")
    if lock_format and backend and lock_format != backend:
        raise BadRequest(
            f"`--backend {backend}` and `--format {lock_format}` do not go together",
            hint="Give `--format` alone.",
        )


def _show_current(paths: Sequence[Path], *, as_json: bool) -> None:
    if as_json:
        print_json({"files": paths, "changes": []})
        return
    for path in paths:
        print_result(f"{path} is up to date.")


def _show_written(written_locks: Sequence[WrittenLock], terminal: Terminal, *, as_json: bool) -> None:
    changes = []
    for written in written_locks:
        _show_one_lock(written, terminal)
        changes += written.changes
    if as_json:
        print_json({"files": [written.path for written in written_locks], "changes": changes})


def _show_one_lock(written: WrittenLock, terminal: Terminal) -> None:
    path = written.path
    if written.had_conflict:
        terminal.show_result(f"Fixed the merge conflict in {path}")
    elif written.lock == written.previous:
        terminal.show_result(f"{path} is unchanged.")
    else:
        terminal.show_result(f"Wrote {path}")
    for platform_lock in written.lock.platforms:
        terminal.show_result(f"  {_describe_platform(platform_lock)}")
    for change in written.changes:
        terminal.show_result(f"  {change}")

    fixed_faults = written.fixed_faults
    if fixed_faults:
        terminal.note(f"This fixes known problems in {path.name}:")
        for fault in fixed_faults:
            terminal.note(f"  {fault}")
    warn_about_lock_file(written.lock, path, terminal)


def _describe_platform(platform_lock: PlatformLock) -> str:
    target = platform_lock.target
    device = f"CUDA {target.cuda}, cuDNN {target.cudnn}" if target.cuda else target.device.upper()
    size = format_size(sum(package.size or 0 for package in platform_lock.packages_to_fetch))
    return (
        f"{target.platform}: TensorFlow {target.tensorflow}, Python {target.python}, {device}; "
        f"{format_count(len(platform_lock.packages), 'package')}, {size}"
    )
