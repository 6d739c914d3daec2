"""The environments that tfenv made: where they are, and what each one records about itself."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.platforms import interpreter_in
from tfenv.progress import Progress
from tfenv.target import Target
from tfenv.util.files import write_atomically
from tfenv.util.paths import home_dir

RECORD_FORMAT = 1
META_DIR = ".tfenv"

_NAME = re.compile(r"\w([\w.+-]{0,62}\w)?")
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_ASIDE = re.compile(r"\.(.+)\.tfenv-(?:previous|discarded)")


@dataclass(frozen=True)
class Record:
    """Written before anything else, it shows that the folder is tfenv's to delete."""

    name: str
    target: Target
    lock_name: str
    cpu_requested: bool = False
    project: str | None = None  # the folder of its tfenv.toml
    origin: str = ""  # the digest of the packages that it was first built from
    extras: tuple[str, ...] = ()  # added since, to this environment alone
    made_folder: bool = True  # False if the user gave an empty folder, which outlasts the environment

    def render(self) -> str:
        return json.dumps({"format": RECORD_FORMAT, **vars(self), "target": self.target.as_json()}, indent=2)


@dataclass(frozen=True)
class Environment:
    prefix: Path

    @property
    def meta_dir(self) -> Path:
        return self.prefix / META_DIR

    @property
    def record_file(self) -> Path:
        return self.meta_dir / "environment.json"

    @property
    def marker(self) -> Path:
        """Written last, and deleted first."""
        return self.meta_dir / "ready"

    @cached_property
    def record(self) -> Record:
        return _read_record(self.record_file)

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def target(self) -> Target:
        return self.record.target

    @property
    def cpu_requested(self) -> bool:
        return self.record.cpu_requested

    @property
    def python(self) -> Path:
        return interpreter_in(self.prefix)

    @property
    def lockfile(self) -> Path:
        return self.meta_dir / self.record.lock_name

    @property
    def is_ready(self) -> bool:
        return os.path.exists(self.marker)  # noqa: PTH110 - Path.exists raises on a folder closed to us

    def beside(self, role: str) -> Path:
        """A hidden neighbour: on the same file system, so that one rename moves the whole folder."""
        return self.prefix.with_name(f".{self.prefix.name}.tfenv-{role}")


def named_prefix(name: str) -> Path:
    return real_path(_named_dir()) / checked_name(name)


def checked_name(name: str) -> str:
    if not _is_name(name):
        raise BadRequest(
            f"{name!r} cannot be an environment's name",
            context="A name has up to 64 letters, digits and `_`, with `.`, `+` or `-` between them.",
            hint=f"Use `--name {as_name(name)}`, or `--prefix` for a folder.",
        )
    return name


def as_name(text: str) -> str:
    """The nearest valid name."""
    name = re.sub(r"[^\w.+-]+", "-", text)[:50].strip(".+-")
    return name if _is_name(name) else "env"


def real_path(path: Path) -> Path:
    """One spelling for each folder, so that two runs on it take the same lock."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 - Path.expanduser raises on ~nobody


def environment_at(prefix: Path) -> Environment | None:
    environment = Environment(real_path(prefix))
    return environment if os.path.isfile(environment.record_file) else None  # noqa: PTH113


def find_environment(name_or_dir: str | Path, progress: Progress | None = None) -> Environment | None:
    """The environment with this name or in this folder, once an interrupted replacement is undone."""
    text = os.fspath(name_or_dir)
    if _is_name(text):
        if found := settled(named_prefix(text), progress):
            return found
        if matches := [environment for environment in environments() if environment.name == text]:
            return settled(matches[-1].prefix, progress)
    return settled(real_path(Path(text)), progress) if text else None


def handle_of(environment: Environment) -> str | Path:
    """What to type for it: its name, unless that would find another."""
    return environment.name if find_environment(environment.name) == environment else environment.prefix


def project_environment(directory: Path, progress: Progress | None = None) -> Environment | None:
    """The newest environment made for the project in this folder."""
    project = str(real_path(directory))
    matches = [environment for environment in environments() if environment.record.project == project]
    return settled(matches[-1].prefix, progress) if matches else None


def environments() -> list[Environment]:
    """Every environment, unfinished ones too, oldest first."""
    found = []
    for prefix in sorted(_known_prefixes()):
        with suppress(BadRequest, OSError):  # one unreadable record must not hide the others
            if (environment := settled(prefix)) and environment.record:
                found.append((environment.record_file.stat().st_mtime_ns, environment))
    return [environment for _, environment in sorted(found, key=lambda pair: pair[0])]


def settled(prefix: Path, progress: Progress | None = None) -> Environment | None:
    """With `progress`, this also waits for a replacement that is under way."""
    environment = Environment(prefix)
    if prefix.name and any(os.path.lexists(environment.beside(role)) for role in ("previous", "discarded")):
        from tfenv.store.changes import settle  # it needs file locks, which are slow to import

        settle(environment, progress)
    return environment_at(prefix)


def remember(prefix: Path) -> None:
    """Let `list` find an environment outside tfenv's own folder."""
    if prefix.parent != real_path(_named_dir()):
        write_atomically(_pointer(prefix), json.dumps({"format": RECORD_FORMAT, "prefix": str(prefix)}))


def forget(prefix: Path) -> None:
    _pointer(prefix).unlink(missing_ok=True)


def path_key(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def _named_dir() -> Path:
    return home_dir() / "envs"


def _pointer(prefix: Path) -> Path:
    return home_dir() / "prefixes" / f"{path_key(prefix)}.json"


def _is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and not _WINDOWS_DEVICES.fullmatch(text)


def _known_prefixes() -> set[Path]:
    prefixes = set()
    with suppress(OSError):
        for entry in real_path(_named_dir()).iterdir():
            aside = _ASIDE.fullmatch(entry.name)
            prefixes.add(entry.with_name(aside[1]) if aside else entry)
    with suppress(OSError):
        for pointer in (home_dir() / "prefixes").glob("*.json"):
            with suppress(OSError, ValueError, KeyError, TypeError):
                prefixes.add(Path(json.loads(pointer.read_bytes())["prefix"]))
    return prefixes


def _read_record(path: Path) -> Record:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > RECORD_FORMAT:
            raise BadRequest(f"A newer tfenv made {path.parents[1]}", hint="Upgrade tfenv to use it.")
        return Record(
            name=stored["name"],
            target=_read_target(stored["target"]),
            lock_name=Path(stored["lock_name"]).name,
            cpu_requested=stored["cpu_requested"],
            project=stored["project"],
            origin=stored["origin"],
            extras=tuple(stored["extras"]),
            made_folder=stored["made_folder"],
        )
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise BadRequest(
            f"tfenv's record of an environment is damaged: {path}",
            hint="Make a new one from the lock in that folder: `tfenv create --lock FILE --name NEW`.",
        ) from error


def _read_target(stored: Mapping[str, Any]) -> Target:
    optional = {key: Version(stored[key]) if stored[key] else None for key in ("cuda", "cudnn", "min_os")}
    return Target(
        tensorflow=Version(stored["tensorflow"]),
        distribution=stored["distribution"],
        python=Version(stored["python"]),
        device=stored["device"],
        backend=stored["backend"],
        platform=stored["platform"],
        **optional,
    )
