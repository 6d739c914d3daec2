"""This module gives types to the facts that the probe reports: one frozen record for each stage.

Read them as `run.facts.training.device_type`. For a stage of any name, `stage.common_facts` has the facts
that are not special to one stage. Each field is named like the key that `standalone/probe/` sends, and its
default stands for "never reported", as when the stage crashed or was skipped.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tfenv.probe.json_records import read_record


@dataclass(frozen=True)
class RaisedError:
    """The exception that ended a stage."""

    type: str = ""
    message: str = ""
    file: Path | None = None  # the last real file in its traceback


@dataclass(frozen=True)
class LibraryFile:
    """One CUDA or cuDNN library, as the probe found it."""

    name: str = ""  # such as "libcudnn.so.8"
    component: str = ""  # such as "cudnn"
    part: bool = False  # a part of cuDNN, which cuDNN's main library loads on first use
    required: bool = True
    path: Path | None = None
    version: str | None = None
    problem: str | None = None  # missing, cut-off, unloadable or mismatch
    error: str | None = None  # the problem in words
    found_by: str | None = None  # wiring, loaded, run-path, search-path or system
    copies: tuple[Path, ...] = ()  # other files of this name

    def as_json(self) -> dict[str, object]:
        """Return the library as `verify --json` shows it."""
        return {
            "name": self.name,
            "version": self.version,
            "path": str(self.path) if self.path else None,
            "required": self.required,
            "problem": self.problem,
            "copies": [str(copy) for copy in self.copies],
        }


@dataclass(frozen=True)
class XlaTool:
    """A file that XLA needs to compile for an NVIDIA card: ptxas or libdevice."""

    path: str = ""
    version: str | None = None
    source: str | None = None  # xla-flags, wheel, path, system or cwd

    def as_json(self) -> dict[str, object]:
        """Return the tool as `verify --json` shows it."""
        return {"path": self.path, "version": self.version, "source": self.source}


@dataclass(frozen=True)
class Libdevice(XlaTool):
    """NVIDIA's library of maths functions, which states no version."""

    def as_json(self) -> dict[str, object]:
        """Return the tool as `verify --json` shows it."""
        return {"path": self.path, "source": self.source}


@dataclass(frozen=True)
class ImportedModule:
    """A package that TensorFlow has imported, such as NumPy."""

    version: str | None = None
    file: Path | None = None


@dataclass(frozen=True)
class ListedGpu:
    """A GPU that TensorFlow lists."""

    name: str = ""
    capability: str | None = None  # such as "8.6"

    def as_json(self) -> dict[str, object]:
        """Return the GPU as `verify --json` shows it."""
        return {"name": self.name, "capability": self.capability}


@dataclass(frozen=True)
class KerasChoice:
    """What the user's settings ask of Keras. The probe itself always uses TensorFlow's own Keras."""

    backend: str | None = None  # set only if it is not TensorFlow, and this Keras has other back ends
    backend_source: str = ""  # "KERAS_BACKEND", or the path of keras.json
    backend_installed: bool = False
    legacy_missing: bool = False  # TF_USE_LEGACY_KERAS is set, and `tf_keras` is not installed


@dataclass(frozen=True)
class CommonFacts:
    """The facts that more than one kind of stage can report."""

    error: RaisedError | None = None  # None after a crash, a hang or a check that did not hold
    no_gpu: bool = False  # `driver` or `devices` found no GPU
    device_type: str | None = None  # "GPU" or "CPU", for a stage that computes
    mismatch: bool = False  # the numbers differ from NumPy's
    misplaced: bool = False  # TensorFlow moved the work to another device


@dataclass(frozen=True)
class InterpreterFacts(CommonFacts):
    """Which Python this is, and what steers its imports."""

    executable: Path | None = None
    prefix: Path | None = None
    base_prefix: Path | None = None
    version: str | None = None
    bits: int | None = None
    platform: str | None = None  # as in `sys.platform`
    cwd: Path | None = None
    path: tuple[Path, ...] = ()  # `sys.path`
    user_site: Path | None = None  # None if it is turned off
    site_packages: tuple[Path, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)  # those that steer loading, such as PATH
    wiring: str | None = None  # on, off or absent
    origins: Mapping[str, Path | None] = field(default_factory=dict)  # the file that each import would run


@dataclass(frozen=True)
class LibrariesFacts(CommonFacts):
    """The CUDA and cuDNN libraries, and XLA's tools, that TensorFlow would take."""

    libraries: tuple[LibraryFile, ...] = ()
    loading: str | None = None  # the file that was being loaded when the stage ended
    search_path: tuple[Path, ...] = ()  # the folders that TensorFlow's loader searches
    ptxas: XlaTool | None = None
    libdevice: Libdevice | None = None
    # The tools that the probe got as far as looking for. The probe does not send this field.
    searched_tools: tuple[str, ...] = ()

    @property
    def xla_tools(self) -> dict[str, XlaTool | None]:
        """Each tool that the probe looked for, by name, with None for one that is missing."""
        tools = {"ptxas": self.ptxas, "libdevice": self.libdevice}
        return {name: tools[name] for name in self.searched_tools}


