"""The formats that a lock can be exported in."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tfenv.errors import BadRequest
from tfenv.export import containers, lmod, package_lists
from tfenv.lock.model import PlatformLock


@dataclass(frozen=True)
class Subject:
    locked: PlatformLock
    name: str
    prefix: str | None = None  # where the environment is, or will be
    base_image: str = containers.BASE_IMAGE


@dataclass(frozen=True)
class Format:
    name: str
    file_patterns: tuple[str, ...]
    render: Callable[[Subject], str]
    needs_linux: bool = False  # such a file also carries or uses the wiring


def _module_file(subject: Subject) -> str:
    if subject.prefix is None:
        raise BadRequest(
            "A module file needs the folder of the environment",
            hint="Name the environment, or add `--prefix DIR` for where it will be built.",
        )
    return lmod.module_file(subject.locked, subject.name, subject.prefix)


# The order decides which one a file's name suggests.
FORMATS = (
    Format("explicit", ("*explicit*", "*spec*.txt"), lambda it: package_lists.explicit_list(it.locked)),
    Format("requirements", ("*.txt",), lambda it: package_lists.requirements(it.locked)),
    Format("environment", ("*.yml", "*.yaml"), lambda it: package_lists.environment_yml(it.locked, it.name)),
    Format(
        "dockerfile",
        ("docker", "*dockerfile*", "containerfile"),
        lambda it: containers.dockerfile(it.locked, it.base_image),
        needs_linux=True,
    ),
    Format(
        "apptainer",
        ("*.def", "singularity"),
        lambda it: containers.apptainer_definition(it.locked, it.base_image),
        needs_linux=True,
    ),
    Format("lmod", ("*.lua", "module", "modulefile"), _module_file, needs_linux=True),
)


def find_format(name_or_file: str) -> Format | None:
    """The format of this name, or the one that a file of this name would hold."""
    text = name_or_file.lower()
    fitting = (
        candidate
        for candidate in FORMATS
        if any(fnmatchcase(text, pattern) for pattern in (candidate.name, *candidate.file_patterns))
    )
    return next(fitting, None)


def caveats(chosen: Format, locked: PlatformLock) -> list[str]:
    """What this format cannot carry."""
    notes = []
    if chosen.name == "explicit":
        notes.append("This format holds no wheels: install `tfenv export --format requirements` after it.")
    if chosen.name == "requirements":
        if locked.target.cuda and locked.target.backend == "conda":
            notes.append("CUDA is in the conda packages: install `tfenv export --format explicit` first.")
        if names := ", ".join(package.name for package in package_lists.git_packages(locked)):
            notes.append(
                f"A list with hashes cannot hold {names}: the commands at its top install them from git."
            )
    if locked.target.cuda and not chosen.needs_linux:
        notes.append(
            "After installing it, run `tfenv repair DIR`, so that TensorFlow finds CUDA unactivated."
        )
    return notes
