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
from tfenv.lock.system_needs import with_needed_os
from tfenv.matrix import load_matrix


@dataclass(frozen=True)
class Format:
    """A kind of file that `tfenv export` can write."""

    name: str  # the value of `--format`
    patterns: tuple[str, ...]  # the other names for it, and the file names that suggest it, in lower case
    render: Callable[[ExportInput], str]
    needs_linux: bool = False  # if the lock has several platforms, export one of its Linux ones
    is_wired: bool = False  # the environment that it gives has tfenv's wiring
    has_python_packages: bool = True  # it lists them, so the choice of groups changes it


# The first format that matches a name wins, so `spec-file.txt` is an explicit list.
FORMATS = (
    Format("explicit", ("*explicit*", "*spec*.txt"), render_explicit_list, has_python_packages=False),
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
    Format(
        "lmod",
        ("*.lua", "module", "modulefile"),
        render_module_file,
        needs_linux=True,
        is_wired=True,
        has_python_packages=False,
    ),
)


def find_format(name_or_filename: str) -> Format | None:
    """Return the format of this name, or the one that a file of this name would hold."""
    name = name_or_filename.lower()
    for candidate in FORMATS:
        if name == candidate.name or any(fnmatchcase(name, pattern) for pattern in candidate.patterns):
            return candidate
    return None


def list_caveats(file_format: Format, export: ExportInput) -> list[str]:
    """Return a note for each part of the lock that this format cannot carry, saying how to add it."""
    notes = []
    if file_format.name == "explicit":
        notes.append(
            "This file has only the conda packages. Install the file from "
            "`tfenv export --format requirements` after it."
        )
    if file_format.name == "requirements":
        notes += _list_requirements_caveats(export)
    local_packages = export.platform_lock.local_packages
    if local_packages and file_format.name in ("environment", "dockerfile", "apptainer"):
        paths = ", ".join(f"{package.name} ({package.path})" for package in local_packages)
        notes.append(f"This file needs your own folders wherever it is used: {paths}.")
    if file_format.name in ("dockerfile", "apptainer"):
        notes += _list_base_image_caveats(export)
    if export.platform_lock.target.cuda and not file_format.is_wired:
        notes.append(
            "After you install it, run `tfenv repair DIR`. Then TensorFlow finds CUDA with no activation."
        )
    return notes


def _list_base_image_caveats(export: ExportInput) -> list[str]:
    needed = with_needed_os(export.platform_lock).min_os
    os_versions = load_matrix().system(export.platform_lock.target.platform)
    if needed and os_versions and needed > os_versions.default_os:
        return [f"These packages need glibc {needed}. If the image has an older one, change `--base-image`."]
    return []


def _list_requirements_caveats(export: ExportInput) -> list[str]:
    platform_lock = export.platform_lock
    notes = []
    from_conda = list(export.asked_conda_packages)
    if platform_lock.target.cuda and platform_lock.target.backend == "conda":
        from_conda.insert(0, "CUDA")
    if from_conda:
        notes.append(
            f"This file cannot hold conda packages ({', '.join(from_conda)}). "
            "Install the file from `tfenv export --format explicit` first."
        )
    without_hash = [package.name for package in git_packages(platform_lock)]
    without_hash += [package.name for package in platform_lock.local_packages]
    if without_hash:
        notes.append(
            f"A list with hashes cannot hold {', '.join(without_hash)}. "
            "After you install the list, run the commands at the top of the file."
        )
    return notes
