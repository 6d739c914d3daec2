"""This module finds the packages that the user chose to install, so that a new environment can keep them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv.diagnose.dependencies import dependency_closure
from tfenv.diagnose.installation import (
    Installation,
    InterpreterStartError,
    inspect_interpreter,
    is_tensorflow,
)
from tfenv.install.installed_packages import Distribution
from tfenv.matrix.cuda_packages import cuda_generation

_SECONDS_TO_START = 60
_INSTALLER_PACKAGES = frozenset({"pip", "setuptools", "wheel", "pkg-resources", "conda", "mamba", "uv"})


def find_user_packages(installation: Installation) -> list[str]:
    """Return a requirement line for each top-level package, other than TensorFlow, CUDA and installers.

    The lines are unpinned, because the installed versions were chosen for an environment that is broken.
    """
    supplied_by_tfenv = dependency_closure(installation, installation.tensorflows) | _INSTALLER_PACKAGES
    packages = [
        package
        for package in installation.distributions
        if _belongs_to_user(installation, package)
        and package.name not in supplied_by_tfenv
        and not is_tensorflow(package.name)
        and not package.name.startswith(("nvidia-", "conda-"))
    ]
    lines = set()
    for package in _top_level_packages(installation, packages):
        line = _requirement_line(package)
        if line:
            lines.add(line)
    return sorted(lines)


def find_unlocked_packages(python: Path, locked_names: Collection[str]) -> list[str]:
    """Return a pinned line for each package that the user installed by hand and that a lock can name."""
    try:
        installation = inspect_interpreter(python, timeout=_SECONDS_TO_START)
    except InterpreterStartError:
        return []
    packages = [
        package
        for package in installation.distributions
        if installation.contains(package.folder)
        and package.name not in locked_names
        and not cuda_generation(package.name)
    ]
    lines = set()
    for package in _top_level_packages(installation, packages):
        line = _requirement_line(package)
        if line:
            is_git_url = " @ " in line  # its commit already pins it
            lines.add(line if is_git_url else f"{line}=={package.version}")
    return sorted(lines)


def _belongs_to_user(installation: Installation, package: Distribution) -> bool:
    if installation.kind == "system":
        # Whatever pip or uv did not install belongs to the operating system.
        return package.installer in ("pip", "uv")
    return installation.contains(package.folder)


def _top_level_packages(installation: Installation, packages: Sequence[Distribution]) -> list[Distribution]:
    """Return the packages that none of the others requires. The solver brings back the rest."""
    required_names = set()
    for package in packages:
        for requirement in package.requirements(installation.version):
            required_names.add(canonicalize_name(requirement.name))
    return [package for package in packages if package.name not in required_names]


def _requirement_line(package: Distribution) -> str | None:
    """Return the package's name or its git URL, or None for a local project, which no index has."""
    origin = package.read_direct_url()
    with suppress(KeyError, TypeError, AttributeError):  # the file is malformed
        if origin.get("vcs_info", {}).get("vcs") == "git":
            return f"{package.name} @ git+{origin['url']}@{origin['vcs_info']['commit_id']}"
        # conda builds each package from a local folder, and the record of that folder stays.
        if "dir_info" in origin and package.installer != "conda":
            return None
    return package.name
