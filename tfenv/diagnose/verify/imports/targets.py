"""This module lists the modules to import in an environment, and says which of them its user depends on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tfenv.diagnose.installation import Installation, is_tensorflow
from tfenv.diagnose.packages.commands import AskedPackage
from tfenv.diagnose.packages.import_recipe import must_not_import
from tfenv.diagnose.packages.package_modules import (
    choose_main_module,
    modules_of_conda_package,
    modules_of_distribution,
)
from tfenv.errors import BadRequest
from tfenv.install.installed_packages import conda_packages
from tfenv.lock.model import PlatformLock
from tfenv.lock.storage import for_platform, read_lock
from tfenv.request import Request
from tfenv.store import Environment, EnvironmentRecord, ProjectImport
from tfenv.store.activation import conda_prefix_in
from tfenv.util.markers import marker_holds
from tfenv.util.requirement_lines import normalize_name, parse_conda_name, split_requirement


@dataclass(frozen=True)
class ImportTarget:
    """A module to import."""

    module: str
    is_required: bool  # the user's work does not run without it
    package: AskedPackage | None = None  # set if it is the main module of a package that was asked for
    place: str = ""  # set if the project imports it, such as "model.py line 3"
    is_member: bool = False  # its last part may be an attribute, as in `from scipy.misc import imread`


def list_targets(environment: Environment, installation: Installation) -> list[ImportTarget]:
    """Return the modules to import, each one once, with every parent before its own modules."""
    project_code = environment.record.project_code
    project_imports = project_code.imports if project_code else ()
    targets: dict[str, ImportTarget] = {}
    for package, module in _list_main_modules(environment, installation):
        # An old project's file lists much that its code never uses. Then the code decides what counts.
        is_required = package.was_added or package.was_typed or not project_imports
        targets.setdefault(module, ImportTarget(module, is_required, package))
    for imported in project_imports:
        _add_project_import(targets, imported)
    targets.pop("tensorflow", None)  # the `import` stage has tested it
    return [targets[module] for module in sorted(targets) if not must_not_import(module)]


def _add_project_import(targets: dict[str, ImportTarget], imported: ProjectImport) -> None:
    """Add a module that the project imports. The packages above that module are needed as much as it is."""
    parts = imported.module.split(".")
    if not all(part.isidentifier() for part in parts):
        return
    targets.setdefault(
        imported.module, ImportTarget(imported.module, is_required=False, is_member=imported.is_member)
    )
    for count in range(1, len(parts) + 1):
        module = ".".join(parts[:count])
        target = targets.get(module)
        if target is None:
            continue
        if imported.is_required and not (target.is_required and target.place):
            targets[module] = replace(target, is_required=True, place=imported.place)
        elif not target.place:
            targets[module] = replace(target, place=imported.place)


def _list_main_modules(
    environment: Environment, installation: Installation
) -> Iterator[tuple[AskedPackage, str]]:
    """Yield each package that was asked for and has a module, with that module."""
    try:
        lock = read_lock(environment.lockfile)
        locked = for_platform(lock, environment.target.platform)
    except BadRequest:
        return  # the comparison with the lock reports this
    for package in _list_asked(lock.request, environment.record):
        if package.is_conda:
            modules = _find_conda_modules(package.name, environment, locked)
        else:
            modules = _find_python_modules(package.name, installation, locked)
        module = choose_main_module(normalize_name(package.name), modules)
        if module:
            yield package, module


def _list_asked(request: Request, record: EnvironmentRecord) -> Iterator[AskedPackage]:
    """Yield the packages that this environment should have: with its groups, and for its platform."""
    typed = record.project_code.typed_packages if record.project_code else ()
    lines: list[tuple[str, str | None]] = [(line, None) for line in request.packages]
    for group in request.groups:
        if group.name in record.groups:
            lines += [(line, group.name) for line in group.packages]
    for line, group_name in lines:
        parts = split_requirement(line)
        applies = marker_holds(parts.marker, record.target.platform, record.target.python)
        if applies and not is_tensorflow(parts.name):
            yield AskedPackage(
                parts.name, group=group_name, was_added=line in record.added_packages, was_typed=line in typed
            )
    for spec in request.conda_packages:
        was_added = spec in record.added_conda_packages
        yield AskedPackage(
            parse_conda_name(spec), is_conda=True, was_added=was_added, was_typed=spec in typed
        )


def _find_python_modules(name: str, installation: Installation, locked: PlatformLock) -> Counter[str]:
    if any(normalize_name(local.name) == name for local in locked.local_packages):
        return Counter()
    distribution = installation.find(name)
    if distribution:
        return modules_of_distribution(distribution)
    if any(normalize_name(package.name) == name for package in locked.python_packages):
        # It has been removed, and its list of files too. The usual name of its module shows the loss.
        return Counter([name.replace("-", "_")])
    return Counter()


def _find_conda_modules(name: str, environment: Environment, locked: PlatformLock) -> Counter[str]:
    """Return a conda package's modules. Some only require the real one, as `opencv` does `py-opencv`."""
    installed = conda_packages(conda_prefix_in(environment.prefix, environment.target.backend))
    names = [name]
    for package in locked.conda_packages:
        if package.name == name:
            required = map(parse_conda_name, package.depends)
            names += [other for other in required if name in other.split("-")]
    for candidate in names:
        modules = modules_of_conda_package(installed[candidate]) if candidate in installed else None
        if modules:
            return modules
    return Counter()
