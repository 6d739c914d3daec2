"""This module reports the imports that failed. Those that fail for one reason share one finding."""

from collections.abc import Sequence
from dataclasses import dataclass

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.finding import Finding, sort_by_severity
from tfenv.diagnose.verify.imports.fixes import FixFinder
from tfenv.diagnose.verify.imports.outcome import ImportOutcome
from tfenv.diagnose.wording import join_first
from tfenv.matrix.import_names import package_for_import

_MOST_MODULES_SHOWN = 8


@dataclass(frozen=True)
class ImportReporter:
    """This class turns the failed imports of one environment into findings."""

    fixes: FixFinder
    timeout: float
    runs_elsewhere: bool = False  # the user's work runs on a cluster's nodes, and the imports ran here

    def stops_work(self, outcome: ImportOutcome) -> bool:
        """Tell whether this import shows that the user's work will not run."""
        if not (outcome.result.is_broken and outcome.target.is_required):
            return False
        if outcome.lost_part or outcome.needs_gpu:
            return False
        is_about_machine = outcome.missing_library or outcome.result.status in ("crashed", "hung")
        if self.runs_elsewhere and (is_about_machine or outcome.needs_display):
            return False
        return bool(outcome.target.place) or not outcome.needs_display

    def report(self, outcomes: Sequence[ImportOutcome]) -> list[Finding]:
        """Return the errors, and then the warnings."""
        broken = [outcome for outcome in outcomes if outcome.result.is_broken]
        absent_optional = [outcome for outcome in broken if _is_absent_and_optional(outcome)]
        by_cause: dict[tuple[str, ...], list[ImportOutcome]] = {}
        for outcome in broken:
            if outcome not in absent_optional:
                by_cause.setdefault(_identify_cause(outcome), []).append(outcome)
        findings = [self._report_cause(same_cause) for same_cause in by_cause.values()]
        if absent_optional:
            findings.append(self._report_absent_optional(absent_optional))
        return sort_by_severity(findings)

    def _report_cause(self, outcomes: Sequence[ImportOutcome]) -> Finding:
        """Report the import that matters most, and name the others that fail in the same way."""
        first = next(filter(self.stops_work, outcomes), outcomes[0])
        lines = [first.error, *self._describe_origin(first)]
        others = {outcome.failed_module for outcome in outcomes} - {first.failed_module}
        if others:
            lines.append(f"The same error stops {join_first(sorted(others), _MOST_MODULES_SHOWN)}.")
        finding = self._make_finding(first, "\n".join(lines))
        return finding if self.stops_work(first) else finding.with_severity("warning")

    def _make_finding(self, outcome: ImportOutcome, seen: str) -> Finding:
        if outcome.result.status == "missing":
            return self._report_missing(outcome, seen)
        subject = self._name_subject(outcome)
        if outcome.needs_gpu:
            return make_finding("import-needs-gpu", seen, subject=subject)
        if outcome.needs_display:
            return make_finding("import-needs-display", seen, subject=subject)
        if outcome.missing_library:
            advice = self.fixes.for_missing_library(outcome)
            library = outcome.missing_library
            return make_finding(
                "system-library-missing", seen, subject=subject, library=library, advice=advice
            )
        if outcome.lost_part:
            advice = self.fixes.for_lost_part(outcome)
            lacks = outcome.lost_part
            return make_finding("import-incomplete", seen, subject=subject, lacks=lacks, advice=advice)

        keys = {"crashed": "import-failed/crashed", "hung": "import-failed/slow"}
        return make_finding(
            keys.get(outcome.result.status, "import-failed"),
            seen,
            subject=subject,
            advice=self.fixes.for_error(outcome),
            seconds=f"{self.timeout:g}",
            longer=f"{2 * self.timeout:g}",
        )

    def _report_missing(self, outcome: ImportOutcome, seen: str) -> Finding:
        module = outcome.failed_module
        package = self.fixes.find_provider(outcome.target.module) if "." in module else None
        if package is None:
            return make_finding(
                "import-missing",
                seen,
                module=module,
                advice=self.fixes.for_missing_module(outcome.target.module),
            )
        advice = self.fixes.for_missing_part(module, package)
        return make_finding("import-missing/part", seen, package=package, module=module, advice=advice)

    def _report_absent_optional(self, outcomes: Sequence[ImportOutcome]) -> Finding:
        places = {outcome.failed_module: outcome.target.place for outcome in reversed(outcomes)}
        modules = sorted(places)
        lines = [f"{places[module]} imports {module}" for module in modules]
        uninstalled = [one.target.module for one in outcomes if "." not in one.failed_module]
        packages = dict.fromkeys(filter(None, map(package_for_import, uninstalled)))
        command = self.fixes.commands.add("PACKAGE")
        known = f" The packages that tfenv knows for them: {', '.join(packages)}." if packages else ""
        return make_finding(
            "import-missing/optional",
            join_first(lines, _MOST_MODULES_SHOWN, separator="\n"),
            modules=join_first(modules),
            advice=f"Otherwise add the packages with {command}.{known}",
        )

    def _name_subject(self, outcome: ImportOutcome) -> str:
        """Name the package with its version, or the module if only a part of the package fails."""
        module = outcome.failed_module
        package = self.fixes.index.owner_of_module(module)
        if package is None:
            return module
        is_whole_package = outcome.target.package is not None or "." not in module
        return str(package) if is_whole_package else f"{module}, from {package},"

    def _describe_origin(self, outcome: ImportOutcome) -> list[str]:
        """Say in which other package the error happened, and why the module was imported."""
        lines = []
        suspects = self.fixes.list_suspects(outcome)
        if suspects and suspects[0] != self.fixes.index.owner_of_module(outcome.target.module):
            lines.append(f"The error is in {suspects[0]}, which {outcome.failed_module} imports.")
        target = outcome.target
        if target.place and target.is_required:
            lines.append(f"{target.place} imports {target.module}.")
        elif target.place:
            lines.append(f"{target.place} imports {target.module}, but the project may run without it.")
        elif not target.is_required:
            lines.append("The project lists this package, but its code does not import it.")
        if self.runs_elsewhere:
            lines.append("tfenv imported it on this machine, and not on a node.")
        return lines


def _is_absent_and_optional(outcome: ImportOutcome) -> bool:
    target = outcome.target
    return outcome.result.status == "missing" and not target.is_required and target.package is None


def _identify_cause(outcome: ImportOutcome) -> tuple[str, ...]:
    """Return a key that imports share if they raise the same error in the same file."""
    if outcome.result.status == "hung" or not outcome.files:
        return (outcome.error, outcome.failed_module.partition(".")[0])
    return (outcome.error, outcome.files[0])
