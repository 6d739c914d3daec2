"""This module finds the command that fixes an import. Each command changes what is installed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv import store
from tfenv.diagnose.installation import Installation, is_tensorflow
from tfenv.diagnose.verify.evidence import repair_placeholders
from tfenv.diagnose.verify.imports import recipe
from tfenv.diagnose.verify.imports.outcome import ImportOutcome
from tfenv.diagnose.verify.imports.package_modules import PackageIndex
from tfenv.diagnose.verify.imports.targets import AskedPackage
from tfenv.diagnose.wording import describe_allowed_versions, describe_series
from tfenv.errors import BadRequest
from tfenv.install.installed_packages import Distribution
from tfenv.lock.model import versions_by_name
from tfenv.lock.storage import for_platform, read_lock
from tfenv.matrix import load_matrix
from tfenv.matrix.versions import series_of
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import normalize_name


@dataclass(frozen=True)
class FixFinder:
    """This class knows an environment's packages, and says what to change there."""

    environment: store.Environment
    installation: Installation
    asked: Sequence[AskedPackage]

    @cached_property
    def index(self) -> PackageIndex:
        """The owners of the environment's modules and files."""
        return PackageIndex(self.installation)

    @property
    def repair_advice(self) -> str:
        """The sentence that sends the user to `tfenv repair`."""
        return repair_placeholders(self.environment.prefix, self.environment)["repair_advice"]

    def list_suspects(self, outcome: ImportOutcome) -> list[Distribution]:
        """Return the packages in a failed import's traceback, the innermost first, but not TensorFlow."""
        owners = [self.index.owner_of_file(file) for file in outcome.files]
        owners.append(self.index.owner_of_module(outcome.target.module))
        return [owner for owner in dict.fromkeys(owners) if owner and not is_tensorflow(owner.name)]

    def for_error(self, outcome: ImportOutcome) -> str:
        """Return the fix for an import that raised an error, crashed or did not finish."""
        suspects = self.list_suspects(outcome)
        if not suspects or any(self._differs_from_lock(suspect) for suspect in suspects):
            return self.repair_advice
        for suspect in suspects:
            fitting = self._for_wrong_version(suspect)
            if fitting:
                return fitting
        missing = outcome.result.facts.missing
        if missing and "." not in missing and missing != outcome.failed_module:
            return f"{suspects[0].name} needs the module {missing}. {self.for_missing_module(missing)}"
        return self._for_unknown_version(suspects)

    def for_missing_module(self, module: str) -> str:
        """Return the fix for a module that Python cannot find."""
        top_level = module.partition(".")[0]
        owner = self.index.owner_of_module(top_level)
        if owner or normalize_name(top_level) in self._locked_versions:
            return self.repair_advice
        return f"Add the package that has it: {self.spell('add', 'PACKAGE')}."

    def for_missing_part(self, module: str, package: Distribution) -> str:
        """Return the fix for a module that other versions of an installed package may have."""
        if self._differs_from_lock(package):
            return self.repair_advice
        return self._for_wrong_version(package) or self._for_unknown_version([package])

    def for_lost_part(self, outcome: ImportOutcome) -> str:
        """Return the fix for a package that works only in part."""
        requirement = Requirement(recipe.lazy_module(outcome.target.module).requirement)
        installed = self.installation.find(requirement.name)
        if installed and installed.version not in requirement.specifier:
            command = self.spell_add(installed.name, requirement.specifier)
            return self._for_wrong_version(installed) or f"Run {command}."
        return self.for_error(outcome)

    def for_missing_library(self, outcome: ImportOutcome) -> str:
        """Return the fix for a library of the system that a package cannot find."""
        apt_packages = recipe.apt_packages_for(outcome.error)
        if apt_packages:
            install = f"On Debian or Ubuntu, run `sudo apt install {apt_packages}`."
        else:
            install = "Install it with your system's package manager, or ask your administrator."
        for suspect in self.list_suspects(outcome):
            headless = recipe.headless_package(suspect.name)
            if headless and self._find_asked(suspect.name):
                uninstall = self.spell("uninstall", suspect.name)
                add = self.spell("add", f"{headless}=={suspect.version}", like=suspect.name)
                return f"{install} Or use the package that opens no windows: run {uninstall}, and then {add}."
        return install

    def spell_add(self, name: str, versions: object) -> str:
        """Return the command that installs these versions of a package, in backticks."""
        return self.spell("add", f"{name}{versions}", like=name)

    def spell(self, command: str, argument: str, *, like: str = "") -> str:
        """Return a command for the list that has the package: a project's, a group or the environment's."""
        asked = self._find_asked(like or argument) or AskedPackage(argument)
        words = ["tfenv", command]
        if self.environment.record.project is None or asked.was_added:
            words += ["-n", str(store.get_name_or_prefix(self.environment))]
        elif asked.group:
            words += ["--group", asked.group]
        if asked.is_conda and command == "add":
            words.append("--conda")
        return f"`{quote_command([*words, argument])}`"

    def _for_wrong_version(self, package: Distribution) -> str | None:
        """Name the versions of a package that fit this TensorFlow, if the installed one is not among them."""
        matrix = load_matrix()
        tensorflow = self.environment.target.tensorflow
        series = series_of(tensorflow)
        companion = matrix.companion(package.name)
        allowed = companion.specifier_for(tensorflow) if companion else SpecifierSet()
        if allowed is None:
            assert companion is not None
            fitting = [
                row.series for row in matrix.releases if companion.specifier_for(row.series) is not None
            ]
            return (
                f"tfenv knows no {package.name} that works with TensorFlow {series}. "
                f"It needs TensorFlow {describe_series(fitting, matrix)}. "
                f"To go on without it, run {self.spell('uninstall', package.name)}."
            )
        for limit in self._list_limits(tensorflow):
            if normalize_name(limit.name) == package.name:
                allowed &= limit.specifier
        if allowed.contains(package.version, prereleases=True):
            return None
        needed = describe_allowed_versions(allowed, package.version)
        command = self.spell_add(package.name, allowed)
        return (
            f"TensorFlow {series} needs {package.name} {needed}. You have {package.version}. Run {command}."
        )

    def _list_limits(self, tensorflow: Version) -> list[Requirement]:
        """Return the limits that this TensorFlow needs, and those of its installed add-ons."""
        matrix = load_matrix()
        limits = [cap.requirement for cap in matrix.caps_for(tensorflow, tools=True)]
        for need in matrix.needs:
            if tensorflow in need.tensorflow and self.installation.find(need.companion):
                limits += map(Requirement, need.caps)
        return limits

    def _for_unknown_version(self, suspects: Sequence[Distribution]) -> str:
        package = suspects[0]
        older = self.spell_add(package.name, f"<{package.version}")
        newer = self.spell_add(package.name, f">{package.version}")
        advice = (
            f"tfenv does not know which {package.name} works here. "
            f"Try an older one with {older}, or a newer one with {newer}."
        )
        outermost = suspects[-1].name
        if self._find_asked(outermost):
            advice += f" If you do not need {outermost}, run {self.spell('uninstall', outermost)}."
        return advice

    def _find_asked(self, name: str) -> AskedPackage | None:
        return next((package for package in self.asked if normalize_name(package.name) == name), None)

    def _differs_from_lock(self, package: Distribution) -> bool:
        locked = self._locked_versions.get(package.name)
        return bool(locked) and locked not in (package.version_text, package.read_stated_version())

    @cached_property
    def _locked_versions(self) -> dict[str, str]:
        try:
            locked = for_platform(read_lock(self.environment.lockfile), self.environment.target.platform)
        except BadRequest:
            return {}
        return versions_by_name(locked.with_groups(self.environment.record.groups).python_packages)
