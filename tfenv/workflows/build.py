"""From a lock to a wired environment: building one, and replacing one that exists."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tfenv.editors.registration import register, unregister
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.install.installer import install
from tfenv.install.inventory import foreign_files, installed_packages
from tfenv.install.space import check_space
from tfenv.install.windows import check_not_in_use, check_path_lengths
from tfenv.lock.storage import lock_name
from tfenv.progress import Progress
from tfenv.store import Environment, Record, changes
from tfenv.util.files import write_atomically
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import line_name
from tfenv.wiring.wire import wire, wiring_files
from tfenv.workflows import blueprint as blueprints
from tfenv.workflows.blueprint import Blueprint

# What packages put at the top of a prefix. In an unfinished one, anything else is the user's.
_LAYOUT = frozenset(
    {
        ".tfenv",
        ".gitignore",
        ".lock",
        ".guard",
        "bin",
        "cachedir.tag",
        "compiler_compat",
        "conda-meta",
        "dlls",
    }
    | {
        "doc",
        "etc",
        "include",
        "lib",
        "lib64",
        "libexec",
        "library",
        "libs",
        "license.txt",
        "license_python.txt",
    }
    | {"man", "menu", "nvvm", "pip.conf", "pip.ini", "pyvenv.cfg", "sbin", "scripts", "share", "ssl", "tools"}
)
_LAYOUT_ENDINGS = (".dll", ".exe", ".pdb", ".tmp", "-linux-gnu")


def record_for(blueprint: Blueprint, name: str, *, project: Path | None, made_folder: bool) -> Record:
    target = blueprint.locked.target
    return Record(
        name=name,
        target=target,
        lock_name=lock_name(target.backend),
        cpu_requested=blueprint.lock.request.device == "cpu",
        project=str(project) if project else None,
        origin=blueprint.origin,
        extras=blueprint.extras,
        made_folder=made_folder,
    )


def check_fits(blueprint: Blueprint, prefix: Path) -> None:
    check_path_lengths(blueprint.locked, prefix)
    check_space(blueprint.locked, prefix)


def build(
    prefix: Path, blueprint: Blueprint, record: Record, progress: Progress, *, offline: bool
) -> Environment:
    """Build in a vacant folder. The caller holds its lock."""
    environment = Environment(prefix)
    with changes.claimed(environment, record):
        write_atomically(environment.lockfile, blueprint.text)
        install(blueprint.locked, prefix, progress, offline=offline)
        wire(prefix, record.target)
    register(environment)
    return environment


@contextmanager
def rebuilt(
    old: Environment,
    blueprint: Blueprint,
    record: Record,
    progress: Progress,
    *,
    offline: bool = False,
    edits: Mapping[Path, str] | None = None,
) -> Iterator[Environment]:
    """The new environment, for the block to try. If the block raises, the old one comes back."""
    check_not_in_use(old.prefix)
    with changes.held(old, progress), changes.set_aside(old, edits or {}):
        yield build(old.prefix, blueprint, record, progress, offline=offline)


def kept_blueprint(environment: Environment) -> Blueprint:
    record = environment.record
    return replace(blueprints.from_file(environment.lockfile), origin=record.origin, extras=record.extras)


def restore(environment: Environment, progress: Progress, *, offline: bool = False) -> None:
    """Put an environment back to its own lock."""
    with changes.held(environment, progress):
        current = Environment(environment.prefix)  # another run may have changed it while we waited
        blueprint = kept_blueprint(current)
        check_fits(blueprint, current.prefix)
        with rebuilt(current, blueprint, current.record, progress, offline=offline):
            pass


def add_packages(
    environment: Environment, lines: Sequence[str], progress: Progress, host: Host | None = None
) -> None:
    """Add packages to this environment and its own lock. A project's files stay as they are."""
    with changes.held(environment, progress):
        current = Environment(environment.prefix)
        kept = kept_blueprint(current)
        if set(lines) <= set(kept.lock.request.packages):
            return
        blueprint = blueprints.with_extras(kept, lines, progress, host)
        if lost := additions(current, replacement=blueprint):
            raise BadRequest(
                f"Adding to {current.name} rebuilds it from its lock, which lacks what you put there",
                context="\n".join(lost),
                hint=f"Run `{quote_command(['tfenv', 'add', '-n', current.name, *lines])}`: it asks first.",
            )
        check_fits(blueprint, current.prefix)
        with rebuilt(current, blueprint, replace(current.record, extras=blueprint.extras), progress):
            pass


def remove(environment: Environment) -> None:
    """The caller holds its lock."""
    check_not_in_use(environment.prefix)
    unregister(environment)
    changes.delete(environment)


def additions(environment: Environment, *, replacement: Blueprint | None = None) -> list[str]:
    """What the user put into the environment, and would lose with it."""
    prefix = environment.prefix
    if not environment.is_ready:
        names = sorted(entry.name for entry in prefix.iterdir())
        return [f"file {name}" for name in names if not _is_layout(name.lower())]
    try:
        locked = list(kept_blueprint(environment).locked.packages)
    except BadRequest:
        return ["any package that you added: its lock cannot be read, so tfenv cannot tell"]
    locked += replacement.locked.packages if replacement else ()
    known = {line_name(package.name) for package in locked}
    ours = set(wiring_files(prefix, environment.target))
    packages = sorted(installed_packages(prefix).items())
    files = sorted({prefix / path for path in foreign_files(prefix)} - ours)
    return [
        *(f"package {name} {version}" for (_, name), version in packages if line_name(name) not in known),
        *(f"file {path.relative_to(prefix)}" for path in files),
    ]


def _is_layout(name: str) -> bool:
    return name in _LAYOUT or name.endswith(_LAYOUT_ENDINGS)
