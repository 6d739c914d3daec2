"""Modules that Python takes from somewhere else, in place of the environment's own."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installed import is_inside
from tfenv.diagnose.verify.dependencies import closure, violations
from tfenv.diagnose.verify.evidence import Case


@dataclass(frozen=True)
class Shadow:
    key: str
    name: str
    path: Path
    evidence: str


def shadow_findings(case: Case) -> list[Finding]:
    """An error if the failure points at the intruder; otherwise a warning, since it is still true."""
    text = "".join(stage.output for stage in case.broken_stages)
    unfit = {violation.name for violation in violations(case.installation, case.stack)}
    findings = []
    for shadow in {shadow.name: shadow for shadow in (*_modules(case), *_packages(case))}.values():
        found = case.finding(shadow.key, shadow.evidence, name=shadow.name, path=shadow.path)
        bare_file = shadow.key == "module-shadowed/folder" or not case.installation.copies(shadow.name)[1:]
        to_blame = case.broken_stages and (bare_file or shadow.name in unfit or str(shadow.path) in text)
        findings.append(found if to_blame else replace(found, severity="warning"))
    return findings


def _modules(case: Case) -> Iterator[Shadow]:
    facts = case.run.stage("interpreter").facts
    folder = Path(facts["cwd"]) if facts.get("cwd") else None
    origins = {name: Path(file) for name, file in (facts.get("origins") or {}).items() if file}
    if folder:
        origins.update(_suspects_in(folder, case))
    for module, file in origins.items():
        path = file.parent if file.stem == "__init__" else file
        name = module.rpartition(".")[2]
        evidence = f"`import {module}` takes {file}"
        if path.parent == folder and not any(folder == entry for entry in case.installation.search_path):
            yield Shadow("module-shadowed/folder", name, path, evidence)
        elif (key := _source_of(path, case)) and any(
            case.installation.holds(copy.folder) for copy in case.installation.copies(name)
        ):
            yield Shadow(key, name, path, evidence)


def _suspects_in(folder: Path, case: Case) -> dict[str, Path]:
    """Files such as `random.py` that the failure names, and that hide a module of Python or of a package."""
    text = "".join(stage.output for stage in case.broken_stages)
    words = set(re.findall(r"\w+", text))
    taken = sys.stdlib_module_names | {
        found.name.replace("-", "_") for found in case.installation.distributions
    }
    files = {name: folder / f"{name}.py" for name in sorted(words & taken)}
    return {
        name: file
        for name, file in files.items()
        if os.path.isfile(file) and (str(file) in text or f"'{name}'" in text)  # noqa: PTH113 - may be unreadable
    }


def _packages(case: Case) -> Iterator[Shadow]:
    installation = case.installation
    for name in sorted(closure(installation, installation.tensorflows)):
        copies = installation.copies(name)
        own = next((copy for copy in copies if installation.holds(copy.folder)), None)
        if own and copies[0].version != own.version and (key := _source_of(copies[0].folder, case)):
            evidence = f"{copies[0]} in {copies[0].folder} hides {own} in {own.folder}"
            yield Shadow(key, name, copies[0].folder, evidence)


def _source_of(path: Path, case: Case) -> str | None:
    installation = case.installation
    # For the system's Python, the user's site folder is the usual place to install.
    if installation.kind == "system" or installation.holds(path):
        return None
    if installation.user_site and is_inside(path, installation.user_site):
        return "user-site-shadowing"
    entries = filter(None, case.variables.get("PYTHONPATH", "").split(os.pathsep))
    return "module-shadowed/pythonpath" if any(is_inside(path, Path(entry)) for entry in entries) else None
