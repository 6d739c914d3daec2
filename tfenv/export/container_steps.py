"""This module writes the shell commands that install a lock inside a container image.

A Dockerfile and an Apptainer definition run the same steps. The steps write each list of packages
themselves, so that the build needs no other file. Only the lock's local folders are copied in.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.export.escaping import checked_pin, checked_word, escape_url
from tfenv.export.layout import join_lines
from tfenv.export.model import ExportInput
from tfenv.export.packages import conda_install_order, git_packages, hash_option, url_requirement
from tfenv.lock.model import Package, PlatformLock
from tfenv.matrix import load_matrix
from tfenv.platforms import META_FOLDER, PLATFORMS, get_platform
from tfenv.request import LocalPackage
from tfenv.store.activation import conda_prefix_in
from tfenv.target import Target
from tfenv.wiring.conda_hook import conda_hook_files, list_program_dirs
from tfenv.wiring.cuda_hook import LIBDEVICE, OWN_LIBDEVICE, cuda_hook_files

# These paths are inside the image.
_ROOT = "/opt/tfenv"
PREFIX = f"{_ROOT}/env"
PYTHON = f"{PREFIX}/bin/python"

_IMPORT_CHECK = f'{PYTHON} -c "import tensorflow as tf; print(tf.__version__)"'
_PIP_INSTALL = f"{PYTHON} -m pip install --no-cache-dir --disable-pip-version-check"
_INSTALL_WHEELS = f"{_PIP_INSTALL} --no-index --no-deps"
_BUILD_AND_INSTALL = f"{_PIP_INSTALL} --no-deps --use-pep517"  # a build fetches its tools from the index
_ENSURE_GIT = "command -v git || { apt-get update && apt-get install --yes --no-install-recommends git; }"


@dataclass(frozen=True)
class BuildStep:
    """One stage of an image's build: shell commands, and the comment that goes above them."""

    comment: str
    commands: Sequence[str]

    @property
    def script(self) -> str:
        return "\n".join(self.commands)


def build_steps(export: ExportInput) -> list[BuildStep]:
    """Return the steps that install the lock at `PREFIX`. Raise `BadRequest` if it is not for Linux."""
    platform_lock = export.platform_lock
    _require_container_platform(platform_lock.target.platform)
    steps = [_conda_step(export), _wheels_step(platform_lock)]

    sdists = [package for package in platform_lock.python_packages if package.kind == "sdist"]
    if sdists:
        steps.append(_sdists_step(sdists))
    from_git = git_packages(platform_lock)
    if from_git:
        steps.append(_git_step(from_git))
    wiring_files = cuda_hook_files(platform_lock.target)
    if wiring_files:
        steps.append(_wiring_step(platform_lock.target, wiring_files))
    if export.asked_conda_packages:
        steps.append(_conda_hook_step(platform_lock.target))

    steps.append(_constraints_step(platform_lock.constraints))
    return steps


def local_package_steps(export: ExportInput) -> list[BuildStep]:
    """Return the step that installs the local packages, if any. Their folders must be in the image."""
    commands = []
    for package in export.platform_lock.local_packages:
        # Its build may run a conda package's program, such as gdal-config.
        commands.append(f"PATH={search_path(export)} {_PIP_INSTALL} --no-deps -e {folder_in_image(package)}")
    if not commands:
        return []
    return [BuildStep("Your own packages. If one needs a compiler, install that before this step.", commands)]


def check_step(target: Target) -> BuildStep:
    """Return the step that checks TensorFlow. It runs during the build, where there is no NVIDIA driver."""
    release = load_matrix().release_of(target.tensorflow)
    if target.cuda and release and release.needs_driver:
        comment = "This TensorFlow cannot load without an NVIDIA driver, so only check that it is installed."
        return BuildStep(comment, [f"{PYTHON} -m pip show {checked_word(target.distribution)}"])
    return BuildStep("Fail the build if TensorFlow does not load.", [_IMPORT_CHECK])


def folder_in_image(package: LocalPackage) -> str:
    """Return the folder that a local package is copied to."""
    return f"{_ROOT}/src/{checked_word(package.name)}"


def search_path(export: ExportInput) -> str:
    """Return the value of PATH that puts the environment's programs first."""
    folders = list_program_dirs(export.platform_lock.target) if export.asked_conda_packages else ["bin"]
    return ":".join([*(f"{PREFIX}/{folder}" for folder in folders), "$PATH"])


def _require_container_platform(platform: str) -> None:
    if platform not in PLATFORMS or get_platform(platform).docker_platform is None:
        raise BadRequest(
            f"A container needs a lock for Linux, not for {platform}",
            hint="Run `tfenv lock --platform linux-64`, and export that.",
        )


