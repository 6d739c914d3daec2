"""Everything known of one environment on one machine. Each check reads it and returns findings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tfenv import store
from tfenv.diagnose.catalog import finding
from tfenv.diagnose.explain import explain_text
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installed import Installation
from tfenv.diagnose.verify.report import LibraryFile, library_files
from tfenv.diagnose.verify.stack import Stack, cut_off_files
from tfenv.diagnose.verify.verdict import Expectation
from tfenv.host.model import Host
from tfenv.probe.model import ProbeRun, Stage
from tfenv.util.process import quote_command

# A log has to guess at these; the probe saw the process end.
_GUESSES = ("native-crash", "silent-stop", "unknown")


@dataclass(frozen=True)
class Case:
    installation: Installation
    stack: Stack
    expected: Expectation
    host: Host
    run: ProbeRun
    environment: store.Environment | None = None  # if tfenv made it
    locked_names: frozenset[str] = frozenset()
    update_advice: str = ""  # how to update the lock, if it has a known fault

    @cached_property
    def libraries(self) -> list[LibraryFile]:
        stage = self.run.stage("libraries")
        seen = {library.name: library for library in library_files(stage)}
        # A cut-off file kills the process as soon as another links to it, before the probe gets to it.
        for file in cut_off_files(self.installation, self.stack) if stage.exit_code else ():
            seen[file.name] = LibraryFile(file.name, path=file, problem="cut-off", error=stage.detail)
        return list(seen.values())

    @property
    def variables(self) -> Mapping[str, str]:
        """As the probe's process had them."""
        return self.run.stage("interpreter").facts.get("variables") or {}

    @property
    def gpu_is_unused(self) -> bool:
        """A GPU was called for, and TensorFlow has not listed one."""
        return self.expected.needs_gpu(self.host) and not self.run.stage("devices").facts.get("gpus")

    @cached_property
    def broken_stages(self) -> list[Stage]:
        """The failures in TensorFlow's own code, which the packages round it can explain."""
        return [
            stage
            for stage in self.run.failed
            if stage.name not in ("libraries", "driver")
            and (stage.name != "devices" or stage.exit_code is not None or stage.facts.get("error"))
            and not (stage.hung or stage.facts.get("mismatch") or stage.facts.get("misplaced"))
        ]

    def with_failed(self, warned: Stage) -> "Case":
        """Return the case with this stage's warning as a failure, which the checks can then explain."""
        stages = [replace(stage, status="failed") if stage is warned else stage for stage in self.run.stages]
        return replace(self, run=replace(self.run, stages=tuple(stages)))

    def logged_causes(self, stage: Stage) -> list[Finding]:
        text = f"{stage.output}\n{stage.detail}"
        found = explain_text(text, exit_code=stage.exit_code, values=self.values)
        return [cause for cause in found if cause.severity == "error" and cause.id not in _GUESSES]

    @cached_property
    def values(self) -> dict[str, str]:
        """What any finding's wording may use."""
        installation, version = self.installation, self.stack.tensorflow
        values = {
            "tensorflow": version and f"{version.major}.{version.minor}",
            "cuda": self.expected.cuda or self.stack.cuda,
            "cudnn": self.expected.cudnn or self.stack.cudnn,
            "driver": self.host.driver,
            "interpreter": quote_command([installation.python]),
            **advice(
                installation.python if installation.kind == "system" else installation.prefix,
                self.environment,
            ),
        }
        if self.update_advice:
            values["cure"] = self.update_advice  # going back to this lock would bring its fault back
        return {name: str(value) for name, value in values.items() if value}

    def finding(self, key: str, evidence: str, /, **values: object) -> Finding:
        return finding(key, evidence, **{**self.values, **values})


def advice(place: Path, environment: store.Environment | None) -> dict[str, str]:
    """The `repair` command for this environment, and a sentence that says what it does."""
    if environment is None:
        repair = quote_command(["tfenv", "repair", place])
        return {
            "repair": repair,
            "cure": f"Run `{repair}`: it shows the smallest cure, and `--apply` makes it.",
        }
    repair = quote_command(["tfenv", "repair", store.handle_of(environment)])
    return {"repair": repair, "cure": f"Run `{repair}`: it puts the environment back to its lock."}


def listed(names: list[str], most: int = 4, separator: str = ", ") -> str:
    shown = separator.join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