@dataclass(frozen=True)
class ImportFacts(CommonFacts):
    """What `import tensorflow` gave."""

    file: Path | None = None  # known even if the import fails
    version: str | None = None
    built_with_cuda: bool | None = None
    build: Mapping[str, object] = field(default_factory=dict)  # what its build information says of CUDA
    gpu_variables: Mapping[str, str | None] = field(default_factory=dict)  # once the wiring has run
    modules: Mapping[str, ImportedModule] = field(default_factory=dict)
    mapped: tuple[Path, ...] = ()  # NVIDIA's libraries in the process


@dataclass(frozen=True)
class DriverFacts(CommonFacts):
    """How NVIDIA's driver answered."""

    library: Path | None = None
    load_error: str | None = None
    cuda: str | None = None  # the newest CUDA that it runs
    init: int | None = None  # what `cuInit` returned; 0 is success
    init_name: str | None = None  # such as "CUDA_ERROR_NO_DEVICE"
    count: int | None = None  # the number of cards


@dataclass(frozen=True)
class DevicesFacts(CommonFacts):
    """The GPUs that TensorFlow lists."""

    gpus: tuple[ListedGpu, ...] = ()
    eager: bool | None = None  # False for TensorFlow 1's graph mode
    busy_cards: tuple[str, ...] = ()  # a sentence for each card that the probe kept off
    free_cards: str = ""  # the rest, as a value for CUDA_VISIBLE_DEVICES
    mapped: tuple[Path, ...] = ()  # NVIDIA's libraries in the process


@dataclass(frozen=True)
class ComparisonFacts(CommonFacts):
    """How far a stage's numbers are from NumPy's."""

    # As a share of the largest right value, by where the numbers came from. None if they were not numbers.
    differences: Mapping[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainingFacts(CommonFacts):
    """How the model trained."""

    keras: str | None = None  # its version
    keras_choice: KerasChoice = KerasChoice()
    uses_xla: bool = False  # Keras compiles the training step with XLA of its own accord
    # The loss before and after training, by device.
    losses: Mapping[str, tuple[float | None, ...]] = field(default_factory=dict)
    modules: Mapping[str, ImportedModule] = field(default_factory=dict)
    mapped: tuple[Path, ...] = ()  # NVIDIA's libraries in the process


@dataclass(frozen=True)
class SaveLoadFacts(CommonFacts):
    """The last format that the model was saved in, which after a failure is the one that failed."""

    format: str | None = None  # .h5, .keras or SavedModel
    is_export: bool = False  # this Keras writes the format only for other programs


@dataclass(frozen=True)
class MultiGpuFacts(CommonFacts):
    """How a training step across all the cards went."""

    mirrored: int | None = None  # the number of copies of the weights


@dataclass(frozen=True)
class ProbeFacts:
    """The facts of every stage of one run."""

    interpreter: InterpreterFacts
    libraries: LibrariesFacts
    import_: ImportFacts
    driver: DriverFacts
    devices: DevicesFacts
    matmul: ComparisonFacts
    convolution: ComparisonFacts
    gradients: ComparisonFacts
    training: TrainingFacts
    xla: ComparisonFacts
    save_load: SaveLoadFacts
    multi_gpu: MultiGpuFacts


def read_libraries_facts(reported: Mapping[str, Any]) -> LibrariesFacts:
    """Build the record of the `libraries` stage, for a reader that has that stage and not the whole run."""
    searched_tools = tuple(name for name in ("ptxas", "libdevice") if name in reported)
    return replace(read_record(LibrariesFacts, reported), searched_tools=searched_tools)


def read_probe_facts(reported: Mapping[str, Mapping[str, Any]]) -> ProbeFacts:
    """Build every stage's record from what the probe reported, by stage name. Any stage may be absent."""

    def facts_of(stage: str) -> Mapping[str, Any]:
        return reported.get(stage, {})

    return ProbeFacts(
        interpreter=read_record(InterpreterFacts, facts_of("interpreter")),
        libraries=read_libraries_facts(facts_of("libraries")),
        import_=read_record(ImportFacts, facts_of("import")),
        driver=read_record(DriverFacts, facts_of("driver")),
        devices=read_record(DevicesFacts, facts_of("devices")),
        matmul=read_record(ComparisonFacts, facts_of("matmul")),
        convolution=read_record(ComparisonFacts, facts_of("convolution")),
        gradients=read_record(ComparisonFacts, facts_of("gradients")),
        training=read_record(TrainingFacts, facts_of("training")),
        xla=read_record(ComparisonFacts, facts_of("xla")),
        save_load=read_record(SaveLoadFacts, facts_of("save-load")),
        multi_gpu=read_record(MultiGpuFacts, facts_of("multi-gpu")),
    )
