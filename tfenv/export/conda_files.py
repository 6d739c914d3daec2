"""This module renders a lock in the two formats that conda reads: environment.yml and an explicit list."""

import json

from tfenv.export.escaping import checked_word, escape_url
from tfenv.export.layout import header_comment, join_lines
from tfenv.export.local_folders import editable_option
from tfenv.export.model import ExportInput
from tfenv.export.packages import conda_install_order, pinned_requirement
from tfenv.lock.model import Package, PlatformLock


def render_environment_yml(export: ExportInput) -> str:
    """Return a file that pins each conda package to its build, and has the wheels in its `pip` list."""
    platform_lock = export.platform_lock
    lines = header_comment(platform_lock.target, "Install with: conda env create -f environment.yml")
    lines += [
        f"name: {_yaml_string(export.name)}",
        "channels:",
        "  - conda-forge",
        "  - nodefaults",
        "dependencies:",
    ]
    for spec in _conda_specs(platform_lock):
        lines.append(f"  - {spec}")
    lines.append("  - pip:")
    for package in platform_lock.python_packages:
        lines.append(f"      - {_yaml_string(pinned_requirement(package))}")
    for local in platform_lock.local_packages:
        # conda runs pip in the folder of this file.
        lines.append(f"      - {_yaml_string(editable_option(local, export.project_path))}")
    return join_lines(lines)


def render_explicit_list(export: ExportInput) -> str:
    """Return the URL and hash of each conda package, which conda installs without solving."""
    target = export.platform_lock.target
    lines = header_comment(
        target,
        "Install with: conda create --name NAME --file THIS_FILE",
        "This format holds no wheels. TensorFlow is in `tfenv export --format requirements`.",
        f"platform: {checked_word(target.platform)}",
    )
    lines.append("@EXPLICIT")
    for package in conda_install_order(export.platform_lock):
        # The conda that a cluster has may be too old to read anything but MD5 here.
        digest = package.md5 or package.sha256
        lines.append(f"{escape_url(package.url)}#{checked_word(digest)}")
    return join_lines(lines)


def _conda_specs(platform_lock: PlatformLock) -> list[str]:
    """Return a spec for each conda package, adding Python and pip if the lock lacks them."""
    specs = [_exact_spec(package) for package in platform_lock.conda_packages]
    names = {package.name for package in platform_lock.conda_packages}
    if "python" not in names:
        specs.append(f"python={platform_lock.target.python}")
    if "pip" not in names:
        specs.append("pip")
    return specs


def _exact_spec(package: Package) -> str:
    """Return `name=version=build`. The lock has the build only as the end of the file's name."""
    stem = package.filename.removesuffix(".conda").removesuffix(".tar.bz2")
    _name_and_version, _, build = stem.rpartition("-")
    return f"{checked_word(package.name)}={checked_word(package.version)}={checked_word(build)}"


def _yaml_string(text: str) -> str:
    return json.dumps(text)  # a JSON string is also a YAML string
