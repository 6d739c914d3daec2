"""This module runs uv's resolver for one target, and turns its answer into packages."""

import json
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import tomli

from tfenv.errors import BadRequest
from tfenv.lock.model import DIRECT, Package, archive_kind
from tfenv.lock.solving.build_python import provide_build_python
from tfenv.lock.solving.source_metadata import (
    SourceMetadata,
    known_source_packages,
    learn_metadata,
    read_learned_metadata,
)
from tfenv.lock.solving.stand_ins import StandIn, create_stand_in
from tfenv.lock.solving.uv_errors import BuildFailed, NoSolution, classify_uv_failure, find_unread_release
from tfenv.lock.wheel_tags import oldest_os_version, uv_platform, wheel_rank
from tfenv.network.settings import NetworkSettings
from tfenv.network.urls import origin_of
from tfenv.network.uv import exclude_newer_option, run_uv
from tfenv.platforms import system_of
from tfenv.target import Target
from tfenv.util.process import quote_command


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


def run_resolver(inputs: ResolverInput, settings: NetworkSettings) -> dict[str, Package]:
    """Return the chosen packages by name. Raise NoSolution, BuildFailed or another TfenvError.

    uv stops at each source package that it would have to build. tfenv then learns that package's
    dependencies, and runs uv again. uv builds only what is on no index's page, such as a git repository.
    """
    python_for_uv_builds = None
    tried: set[tuple[str, str]] = set()
    while True:
        try:
            return _run_once(inputs, settings, python_for_uv_builds)
        except (BuildFailed, NoSolution) as failure:
            release = find_unread_release(failure)
            if release and release not in tried and learn_metadata(*release, inputs.target, settings):
                tried.add(release)
            elif isinstance(failure, BuildFailed) and python_for_uv_builds is None:
                python_for_uv_builds = provide_build_python(inputs.target, settings).path
            else:
                raise


def _run_once(
    inputs: ResolverInput, settings: NetworkSettings, python_for_builds: Path | None
) -> dict[str, Package]:
    """Run uv. With no Python for builds, it fails at the first package that needs one."""
    sources = read_learned_metadata(inputs.target, settings) | known_source_packages()
    with tempfile.TemporaryDirectory(prefix="tfenv-") as scratch:
        folder = Path(scratch)
        _write_input_files(inputs, sources.values(), folder)
        stand_in_lines = [create_stand_in(stand_in, folder) for stand_in in inputs.stand_ins]
        addresses = {_address_variable(name): url for name, url in inputs.addresses.items()}
        variables = _uv_variables(inputs.target) | addresses
        if python_for_builds is None:
            variables |= _stop_builds(folder)
        finished = run_uv(
            [*_uv_arguments(inputs), *_build_arguments(python_for_builds)],
            settings=settings,
            cwd=folder,
            # A line or an address may hold a credential, so it is in no file.
            input="\n".join([*inputs.requirements, *stand_in_lines]),
            variables=variables,
        )
        if finished.returncode:
            raise classify_uv_failure(inputs.target, finished.stderr)
        stand_in_names = {stand_in.name for stand_in in inputs.stand_ins}
        entries = tomli.loads(finished.stdout).get("packages", [])
        entries = [entry for entry in entries if entry["name"] not in stand_in_names]
        return {entry["name"]: _convert_entry(entry, inputs.target, settings, folder) for entry in entries}


def _write_input_files(inputs: ResolverInput, sources: Iterable[SourceMetadata], folder: Path) -> None:
    address_lines = [f"{name} @ ${{{_address_variable(name)}}}" for name in inputs.addresses]
    files = {
        "constraints.txt": "\n".join([*inputs.constraints, *address_lines]),
        "excluded.txt": "\n".join(inputs.excluded),
        "uv.toml": _render_known_dependencies(sources, inputs.stand_ins),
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
                arguments.append(f"--exclude-newer-package={name}={day + timedelta(days=1)}T00:00:00Z")
    return arguments


def _build_arguments(python_for_builds: Path | None) -> list[str]:
    if python_for_builds:
        return [f"--python={python_for_builds}"]
    # `--no-build` would pass over each source release, where tfenv needs uv to stop and name it.
    return [f"--python={sys.executable}", "--no-build-isolation"]


def _stop_builds(folder: Path) -> dict[str, str]:
    """Return the variables with which a build that is not isolated fails before its script runs."""
    modules = folder / "modules"
    modules.mkdir()
    (modules / "setuptools.py").write_text("raise SystemExit('tfenv builds this itself')", encoding="utf-8")
    return {"PYTHONPATH": str(modules)}


def _uv_variables(target: Target) -> dict[str, str]:
    if system_of(target.platform) != "osx":
        return {}
    macos = oldest_os_version(target)
    return {"MACOSX_DEPLOYMENT_TARGET": f"{macos.major}.{macos.minor}"}


def _convert_entry(entry: dict[str, Any], target: Target, settings: NetworkSettings, folder: Path) -> Package:
    """Convert one `[[packages]]` table of uv's output. A path in it is relative to `folder`."""
    name = entry["name"]
    version = entry.get("version", "0")

    def convert_file(file: dict[str, Any]) -> Package:
        url = _url_of(file, folder)
        return Package(
            archive_kind(url),
            name,
            version,
            url,
            sha256=file.get("hashes", {}).get("sha256", ""),
            size=file.get("size"),
            subdirectory=file.get("subdirectory", ""),
            uploaded=file["upload-time"].date() if "upload-time" in file else None,
        )

    if "vcs" in entry:
        return replace(convert_file(entry["vcs"]), kind="git", commit=entry["vcs"]["commit-id"])
    if "directory" in entry:
        path = (folder / entry["directory"]["path"]).resolve()
        raise BadRequest(
            f"{name} is a local folder, and is not listed as editable",
            hint=f"Add the folder with `{quote_command(['tfenv', 'add', '-e', path])}`.",
        )
    if "archive" in entry:
        return replace(convert_file(entry["archive"]), index=DIRECT)
    wheels = [convert_file(file) for file in entry.get("wheels", [])]
    sdist = convert_file(entry["sdist"]) if "sdist" in entry else None
    package = _choose_file(wheels, sdist, target)
    return replace(package, index=_guess_index(package.url, settings))


def _choose_file(wheels: list[Package], sdist: Package | None, target: Target) -> Package:
    """Take the best wheel that installs; else the source; else any wheel, for `prefer_wheels` to reject."""
    # Of wheels that fit equally well, the later name has the higher build number.
    wheels = sorted(wheels, key=lambda wheel: wheel.filename, reverse=True)
    ranks = {}
    for wheel in wheels:
        rank = wheel_rank(wheel.filename, target)
        if rank is not None:
            ranks[wheel] = rank
    if ranks:
        return min(ranks, key=lambda wheel: ranks[wheel])
    return sdist or wheels[0]


def _url_of(file: dict[str, Any], folder: Path) -> str:
    if "url" in file:
        url, _, _fragment = str(file["url"]).partition("#")
        return url
    return (folder / str(file["path"])).resolve().as_uri()


def _guess_index(url: str, settings: NetworkSettings) -> str:
    """Return the index that listed a file. uv does not say, but an index nearly always serves its own."""
    for index in (settings.index, *settings.extra_indexes):
        if origin_of(index) == origin_of(url):
            return index
    return settings.index
