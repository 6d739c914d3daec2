"""This module is the command `tfenv cache`, with its subcommands `fetch`, `show` and `clean`."""

from pathlib import Path
from typing import Annotated

import typer

from tfenv.cli import options, output
from tfenv.cli.output import format_table, print_json, print_message, print_result
from tfenv.cli.terminal import Terminal
from tfenv.progress import format_count, format_size
from tfenv.util.paths import cache_dir
from tfenv.workflows.clean import CacheContents, clean_cache, list_cache
from tfenv.workflows.steps.projects import using_current_project
from tfenv.workflows.steps.requests import RequestOptions

_LARGEST_SHOWN = 10

app = typer.Typer(rich_markup_mode=None)

Names = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[PACKAGE]...",
        help='Only these, such as cudnn, "nvidia-*" or tensorflow==2.8.4.',
        show_default=False,
    ),
]


@app.callback(invoke_without_command=True)
def _show_by_default(context: typer.Context, json: options.Json = False) -> None:
    """Download, show or delete the packages that tfenv keeps.

    To keep them in another folder, set the variable TFENV_CACHE_DIR.
    """
    if context.invoked_subcommand is None:
        show(json=json)


@app.command()
def fetch(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[LOCK]...", help="Lock files. Default: the project's.")
    ] = None,
    more_files: Annotated[
        list[Path] | None,
        typer.Option("--lock", metavar="FILE", help=f"The same as LOCK. {options.REPEATABLE}"),
    ] = None,
    platforms: options.Platforms = None,
    tf: options.Tf = None,
    python: options.Python = None,
    device: options.Device = None,
    backend: options.Backend = None,
    gpus: options.Gpus = None,
    driver: options.Driver = None,
    glibc: options.Glibc = None,
    macos: options.Macos = None,
    packages: options.With = None,
    conda_packages: options.WithConda = None,
    as_of: options.AsOf = None,
    json: options.Json = False,
) -> None:
    """Download packages now, so that `tfenv create --offline` works later.

    Give it a lock, a project, or the options that you will give to `create`. Then share this
    cache with the machine that has no network, or copy it there.
    """
    from tfenv.workflows.fetch import fetch_packages  # the solvers are slow to import, and `show` needs none

    asked = RequestOptions(
        tensorflow=tf,
        python=python,
        device=device,
        backend=backend,
        platforms=platforms or (),
        gpus=gpus or (),
        driver=driver,
        glibc=glibc,
        macos=macos,
        packages=packages or (),
        conda_packages=conda_packages or (),
        as_of=options.parse_date(as_of),
    )
    lock_files = (files or []) + (more_files or [])
    with using_current_project(ignore=bool(lock_files)) as project:
        fetched = fetch_packages(asked, project, lock_files, Terminal())

    if json:
        print_json(
            {
                "directory": cache_dir(),
                "platforms": fetched.platforms,
                "count": fetched.package_count,
                "download_bytes": fetched.download_bytes,
            }
        )
    else:
        platform_names = ", ".join(fetched.platforms)
        size = format_size(fetched.download_bytes)
        count = format_count(fetched.package_count, "package")
        print_result(f"{cache_dir()} now holds {count} for {platform_names}.")
        print_message(f"{size} was downloaded. `tfenv create --offline` can now install them.")


@app.command()
def show(names: Names = None, json: options.Json = False) -> None:
    """Show where the cache is, and what it holds."""
    contents = list_cache(names or (), Terminal())
    usage = contents.usage
    if json:
        sizes = {
            "bytes": usage.size,
            "shared_bytes": usage.linked,
            "used_bytes": contents.used_bytes,
            "leftover_bytes": contents.leftover_bytes,
        }
        print_json({"directory": cache_dir(), **sizes, "packages": _packages_as_json(contents)})
        return

    if not names:
        summary = f"{cache_dir()} holds {_count_packages(contents)} in {format_size(usage.size)}."
    elif contents.packages:
        matches = format_count(len(contents.packages), "matching package")
        summary = f"{cache_dir()} holds {matches} in {format_size(usage.size)}."
    else:
        summary = f"No package in {cache_dir()} matches {' or '.join(names)}."
    if contents.used_bytes:
        summary += f"\nEnvironments use {format_size(contents.used_bytes)} of that."
    if contents.leftover_bytes:
        leftovers = format_size(contents.leftover_bytes)
        summary += (
            f"\nInterrupted commands left {leftovers} of it. `tfenv cache clean --unused` deletes that."
        )
    print_result(summary)
    if contents.packages:
        print_result(f"\n{_describe_packages(contents, show_all=output.verbose or bool(names))}")


@app.command()
def clean(
    names: Names = None,
    unused: Annotated[
        bool, typer.Option("--unused", help="Delete only the packages that no environment uses.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be deleted. Delete nothing.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,  # it never needs to ask
    json: options.Json = False,
) -> None:
    """Delete the whole cache, or the named packages. Your environments keep working."""
    removed = clean_cache(names or (), Terminal(), only_unused=unused, dry_run=dry_run)
    freed_bytes = removed.usage.freeable
    if json:
        print_json(
            {"directory": cache_dir(), "freed_bytes": freed_bytes, "packages": _packages_as_json(removed)}
        )
    elif dry_run:
        print_result(f"Would remove {_count_packages(removed)}, and free {format_size(freed_bytes)}.")
    else:
        print_result(f"Removed {_count_packages(removed)}, and freed {format_size(freed_bytes)}.")


def _count_packages(contents: CacheContents) -> str:
    return format_count(len(contents.packages), "package")


def _describe_packages(contents: CacheContents, *, show_all: bool) -> str:
    """Return a table of the largest packages, or of all of them."""
    packages = contents.packages  # the largest come first
    shown = packages if show_all else packages[:_LARGEST_SHOWN]
    rows = []
    for package in shown:
        in_use = "yes" if package.is_used else ""
        rows.append((package.name, package.version, format_size(package.usage.size), in_use))
    text = format_table(("Package", "Version", "Size", "In use"), rows)
    if len(shown) < len(packages):
        text += f"\n\nThese are the {len(shown)} largest. To see them all, add `--verbose`."
    return text


def _packages_as_json(contents: CacheContents) -> list[dict[str, object]]:
    return [
        {
            "name": package.name,
            "version": package.version,
            "bytes": package.usage.size,
            "shared_bytes": package.usage.linked,
            "used_bytes": package.usage.size if package.is_used else 0,
        }
        for package in contents.packages
    ]
