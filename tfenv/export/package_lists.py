"""A lock as the lists that pip and conda read."""

import json
import re
from urllib.parse import quote

from tfenv.errors import BadRequest
from tfenv.export.text import address, heading, joined, word
from tfenv.lock.model import DIRECT, Package, PlatformLock


def requirements(locked: PlatformLock) -> str:
    """Names and versions, so that any mirror serves them; the hashes fix the files."""
    advice = [
        f"Install with Python {locked.target.python}: python -m pip install --no-deps -r requirements.txt"
    ]
    if from_git := git_packages(locked):
        advice.append("pip cannot check a commit against a hash, so install these afterwards:")
        advice += [f'  python -m pip install --no-deps "{direct_line(package)}"' for package in from_git]
    lines = [f"{_named_line(package)} {hash_option(package)}" for package in hashed_packages(locked)]
    return joined([*heading(locked.target, *advice), *lines])


def environment_yml(locked: PlatformLock, name: str) -> str:
    specs = [_conda_spec(package) for package in locked.conda_packages]
    needed = {"python": f"python={locked.target.python}", "pip": "pip"}
    listed = {package.name for package in locked.conda_packages}
    specs += [spec for needed_name, spec in needed.items() if needed_name not in listed]
    return joined(
        [
            *heading(locked.target, "Install with: conda env create -f environment.yml"),
            f"name: {json.dumps(name)}",  # a JSON string is a YAML string
            "channels:",
            "  - conda-forge",
            "  - nodefaults",
            "dependencies:",
            *(f"  - {spec}" for spec in specs),
            "  - pip:",
            *(f"      - {json.dumps(_named_line(package))}" for package in locked.python_packages),
        ]
    )


def explicit_list(locked: PlatformLock) -> str:
    advice = (
        "Install with: conda create --name NAME --file THIS_FILE",
        "This format holds no wheels. TensorFlow is in `tfenv export --format requirements`.",
        f"platform: {word(locked.target.platform)}",
    )
    # The conda that a cluster has may be too old to read anything but MD5 here.
    lines = [
        f"{address(package.url)}#{word(package.md5 or package.sha256)}" for package in in_conda_order(locked)
    ]
    return joined([*heading(locked.target, *advice), "@EXPLICIT", *lines])


def in_conda_order(locked: PlatformLock) -> list[Package]:
    """Each after what it depends on: an explicit list is installed from top to bottom."""
    waiting = {package.name: package for package in locked.conda_packages}
    if "python" not in waiting:
        raise BadRequest(
            f"The lock has no Python from conda-forge for {locked.target.platform}",
            hint="Lock again where conda-forge can be reached, or export `--format requirements`.",
        )
    ordered = []

    def place(name: str) -> None:
        if package := waiting.pop(name, None):
            for spec in package.depends:
                place(re.split(r"[^\w.-]", spec, maxsplit=1)[0])
            ordered.append(package)

    # Python lists pip among its dependencies, and yet must be there first.
    pip = waiting.pop("pip", None)
    for name in ("python", *sorted(waiting)):
        place(name)
    return [*ordered, pip] if pip else ordered


def hashed_packages(locked: PlatformLock) -> list[Package]:
    return [package for package in locked.python_packages if package.kind != "git"]


def git_packages(locked: PlatformLock) -> list[Package]:
    return [package for package in locked.python_packages if package.kind == "git"]


def direct_line(package: Package) -> str:
    place = address(package.url)
    if package.kind == "git":
        place = f"git+{place}@{word(package.commit)}"
    folder = f"#subdirectory={quote(package.subdirectory, errors='replace')}" if package.subdirectory else ""
    return f"{word(package.name)} @ {place}{folder}"


def hash_option(package: Package) -> str:
    return f"--hash=sha256:{word(package.sha256)}"


def _named_line(package: Package) -> str:
    if package.kind == "git" or package.index == DIRECT:
        return direct_line(package)
    return f"{word(package.name)}=={word(package.version)}"


def _conda_spec(package: Package) -> str:
    build = package.filename.removesuffix(".conda").removesuffix(".tar.bz2").rpartition("-")[2]
    return "=".join(map(word, (package.name, package.version, build)))
