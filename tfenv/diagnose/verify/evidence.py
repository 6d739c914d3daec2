"""This module holds the evidence that every check reads: all that is known of one run of the probe."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from tfenv import store
from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.cuda_files import find_cut_off_libraries
from tfenv.diagnose.dependencies import PACKAGE_IDS
from tfenv.diagnose.explain import Analysis, analyze_log
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.packages.commands import repair_placeholders
from tfenv.diagnose.tensorflow_needs import TensorFlowNeeds
from tfenv.diagnose.verify.verdict import Expectation
from tfenv.host.model import Host
from tfenv.matrix.versions import series_of
from tfenv.probe.facts import LibraryFile
from tfenv.probe.model import ProbeRun, Stage
from tfenv.util.process import quote_command

# `explain` has to guess these from a log. The probe saw how the process ended, so it needs no guess.
_GUESSED_IDS = ("native-crash", "silent-stop", "unknown")
# These findings may be about any package, so they rule none out.
IDS_OF_ANY_PACKAGE = ("dependency-outside-range", "import-missing", "keras-3")
# The probe is tfenv's own code, and it runs on every release. So these cannot be why it failed.
_IDS_OF_USERS_CODE = (
    "name-in-other-release",
    "not-environment",
    "python-mismatch",
    "tensorflow-1-code",
    "tensorflow-too-new",
    "tensorflow-too-old",
)
# In a log, these lead to a new environment, as the `PACKAGE_IDS` do. One that tfenv made needs only a repair.
_CUDA_IDS = (
    "cuda-library-missing",
    "cudnn-sublibrary-missing",
    "cudnn-version-mismatch",
    "libdevice-missing",
    "ptxas-missing",
    "zlibwapi-missing",
)


@dataclass(frozen=True)
class Evidence:
    """Everything that is known of one environment on one machine, once the probe has run there."""

    installation: Installation
    needs: TensorFlowNeeds  # what the installed TensorFlow needs
    expected: Expectation  # what counts as a pass
    host: Host  # the machine that the probe ran on
    run: ProbeRun
    environment: store.Environment | None = None  # None unless tfenv made it
    locked_names: frozenset[str] = frozenset()  # the packages in the environment's lock
    changed_packages: Mapping[str, str] = field(default_factory=dict)  # how each differs from that lock
    update_advice: str = ""  # how to update the lock, if it has a known fault
    # Many checks ask for the causes in the same output. Copies made with `replace` share this cache.
    _analyses: dict[Hashable, Analysis] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def libraries(self) -> list[LibraryFile]:
        """The CUDA and cuDNN libraries that the probe looked for, with any problem that each has."""
        by_name = {library.name: library for library in self.run.facts.libraries.libraries}
        stage = self.run.stage("libraries")
        if stage.exit_code:
            # A cut-off file kills the process as soon as another links to it, before the probe gets to it.
            for file in find_cut_off_libraries(self.installation, self.needs):
                by_name[file.name] = LibraryFile(file.name, path=file, problem="cut-off", error=stage.detail)
        return list(by_name.values())

    @property
    def variables(self) -> Mapping[str, str]:
        """The environment variables that steer loading, as the probe's process had them."""
        return self.run.facts.interpreter.variables

    @property
    def gpu_is_unused(self) -> bool:
        """Whether a GPU is expected and TensorFlow has listed none."""
        return self.expected.needs_gpu(self.host) and not self.run.facts.devices.gpus

    @cached_property
    def broken_stages(self) -> list[Stage]:
        """The stages in which TensorFlow's own code raised or crashed, so that a package may be to blame."""
        return [stage for stage in self.run.failed if _broke_in_tensorflow(stage)]

    @cached_property
    def placeholders(self) -> dict[str, str]:
        """The values that the text of any finding may use. Those that are unknown are left out."""
        installation = self.installation
        location = installation.python if installation.kind == "system" else installation.prefix
        values = {
            "tensorflow": series_of(self.needs.tensorflow) if self.needs.tensorflow else None,
            "cuda": self.expected.cuda or self.needs.cuda,
            "cudnn": self.expected.cudnn or self.needs.cudnn,
            "driver": self.host.driver,
            "interpreter": quote_command([installation.python]),
            **repair_placeholders(location, self.environment),
        }
        if self.update_advice:
            # Going back to this lock would bring its fault back.
            values["repair_advice"] = self.update_advice
        return {name: str(value) for name, value in values.items() if value}

    def make_finding(self, key: str, seen: str, /, **values: object) -> Finding:
        """Return the catalogue's finding of this key, filled in with `placeholders` and these values."""
        return make_finding(key, seen, **{**self.placeholders, **values})

    def logged_causes(self, stage: Stage) -> list[Finding]:
        """Return the errors that `explain` finds in a stage's output, the likeliest first."""
        return [
            self._with_own_fix(finding)
            for finding in self._analyze(stage).explanation.findings
            if finding.severity == "error" and finding.id not in (*_GUESSED_IDS, *_IDS_OF_USERS_CODE)
        ]

    def logged_suspects(self) -> list[str]:
        """Return the packages that the failures of the `broken_stages` point at, the likeliest first."""
        analyses = [self._analyze(stage) for stage in self.broken_stages]
        suspects = [name for analysis in analyses for name in analysis.list_suspects()]
        # The probe's code is known to work, so any package that it was running may be at fault.
        if set(self.logged_cause_ids()) <= {*PACKAGE_IDS, *IDS_OF_ANY_PACKAGE}:
            suspects += [name for analysis in analyses for name in analysis.list_packages_in_traceback()]
        return list(dict.fromkeys(suspects))

    def logged_cause_ids(self) -> list[str]:
        """Return the ids of the causes in the output of all the `broken_stages`, the likeliest first."""
        ids = []
        for stage in self.broken_stages:
            ids += [cause.id for cause in self.logged_causes(stage)]
        return ids

    def with_failed(self, warned: Stage) -> "Evidence":
        """Return a copy in which this stage's warning is a failure, which the checks can then explain."""
        stages = [replace(stage, status="failed") if stage is warned else stage for stage in self.run.stages]
        return replace(self, run=replace(self.run, stages=tuple(stages)))

    def _analyze(self, stage: Stage) -> Analysis:
        log = f"{stage.output}\n{stage.detail}"
        cache_key = (log, stage.exit_code, frozenset(self.placeholders.items()))
        if cache_key not in self._analyses:
            self._analyses[cache_key] = analyze_log(
                [log], exit_code=stage.exit_code, values=self.placeholders, judge_ending=False
            )
        return self._analyses[cache_key]

    def _with_own_fix(self, logged: Finding) -> Finding:
        """Advise `tfenv repair` for a cause that lies in what tfenv itself has installed."""
        if self.environment is None:
            return logged
        if logged.id in PACKAGE_IDS or (logged.id in _CUDA_IDS and self.expected.for_gpu):
            return replace(logged, fix=self.placeholders["repair_advice"])
        return logged


def _broke_in_tensorflow(failed: Stage) -> bool:
    facts = failed.common_facts
    if failed.name in ("libraries", "driver"):
        return False  # these run none of TensorFlow's code
    if failed.name == "devices" and failed.exit_code is None and not facts.error:
        return False  # it merely found no GPU
    return not (failed.hung or facts.mismatch or facts.misplaced)
