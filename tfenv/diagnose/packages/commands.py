"""This module spells the commands that change one of an environment's packages."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from tfenv import store
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import normalize_name, parse_requirement_name


@dataclass(frozen=True)
class AskedPackage:
    """A package that the user asked for, and where they asked for it."""

    name: str
    is_conda: bool = False
    group: str | None = None
    was_added: bool = False  # it was added to this environment alone
    was_typed: bool = False  # it was given beside `--from`, and is not from the project


@dataclass(frozen=True)
class Commands:
    """This class writes each command in backticks, for the list that holds the package.

    That list is the project's, one of its groups, or the environment's own.
    """

    environment: store.Environment
    asked: Sequence[AskedPackage]

    def find_asked(self, name: str) -> AskedPackage | None:
        """Return the package of this normalised name, if the user asked for it."""
        return next((package for package in self.asked if normalize_name(package.name) == name), None)

    def add(self, name: str, versions: object = "", *, in_place_of: str = "") -> str:
        """Return the command that installs a package, or other versions of it."""
        asked = self.find_asked(in_place_of or name) or AskedPackage(name)
        conda_flag = ["--conda"] if asked.is_conda else []
        return self._spell("add", asked, *conda_flag, f"{name}{versions}")

    def uninstall(self, name: str) -> str:
        """Return the command that removes a package."""
        return self._spell("uninstall", self.find_asked(name) or AskedPackage(name), name)

    def use_tensorflow(self, series: Version, package: str = "") -> str:
        """Return the command that builds the same project with another TensorFlow, or else this package."""
        record = self.environment.record
        if record.project:
            return f"`{quote_command(['tfenv', 'upgrade', '--tf', str(series)])}`"
        source = ["--with", package] if package else []
        if record.project_code:
            source = ["--from", record.project_code.folder]
        return f"`{quote_command(['tfenv', 'create', *source, '--tf', str(series)])}`"

    def add_all(self, requirements: Sequence[str]) -> str:
        """Return the command that installs several requirements, in the list that holds the first."""
        name = parse_requirement_name(requirements[0])
        return self._spell("add", self.find_asked(name) or AskedPackage(name), *requirements)

    def _spell(self, command: str, asked: AskedPackage, *arguments: str) -> str:
        words = ["tfenv", command]
        if self.environment.record.project is None or asked.was_added:
            words += ["-n", str(store.get_name_or_prefix(self.environment))]
        elif asked.group:
            words += ["--group", asked.group]
        return f"`{quote_command([*words, *arguments])}`"


def repair_placeholders(location: Path, environment: store.Environment | None) -> dict[str, str]:
    """Return the `tfenv repair` command as `repair`, and a sentence about it as `repair_advice`.

    The command names the environment by `location` if tfenv did not make it.
    """
    if environment is None:
        command = quote_command(["tfenv", "repair", location])
        sentence = f"Run `{command}` to see the smallest fix. Add `--apply` to make that change."
    else:
        command = quote_command(["tfenv", "repair", store.get_name_or_prefix(environment)])
        sentence = f"Run `{command}`. It installs the packages from the lock file again."
    return {"repair": command, "repair_advice": sentence}
