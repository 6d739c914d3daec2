"""This module selects and orders a lock's packages, and writes the line that pip reads for each."""

import re
from urllib.parse import quote

from tfenv.errors import BadRequest
from tfenv.export.escaping import checked_word, escape_url
from tfenv.lock.model import DIRECT, Package, PlatformLock

# What ends the name in a conda spec such as `python >=3.7`.
_END_OF_NAME = re.compile(r"[^\w.-]")


def hashed_packages(platform_lock: PlatformLock) -> list[Package]:
    """Return the wheels and source archives, which pip can check against a hash."""
    return [package for package in platform_lock.python_packages if package.kind != "git"]


def git_packages(platform_lock: PlatformLock) -> list[Package]:
    """Return the packages from git, which have a commit in place of a hash."""
    return [package for package in platform_lock.python_packages if package.kind == "git"]


def conda_install_order(platform_lock: PlatformLock) -> list[Package]:
    """Return the conda packages, each after those that it depends on.

    conda installs an explicit list from top to bottom.
    """
    unplaced = {package.name: package for package in platform_lock.conda_packages}
    if "python" not in unplaced:
        raise BadRequest(
            f"The lock has no Python from conda-forge for {platform_lock.target.platform}",
            hint="Run `tfenv lock --force` on a machine that can reach conda-forge, "
            "or use `--format requirements`.",
        )
    ordered = []

    def place_after_dependencies(name: str) -> None:
        package = unplaced.pop(name, None)
        if package is None:
            return
        for spec in package.depends:
            place_after_dependencies(_END_OF_NAME.split(spec)[0])
        ordered.append(package)

    # Python and pip depend on each other, and Python must be installed first. So pip goes last.
    pip = unplaced.pop("pip", None)
    for name in ("python", *sorted(unplaced)):
        place_after_dependencies(name)
    if pip:
        ordered.append(pip)
    return ordered


def pinned_requirement(package: Package) -> str:
    """Return `name==version`, which any mirror can serve, or `name @ URL` if it is not from an index."""
    if package.kind == "git" or package.index == DIRECT:
        return url_requirement(package)
    return f"{checked_word(package.name)}=={checked_word(package.version)}"


def url_requirement(package: Package) -> str:
    """Return `name @ URL`, which names the exact file or commit."""
    url = escape_url(package.url)
    if package.kind == "git":
        url = f"git+{url}@{checked_word(package.commit)}"
    if package.subdirectory:
        url += f"#subdirectory={quote(package.subdirectory, errors='replace')}"
    return f"{checked_word(package.name)} @ {url}"


def hash_option(package: Package) -> str:
    """Return the option that makes pip check the package's file."""
    return f"--hash=sha256:{checked_word(package.sha256)}"
