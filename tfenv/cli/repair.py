"""`tfenv repair`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tfenv import store
from tfenv.cli import options
from tfenv.cli.consent import ask_before_losing
from tfenv.cli.output import ConsoleProgress, confirm, emit_json, message, result
from tfenv.cli.relocking import update_environment
from tfenv.cli.verify import AnyEnvironment, Device, chosen_interpreter, machine_for, run_and_show
from tfenv.diagnose.verify.drift import read_drift
from tfenv.diagnose.verify.evidence import Case
from tfenv.diagnose.verify.locate import owning_environment
from tfenv.diagnose.verify.report import Report
from tfenv.diagnose.verify.stack import stack_of
from tfenv.errors import BadRequest
from tfenv.repair.change import Change, apply_change, resolve_change
from tfenv.repair.needs import OUTSIDE_THE_ENVIRONMENT, NoSmallChange, work_out_needs
from tfenv.repair.replacement import create_command
from tfenv.util.process import quote_command
from tfenv.workflows import build


@dataclass(frozen=True)
class Outcome:
    changes: list[str] = field(default_factory=list)
    applied: bool = False
    create_command: list[str] | None = None
    report: Report | None = None  # of the environment as it is now


def command(
    name: AnyEnvironment = None,
    apply: Annotated[
        bool, typer.Option("--apply", help="Make the change in an environment that tfenv did not make.")
    ] = False,
    update: Annotated[
        bool,
        typer.Option("--update", help="First lock the same packages again, to fix a lock's known faults."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the change, and make none.")] = False,
    no_verify: Annotated[bool, typer.Option("--no-verify", help="Do not train after the change.")] = False,
    device: Device = "auto",
    offline: options.Offline = False,
    via: options.Via = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    yes: options.Yes = False,
    json: options.Json = False,
) -> None:
    """Put a tfenv environment back to its lock. For any other, show the smallest change that cures it.

    The exit code is that of verifying the environment as it is left.
    """
    launcher = options.launcher_words(via)
    python = chosen_interpreter(name, finished=False)
    show = message if json else result
    examine = partial(
        run_and_show, python, machine_for(launcher), timeout=timeout, via=launcher, quiet=json, device=device
    )
    environment = owning_environment(python)
    if update:
        outcome = _update(environment, show, dry_run=dry_run, offline=offline, yes=yes)
    elif environment:
        outcome = _restore(environment, show, dry_run=dry_run, offline=offline, yes=yes)
    else:
        outcome = _cure(examine(), show, dry_run=dry_run, offline=offline, agreed=apply or yes)
    report = examine() if outcome.applied and not no_verify else outcome.report
    if json:
        emit_json(_as_json(python, outcome, report))
    raise typer.Exit(report.exit_code if report else 0)


def _restore(
    environment: store.Environment, show: Callable[[str], None], *, dry_run: bool, offline: bool, yes: bool
) -> Outcome:
    """Always a whole rebuild: a damaged file shows in no list of versions."""
    additions = build.additions(environment)
    drift = read_drift(environment).changed if environment.is_ready else ()
    changes = [f"rebuild from {environment.lockfile}", *(f"undo: {line}" for line in drift)]
    changes += [f"remove {line}" for line in additions]
    if dry_run:
        show(_listing(f"Repairing {environment.name} would:", changes))
        return Outcome(changes)
    ask_before_losing(environment, additions, yes=yes)
    build.restore(environment, ConsoleProgress(), offline=offline)
    show(_listing(f"{environment.name} is back to its lock.", changes[1:]))
    return Outcome(changes, applied=True)


def _update(
    environment: store.Environment | None,
    show: Callable[[str], None],
    *,
    dry_run: bool,
    offline: bool,
    yes: bool,
) -> Outcome:
    if environment is None:
        raise BadRequest(
            "tfenv did not make this environment, so it has no lock to update", hint="Leave `--update` out."
        )
    if offline:
        raise BadRequest("`--update` locks again, which needs the network", hint="Leave `--offline` out.")
    changes = update_environment(environment, dry_run=dry_run, yes=yes)
    if dry_run:
        show(_listing(f"Updating {environment.name} would change:", changes or ["no package"]))
    else:
        show(_listing(f"{environment.name} is updated.", changes))
    return Outcome(changes, applied=not dry_run)


def _cure(
    report: Report, show: Callable[[str], None], *, dry_run: bool, offline: bool, agreed: bool
) -> Outcome:
    try:
        change = _smallest_change(report, offline)
    except NoSmallChange as reason:
        if report.verdict != "failed":
            show(f"\nThe environment works, and tfenv leaves it as it is. {reason}")
            return Outcome(report=report)
        words = create_command(report.installation, report.worst_node.host, for_gpu=report.expected.for_gpu)
        show(f"\nNo small change will do. {reason}")
        show(_listing("This builds a new environment with your packages:", [quote_command(words)]))
        return Outcome(create_command=words, report=report)
    if not change or report.installation is None:
        failed = report.verdict == "failed"
        show(
            "\nThe cause lies outside the environment: see the fix above."
            if failed
            else "\nNothing needs repair."
        )
        return Outcome(report=report)
    show(_listing("\nThe smallest change:", change.lines()))
    if dry_run or not confirm("Make this change?", agreed):
        show("Nothing was changed. Add `--apply` to make this change.")
        return Outcome(change.lines(), report=report)
    apply_change(report.installation, change, ConsoleProgress(), offline=offline)
    undo = quote_command([report.python, "-m", "pip", "install", *change.earlier_pins])
    show(f"Done. To go back: {undo}\n" if change.earlier_pins else "Done.\n")
    return Outcome(change.lines(), applied=True)


def _smallest_change(report: Report, offline: bool) -> Change:
    installation, node = report.installation, report.worst_node
    if installation is None or node.run.stage("interpreter").status != "passed":
        raise NoSmallChange("Its Python cannot be used.")
    case = Case(
        installation, stack_of(installation, installation.tensorflow), report.expected, node.host, node.run
    )
    change = resolve_change(
        installation, work_out_needs(case, node.findings), ConsoleProgress(), offline=offline
    )
    if not change and node.verdict == "failed" and node.findings[0].id not in OUTSIDE_THE_ENVIRONMENT:
        raise NoSmallChange("tfenv knows no package whose change would cure this.")
    return change


def _listing(title: str, lines: list[str]) -> str:
    return "\n  ".join([title, *lines])


def _as_json(python: Path, outcome: Outcome, report: Report | None) -> dict[str, object]:
    return {
        "interpreter": python,
        "changes": outcome.changes,
        "applied": outcome.applied,
        "create_command": outcome.create_command,
        "report": report and report.as_json(),
    }
