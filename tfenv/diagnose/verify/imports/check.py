"""This module runs the `packages` stage, and sums up its result."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.packages import import_recipe
from tfenv.diagnose.packages.commands import Commands
from tfenv.diagnose.verify.imports.findings import ImportReporter
from tfenv.diagnose.verify.imports.fixes import FixFinder
from tfenv.diagnose.verify.imports.outcome import ImportOutcome
from tfenv.diagnose.verify.imports.targets import ImportTarget, list_targets
from tfenv.diagnose.wording import join_first
from tfenv.install.editables import find_editables
from tfenv.probe.imports import ImportRunner, ModuleToImport
from tfenv.probe.model import PACKAGES_STAGE, Stage, Status
from tfenv.progress import format_count
from tfenv.store import Environment

SelectTargets = Callable[[Sequence[ImportTarget], Installation], list[ImportTarget]]


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """These options say how to run the imports."""

    variables: Mapping[str, str]  # the environment variables that the user's script would get
    timeout: float  # in seconds, for each module
    runs_elsewhere: bool = False  # the user's work runs on a cluster's nodes, and not on this machine
    select: SelectTargets | None = None  # chooses some of the modules; None imports all of them
    stop: threading.Event = field(default_factory=threading.Event)  # another thread sets it to give up


@dataclass(frozen=True)
class ImportCheck:
    """The result of the `packages` stage."""

    stage: Stage
    outcomes: tuple[ImportOutcome, ...]
    findings: tuple[Finding, ...]
    blocking: tuple[ImportOutcome, ...]  # the outcomes that show that the user's work will not run


def check_imports(
    environment: Environment, installation: Installation, options: ImportOptions
) -> ImportCheck | None:
    """Import the environment's packages, and its project's modules. Return None if there are none."""
    start_time = time.monotonic()
    all_targets = list_targets(environment, installation)
    targets = options.select(all_targets, installation) if options.select else all_targets
    if not targets:
        return None
    runner = ImportRunner(
        python=installation.python,
        variables={**options.variables, **import_recipe.hiding_variables()},
        timeout=options.timeout,
        own_folders=_list_own_folders(environment),
        stop=options.stop,
    )
    modules = [
        ModuleToImport(target.module, import_recipe.lazy_module(target.module).names, target.is_member)
        for target in targets
    ]
    results = runner.run(modules)
    if options.stop.is_set():
        return None
    seconds = time.monotonic() - start_time

    outcomes = tuple(ImportOutcome(target, results[target.module]) for target in targets)
    asked = [target.package for target in all_targets if target.package]
    fixes = FixFinder(environment, installation, Commands(environment, asked), options.variables)
    reporter = ImportReporter(fixes, options.timeout, runs_elsewhere=options.runs_elsewhere)
    blocking = tuple(filter(reporter.stops_work, outcomes))
    stage = _sum_up(outcomes, blocking, seconds)
    return ImportCheck(stage, outcomes, tuple(reporter.report(outcomes)), blocking)


def _list_own_folders(environment: Environment) -> list[Path]:
    """Return the folders of the user's own code, none of which may run."""
    folders = [editable.folder for editable in find_editables(environment.prefix)]
    project_code = environment.record.project_code
    if project_code:
        folders += map(Path, (project_code.folder, *project_code.import_paths))
    if environment.record.project:
        folders.append(Path(environment.record.project))
    return folders


def _sum_up(outcomes: Sequence[ImportOutcome], blocking: Sequence[ImportOutcome], seconds: float) -> Stage:
    """Return the stage. It names only the modules that failed, since a report may be posted."""
    passed_count = sum(
        outcome.result.status == "passed" and not outcome.target.is_member for outcome in outcomes
    )
    detail = f"{format_count(passed_count, 'module')} imported"
    broken = [outcome for outcome in outcomes if outcome.result.is_broken]
    if not broken:
        return Stage(PACKAGES_STAGE, "passed", seconds, detail)
    status: Status = "failed" if blocking else "warning"
    names = list(dict.fromkeys(outcome.failed_module for outcome in (*blocking, *broken)))
    # The report shows the end of the output, so the failure that matters most goes last.
    outputs = dict.fromkeys(outcome.result.output for outcome in (*blocking, *broken))
    return Stage(
        PACKAGES_STAGE,
        status,
        seconds,
        detail=f"{detail}, but not {join_first(names)}",
        output="".join(reversed(outputs)),
    )
