"""This module does the job of `tfenv repair`: it rebuilds an environment of tfenv's, or fixes any other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv.diagnose.locate import owning_environment
from tfenv.diagnose.verify import Report
from tfenv.diagnose.verify.drift import read_drift
from tfenv.errors import BadRequest
from tfenv.progress import format_count
from tfenv.project.model import Project
from tfenv.repair.apply import apply_fix, make_undo_command
from tfenv.repair.model import NoSmallFix
from tfenv.repair.replacement import replacement_command
from tfenv.repair.smallest_fix import find_smallest_fix
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.workflows.steps.building import rebuild_environment
from tfenv.workflows.steps.environments import changing, find_project_of
from tfenv.workflows.steps.interpreters import choose_interpreter
from tfenv.workflows.steps.projects import read_project_of, using_project
from tfenv.workflows.steps.resolved_lock import ResolvedLock
from tfenv.workflows.steps.user_additions import (
    Consent,
    find_added_things,
    find_own_builds,
    find_replaced_versions,
)
from tfenv.workflows.steps.user_edits import Edit, find_lost_edits, read_own_lock, save_edits
from tfenv.workflows.update import update_environment
from tfenv.workflows.user_interface import UserInterface
from tfenv.workflows.verify import ProbeOptions, detect_host_for_probe, verify_interpreter


@dataclass(frozen=True, kw_only=True)
class RepairOptions:
    """These options say how far a repair may go. Each is a flag of `tfenv repair`."""

    apply: bool  # change an environment that tfenv did not make, without asking
    update: bool
    dry_run: bool
    offline: bool
    verify: bool
    probe: ProbeOptions


@dataclass(frozen=True)
class RepairResult:
    """This is what `repair` changed, or would change."""

    interpreter: Path
    changes: Sequence[str] = ()
    applied: bool = False
    create_command: list[str] | None = None  # builds a replacement, if no small fix exists
    report: Report | None = None  # the test of the environment after the repair, if it was tested
    saved_in: Path | None = None  # the folder with a copy of each changed file that was restored


def repair_environment(
    name: str | None, project: Project | None, options: RepairOptions, ui: UserInterface
) -> RepairResult:
    """Repair the environment that the user means, and test it if anything was changed."""
    python = choose_interpreter(name, project, ui, must_be_ready=False)
    host = detect_host_for_probe(options.probe)
    environment = owning_environment(python)
    # An update locks with the data of the environment's own project, so the test must use that data too.
    own_project = read_project_of(environment, ui) if environment and options.update else None

    with using_project(own_project or project):
        if options.update:
            result = _update_lock(python, environment, options, ui)
        elif environment:
            result = _restore_from_lock(python, environment, options, ui)
        else:
            report = verify_interpreter(python, host, options.probe, ui)
            result = _fix_in_place(python, report, options, ui)

        if result.applied and options.verify:
            return replace(result, report=verify_interpreter(python, host, options.probe, ui))
    return result


def _restore_from_lock(
    python: Path, environment: Environment, options: RepairOptions, ui: UserInterface
) -> RepairResult:
    """Rebuild the whole environment, because a damaged file shows in no list of versions."""
    undone = []
    with ui.step(f"Comparing {environment.name} with its lock"):
        additions = find_added_things(environment)
        own_builds = find_own_builds(environment)
        if environment.is_ready:
            undone += [f"undo: {line}" for line in read_drift(environment, with_files=False).changed]
            undone += [f"restore {edit}" for edit in _find_files_to_restore(environment)]
    undone += [f"remove {line}" for line in additions]
    changes = [f"rebuild from {environment.lockfile}", *undone]
    if options.dry_run:
        ui.show_result(_listing(f"Repairing {environment.name} would:", changes))
        return RepairResult(python, changes)

    # To undo `pip install -U numpy` is the main use of a repair, so another version is not asked about.
    consent = Consent(environment, lambda: _find_losses(environment, ui), ui)
    consent.ask([*additions, *own_builds.values()])
    find_project_of(environment, ui)  # after a rename, this tells the environment where its code is now
    saved_in = None
    reinstall_commands: list[str] = []

    def before_replacing() -> None:
        nonlocal saved_in, reinstall_commands
        consent.ask_again()
        saved_in = _save_files_to_restore(old, ui)
        reinstall_commands = _make_reinstall_commands(old)

    with changing(environment, ui) as old:
        own_lock = ResolvedLock.from_environment(old)
        rebuild_environment(
            old, own_lock, ui, offline=options.offline, before_replacing=before_replacing, discard_edits=True
        )
    ui.show_result(_listing(f"{environment.name} matches its lock again.", undone))
    for command in reinstall_commands:
        ui.note(f"To get back the versions that you had installed, run `{command}`")
    return RepairResult(python, changes, applied=True, saved_in=saved_in)


def _find_losses(environment: Environment, ui: UserInterface) -> list[str]:
    with ui.step(f"Looking for your own files in {environment.name}"):
        return [*find_added_things(environment), *find_own_builds(environment).values()]


def _make_reinstall_commands(environment: Environment) -> list[str]:
    """Return the commands that install the user's versions of locked packages again."""
    own_builds = find_own_builds(environment)  # no index has these
    packages = [one for one in find_replaced_versions(environment) if one.name not in own_builds]
    installers: dict[str, list[str | Path]] = {
        "conda": ["conda", "install", "--prefix", environment.prefix],
        "pip": [environment.python, "-m", "pip", "install"],
    }
    commands = []
    for tool, installer in installers.items():
        pins = [f"{package.name}=={package.version}" for package in packages if package.tool == tool]
        if pins:
            commands.append(quote_command([*installer, *pins]))
    return commands


