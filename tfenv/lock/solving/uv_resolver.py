"""This module runs uv's resolver for one target."""

import json
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import tomli

from tfenv.lock.model import Package
from tfenv.lock.solving.source_metadata import (
    SourceMetadata,
    known_source_packages,
    read_learned_metadata,
)
from tfenv.lock.solving.stand_ins import StandIn, create_stand_in
from tfenv.lock.solving.uv_builds import UvBuilds
from tfenv.lock.solving.uv_errors import BuildFailed, NoSolution, classify_uv_failure, find_unread_release
from tfenv.lock.solving.uv_output import convert_entry
from tfenv.lock.wheel_tags import oldest_os_version, uv_platform
from tfenv.network.settings import NetworkSettings
from tfenv.network.uv import exclude_newer_option, run_uv
from tfenv.platforms import system_of
from tfenv.target import Target

_UNUSED_VERSION = "0+tfenv"


@dataclass(frozen=True)
class ResolverInput:
    """Everything that one run of the resolver is given."""

    target: Target
    requirements: tuple[str, ...]  # the earlier ones get their best versions first
    constraints: tuple[str, ...] = ()
    preferences: Mapping[str, str] = field(default_factory=dict)  # versions to keep where they fit
    last_day: date | None = None  # files that were uploaded later are ignored
    undated: tuple[str, ...] = ()  # names that `last_day` does not hold back
    later_days: Mapping[str, date] = field(default_factory=dict)  # by name, a day in place of `last_day`
    wheels_only: tuple[str, ...] = ()  # names that must not come from source
    excluded: tuple[str, ...] = ()  # names that are left out, even where a package requires them
    stand_ins: tuple[StandIn, ...] = ()  # packages that come from elsewhere, and are left out of the answer
    addresses: Mapping[str, str] = field(default_factory=dict)  # where a name comes from, if it is required
    # This is told the name and version of each source package before it is built, and may raise to stop that.
    before_build: Callable[[str, str], None] | None = None


def run_resolver(inputs: ResolverInput, settings: NetworkSettings) -> dict[str, Package]:
    """Return the chosen packages by name. Raise NoSolution, BuildFailed or another TfenvError."""
    builds = UvBuilds(inputs.target, settings)
    while True:
        try:
            return _run_once(inputs, builds, settings)
        except (BuildFailed, NoSolution) as failure:
            release = find_unread_release(failure)
            if release and inputs.before_build:
                inputs.before_build(*release)
            if not builds.recover_from(failure):
                raise


def _run_once(inputs: ResolverInput, builds: UvBuilds, settings: NetworkSettings) -> dict[str, Package]:
    sources = read_learned_metadata(inputs.target, settings) | known_source_packages()
    uv_settings = builds.render_settings() + _render_known_dependencies(sources.values(), inputs.stand_ins)
    with tempfile.TemporaryDirectory(prefix="tfenv-") as scratch:
        folder = Path(scratch)
        _write_input_files(inputs, uv_settings, folder)
        stand_in_lines = [create_stand_in(stand_in, folder) for stand_in in inputs.stand_ins]
        addresses = {_address_variable(name): url for name, url in inputs.addresses.items()}
        finished = run_uv(
            [*_uv_arguments(inputs), *builds.list_arguments()],
            settings=settings,
            cwd=folder,
            # A line or an address may hold a credential, so it is in no file.
            input="\n".join([*inputs.requirements, *stand_in_lines]),
            variables=_uv_variables(inputs.target) | addresses | builds.prepare_variables(folder),
        )
        if finished.returncode:
            raise classify_uv_failure(inputs.target, finished.stderr)
        stand_in_names = {stand_in.name for stand_in in inputs.stand_ins}
        entries = tomli.loads(finished.stdout).get("packages", [])
        entries = [entry for entry in entries if entry["name"] not in stand_in_names]
        return {entry["name"]: convert_entry(entry, inputs.target, settings, folder) for entry in entries}


def _write_input_files(inputs: ResolverInput, uv_settings: str, folder: Path) -> None:
    address_lines = [f"{name} @ ${{{_address_variable(name)}}}" for name in inputs.addresses]
    files = {
        "constraints.txt": "\n".join([*inputs.constraints, *address_lines]),
        "excluded.txt": "\n".join(inputs.excluded),
        "uv.toml": uv_settings,
        "pylock.toml": _render_preferences(inputs.preferences),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def _address_variable(name: str) -> str:
    return "TFENV_ADDRESS_OF_" + name.upper().replace("-", "_")


def _render_known_dependencies(sources: Iterable[SourceMetadata], stand_ins: Sequence[StandIn]) -> str:
    rows: list[dict[str, object]] = []
    stand_in_names = {stand_in.name for stand_in in stand_ins}
    for source in sources:
        if source.name not in stand_in_names:
            row: dict[str, object] = {"name": source.name, "version": source.version}
            rows.append(row | {"requires-dist": source.requires, "provides-extra": source.extras})
            # uv takes the only row of a name for `NAME @ ADDRESS` too, which may be a fork with other needs.
            rows.append({"name": source.name, "version": _UNUSED_VERSION})
    for stand_in in stand_ins:
        row = {"name": stand_in.name, "version": str(stand_in.version)}
        rows.append(row | {"requires-dist": stand_in.requires, "provides-extra": stand_in.provided_extras})
    lines = []
    for row in rows:
        lines.append("[[dependency-metadata]]")
        # In JSON, a text and a list of texts are valid TOML.
        lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in row.items()]
    return "\n".join(lines)


def _render_preferences(versions: Mapping[str, str]) -> str:
    """Write versions as an earlier output file, since that is where uv looks for the ones to keep."""
    lines = ['lock-version = "1.0"', 'created-by = "tfenv"']
    if not versions:
        lines.append("packages = []")
    for name, version in versions.items():
        lines += ["[[packages]]", f'name = "{name}"', f'version = "{version}"']
    return "\n".join(lines)


def _uv_arguments(inputs: ResolverInput) -> list[str]:
    arguments = [
        *("pip", "compile", "-"),
        "--constraints=constraints.txt",
        "--excludes=excluded.txt",
        "--config-file=uv.toml",
        "--output-file=pylock.toml",
        "--no-header",
        "--no-sources",
        # A bare 3.7 means 3.7.0, which would shut out every package that needs 3.7.1.
        f"--python-version={inputs.target.python}.99",
        f"--python-platform={uv_platform(inputs.target)}",
    ]
    arguments += [f"--only-binary={name}" for name in inputs.wheels_only]
    if inputs.last_day and inputs.last_day < date.max:
        arguments.append(exclude_newer_option(inputs.last_day))
        arguments += [f"--exclude-newer-package={name}=false" for name in inputs.undated]
        for name, day in inputs.later_days.items():
            if name not in inputs.undated:
                arguments.append(exclude_newer_option(day, name))
    return arguments


def _uv_variables(target: Target) -> dict[str, str]:
    if system_of(target.platform) != "osx":
        return {}
    macos = oldest_os_version(target)
    return {"MACOSX_DEPLOYMENT_TARGET": f"{macos.major}.{macos.minor}"}
