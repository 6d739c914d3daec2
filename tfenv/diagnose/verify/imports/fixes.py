"""This module finds the fix for an import that failed. Each fix is a command that changes something."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tfenv import store
from tfenv.diagnose.dependencies import dependency_closure
from tfenv.diagnose.installation import Installation, is_tensorflow
from tfenv.diagnose.packages import import_recipe
from tfenv.diagnose.packages.commands import Commands, repair_placeholders
from tfenv.diagnose.packages.fitting_versions import find_allowed_versions, find_needs
from tfenv.diagnose.packages.locked_versions import read_locked_versions
from tfenv.diagnose.packages.other_releases import (
    choose_nearest,
    list_releases_with,
    list_tensorflows_for,
)
from tfenv.diagnose.packages.package_modules import PackageIndex
from tfenv.diagnose.verify.imports.outcome import ImportOutcome
from tfenv.diagnose.wording import describe_allowed_versions
from tfenv.install.installed_packages import Distribution
from tfenv.matrix.import_names import package_for_import, packages_for_import, why_not_installable
from tfenv.matrix.versions import series_of
from tfenv.util.requirement_lines import normalize_name, parse_requirement_name


@dataclass(frozen=True)
class FixFinder:
    """This class knows an environment's packages, and says what to change there."""

    environment: store.Environment
    installation: Installation
    commands: Commands
    variables: Mapping[str, str]  # the environment variables that the imports ran with

    @cached_property
    def index(self) -> PackageIndex:
        """The owners of the environment's modules and files."""
        return PackageIndex(self.installation)

    def list_suspects(self, outcome: ImportOutcome) -> list[Distribution]:
        """Return the packages in a failed import's traceback, the innermost first, but not TensorFlow."""
        owners = [self.index.owner_of_file(file) for file in outcome.files]
        owners.append(self.index.owner_of_module(outcome.target.module))
        return [owner for owner in dict.fromkeys(owners) if owner and not is_tensorflow(owner.name)]

    def for_error(self, outcome: ImportOutcome) -> str:
        """Return the fix for an import that raised an error, crashed or did not finish."""
        suspects = self.list_suspects(outcome)
        if any(self._differs_from_lock(suspect) for suspect in suspects):
            return self._repair_advice
        for suspect in suspects:
            fix = self._for_wrong_version(suspect) or self._for_unmet_need(suspect)
            if fix:
                return fix
        missing = outcome.result.facts.missing
        if missing and ("." not in missing or not self.find_provider(missing)):
            return f"It needs the module {missing}. {self.for_missing_module(missing)}"
        return self._for_unknown_version(suspects) if suspects else self._repair_advice

    def find_provider(self, module: str) -> Distribution | None:
        """Return the installed package that should have a module, or None if another package is needed."""
        # Packages share namespaces such as `google.cloud`, so the owner of a parent is only a second choice.
        known = packages_for_import(module)
        if known:
            return next(filter(None, map(self.installation.find, known)), None)
        return self.index.owner_of_module(module)

    def for_missing_module(self, module: str) -> str:
        """Return the fix for a module whose package is not installed, or has lost its files."""
        package = package_for_import(module)
        name = package or normalize_name(module.partition(".")[0])
        provider = self.find_provider(module)
        if provider and not self.index.owner_of_module(module):  # this version of it has no such module
            return self._for_wrong_version(provider) or self._for_unknown_version([provider])
        if provider or name in self._locked_versions:
            return self._repair_advice
        if package:
            return f"Run {self.commands.add(package, self._allowed_versions(package) or '')}."
        return why_not_installable(module) or f"Add the package that has it: {self.commands.add('PACKAGE')}."

    def for_missing_part(self, module: str, package: Distribution) -> str:
        """Return the fix for a module that other versions of an installed package may have."""
        if self._differs_from_lock(package):
            return self._repair_advice
        tensorflow = self.environment.target.tensorflow
        if is_tensorflow(package.name):
            series = choose_nearest(list_releases_with(module, "tensorflow"), tensorflow)
            if series is None:
                return "tfenv knows no other TensorFlow that has it. Change that line of the code."
            return f"TensorFlow {series} has it. Run {self.commands.use_tensorflow(series)}."

        releases = list_releases_with(module, package.name)
        allowed = self._allowed_versions(package.name) or SpecifierSet()
        release = choose_nearest(list(allowed.filter(releases)), package.version)
        if release:
            command = self.commands.add(package.name, f"=={series_of(release)}.*")
            return f"{package.name} {series_of(release)} has it. Run {command}."
        series = choose_nearest(list_tensorflows_for(package.name, releases), tensorflow)
        if series:
            command = self.commands.use_tensorflow(series)
            return f"It is in the {package.name} that goes with TensorFlow {series}. Run {command}."
        return self._for_wrong_version(package) or self._for_unknown_version([package])

    def for_lost_part(self, outcome: ImportOutcome) -> str:
        """Return the fix for a package that works only in part."""
        requirement = Requirement(import_recipe.lazy_module(outcome.target.module).requirement)
        installed = self.installation.find(requirement.name)
        if installed and installed.version not in requirement.specifier:
            command = self.commands.add(installed.name, requirement.specifier)
            return self._for_wrong_version(installed) or f"Otherwise run {command}."
        return self.for_error(outcome)

    def for_missing_library(self, outcome: ImportOutcome) -> str:
        """Return the fix for a library of the system that a package cannot find."""
        apt_packages = import_recipe.apt_packages_for(outcome.error)
        if apt_packages:
            install = f"On Debian or Ubuntu, run `sudo apt install {apt_packages}`."
        else:
            install = "Install it with your system's package manager, or ask your administrator."
        for suspect in self.list_suspects(outcome):
            headless = import_recipe.headless_package(suspect.name)
            if headless and self.commands.find_asked(suspect.name):
                uninstall = self.commands.uninstall(suspect.name)
                add = self.commands.add(headless, f"=={suspect.version}", in_place_of=suspect.name)
                return (
                    f"{install} Or, if you open no windows, replace {suspect.name}: "
                    f"run {uninstall} if you have it, and then {add}."
                )
        return install

    def _for_wrong_version(self, package: Distribution) -> str | None:
        """Name the versions of a package that fit this TensorFlow, if the installed one is not among them."""
        series = series_of(self.environment.target.tensorflow)
        allowed = self._allowed_versions(package.name)
        if allowed is None:
            return self._for_no_version(package.name)
        if allowed.contains(package.version, prereleases=True):
            return None
        needed = describe_allowed_versions(allowed, package.version)
        command = self.commands.add(package.name, allowed)
        return (
            f"TensorFlow {series} needs {package.name} {needed}. You have {package.version}. Run {command}."
        )

    def _for_no_version(self, name: str) -> str:
        tensorflow = self.environment.target.tensorflow
        advice = f"tfenv knows no {name} that works with TensorFlow {series_of(tensorflow)}."
        series = choose_nearest(list_tensorflows_for(name), tensorflow)
        if series:
            command = self.commands.use_tensorflow(series, name)
            advice += f" For TensorFlow {series} there is one: run {command}."
        if self.commands.find_asked(name):
            advice += f" To go on without it, run {self.commands.uninstall(name)}."
        return advice

    def _for_unmet_need(self, package: Distribution) -> str | None:
        """Name the first thing that an add-on needs with this TensorFlow, and does not have."""
        needs = find_needs(package.name, self.environment.target.tensorflow)
        for requirement in map(Requirement, (*needs.packages, *needs.caps)):
            name = normalize_name(requirement.name)
            installed = self.installation.find(name)
            if installed:
                is_met = requirement.specifier.contains(installed.version, prereleases=True)
            else:
                is_met = name not in map(parse_requirement_name, needs.packages)
            if not is_met:
                versions = requirement.specifier & (self._allowed_versions(name) or SpecifierSet())
                return f"{package.name} needs {requirement}. Run {self.commands.add(name, versions)}."
        for variable in needs.variables:
            name, _, value = variable.partition("=")
            if self.variables.get(name, value) != value:  # the environment sets it, unless the user has
                return f"{package.name} needs the environment variable {variable}. You set another value."
        return None

    def _allowed_versions(self, name: str) -> SpecifierSet | None:
        return find_allowed_versions(name, self.environment.target.tensorflow, self.installation)

    def _for_unknown_version(self, suspects: Sequence[Distribution]) -> str:
        # TensorFlow works with its own dependencies, so the package that calls them is the one to change.
        needed_by_tensorflow = dependency_closure(self.installation, self.installation.tensorflows)
        package = next((one for one in suspects if one.name not in needed_by_tensorflow), suspects[0])
        version = package.version.public  # `<2.1.0+cpu` is not a valid limit
        older = self.commands.add(package.name, f"<{version}")
        newer = self.commands.add(package.name, f">{version}")
        advice = (
            f"tfenv does not know which {package.name} works here. "
            f"Try an older one with {older}, or a newer one with {newer}."
        )
        outermost = suspects[-1].name
        if self.commands.find_asked(outermost):
            advice += f" If you do not need {outermost}, run {self.commands.uninstall(outermost)}."
        return advice

    @property
    def _repair_advice(self) -> str:
        return repair_placeholders(self.environment.prefix, self.environment)["repair_advice"]

    def _differs_from_lock(self, package: Distribution) -> bool:
        locked = self._locked_versions.get(package.name)
        return bool(locked) and locked not in (package.version_text, package.read_stated_version())

    @cached_property
    def _locked_versions(self) -> dict[str, str]:
        return read_locked_versions(self.environment)
