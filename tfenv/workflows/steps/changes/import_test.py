"""This module rebuilds an environment for `add` or `upgrade`, and keeps it only if no import has broken."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tfenv.diagnose.dependencies import dependency_closure
from tfenv.diagnose.installation import Installation, InterpreterStartError, inspect_interpreter
from tfenv.diagnose.packages.package_modules import PackageIndex
from tfenv.diagnose.verify.imports.check import ImportCheck, ImportOptions, SelectTargets, check_imports
from tfenv.diagnose.verify.imports.targets import ImportTarget
from tfenv.diagnose.verify.probe_setup import probe_variables
from tfenv.errors import TfenvError
from tfenv.install.inventory import read_installed_versions
from tfenv.progress import Progress
from tfenv.store import Environment
from tfenv.util.requirement_lines import normalize_name
from tfenv.workflows.defaults import STAGE_TIMEOUT_SECONDS
from tfenv.workflows.steps.building import rebuild_environment
from tfenv.workflows.steps.resolved_lock import ResolvedLock


class BrokenImportError(TfenvError):
    """A change has left a module that the user needs unable to import."""

    def __init__(self, check: ImportCheck) -> None:
        cause = check.findings[0]
        super().__init__(
            f"{cause.summary} So nothing was changed",
            context=cause.evidence,
            hint=f"{cause.fix} To make the change anyway, add `--no-verify`.",
        )
        self.check = check


def rebuild_and_test_imports(
    old: Environment,
    resolved: ResolvedLock,
    progress: Progress,
    *,
    project_files: Mapping[Path, str],
    before_replacing: Callable[[], None],
    named: Collection[str],
) -> Environment:
    """Rebuild the environment, and import what the change affects. If that fails, put everything back.

    `named` are the packages that the user typed, which must work. Any other import that was broken before
    the change only warns, or the user could change nothing until they had fixed it.
    """
    named = {normalize_name(name) for name in named}
    old_versions = read_installed_versions(old.prefix)

    def test(new: Environment) -> None:
        differences = old_versions.items() ^ read_installed_versions(new.prefix).items()
        changed = {normalize_name(name) for (_, name), _ in differences}
        check = _import(new, _AffectedTargets(changed, named), progress, "Importing the changed packages")
        if check and check.blocking:
            raise BrokenImportError(check)
        _warn(check, progress)

    rebuild = partial(
        rebuild_environment,
        old,
        resolved,
        progress,
        project_files=project_files,
        before_replacing=before_replacing,
    )
    try:
        return rebuild(check=test)
    except BrokenImportError as error:
        targets = [outcome.target for outcome in error.check.blocking]
        if any(_is_named(target, named) for target in targets) or not _were_broken(old, targets, progress):
            raise
        progress.note("That import failed before this change too, so tfenv makes the change.")
        _warn(error.check, progress)
    return rebuild()


@dataclass(frozen=True)
class _AffectedTargets:
    """This class selects the modules that a change can affect, so that a small change stays quick."""

    changed: set[str]  # the packages that came, went or have another version
    named: Collection[str]

    def __call__(self, targets: Sequence[ImportTarget], installation: Installation) -> list[ImportTarget]:
        index = PackageIndex(installation)
        selected = []
        for target in targets:
            if _is_named(target, self.named):
                selected.append(replace(target, is_required=True))
            elif self.changed & _list_needed_packages(target, installation, index):
                selected.append(target)
        return selected


def _list_needed_packages(target: ImportTarget, installation: Installation, index: PackageIndex) -> set[str]:
    """Return the name of a module's own package, and those of all that it requires."""
    names = {normalize_name(target.package.name)} if target.package else set()
    owner = installation.find(target.package.name) if target.package else None
    owner = owner or index.owner_of_module(target.module)
    return names | dependency_closure(installation, [owner] if owner else [])


def _is_named(target: ImportTarget, named: Collection[str]) -> bool:
    return target.package is not None and normalize_name(target.package.name) in named


def _were_broken(old: Environment, targets: Sequence[ImportTarget], progress: Progress) -> bool:
    """Tell whether every one of these modules fails in the old environment too."""
    modules = {target.module for target in targets}

    def select(old_targets: Sequence[ImportTarget], _: Installation) -> list[ImportTarget]:
        return [target for target in old_targets if target.module in modules]

    check = _import(old, select, progress, "Importing them without the change")
    outcomes = check.outcomes if check else ()
    return modules == {outcome.target.module for outcome in outcomes if outcome.result.is_broken}


def _import(
    environment: Environment, select: SelectTargets, progress: Progress, label: str
) -> ImportCheck | None:
    variables = probe_variables(environment.python, kernel=None, launcher=(), cpu_requested=False)
    options = ImportOptions(variables=variables, timeout=STAGE_TIMEOUT_SECONDS, select=select)
    with progress.step(label):
        try:
            installation = inspect_interpreter(
                environment.python, timeout=options.timeout, variables=variables
            )
        except InterpreterStartError:
            progress.warn("The environment's Python does not start. Run `tfenv verify` to see why.")
            return None
        return check_imports(environment, installation, options)


def _warn(check: ImportCheck | None, progress: Progress) -> None:
    for finding in check.findings if check else ():
        progress.warn(f"{finding.summary} {finding.fix}")
