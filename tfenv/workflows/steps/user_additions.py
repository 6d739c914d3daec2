"""This module finds what the user has put into an environment, and asks before any of it is deleted."""

from collections.abc import Sequence
from pathlib import Path

from tfenv import store
from tfenv.diagnose.verify.lock_comparison import find_extra_packages
from tfenv.errors import BadRequest
from tfenv.install.editables import find_unlocked_editables
from tfenv.install.inventory import find_foreign_files, read_installed_versions
from tfenv.lock.solving.conda_python import python_distributions
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.wiring.wire import wiring_files
from tfenv.workflows.steps.added_packages import AddedPackages
from tfenv.workflows.steps.listed_packages import list_requested
from tfenv.workflows.steps.resolved_lock import ResolvedLock
from tfenv.workflows.user_interface import UserInterface

_MOST_ADDITIONS_SHOWN = 20

# What tfenv, conda and Python put at the top of an environment's folder, in lower case.
_STANDARD_NAMES = frozenset(
    """
    .gitignore .guard .lock .tfenv bin cachedir.tag compiler_compat conda-meta dlls doc etc include lib lib64
    libexec library libs license.txt license_python.txt man menu nvvm pip.conf pip.ini pyvenv.cfg sbin
    scripts share ssl tools
    """.split()  # noqa: SIM905 - as a list, it would take a line for each name
)
_STANDARD_ENDINGS = (".dll", ".exe", ".pdb", ".tmp", "-linux-gnu")


def find_user_additions(
    environment: Environment, new_lock: ResolvedLock | None = None, progress: Progress | None = None
) -> list[str]:
    """Return a line for each package or file that the user would lose with the environment.

    A package that `new_lock` installs again is not lost.
    """
    if not environment.is_ready:
        return _find_additions_to_unfinished(environment)
    try:
        own_lock = ResolvedLock.from_environment(environment)
    except BadRequest:
        return ["any package that you installed yourself (the lock is damaged, so tfenv cannot list them)"]
    with (progress or Progress()).step(f"Looking for your own files in {environment.name}"):
        return _find_unlocked_packages(environment, own_lock, new_lock) + _find_foreign_files(environment)


def ask_before_deleting(environment: Environment, additions: Sequence[str], ui: UserInterface) -> None:
    """List the user's additions, if there are any, and raise an error unless the user lets them go."""
    if not additions:
        return
    ui.note(f"{environment.prefix} holds things that tfenv did not put there:")
    for addition in additions[:_MOST_ADDITIONS_SHOWN]:
        ui.note(f"  {addition}")
    if len(additions) > _MOST_ADDITIONS_SHOWN:
        ui.note(f"  and {len(additions) - _MOST_ADDITIONS_SHOWN} more")
    if not ui.confirm("Delete them?"):
        raise BadRequest(
            f"{environment.name} was left as it is",
            hint="Move the files that you want to keep, or add `--yes` to delete everything above.",
        )


def ask_before_dropping(
    environment: Environment, added: AddedPackages, new_lock: ResolvedLock, ui: UserInterface
) -> None:
    """List the requirements that an offline rebuild must drop. Raise an error unless the user agrees."""
    wanted = list_requested(added.add_to(Request()))
    dropped = [package.line for package in wanted if package.name not in new_lock.package_names]
    if not dropped:
        return
    ui.note(f"You added these to {environment.name}. Without the network, tfenv cannot add them again:")
    for line in dropped:
        ui.note(f"  {line}")
    if not ui.confirm("Build it without them?"):
        raise BadRequest(
            f"{environment.name} was left as it is",
            hint="Leave `--offline` out to keep them, or add `--yes` to go on without them.",
        )


def _find_unlocked_packages(
    environment: Environment, own_lock: ResolvedLock, new_lock: ResolvedLock | None
) -> list[str]:
    locks = [own_lock.platform_lock, new_lock.platform_lock] if new_lock else [own_lock.platform_lock]
    installed = read_installed_versions(environment.prefix)
    editables = find_unlocked_editables(environment.prefix, own_lock.platform_lock)
    if new_lock:
        editables = [one for one in editables if one.name not in new_lock.local_names]
    extras = find_extra_packages(own_lock.platform_lock, installed)
    for platform_lock in locks:
        # After `pip install -U pip`, the package is pip's and not conda's. It has changed, and is not new.
        from_conda = python_distributions(platform_lock.conda_packages)
        not_in_lock = find_extra_packages(platform_lock, installed)
        extras = [extra for extra in extras if extra in not_in_lock and extra.name not in from_conda]

    lines = []
    for editable in editables:
        keep_command = _make_keep_command(environment, editable.folder)
        lines.append(f"editable package {editable.name} (to keep it, run `{keep_command}`)")
    editable_names = {editable.name for editable in editables}
    lines += [f"package {extra.name} {extra.version}" for extra in extras if extra.name not in editable_names]
    return lines


def _make_keep_command(environment: Environment, folder: Path) -> str:
    """Return the command that makes an editable package a part of the project, or of the environment."""
    project_dir = store.find_linked_folder(environment.record)
    if project_dir and store.real_path(Path.cwd()).is_relative_to(project_dir):
        return quote_command(["tfenv", "add", "-e", folder])
    return quote_command(["tfenv", "add", "-e", folder, "--name", store.get_name_or_prefix(environment)])


def _find_foreign_files(environment: Environment) -> list[str]:
    prefix = environment.prefix
    files_of_no_package = {prefix / path for path in find_foreign_files(prefix)}
    files_of_tfenv = set(wiring_files(prefix, environment.target))
    return [f"file {path.relative_to(prefix)}" for path in sorted(files_of_no_package - files_of_tfenv)]


def _find_additions_to_unfinished(environment: Environment) -> list[str]:
    """Judge by the names at the top of the folder, since half-installed packages have no lists of files."""
    additions = []
    for name in sorted(entry.name for entry in environment.prefix.iterdir()):
        is_standard = name.lower() in _STANDARD_NAMES or name.lower().endswith(_STANDARD_ENDINGS)
        if not is_standard:
            additions.append(f"file {name}")
    return additions
