"""This module finds the modules that Python imports from elsewhere, in place of the environment's own."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv.diagnose.dependencies import dependency_closure, find_violations
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installation import Installation, is_inside
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.install.editables import find_editables
from tfenv.install.installed_packages import Distribution

_IN_WORKING_FOLDER = "module-shadowed/folder"


@dataclass(frozen=True)
class _Shadow:
    """A file or folder that hides a module of the same name."""

    finding_key: str  # says how it comes to be on the search path
    name: str
    path: Path
    seen: str


def check_shadowed_modules(evidence: Evidence) -> Iterator[Finding]:
    """Report each hidden module: as an error if it can explain the failure, and otherwise as a warning."""
    shadows = [*_find_shadowing_modules(evidence), *_find_shadowing_packages(evidence)]
    # If both searches find a name, the package's report wins, since it has the versions.
    shadow_by_name = {shadow.name: shadow for shadow in shadows}
    for shadow in shadow_by_name.values():
        finding = evidence.make_finding(shadow.finding_key, shadow.seen, name=shadow.name, path=shadow.path)
        yield finding if _is_to_blame(shadow, evidence) else finding.with_severity("warning")


def _is_to_blame(shadow: _Shadow, evidence: Evidence) -> bool:
    if not evidence.broken_stages:
        return False
    is_second_installed_copy = len(evidence.installation.find_all(shadow.name)) > 1
    if shadow.finding_key == _IN_WORKING_FOLDER or not is_second_installed_copy:
        return True  # it is a stray file, which has only the name in common with the module
    violations = find_violations(evidence.installation, evidence.needs)
    has_wrong_version = any(violation.name == shadow.name for violation in violations)
    return has_wrong_version or str(shadow.path) in _failure_output(evidence)


def _find_shadowing_modules(evidence: Evidence) -> Iterator[_Shadow]:
    """Find the imports that take a file from the working folder, the user's site folder or PYTHONPATH."""
    installation = evidence.installation
    facts = evidence.run.facts.interpreter
    file_by_module = {module: file for module, file in facts.origins.items() if file}
    if facts.cwd:
        file_by_module.update(_find_suspect_scripts(facts.cwd, evidence))

    editable_folders = {editable.name: editable.folder for editable in find_editables(installation.prefix)}
    for module, file in file_by_module.items():
        path = file.parent if file.stem == "__init__" else file
        name = module.rpartition(".")[2]  # `google.protobuf` is installed as `protobuf`
        own_folder = editable_folders.get(canonicalize_name(name))
        if own_folder and is_inside(path, own_folder):
            continue  # this is the installed package itself, which the user is working on
        seen = f"`import {module}` loads {file}"
        key = _key_for_outside_path(path, evidence)
        # An editable package can put the working folder on the search path too. That does not excuse it.
        is_installed_there = facts.cwd in installation.search_path and (
            key or _is_installed_module(path, evidence)
        )
        if path.parent == facts.cwd and not is_installed_there:
            yield _Shadow(_IN_WORKING_FOLDER, name, path, seen)
        elif key and _find_own_copy(installation, name):
            yield _Shadow(key, name, path, seen)


def _is_installed_module(path: Path, evidence: Evidence) -> bool:
    """Tell whether a module is part of Python or of an installed package, and so not a stray file."""
    installation = evidence.installation
    if is_inside(path, installation.prefix) or is_inside(path, installation.base_prefix):
        return True
    return any(package.folder == path.parent for package in installation.find_all(path.stem))


def _find_suspect_scripts(folder: Path, evidence: Evidence) -> dict[str, Path]:
    """Find files such as `random.py` that the failure names, and that are named like a real module."""
    output = _failure_output(evidence)
    package_names = {package.name.replace("-", "_") for package in evidence.installation.distributions}
    module_names = sys.stdlib_module_names | package_names
    words = set(re.findall(r"\w+", output))
    scripts = {}
    for name in sorted(words & module_names):
        file = folder / f"{name}.py"
        is_named = str(file) in output or f"'{name}'" in output
        if is_named and os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises in an unreadable folder
            scripts[name] = file
    return scripts


def _find_shadowing_packages(evidence: Evidence) -> Iterator[_Shadow]:
    """Find TensorFlow and its dependencies where another version comes before the environment's own."""
    installation = evidence.installation
    for name in sorted(dependency_closure(installation, installation.tensorflows)):
        imported = installation.find(name)
        own = _find_own_copy(installation, name)
        if imported is None or own is None or imported.version == own.version:
            continue
        key = _key_for_outside_path(imported.folder, evidence)
        if key:
            seen = f"{imported} in {imported.folder} is used instead of {own} in {own.folder}"
            yield _Shadow(key, name, imported.folder, seen)


def _find_own_copy(installation: Installation, name: str) -> Distribution | None:
    for copy in installation.find_all(name):
        if installation.contains(copy.folder):
            return copy
    return None


def _key_for_outside_path(path: Path, evidence: Evidence) -> str | None:
    """Return the finding for a path in the user's site folder or on PYTHONPATH, or None for any other."""
    installation = evidence.installation
    # For the system's Python, the user's site folder is the usual place to install.
    if installation.kind == "system" or installation.contains(path):
        return None
    if installation.user_site and is_inside(path, installation.user_site):
        return "user-site-shadowing"
    for entry in evidence.variables.get("PYTHONPATH", "").split(os.pathsep):
        if entry and is_inside(path, Path(entry)):
            return "module-shadowed/pythonpath"
    return None


def _failure_output(evidence: Evidence) -> str:
    return "".join(stage.output for stage in evidence.broken_stages)
