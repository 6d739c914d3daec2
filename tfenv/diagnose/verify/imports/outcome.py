"""This module holds the result of importing one module, and reads what its error says."""

import re
from dataclasses import dataclass

from tfenv.diagnose.exit_codes import describe_exit
from tfenv.diagnose.packages import import_recipe
from tfenv.diagnose.verify.imports.targets import ImportTarget
from tfenv.network.credentials import hide_credentials
from tfenv.probe.imports import ImportResult

_MAX_ERROR_LENGTH = 400
# With faulthandler, a crash prints its frames like this, the innermost first.
_CRASH_FRAME = re.compile(r'^  File "(?P<file>[^<].*)", line \d+ in ', re.MULTILINE)


@dataclass(frozen=True)
class ImportOutcome:
    """A module that was to be imported, and how that ended."""

    target: ImportTarget
    result: ImportResult

    @property
    def failed_module(self) -> str:
        """The module that failed, which is the target or one of its parents."""
        return self.result.facts.module or self.target.module

    @property
    def error(self) -> str:
        """The real error on one line, or how the process ended. It is empty if the import worked."""
        result = self.result
        if result.status == "hung":
            return "the import did not finish in time"
        if result.exit_code is not None:
            return f"Python ended with {describe_exit(result.exit_code)}"
        if not result.facts.errors:
            return ""
        words = hide_credentials(result.facts.errors[-1]).split()
        line = "".join(filter(str.isprintable, " ".join(words)))
        return line if len(line) <= _MAX_ERROR_LENGTH else f"{line[:_MAX_ERROR_LENGTH]}..."

    @property
    def files(self) -> list[str]:
        """The files that were running when the import failed, the innermost first."""
        if self.result.status == "crashed":
            return _CRASH_FRAME.findall(self.result.output)
        return list(reversed(self.result.facts.files))

    @property
    def missing_library(self) -> str | None:
        """The library of the system that the import could not find, such as `libGL.so.1`."""
        return import_recipe.find_missing_library(self._all_errors)

    @property
    def needs_display(self) -> bool:
        """Whether the import failed because there is no screen."""
        return import_recipe.shows_lack_of("display", self._all_errors)

    @property
    def needs_gpu(self) -> bool:
        """Whether the import failed because it found no GPU."""
        return import_recipe.shows_lack_of("gpu", self._all_errors)

    @property
    def lost_part(self) -> str:
        """What a module lacks if the rest of it works, such as "TensorFlow models"."""
        return import_recipe.lazy_module(self.target.module).lacks if self.result.facts.name else ""

    def as_json(self) -> dict[str, object]:
        """Return an item of `imports` in `verify --json`."""
        target = self.target
        return {
            "module": target.module,
            "package": target.package.name if target.package else None,
            "place": target.place or None,
            "required": target.is_required,
            "status": self.result.status,
            "error": self.error or None,
        }

    @property
    def _all_errors(self) -> str:
        # A library that ends the process gives its reason only in the output.
        if self.result.status == "crashed":
            return self.result.output
        return "\n".join(self.result.facts.errors)
