"""This module finds what the user has added or changed in an environment, and asks before it is lost."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from tfenv import store
from tfenv.cache.entries import cache_entries
from tfenv.diagnose.verify.lock_comparison import (
    ExtraPackage,
    find_extra_packages,
    find_other_versions,
    has_version,
)
from tfenv.errors import BadRequest
from tfenv.install.editables import find_editables, find_unlocked_editables
from tfenv.install.installed_packages import distributions_in, find_site_packages
from tfenv.install.inventory import find_foreign_files, read_installed_versions
from tfenv.install.layout import base_prefix
from tfenv.install.unfinished import find_foreign_files_in_unfinished
from tfenv.lock.solving.conda_python import python_distributions
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.wiring.wire import wiring_files
from tfenv.workflows.steps.added_packages import AddedPackages
from tfenv.workflows.steps.listed_packages import list_requested
from tfenv.workflows.steps.resolved_lock import ResolvedLock
from tfenv.workflows.steps.user_edits import find_lost_edits, read_own_lock
from tfenv.workflows.user_interface import UserInterface

_MOST_ADDITIONS_SHOWN = 20
# A look reads the date of every file. It is not repeated for a rebuild that had nothing to download.
_SECONDS_THAT_A_LOOK_HOLDS = 3


class Consent:
    """This class asks about what the user would lose, and remembers what they have let go."""

    def __init__(
        self, environment: Environment, find_losses: Callable[[], list[str]], ui: UserInterface
    ) -> None:
        self._environment = environment
        self._find_losses = find_losses
        self._ui = ui
        self._accepted: set[str] = set()
        self._looked_at = 0.0

    def ask(self, losses: Sequence[str]) -> None:
        """Ask about those of these losses that are new. Raise an error unless the user lets them go."""
        self._looked_at = time.monotonic()
        ask_before_deleting(self._environment, [one for one in losses if one not in self._accepted], self._ui)
        self._accepted.update(losses)

    def ask_again(self) -> None:
        """Ask about what the user has done since. A download takes minutes, and they can work meanwhile."""
        if time.monotonic() - self._looked_at >= _SECONDS_THAT_A_LOOK_HOLDS:
            self.ask(self._find_losses())


def ask_before_rebuilding(
    environment: Environment, new_lock: ResolvedLock, ui: UserInterface, *, discard_edits: bool = False
) -> Consent:
    """Ask about all that a rebuild from this lock would lose. Give the rebuild the result's `ask_again`."""

    def find_losses() -> list[str]:
        return find_user_additions(environment, new_lock, ui, discard_edits=discard_edits)

    consent = Consent(environment, find_losses, ui)
    consent.ask(find_losses())
    return consent


def find_user_additions(
    environment: Environment,
    new_lock: ResolvedLock | None = None,
    progress: Progress | None = None,
    *,
    discard_edits: bool = False,
) -> list[str]:
    """Return a line for each package, file or edit that the user would lose with the environment.

    A package that `new_lock` installs again is not lost, and neither is an edit that the rebuild carries
    over. `discard_edits` says that the rebuild will put every file back as the lock has it.
    """
    with (progress or Progress()).step(f"Looking for your own files in {environment.name}"):
        lines = find_added_things(environment, new_lock) + find_changed_packages(environment, new_lock)
        if environment.is_ready:
            edits = find_lost_edits(environment, new_lock, discard_edits=discard_edits)
            lines += [f"your changes to {edit}" for edit in edits]
    return lines


def find_added_things(environment: Environment, new_lock: ResolvedLock | None = None) -> list[str]:
    """Return a line for each file that the user added, and each added package that `new_lock` lacks."""
    own_lock = read_own_lock(environment)
    if not environment.is_ready:
        entries = cache_entries(own_lock.platform_lock) if own_lock else []
        return _describe_files(environment, find_foreign_files_in_unfinished(environment.prefix, entries))
    if own_lock is None:
        return ["any package that you installed yourself (the lock is damaged, so tfenv cannot list them)"]
    files = find_foreign_files(environment.prefix)
    if base_prefix(environment.prefix).is_dir():
        files += find_foreign_files(base_prefix(environment.prefix))
    return _find_unlocked_packages(environment, own_lock, new_lock) + _describe_files(environment, files)


def find_changed_packages(environment: Environment, new_lock: ResolvedLock | None = None) -> list[str]:
    """Return a line for each locked package that the user replaced, unless `new_lock` has their version."""
    new_packages = new_lock.platform_lock.packages if new_lock else ()
    lines = {
        package.name: f"package {package.name} {package.version}, in place of the locked {locked_version}"
        for package, locked_version in find_replaced_versions(environment).items()
        if not has_version(new_packages, package)
    }
    return list((find_own_builds(environment) | lines).values())


def find_replaced_versions(environment: Environment) -> dict[ExtraPackage, str]:
    """Return the locked packages that the user installed at another version, each with the lock's version."""
    own_lock = read_own_lock(environment)
    if own_lock is None or not environment.is_ready:
        return {}
    locked = own_lock.platform_lock
    installed = read_installed_versions(environment.prefix)
    replaced = find_other_versions(locked.packages, installed)
    # After `pip install -U pip`, the package is pip's and not conda's.
    from_conda = python_distributions(locked.conda_packages)
    for extra in find_extra_packages(locked, installed):
        if extra.name in from_conda and not has_version([from_conda[extra.name]], extra):
            replaced[extra] = from_conda[extra.name].version
    return replaced


def find_own_builds(environment: Environment) -> dict[str, str]:
    """Return a line for each locked package that the user installed again from a file, a folder or git.

    The keys are the packages' names. Such a build can have the lock's version, and other code.
    """
    own_lock = read_own_lock(environment)
    if own_lock is None or not environment.is_ready:
        return {}
    editable_names = {editable.name for editable in find_editables(environment.prefix)}
    locked_names = own_lock.package_names - editable_names
    built_at = environment.ready_file.stat().st_mtime
    lines = {}
    for folder in find_site_packages(environment.prefix):
        for distribution in distributions_in(folder):
            is_reinstalled = distribution.installer in ("pip", "uv") and distribution.installed_at > built_at
            if distribution.name in locked_names and is_reinstalled and distribution.read_direct_url():
                lines[distribution.name] = f"package {distribution}, which you installed from your own source"
    return lines


def ask_before_deleting(environment: Environment, additions: Sequence[str], ui: UserInterface) -> None:
    """List the user's additions, if there are any, and raise an error unless the user lets them go."""
    if not additions:
        return
    ui.note(f"This work of yours in {environment.prefix} would be lost:")
    for addition in additions[:_MOST_ADDITIONS_SHOWN]:
        ui.note(f"  {addition}")
    if len(additions) > _MOST_ADDITIONS_SHOWN:
        ui.note(f"  and {len(additions) - _MOST_ADDITIONS_SHOWN} more")
    if not ui.confirm("Go on?"):
        raise BadRequest(
            f"{environment.name} was left as it is",
            hint="Move the files that you want to keep, or add `--yes` to go on and lose everything above.",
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


def _describe_files(environment: Environment, files_of_no_package: Sequence[Path]) -> list[str]:
    prefix = environment.prefix
    files_of_tfenv = set(wiring_files(prefix, environment.target))
    return [f"file {path.relative_to(prefix)}" for path in sorted(set(files_of_no_package) - files_of_tfenv)]
