"""This module compares what a project's code imports with what its main file lists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from tfenv.importer.code.model import CodeScan, ImportUse, NameUse
from tfenv.importer.dependency import Dependency
from tfenv.importer.evidence.known_names import show_name
from tfenv.importer.evidence.model import Evidence
from tfenv.importer.normalize import use_published_name
from tfenv.importer.private_names import drop_private_lines, list_local_names
from tfenv.importer.rules import load_rules, matches_any
from tfenv.matrix.distributions import tensorflow_distributions
from tfenv.matrix.import_names import packages_for_import, why_not_installable
from tfenv.util.requirement_lines import normalize_name


@dataclass(frozen=True)
class MissingImport:
    """An import for which tfenv installs nothing."""

    use: ImportUse
    reason: str  # whole sentences


@dataclass
class ImportMatches:
    """What became of the project's imports."""

    added: list[Dependency] = field(default_factory=list)
    missing: list[MissingImport] = field(default_factory=list)
    # For each import that the environment should satisfy, its package. It is empty for TensorFlow's own.
    packages: dict[ImportUse, str] = field(default_factory=dict)


def match_imports(evidence: Evidence, listed_names: set[str]) -> ImportMatches:
    """Find the package of each import, and return a new line for each package that is not listed.

    A name is never guessed from the public index, where anyone can publish under any free name.
    """
    matches = ImportMatches()
    listed_names = set(listed_names)
    other_lines = _collect_other_lines(evidence)
    own_names = {file.own_name for file in (evidence.main_file, *evidence.other_files) if file}
    # The imports that must work come first, so that they are the ones to be cited.
    for use in sorted(
        evidence.code.imports, key=lambda use: (not is_needed(use, evidence.code), use.is_optional)
    ):
        names = _list_possible_packages(use, [*listed_names, *other_lines])
        if own_names.intersection(names):
            continue
        if any(_comes_with_tensorflow(name) for name in names):
            matches.packages[use] = ""
        elif listed := [name for name in names if name in listed_names]:
            matches.packages[use] = listed[0]
        elif reason := _reason_to_leave_out(use, names):
            matches.missing.append(MissingImport(use, reason))
        else:
            line = _make_line(use, names, other_lines)
            line = replace(line, is_for_examples=not is_needed(use, evidence.code))
            matches.added.append(line)
            matches.packages[use] = line.name
            listed_names.add(line.name)
    matches.added += _list_hidden_needs(evidence.code.names, listed_names)
    return matches


def is_needed(use: ImportUse, code: CodeScan) -> bool:
    """Tell whether the project itself, and not only its tests or examples, needs this import to work."""
    if use.place.cell and code.has_tensorflow_scripts:
        return False  # beside those, a notebook is an example
    folders = use.place.path.lower().split("/")[:-1]
    return not use.is_optional and not set(folders).intersection(load_rules().side_folders)


def _list_hidden_needs(uses: Sequence[NameUse], listed_names: set[str]) -> Iterator[Dependency]:
    """Yield the packages that names need with no import, as `scipy.misc.imread` needs Pillow."""
    first_uses = {use.name: use for use in reversed(uses) if not use.is_guarded}
    for package, patterns in load_rules().needed_by_names.items():
        needing = [use for name, use in first_uses.items() if matches_any(name, patterns)]
        if needing and package not in listed_names:
            reason = f"{needing[-1].place} uses {show_name(needing[-1].name)}, which needs it"
            yield Dependency(package, name=package, is_inferred=True, reasons=(reason,))


def _list_possible_packages(use: ImportUse, named_by_project: Sequence[str]) -> list[str]:
    """Return the known packages that have this module, or else the one that the project names like it."""
    for module in (*(f"{use.module}.{member}" for member in use.members), use.module):
        if known := packages_for_import(module):
            return list(known)
    parts = use.module.split(".")
    name = normalize_name(parts[0])
    spellings = (
        normalize_name("-".join(parts[:2])),
        name,
        f"py{name}",
        f"python-{name}",
        f"{name}-python",
        f"{name}-py",
    )
    return [spelling for spelling in spellings if spelling in named_by_project]


def _comes_with_tensorflow(name: str) -> bool:
    return name in tensorflow_distributions() or name in load_rules().always_installed


def _collect_other_lines(evidence: Evidence) -> dict[str, Dependency]:
    """Return, by name, the most trusted line for each package that the project does not plainly require."""
    lines = [line for line in evidence.main_lines if line.optional_group or line.is_constraint]
    for file in evidence.other_files:
        lines += drop_private_lines(file)
    local_names = list_local_names(evidence)
    best: dict[str, Dependency] = {}
    for line in map(use_published_name, lines):
        if line.name and not line.local_path and line.name not in local_names:
            best.setdefault(line.name, line)
    return best


def _reason_to_leave_out(use: ImportUse, names: Sequence[str]) -> str | None:
    if not names:
        return why_not_installable(use.module) or "tfenv does not know which package has it."
    if use.is_guarded:
        return f"The code can do without it. `--with {names[0]}` adds it."
    if matches_any(names[0], load_rules().too_heavy):
        return f"It is large or hard to build, so tfenv does not add it unasked. `--with {names[0]}` adds it."
    return None


def _make_line(use: ImportUse, names: Sequence[str], other_lines: dict[str, Dependency]) -> Dependency:
    """Return the line that installs an import. Another of the project's files may give its version."""
    stated = next((other_lines[name] for name in names if name in other_lines), None)
    line = stated or Dependency("", name=names[0])
    line = replace(line, optional_group="", is_constraint=False, is_inferred=True, original_text=line.line)
    if line.dropped:  # it is private, for example
        return line
    return replace(line, reasons=(f"{use.place} imports {use.module.partition('.')[0]}",))
