"""Locks a project or one environment again, and rebuilds it: the work of `add` and of `repair --update`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from tfenv import store
from tfenv.cli.consent import ask_before_losing
from tfenv.cli.options import chosen_environment
from tfenv.cli.output import ConsoleProgress, message
from tfenv.errors import BadRequest
from tfenv.host.detect import detect_host
from tfenv.lock.changes import describe_changes
from tfenv.lock.cuda_contents import cpu_download_warning
from tfenv.lock.model import Lock
from tfenv.lock.storage import render_lock
from tfenv.lock.workflow import make_locks
from tfenv.project.file import PROJECT_FILE, Project, read_project, with_packages
from tfenv.repair.replacement import unlocked_packages
from tfenv.store import Environment, changes
from tfenv.util.requirement_lines import line_name, merge_lines
from tfenv.workflows import blueprint as blueprints
from tfenv.workflows import build
from tfenv.workflows.blueprint import Blueprint


def relock_environment(chosen: Environment, lines: Sequence[str], *, yes: bool) -> Environment:
    """Add packages to one environment and its own lock."""
    progress = ConsoleProgress()
    with changes.held(chosen, progress):
        old = chosen_environment(str(chosen.prefix))  # as it is now that we hold it
        kept = build.kept_blueprint(old)
        blueprint = _with_extras(kept, lines)
        for line in describe_changes(kept.lock, blueprint.lock):
            message(line)
        return _rebuild(old, blueprint, {}, yes=yes)


def relock_project(
    project: Project, lines: Sequence[str], *, yes: bool
) -> tuple[Environment | None, list[Path]]:
    """Add packages to a project's file, locks and environment. Return the environment and the files."""
    progress = ConsoleProgress()
    with changes.held(_guard_of(project), progress):
        project = read_project(project.path)  # another run may have added to it while we waited
        request = replace(project.request, packages=merge_lines(project.request.packages, lines))
        edits = {project.path: with_packages(project, lines)}
        locks = blueprints.relock(request, project.directory, progress)
        edits |= {path: render_lock(lock) for path, lock in locks.items()}
        old = store.project_environment(project.directory, progress)
        found = blueprints.lock_for_this_machine(locks)
        if not (old and old.is_ready and found):
            _warn_of_cuda(*locks.values())
            changes.write_together(edits)
            return None, list(edits)
        blueprint = blueprints.from_lock(found[1], edits[found[0]])
        if old.record.extras:
            blueprint = _with_extras(blueprint, old.record.extras)
        with changes.held(old, progress):
            return _rebuild(old, blueprint, edits, yes=yes), list(edits)


def update_environment(chosen: Environment, *, dry_run: bool, yes: bool) -> list[str]:
    """Lock an environment's request again, with its project's locks, and rebuild it. Return what moved."""
    progress = ConsoleProgress()
    project = _project_of(chosen)
    with (
        changes.held(_guard_of(project), progress) if project else nullcontext(),
        changes.held(chosen, progress),
    ):
        old = chosen_environment(str(chosen.prefix))  # as it is now that we hold it
        kept = build.kept_blueprint(old)
        locks = make_locks(read_project(project.path).request, project.directory, progress) if project else {}
        edits = {path: render_lock(lock) for path, lock in locks.items()}
        if found := blueprints.lock_for_this_machine(locks):
            blueprint = blueprints.from_lock(found[1], edits[found[0]])
            if old.record.extras:
                blueprint = _with_extras(blueprint, old.record.extras)
        else:
            blueprint = _with_extras(kept, ())
        blueprint = _with_unlocked_packages(blueprint, old, kept)
        if not dry_run:
            _rebuild(old, blueprint, edits, yes=yes)
    before, after = (replace(one.lock, platforms=(one.locked,)) for one in (kept, blueprint))
    return describe_changes(before, after)


def _with_unlocked_packages(blueprint: Blueprint, old: Environment, kept: Blueprint) -> Blueprint:
    """Take what the user installed with pip into the lock: at the same versions if those fit, else at any."""
    locked_names = {line_name(package.name) for package in kept.locked.packages}
    pinned = unlocked_packages(old.python, locked_names)
    loose = [line if " @ " in line else line_name(line) for line in pinned]
    for lines in (pinned, loose) if pinned else ():
        with suppress(BadRequest):
            return _with_extras(blueprint, lines)
    return blueprint  # the rebuild asks before it deletes any


def _with_extras(blueprint: Blueprint, lines: Sequence[str]) -> Blueprint:
    host = detect_host(on_message=message) if blueprint.locked.target.cuda else None
    return blueprints.with_extras(blueprint, lines, ConsoleProgress(), host)


def _project_of(environment: Environment) -> Project | None:
    """Return the project that the environment was made for. From here on, its own matrices apply."""
    folder = environment.record.project
    if folder is None or not (Path(folder) / PROJECT_FILE).is_file():
        return None
    project = read_project(Path(folder) / PROJECT_FILE)
    if project.matrix_dir:
        os.environ.setdefault("TFENV_MATRIX_DIR", str(project.matrix_dir))
    return project


def _guard_of(project: Project) -> Environment:
    """`lock` holds the project by the same file, so that neither undoes the other's work."""
    return Environment(store.real_path(project.path))


def _warn_of_cuda(*locks: Lock) -> None:
    for lock in locks:
        for warning in filter(None, map(cpu_download_warning, lock.platforms)):
            ConsoleProgress().warn(warning)


def _rebuild(old: Environment, blueprint: Blueprint, edits: Mapping[Path, str], *, yes: bool) -> Environment:
    _warn_of_cuda(blueprint.lock)
    ask_before_losing(old, build.additions(old, replacement=blueprint), yes=yes)
    build.check_fits(blueprint, old.prefix)
    project = Path(old.record.project) if old.record.project else None
    record = build.record_for(blueprint, old.name, project=project, made_folder=old.record.made_folder)
    with build.rebuilt(old, blueprint, record, ConsoleProgress(), edits=edits) as new:
        return new
