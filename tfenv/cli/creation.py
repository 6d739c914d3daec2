"""One run of `create`: keep, build or replace the environment, saying what happens on the way."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tfenv import store
from tfenv.cache.entries import missing_bytes
from tfenv.cli.consent import ask_before_losing
from tfenv.cli.output import ConsoleProgress, message
from tfenv.errors import BadRequest, TfenvError
from tfenv.host.model import Host
from tfenv.lock import update_advice
from tfenv.lock.cuda_contents import cpu_download_warning
from tfenv.lock.known_faults import fault_warning, known_faults
from tfenv.lock.storage import for_platform
from tfenv.progress import format_size
from tfenv.store import Environment, Record, changes
from tfenv.target import Target
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import line_name, merge_lines
from tfenv.workflows import build
from tfenv.workflows.blueprint import Blueprint
from tfenv.workflows.wanted import Wanted

if TYPE_CHECKING:
    from tfenv.diagnose.verify import Report

_EDITOR_PACKAGES = ("ipykernel", "spyder-kernels")


@dataclass(frozen=True)
class Outcome:
    environment: Environment | None = None
    report: "Report | None" = None
    installed: bool = False
    download_bytes: int = 0
    target: Target | None = None  # as locked: a framework behind another package can move the plan's CUDA


@dataclass(frozen=True)
class Creation:
    wanted: Wanted
    prefix: Path
    name: str | None
    extras: tuple[str, ...]
    host: Host
    via: tuple[str, ...]
    timeout: float
    force: bool
    offline: bool
    yes: bool
    verify: bool
    quiet: bool

    def rehearse(self) -> Outcome:
        old = store.settled(self.prefix)
        if old and self._is_kept(old):
            _warn_of_faults(old)
            outcome = Outcome(target=old.target)
        else:
            blueprint = self._blueprint(old)
            outcome = Outcome(download_bytes=self._announce(blueprint), target=blueprint.locked.target)
        message(f"This was a dry run: {self.prefix} was not touched.")
        return outcome

    def run(self) -> Outcome:
        progress = ConsoleProgress()
        old = store.settled(self.prefix, progress)
        if old and self._is_kept(old):
            return self._keep(old)
        blueprint = self._blueprint(old)
        size = self._announce(blueprint)
        with changes.held(Environment(self.prefix), progress):
            old = store.environment_at(self.prefix)  # another run may have built it while we waited
            if old and self._is_kept(old):
                return self._keep(old)
            record = self._record(blueprint, old)
            if old:
                ask_before_losing(old, build.additions(old, replacement=blueprint), yes=self.yes)
            if old and old.is_ready:
                return self._replace(old, blueprint, record, size)
            if old:
                changes.delete(old)
            changes.write_together(self.wanted.lock_files)
            new = build.build(self.prefix, blueprint, record, progress, offline=self.offline)
        return Outcome(new, self._report(new), installed=True, download_bytes=size, target=new.target)

    def _is_kept(self, old: Environment) -> bool:
        if not old.is_ready or self.force:
            return False
        if self.wanted.is_met_by(old):
            return True
        if self._project() and old.record.project == str(self._project()):
            return False  # a project's environment follows its lock
        target = old.target
        raise BadRequest(
            f"{old.name} exists, and is not what you asked for",
            context=f"It has TensorFlow {target.tensorflow} ({target.device}) on Python {target.python}.",
            hint="Replace it with `--force`, choose another `--name` or `--prefix`, or add packages with "
            f"`{quote_command(['tfenv', 'add', '--name', old.name])} PACKAGE`.",
        )

    def _keep(self, old: Environment) -> Outcome:
        changes.write_together(self.wanted.lock_files)
        if self.extras:
            build.add_packages(old, self.extras, ConsoleProgress(), self.host)
        kept = Environment(self.prefix)
        installed = kept.record != old.record
        if not installed:
            message(f"{old.name} already exists, so there is nothing to install. `--force` rebuilds it.")
        if not self.verify:  # otherwise the report has this warning
            _warn_of_faults(kept)
        return Outcome(kept, self._report(kept), installed, target=kept.target)

    def _replace(self, old: Environment, blueprint: Blueprint, record: Record, size: int) -> Outcome:
        edits = self.wanted.lock_files
        with build.rebuilt(
            old, blueprint, record, ConsoleProgress(), offline=self.offline, edits=edits
        ) as new:
            report = self._report(new)
            if report and report.verdict == "failed":
                raise TfenvError(
                    f"The new environment failed, so {old.name} is back as it was",
                    context="\n".join(finding.summary for finding in report.findings[:1]),
                    hint="Cure the cause above, or add `--no-verify` to keep the new one anyway.",
                )
        return Outcome(new, report, installed=True, download_bytes=size, target=new.target)

    def _blueprint(self, old: Environment | None) -> Blueprint:
        # A registered kernel outlasts a replacement, and one member's extras a change of the team's lock.
        extras = old.record.extras if old and not self.offline else ()
        carried = [line for line in extras if self.wanted.project or line_name(line) in _EDITOR_PACKAGES]
        return self.wanted.blueprint(merge_lines(carried, self.extras))

    def _announce(self, blueprint: Blueprint) -> int:
        locked = blueprint.locked
        missing, total = missing_bytes(locked), sum(package.size or 0 for package in locked.packages)
        cached = f"; {format_size(total - missing)} is in the cache" if total > missing else ""
        message(f"{len(locked.packages)} packages: {format_size(missing)} to download{cached}.")
        if locked.target.cuda:
            message("NVIDIA's packages (CUDA, cuDNN) come under NVIDIA's own licence, not tfenv's.")
        if missing and (warning := cpu_download_warning(locked)):
            ConsoleProgress().warn(warning)
        self._warn_of_faults_in_source(blueprint)
        build.check_fits(blueprint, self.prefix)
        return missing

    def _warn_of_faults_in_source(self, blueprint: Blueprint) -> None:
        """Warn before the download. The lock is installed all the same, because its team relies on it."""
        wanted = self.wanted
        lock = wanted.source or blueprint.lock
        faults = known_faults(for_platform(lock, blueprint.locked.target.platform), lock.request)
        if not faults:
            return
        if wanted.source_file:
            subject, advice = str(wanted.source_file), update_advice.advice_for_file(wanted.source_file, lock)
        elif wanted.source:
            subject, advice = "The project's lock", update_advice.advice_for_project(lock)
        else:
            subject, advice = (
                "The lock in the cache",
                "Run this command again with `--force`, without `--offline`.",
            )
        ConsoleProgress().warn(fault_warning(subject, faults, advice))

    def _project(self) -> Path | None:
        return store.real_path(self.wanted.project.directory) if self.wanted.project else None

    def _record(self, blueprint: Blueprint, old: Environment | None) -> Record:
        name = self.name or (old.name if old else store.as_name(self._folder_name()))
        made_folder = old.record.made_folder if old else not self.prefix.exists()
        return build.record_for(blueprint, name, project=self._project(), made_folder=made_folder)

    def _folder_name(self) -> str:
        """A hidden folder such as `.venv` is known by the folder round it."""
        return self.prefix.parent.name if self.prefix.name.startswith(".") else self.prefix.name

    def _report(self, environment: Environment) -> "Report | None":
        if not self.verify:
            return None
        from tfenv.cli.verify import run_and_show

        return run_and_show(
            environment.python, self.host, timeout=self.timeout, via=self.via, quiet=self.quiet
        )


def _warn_of_faults(environment: Environment) -> None:
    try:
        kept = build.kept_blueprint(environment)
    except BadRequest:
        return  # `verify` reports a lock that cannot be read
    if faults := known_faults(kept.locked, kept.lock.request):
        advice = update_advice.advice_for_environment(environment, kept.lock)
        ConsoleProgress().warn(fault_warning(f"The lock of {environment.name}", faults, advice))
