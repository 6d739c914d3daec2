"""This module makes the changes to a project's packages that hold whichever TensorFlow is chosen."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from tfenv.importer.dependency import ANY_VERSION, Dependency
from tfenv.importer.rules import load_rules, matches_any
from tfenv.matrix.versions import ranges_overlap
from tfenv.util.requirement_lines import normalize_name, parse_conda_name

# A placeholder on the index, such as `sklearn==0.0`, has only versions below these.
_REAL_VERSIONS = SpecifierSet(">=0.1")


def normalize_dependencies(dependencies: Sequence[Dependency]) -> list[Dependency]:
    """Drop, rename and merge a project's lines. The result has one item for each, in the same order."""
    return merge_duplicates([_normalize(dependency) for dependency in dependencies])


def _normalize(dependency: Dependency) -> Dependency:
    if dependency.dropped or dependency.conda_name:
        return dependency
    reason = _reason_to_drop(dependency)
    if reason:
        return dependency.drop(reason)
    dependency = use_published_name(dependency)
    dependency = _add_platform_marker(dependency)
    return _remove_local_version(dependency)


def _reason_to_drop(dependency: Dependency) -> str | None:
    if dependency.optional_group:
        return f"it is optional ({dependency.optional_group}); `--with` adds it"
    for rule in load_rules().drops:
        if matches_any(dependency.name, rule.patterns):
            return rule.reason
    if dependency.from_conda and not _is_python_package(dependency):
        return f"it is a conda library or program, not a Python package; {_suggest_conda(dependency)}"
    return None


def _suggest_conda(dependency: Dependency) -> str:
    name = parse_conda_name(dependency.original_text)
    if normalize_name(name) != dependency.name:  # the line is an address
        name = dependency.name
    return f"`--with-conda {name}` or `tfenv add --conda {name}` installs it"


def _is_python_package(dependency: Dependency) -> bool:
    """Return whether a conda package is a Python package, and not a library such as zlib."""
    rules = load_rules()
    if dependency.name in rules.conda_python_packages or dependency.name in rules.conda_renames:
        return True
    if matches_any(dependency.name, rules.conda_libraries):
        return False
    return not dependency.conda_build or "py" in dependency.conda_build


def use_published_name(dependency: Dependency) -> Dependency:
    """Replace conda's name for a package, or the name that people import, with its name on the index."""
    rules = load_rules()
    if dependency.from_conda and dependency.name in rules.conda_renames:
        return dependency.with_reason("pip knows it by that name", name=rules.conda_renames[dependency.name])
    if dependency.name in rules.renames and not dependency.url:
        specifier = dependency.specifier
        if not ranges_overlap(specifier, _REAL_VERSIONS):
            specifier = ANY_VERSION  # a placeholder's version says nothing about the real package's
        name = rules.renames[dependency.name]
        return dependency.with_reason("that is the real name of the package", name=name, specifier=specifier)
    return dependency


def _add_platform_marker(dependency: Dependency) -> Dependency:
    """Limit a package such as pywin32 to the only system that it exists for."""
    if dependency.marker:
        return dependency
    for rule in load_rules().platform_only:
        if matches_any(dependency.name, rule.patterns):
            return dependency.with_reason(rule.reason, marker=rule.marker)
    return dependency


def _remove_local_version(dependency: Dependency) -> Dependency:
    """Turn a pin such as `==1.13.1+cu117` into `==1.13.1`."""
    if dependency.url or not any("+" in clause.version for clause in dependency.specifier):
        return dependency
    public_clauses = [str(clause).partition("+")[0] for clause in dependency.specifier]
    return dependency.with_reason(
        "the public index has no versions with a `+`",
        specifier=SpecifierSet(",".join(public_clauses)),
    )


def merge_duplicates(dependencies: Sequence[Dependency]) -> list[Dependency]:
    """Merge the lines that name the same package into one, and drop the others.

    Where two lines conflict, pip's wins, because it was installed over conda's. A constraint comes last,
    so that it can only narrow a package that is already listed.
    """

    def precedence(index: int) -> tuple[bool, bool]:
        return dependencies[index].is_constraint, dependencies[index].from_conda

    result = list(dependencies)
    kept_indexes: dict[tuple[str, str, bool], int] = {}
    for index in sorted(range(len(dependencies)), key=precedence):
        dependency = dependencies[index]
        if dependency.dropped:
            continue
        # conda's graphviz is a program, and pip's is a Python package, so a project may need both.
        key = (dependency.name or dependency.url, dependency.marker, bool(dependency.conda_name))
        if key in kept_indexes:
            kept_index = kept_indexes[key]
            result[kept_index], result[index] = _merge(result[kept_index], dependency)
        elif dependency.is_constraint:
            result[index] = dependency.drop("it only limits a package that the project does not list")
        else:
            kept_indexes[key] = index
    return result


def _merge(kept: Dependency, duplicate: Dependency) -> tuple[Dependency, Dependency]:
    """Return the kept line, narrowed by the duplicate if the two agree, and the duplicate as dropped."""
    if kept.url or duplicate.url or not ranges_overlap(kept.specifier, duplicate.specifier):
        return kept, duplicate.drop(f"the project also asks for {kept.line}")
    extras = tuple(sorted({*kept.extras, *duplicate.extras}))
    merged = replace(kept, specifier=kept.specifier & duplicate.specifier, extras=extras)
    return merged, duplicate.drop(f"it is joined with another line, as {merged.line}")
