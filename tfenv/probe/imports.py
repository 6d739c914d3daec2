"""This module imports modules in an environment's own Python, by way of `standalone/import_modules.py`.

One process imports them all. After a failure, a new process goes on with the rest. A module is blamed only
if it fails as the first of its process, so that an earlier import cannot be the real cause.
"""

import json
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from tfenv import standalone
from tfenv.host.launch import start_jobs
from tfenv.host.packing import program_arguments
from tfenv.probe.json_records import read_record
from tfenv.probe.kernel_cells import scratch_folder
from tfenv.probe.model import Stage
from tfenv.probe.recorder import Recorder
from tfenv.util.module_names import is_within

# `missing` means that the module is not there, and `skipped` that it leads to the user's own code.
ImportStatus = Literal["passed", "missing", "failed", "crashed", "hung", "skipped"]


@dataclass(frozen=True)
class ModuleToImport:
    """A module, and the names to look up in it because it loads them lazily."""

    module: str
    names: tuple[str, ...] = ()
    is_member: bool = False  # its last part may be an attribute of its parent, and not a module


@dataclass(frozen=True)
class ImportFacts:
    """What the program reports of an import that raised an error."""

    module: str = ""  # the module that failed: the one that was asked for, or a parent of it
    name: str = ""  # set if the module was imported, and looking up this name failed
    errors: tuple[str, ...] = ()  # the error's type and message, and then those of its causes
    files: tuple[str, ...] = ()  # the files in the traceback, the innermost last
    missing: str = ""  # the module that Python could not find
    is_own_code: bool = False


@dataclass(frozen=True)
class ImportResult:
    """How the import of one module ended."""

    status: ImportStatus
    facts: ImportFacts = field(default_factory=ImportFacts)
    output: str = ""  # what was printed meanwhile, a traceback included
    exit_code: int | None = None  # set if the process ended during the import

    @property
    def is_broken(self) -> bool:
        """Whether a script that imports the module would stop there."""
        return self.status not in ("passed", "skipped")


@dataclass(frozen=True)
class ImportRunner:
    """This class holds the settings that all the processes of one test share."""

    python: Path
    variables: Mapping[str, str]
    timeout: float  # in seconds, for each module
    own_folders: Sequence[Path] = ()  # no code is loaded from these
    stop: threading.Event = field(default_factory=threading.Event)  # another thread sets it to give up

    def run(self, modules: Sequence[ModuleToImport]) -> dict[str, ImportResult]:
        """Return the result of each module, by its name. A parent must come before its own modules."""
        results: dict[str, ImportResult] = {}
        waiting = list(modules)
        while waiting and not self.stop.is_set():
            for position, stage in enumerate(self._run_process(waiting)):
                if stage.status == "failed" and position > 0:
                    break  # it gets a second try, as the first of the next process
                result = _read_result(stage)
                results[stage.name] = result
                if stage.status == "failed":
                    results.update(dict.fromkeys(_list_doomed(stage.name, result, waiting), result))
                    break
            waiting = [module for module in waiting if module.module not in results]
        return results

    def _run_process(self, modules: Sequence[ModuleToImport]) -> list[Stage]:
        """Import the modules in a new process, as far as the first failure."""
        settings = {
            "modules": [asdict(module) for module in modules],
            "own_folders": [str(folder) for folder in self.own_folders],
        }
        program = program_arguments(standalone.FOLDER / "import_modules.py")
        jobs = {"imports": [str(self.python.absolute()), "-B", "-u", *program]}
        recorder = Recorder([module.module for module in modules], node=None)
        with scratch_folder() as empty_folder, tempfile.TemporaryFile() as settings_file:
            settings_file.write(json.dumps(settings).encode())
            settings_file.seek(0)
            with start_jobs(jobs, env=self.variables, cwd=empty_folder, stdin=settings_file) as events:
                for event in events:
                    if event:
                        recorder.record_output(event.output)
                    if event and event.exit_code is not None:
                        recorder.record_exit(event.exit_code)
                    recorder.enforce_time_limit(self.timeout)
                    if recorder.finished or self.stop.is_set():
                        break
        return recorder.stages


def _list_doomed(module: str, result: ImportResult, waiting: Sequence[ModuleToImport]) -> list[str]:
    """Return the modules that must fail in the same way, because they lie under the one that failed."""
    if result.facts.name:
        return []
    failed = result.facts.module or module
    return [other.module for other in waiting if is_within(other.module, failed)]


def _read_result(stage: Stage) -> ImportResult:
    facts = read_record(ImportFacts, stage.facts)
    status: ImportStatus = "failed"
    if stage.hung:
        status = "hung"
    elif stage.exit_code is not None:
        status = "crashed"
    elif stage.status == "passed":
        status = "passed"
    elif stage.status == "skipped":
        status = "skipped" if facts.is_own_code else "missing"
    return ImportResult(status, facts, stage.output, stage.exit_code)