def _find_files_to_restore(environment: Environment) -> list[Edit]:
    return find_lost_edits(environment, read_own_lock(environment), discard_edits=True)


def _save_files_to_restore(environment: Environment, ui: UserInterface) -> Path | None:
    """Keep a copy of each changed file, since it may be a patch and not damage. Return the copies' folder."""
    edits = _find_files_to_restore(environment) if environment.is_ready else []
    if not edits:
        return None
    folder = save_edits(environment, edits)
    ui.note(f"Saved a copy of {format_count(len(edits), 'changed file')} in {folder}")
    return folder


def _update_lock(
    python: Path, environment: Environment | None, options: RepairOptions, ui: UserInterface
) -> RepairResult:
    if environment is None:
        raise BadRequest(
            "tfenv did not make this environment, so it has no lock to update", hint="Leave `--update` out."
        )
    if options.offline:
        raise BadRequest("`--update` needs the network to make a new lock", hint="Leave `--offline` out.")
    changes = update_environment(environment, ui, dry_run=options.dry_run)
    if options.dry_run:
        ui.show_result(_listing(f"Updating {environment.name} would change:", changes or ["no package"]))
    else:
        ui.show_result(_listing(f"{environment.name} is updated.", changes))
    return RepairResult(python, changes, applied=not options.dry_run)


def _fix_in_place(python: Path, report: Report, options: RepairOptions, ui: UserInterface) -> RepairResult:
    """Show the smallest fix for an environment that another tool made, and apply it if the user agrees."""
    try:
        fix = find_smallest_fix(report, ui, offline=options.offline)
    except NoSmallFix as reason:
        return _suggest_replacement(python, report, str(reason), ui)

    if not fix or report.installation is None:
        if report.verdict == "failed":
            ui.show_result("\nThe problem is not in the environment. See the fix above.")
        else:
            ui.show_result("\nNothing needs repair.")
        return RepairResult(python, report=report)

    ui.show_result(_listing("\nThe smallest change:", fix.lines()))
    if options.dry_run or not (options.apply or ui.confirm("Make this change?")):
        ui.show_result("Nothing was changed. Add `--apply` to make this change.")
        return RepairResult(python, fix.lines(), report=report)

    apply_fix(report.installation, fix, ui, offline=options.offline)
    undo_command = make_undo_command(report.python, fix)
    if undo_command:
        ui.show_result(f"Done. To undo this, run `{undo_command}`\n")
    else:
        ui.show_result("Done.\n")
    return RepairResult(python, fix.lines(), applied=True)


def _suggest_replacement(python: Path, report: Report, reason: str, ui: UserInterface) -> RepairResult:
    """Show the command that builds a new environment, unless the old one works as it is."""
    if report.verdict != "failed":
        ui.show_result(f"\nThe environment works, so tfenv does not change it. {reason}")
        return RepairResult(python, report=report)
    host = report.worst_node.host
    command = replacement_command(report.installation, host, for_gpu=report.expected.for_gpu)
    ui.show_result(f"\nA small change cannot fix this. {reason}")
    ui.show_result(_listing("This builds a new environment with your packages:", [quote_command(command)]))
    return RepairResult(python, create_command=command, report=report)


def _listing(title: str, lines: Sequence[str]) -> str:
    """Return the title, with the lines indented below it."""
    return "\n  ".join([title, *lines])
