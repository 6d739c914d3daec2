"""This module finds the environments of a project, and keeps them with it when its folder moves.

A project can have two: the main one, and a CPU form of it that `create --device cpu` makes.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.progress import Progress
from tfenv.store.environment import Environment, environment_at
from tfenv.store.file_locks import exclusive_access, recover_and_find
from tfenv.store.lookup import list_environments
from tfenv.store.paths import real_path
from tfenv.store.project_links import has_project_moved_to, is_project_at, link_to_project, read_marker
from tfenv.store.record import EnvironmentRecord
from tfenv.store.registry import register_prefix
from tfenv.util.files import write_atomically


def find_project_environment(directory: Path, *, wait_with: Progress | None = None) -> Environment | None:
    """Return the environment that the project in this folder uses, and note in it where the project is now.

    That is the newest main one. If the project has no such environment that is ready, it is the CPU form.
    """
    environments = attach_project_environments(directory, wait_with or Progress())
    main = select_newest(environments, cpu_form=False)
    cpu_form = select_newest(environments, cpu_form=True)
    chosen = main or cpu_form
    if main and not main.is_ready and cpu_form and cpu_form.is_ready:
        chosen = cpu_form
    if chosen is None:
        return None
    return recover_and_find(chosen.prefix, wait_with=wait_with)


def attach_project_environments(directory: Path, progress: Progress) -> list[Environment]:
    """Note in every environment of the project that it is in this folder, and return them, oldest first.

    They must all be told at once: after a fresh clone, the first of them gives the folder a new marker.
    """
    return [attach_to_project(one, directory, progress) for one in list_project_environments(directory)]


def list_project_environments(directory: Path) -> list[Environment]:
    """Return every environment of the project in this folder, oldest first. No record is changed."""
    directory = real_path(directory)
    marker_id = read_marker(directory)
    found = []
    for environment in list_environments():
        record = environment.record
        # This test comes first, so that the folders of other projects, which may be slow, are not touched.
        has_same_id = record.project_link is not None and record.project_link.id == marker_id
        if not has_same_id and record.project != str(directory):
            continue
        if is_project_at(record, directory) or has_project_moved_to(record, directory):
            found.append(environment)
    if found and all(environment.record.project == str(directory) for environment in found):
        return found
    return found + [one for one in _find_carried_environments(directory, marker_id) if one not in found]


def list_left_behind(directory: Path) -> list[Environment]:
    """Return the environments that were made for an earlier folder at this path, oldest first."""
    directory = real_path(directory)
    at_this_path = [one for one in list_environments() if one.record.project == str(directory)]
    return [environment for environment in at_this_path if not is_project_at(environment.record, directory)]


def mark_as_new_project(directory: Path) -> None:
    """Keep a new project from being taken for a fresh clone of one that was at this path before."""
    path = str(real_path(directory))
    if any(environment.record.project == path for environment in list_environments()):
        link_to_project(directory)


def select_newest(environments: list[Environment], *, cpu_form: bool) -> Environment | None:
    """Return the last of a project's environments that is of this kind."""
    for environment in reversed(environments):
        if environment.record.is_cpu_form == cpu_form:
            return environment
    return None


def attach_to_project(environment: Environment, directory: Path, progress: Progress) -> Environment:
    """Record that an environment belongs to the project in this folder, and return it.

    Nothing is written if the record says so already, or if this account may not change the environment.
    """
    if not os.access(environment.meta_dir, os.W_OK):
        return environment
    if _make_attached_record(environment, directory) == environment.record:
        return environment
    with suppress(OSError), exclusive_access(environment, progress):
        current = environment_at(environment.prefix)  # another run may have changed it meanwhile
        if current is not None:
            register_prefix(current.prefix)
            _rewrite_record(current, _make_attached_record(current, directory))
    return Environment(environment.prefix)


def was_carried_along(environment: Environment, directory: Path) -> bool:
    """Tell whether an environment lies in its project's folder, and was moved or copied with that folder."""
    record = environment.record
    if record.was_moved:
        return True
    directory = real_path(directory)
    is_inside = record.built_inside_project and environment.prefix.is_relative_to(directory)
    return is_inside and record.project != str(directory) and not is_project_at(record, directory)


def _make_attached_record(environment: Environment, directory: Path) -> EnvironmentRecord:
    record = environment.record
    link, old_link = link_to_project(directory), record.project_link
    # Each node of a cluster gives a shared disk its own device number. That is no reason to write.
    if link is None or (old_link and (old_link.id, old_link.inode) == (link.id, link.inode)):
        link = old_link
    directory = real_path(directory)
    return replace(
        record,
        project=record.project if is_project_at(record, directory) else str(directory),
        project_link=link,
        was_moved=was_carried_along(environment, directory),
        built_inside_project=environment.prefix.is_relative_to(directory),
    )


def _rewrite_record(environment: Environment, record: EnvironmentRecord) -> None:
    """Replace the record, but keep its time, because that says which environment is the newest."""
    status = environment.record_file.stat()
    write_atomically(environment.record_file, record.render())
    os.utime(environment.record_file, ns=(status.st_atime_ns, status.st_mtime_ns))


def _find_carried_environments(directory: Path, marker_id: str | None) -> list[Environment]:
    """Return the environments, such as `.venv`, that came along when the folder was moved or copied."""
    if marker_id is None:
        return []
    found = []
    with suppress(OSError):
        for folder in sorted(directory.iterdir()):
            environment = None if folder.is_symlink() else environment_at(folder)
            with suppress(BadRequest):
                link = environment.record.project_link if environment else None
                if environment and link and link.id == marker_id:
                    found.append(environment)
    return found