def _conda_step(export: ExportInput) -> BuildStep:
    """Install the conda packages. With the pip back end, they are the base of a virtual environment."""
    platform_lock = export.platform_lock
    is_venv = platform_lock.target.backend == "pip"
    if is_venv and not export.asked_conda_packages:
        conda_prefix = f"{_ROOT}/python"
    else:
        # The files of `_conda_hook_step` expect conda's packages where tfenv itself puts them.
        conda_prefix = conda_prefix_in(Path(PREFIX), platform_lock.target.backend).as_posix()
    explicit_list = ["@EXPLICIT"]
    for package in conda_install_order(platform_lock):
        explicit_list.append(f"{escape_url(package.url)}#{checked_word(package.sha256)}")
    commands = [
        f"mkdir -p {_ROOT}",
        _write_file_command(f"{_ROOT}/conda.txt", join_lines(explicit_list)),
        f"CONDA_PKGS_DIRS={_ROOT}/mamba/pkgs micromamba create --yes --quiet --root-prefix {_ROOT}/mamba \\",
        f"    --prefix {conda_prefix} --file {_ROOT}/conda.txt",
        f"rm -rf {_ROOT}/mamba",
    ]
    if is_venv:
        commands.append(f"{conda_prefix}/bin/python -m venv {PREFIX}")
    return BuildStep("Python and the other conda packages, by address and hash.", commands)


def _wheels_step(platform_lock: PlatformLock) -> BuildStep:
    wheels = [package for package in platform_lock.python_packages if package.kind == "wheel"]
    pip_wheels = [wheel for wheel in wheels if wheel.name == "pip"]
    other_wheels = [wheel for wheel in wheels if wheel.name != "pip"]
    commands = []
    # pip goes first, because the one that comes with an old Python does not know the newer kinds of wheel.
    if pip_wheels:
        commands += _pip_commands(_INSTALL_WHEELS, pip_wheels, list_name="pip.txt")
    if other_wheels:
        commands += _pip_commands(_INSTALL_WHEELS, other_wheels, list_name="wheels.txt")
    return BuildStep("The wheels, by address and hash.", commands)


def _sdists_step(sdists: Sequence[Package]) -> BuildStep:
    commands = _pip_commands(_BUILD_AND_INSTALL, sdists, list_name="sources.txt")
    return BuildStep("Source archives. If one needs a compiler, install that before this step.", commands)


def _git_step(packages: Sequence[Package]) -> BuildStep:
    commands = _pip_commands(_BUILD_AND_INSTALL, packages, list_name="git.txt")
    return BuildStep("Packages from git, by commit.", [_ENSURE_GIT, *commands])


def _wiring_step(target: Target, wiring_files: Mapping[str, bytes]) -> BuildStep:
    """Do what `wiring.wire` does: copy XLA's libdevice, and write the import hook into site-packages."""
    site_packages = f"{PREFIX}/lib/python{target.python}/site-packages"
    libdevice = f"{PREFIX}/lib/{LIBDEVICE}"
    commands = [
        f"if [ -f {libdevice} ]; then",
        f"    install -D -m 644 {libdevice} {site_packages}/{OWN_LIBDEVICE.as_posix()}",
        "fi",
    ]
    for name, content in wiring_files.items():
        text = content.decode().replace("\r\n", "\n")
        commands.append(_write_file_command(f"{site_packages}/{name}", text))
    return BuildStep("`import tensorflow` finds this environment's CUDA, with no activation.", commands)


def _conda_hook_step(target: Target) -> BuildStep:
    commands = [f"mkdir -p {PREFIX}/{META_FOLDER}"]
    for path, content in conda_hook_files(target).items():
        commands.append(_write_file_command(f"{PREFIX}/{path}", content.decode().replace("\r\n", "\n")))
    return BuildStep("Python finds the conda packages' programs and data, with no activation.", commands)


def _constraints_step(constraints: Sequence[str]) -> BuildStep:
    constraints_path = f"{_ROOT}/constraints.txt"
    commands = [
        _write_file_command(constraints_path, join_lines(checked_pin(pin) for pin in constraints)),
        _write_file_command(f"{PREFIX}/pip.conf", f"[install]\nconstraint = {constraints_path}\n"),
    ]
    return BuildStep("A later `pip install` keeps the versions that TensorFlow needs.", commands)


def _pip_commands(pip_install: str, packages: Sequence[Package], *, list_name: str) -> list[str]:
    """Return the commands that write these packages to a requirements file, and then install it."""
    lines = []
    for package in packages:
        line = url_requirement(package)
        if package.kind != "git":
            line += f" {hash_option(package)}"
        lines.append(line)
    list_path = f"{_ROOT}/{list_name}"
    return [_write_file_command(list_path, join_lines(lines)), f"{pip_install} -r {list_path}"]


def _write_file_command(path: str, text: str) -> str:
    """Return a here-document that writes the text. Its end word is quoted, so the shell expands nothing."""
    body = text.removesuffix("\n")
    return f"cat > {path} <<'END_OF_FILE'\n{body}\nEND_OF_FILE"
