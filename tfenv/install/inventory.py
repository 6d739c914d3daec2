"""What is in an environment now, by the records of conda and pip."""

import csv
import json
import os
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from tfenv.cache.tree import walk

# What tfenv, venv, conda and uv write beside the packages.
_TOP_FILES = {".gitignore", ".guard", ".lock", "CACHEDIR.TAG", "lib64", "pip.conf", "pip.ini", "pyvenv.cfg"}
_TOP_FOLDERS = (".tfenv/", "conda-meta/")
_VENV_PROGRAMS = ("activate", "deactivate", "python", "\N{MATHEMATICAL ITALIC SMALL PI}thon")


def installed_packages(prefix: Path) -> dict[tuple[str, str], str]:
    """Versions by kind (`conda` or `pip`) and name. A conda package's own Python metadata is not `pip`."""
    packages = {}
    from_conda: set[str] = set()
    for record in conda_records(prefix):
        packages["conda", record["name"]] = record["version"]
        from_conda.update(part for name in record["files"] if "-info" in name for part in name.split("/"))
    for record in conda_records(base_prefix(prefix)):
        packages["conda", record["name"]] = record["version"]
    for info in _all_distributions(prefix):
        if info.name not in from_conda or _installer(info) in ("tfenv", "uv"):
            packages["pip", distribution_name(info)] = _distribution_version(info)
    return packages


def foreign_files(prefix: Path) -> list[Path]:
    """The files that no installed package owns, bytecode aside."""
    owned = {prefix / name for record in conda_records(prefix) for name in record["files"]}
    infos = _all_distributions(prefix)
    for info in infos:
        owned.update(_recorded_files(info))
    owned.update(infos)
    is_venv = (prefix / "pyvenv.cfg").exists()
    found = (prefix / name for name in walk(prefix) if not _is_scaffolding(name, is_venv))
    return [path for path in found if path not in owned and path.parent not in infos]


def base_prefix(prefix: Path) -> Path:
    """Where a virtual environment keeps the Python that it is built on."""
    return prefix / ".tfenv" / "python"


def distribution_name(info: Path) -> str:
    return canonicalize_name(info.stem.partition("-")[0])


def _recorded_files(info: Path) -> list[Path]:
    if info.suffix == ".egg-info":
        names, base = _lines(info / "installed-files.txt"), info
    else:
        try:
            names, base = [row[0] for row in csv.reader(_lines(info / "RECORD")) if row], info.parent
        except csv.Error:
            return []
    return [Path(os.path.normpath(base / name)) for name in names]


def _all_distributions(prefix: Path) -> set[Path]:
    # conda's Python 3.10 also has lib/python3.1, a link to the real folder.
    sites = [*prefix.glob("lib/python*/site-packages"), prefix / "Lib" / "site-packages"]
    return {
        info
        for site in sites
        if not site.parent.is_symlink()
        for pattern in ("*.dist-info", "*.egg-info")
        for info in site.glob(pattern)
    }


def _distribution_version(info: Path) -> str:
    metadata = info / ("METADATA" if info.suffix == ".dist-info" else "PKG-INFO") if info.is_dir() else info
    stated = (line.partition(":")[2].strip() for line in _lines(metadata) if line.startswith("Version:"))
    return next(stated, info.stem.partition("-")[2].partition("-")[0])


def _installer(info: Path) -> str:
    return "".join(_lines(info / "INSTALLER"))


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return []


def conda_records(prefix: Path) -> list[dict[str, Any]]:
    records = []
    for path in sorted(prefix.glob("conda-meta/*.json")):
        try:
            record = json.loads(path.read_bytes())
            files = [str(name).replace("\\", "/") for name in record.get("files", ())]
            records.append({"name": str(record["name"]), "version": str(record["version"]), "files": files})
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            continue  # the package then counts as missing
    return records


def _is_scaffolding(name: str, is_venv: bool) -> bool:
    if name in _TOP_FILES or name.startswith(_TOP_FOLDERS) or "__pycache__/" in name:
        return True
    folder, _, file = name.partition("/")
    if not is_venv or folder not in ("bin", "Scripts"):
        return False
    # Before 3.7.2, venv on Windows also copied the interpreter's libraries.
    return file.lower().partition(".")[0].rstrip("3w") in _VENV_PROGRAMS or file.endswith((".dll", ".pyd"))
