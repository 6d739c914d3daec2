"""`tfenv add`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from tfenv import blueprint as blueprints
from tfenv import build, store, store_changes
from tfenv.blueprint import Blueprint
from tfenv.cli.completion import environment_names
from tfenv.cli.consent import ask_before_losing
from tfenv.cli.options import Json, Yes, chosen_environment, current_project
from tfenv.cli.output import ConsoleProgress, emit_json, message, result
from tfenv.lock.changes import describe_changes
from tfenv.lock.storage import render_lock
from tfenv.project.file import Project, with_packages
from tfenv.requirement_lines import merge_lines
from tfenv.store import Environment


def command(
    packages: Annotated[list[str], typer.Argument(metavar="PACKAGE...", show_default=False)],
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            "-n",
            metavar="NAME|DIR",
            help="Add to this environment alone, not to the project.",
            autocompletion=environment_names,
        ),
    ] = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Add packages to the project file, its lock and its environment, or to none of them.

    Outside a project, they go to the newest environment and its own lock.
    """
    if name is None and (project := current_project()):
        environment, files = _add_to_project(project, packages, yes=yes)
    else:
        environment = _add_to_environment(chosen_environment(name), packages, yes=yes)
        files = [environment.lockfile]
    if json:
        emit_json({"prefix": environment.prefix if environment else None, "files": files})
    else:
        changed = [path.name for path in files] + (
            [f"the environment {environment.name}"] if environment else []
        )
        result(f"Added {', '.join(packages)} to {', '.join(changed)}.")


def _add_to_environment(chosen: Environment, lines: Sequence[str], *, yes: bool) -> Environment:
    progress = ConsoleProgress()
    with store_changes.held(chosen, progress):
        old = chosen_environment(str(chosen.prefix))  # as it is now that we hold it
        kept = build.kept_blueprint(old)
        blueprint = blueprints.with_extras(kept, lines, progress)
        for line in describe_changes(kept.lock, blueprint.lock):
            message(line)
        return _rebuild(old, blueprint, {}, yes=yes)


def _add_to_project(
    project: Project, lines: Sequence[str], *, yes: bool
) -> tuple[Environment | None, list[Path]]:
    progress = ConsoleProgress()
    with store_changes.held(Environment(store.real_path(project.path)), progress):
        project = current_project() or project  # another run may have added to it while we waited
        request = replace(project.request, packages=merge_lines(project.request.packages, lines))
        edits = {project.path: with_packages(project, lines)}
        locks = blueprints.relock(request, project.directory, progress)
        edits |= {path: render_lock(lock) for path, lock in locks.items()}
        old = store.project_environment(project.directory, progress)
        found = blueprints.lock_for_this_machine(locks)
        if not (old and old.is_ready and found):
            store_changes.write_together(edits)
            return None, list(edits)
        blueprint = blueprints.from_lock(found[1], edits[found[0]])
        if old.record.extras:
            blueprint = blueprints.with_extras(blueprint, old.record.extras, progress)
        with store_changes.held(old, progress):
            return _rebuild(old, blueprint, edits, yes=yes), list(edits)


def _rebuild(old: Environment, blueprint: Blueprint, edits: dict[Path, str], *, yes: bool) -> Environment:
    ask_before_losing(old, build.additions(old, replacement=blueprint), yes=yes)
    build.check_fits(blueprint, old.prefix)
    project = Path(old.record.project) if old.record.project else None
    record = build.record_for(blueprint, old.name, project=project, made_folder=old.record.made_folder)
    with build.rebuilt(old, blueprint, record, ConsoleProgress(), edits=edits) as new:
        return new
