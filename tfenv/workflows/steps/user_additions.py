"""This module finds what the user has put into an environment, and asks before any of it is deleted."""

from collections.abc import Sequence

from tfenv.errors import BadRequest
from tfenv.install.inventory import find_foreign_files, read_installed_versions
from tfenv.store import Environment
from tfenv.util.requirement_lines import parse_requirement_name
from tfenv.wiring.wire import wiring_files
from tfenv.workflows.steps.added_packages import AddedPackages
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


def find_user_additions(environment: Environment, new_lock: ResolvedLock | None = None) -> list[str]:
    """Return a line for each package or file that the user would lose with the environment.

    A package that `new_lock` installs again is not lost.
    """
    if not environment.is_ready:
        return _find_additions_to_unfinished(environment)
    try:
        own_lock = ResolvedLock.from_environment(environment)
    except BadRequest:
        return ["any package that you added: its lock cannot be read, so tfenv cannot tell"]

    locked_names = own_lock.package_names
    if new_lock:
        locked_names |= new_lock.package_names

    prefix = environment.prefix
    additions = []
    for (_installer, name), version in sorted(read_installed_versions(prefix).items()):
        if parse_requirement_name(name) not in locked_names:
            additions.append(f"package {name} {version}")

    files_of_no_package = {prefix / path for path in find_foreign_files(prefix)}
    files_of_tfenv = set(wiring_files(prefix, environment.target))
    for path in sorted(files_of_no_package - files_of_tfenv):
        additions.append(f"file {path.relative_to(prefix)}")
    return additions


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
            hint="Move out what you want to keep, or pass `--yes` to delete it.",
        )


def ask_before_dropping(
    environment: Environment, added: AddedPackages, new_lock: ResolvedLock, ui: UserInterface
) -> None:
    """List the requirements that an offline rebuild must drop. Raise an error unless the user agrees."""
    locked_names = new_lock.package_names
    lines = (*added.packages, *added.conda_packages)
    dropped = [line for line in lines if parse_requirement_name(line) not in locked_names]
    dropped += [package.path for package in added.local_packages if package.name not in locked_names]
    if not dropped:
        return
    ui.note(f"These were added to {environment.name}, and `--offline` cannot add them to the new lock:")
    for line in dropped:
        ui.note(f"  {line}")
    if not ui.confirm("Build it without them?"):
        raise BadRequest(
            f"{environment.name} was left as it is",
            hint="Leave `--offline` out to keep them, or pass `--yes` to go on without them.",
        )


def _find_additions_to_unfinished(environment: Environment) -> list[str]:
    """Judge by the names at the top of the folder, since half-installed packages have no lists of files."""
    additions = []
    for name in sorted(entry.name for entry in environment.prefix.iterdir()):
        is_standard = name.lower() in _STANDARD_NAMES or name.lower().endswith(_STANDARD_ENDINGS)
        if not is_standard:
            additions.append(f"file {name}")
    return additions
