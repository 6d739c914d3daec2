"""This module lists the formats that a lock can be exported in, and says what each leaves out."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tfenv.export.apptainer import render_apptainer_definition
from tfenv.export.conda_files import render_environment_yml, render_explicit_list
from tfenv.export.dockerfile import render_dockerfile
from tfenv.export.lmod import render_module_file
from tfenv.export.model import ExportInput
from tfenv.export.packages import git_packages
from tfenv.export.requirements_txt import render_requirements_txt
from tfenv.lock.model import PlatformLock


@dataclass(frozen=True)
class Format:
    """A kind of file that `tfenv export` can write."""

    name: str  # the value of `--format`
    patterns: tuple[str, ...]  # the other names for it, and the file names that suggest it, in lower case
    render: Callable[[ExportInput], str]
    needs_linux: bool = False  # if the lock has several platforms, export one of its Linux ones
    is_wired: bool = False  # the environment that it gives has tfenv's wiring


# The first format that matches a name wins, so `spec-file.txt` is an explicit list.
FORMATS = (
    Format("explicit", ("*explicit*", "*spec*.txt"), render_explicit_list),
    Format("requirements", ("*.txt",), render_requirements_txt),
    Format("environment", ("*.yml", "*.yaml"), render_environment_yml),
    Format(
        "dockerfile",
        ("docker", "*dockerfile*", "containerfile"),
        render_dockerfile,
        needs_linux=True,
        is_wired=True,
    ),
    Format(
        "apptainer", ("*.def", "singularity"), render_apptainer_definition, needs_linux=True, is_wired=True
    ),
    Format("lmod", ("*.lua", "module", "modulefile"), render_module_file, needs_linux=True, is_wired=True),
)


def find_format(name_or_filename: str) -> Format | None:
    """Return the format of this name, or the one that a file of this name would hold."""
    name = name_or_filename.lower()
    for candidate in FORMATS:
        if name == candidate.name or any(fnmatchcase(name, pattern) for pattern in candidate.patterns):
            return candidate
    return None


def list_caveats(file_format: Format, platform_lock: PlatformLock) -> list[str]:
    """Return a note for each part of the lock that this format cannot carry, saying how to add it."""
    target = platform_lock.target
    notes = []
    if file_format.name == "explicit":
        notes.append("This format holds no wheels: install `tfenv export --format requirements` after it.")
    if file_format.name == "requirements":
        if target.cuda and target.backend == "conda":
            notes.append("CUDA is in the conda packages: install `tfenv export --format explicit` first.")
        git_names = ", ".join(package.name for package in git_packages(platform_lock))
        if git_names:
            notes.append(
                f"A list with hashes cannot hold {git_names}: the commands at its top install them from git."
            )
    if target.cuda and not file_format.is_wired:
        notes.append(
            "After installing it, run `tfenv repair DIR`, so that TensorFlow finds CUDA unactivated."
        )
    return notes
