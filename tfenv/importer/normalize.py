"""The changes to a project's packages that hold whichever TensorFlow is chosen."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from tfenv.importer.entry import ANY_VERSION, Entry
from tfenv.importer.rules import Rules, matches
from tfenv.matrix.versions import overlap


def tidied(entries: Sequence[Entry], rules: Rules) -> list[Entry]:
    """One entry for each given, in the same order."""
    result = [entry if entry.dropped else _tidy(entry, rules) for entry in entries]
    return _without_repeats(result)


def _tidy(entry: Entry, rules: Rules) -> Entry:
    if entry.optional:
        return entry.drop(f"it is optional ({entry.optional}); `--with` adds it")
    for rule in rules.drops:
        if matches(entry.name, rule.names):
            return entry.drop(rule.reason)
    if entry.from_conda and _is_library(entry, rules):
        return entry.drop("it is a conda library or program, not a Python package; wheels bring their own")
    if entry.from_conda and entry.name in rules.conda_renames:
        entry = entry.changed("conda has another name for it", name=rules.conda_renames[entry.name])
    elif entry.name in rules.renames and not entry.url:
        # The versions of a stand-in such as `sklearn==0.0` say nothing about the real package's.
        is_stand_in = not overlap(entry.specifier, SpecifierSet(">=0.1"))
        entry = entry.changed(
            "it is published under that name",
            name=rules.renames[entry.name],
            specifier=ANY_VERSION if is_stand_in else entry.specifier,
        )
    for rule in rules.platform_only:
        if matches(entry.name, rule.names) and not entry.marker:
            entry = entry.changed(rule.reason, marker=rule.marker)
    if not entry.url and any("+" in clause.version for clause in entry.specifier):
        public = SpecifierSet(",".join(str(clause).partition("+")[0] for clause in entry.specifier))
        entry = entry.changed("builds with a `+` in their version come from other indexes", specifier=public)
    return entry


def _is_library(entry: Entry, rules: Rules) -> bool:
    if entry.name in rules.conda_python_packages or entry.name in rules.conda_renames:
        return False
    return matches(entry.name, rules.conda_libraries) or bool(entry.build and "py" not in entry.build)


def _without_repeats(entries: list[Entry]) -> list[Entry]:
    """Join the lines that name one package. Where they clash, pip's wins: it was installed over conda's."""
    kept: dict[tuple[str, str], int] = {}
    order = sorted(range(len(entries)), key=lambda at: (entries[at].constraint, entries[at].from_conda))
    for position in order:
        entry = entries[position]
        if entry.dropped:
            continue
        key = (entry.name or entry.url, entry.marker)
        if key not in kept:
            if entry.constraint:
                entries[position] = entry.drop(
                    "it is a constraint on a package that the project does not list"
                )
            else:
                kept[key] = position
            continue
        first = entries[kept[key]]
        if first.url or entry.url or not overlap(first.specifier, entry.specifier):
            entries[position] = entry.drop(f"the project also asks for {first.line}")
            continue
        extras = tuple(sorted({*first.extras, *entry.extras}))
        joined = replace(first, specifier=first.specifier & entry.specifier, extras=extras)
        entries[kept[key]] = joined
        entries[position] = entry.drop(f"it is joined with another line, as {joined.line}")
    return entries
