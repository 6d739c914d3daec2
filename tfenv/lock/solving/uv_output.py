"""This module turns the answer of uv's resolver into packages."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.lock.model import DIRECT, Package, archive_kind
from tfenv.lock.wheel_tags import wheel_rank
from tfenv.network.settings import NetworkSettings
from tfenv.network.urls import nearest_first
from tfenv.target import Target
from tfenv.util.process import quote_command


def convert_entry(entry: dict[str, Any], target: Target, settings: NetworkSettings, folder: Path) -> Package:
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
            md5=file.get("hashes", {}).get("md5", ""),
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
    on_same_server = nearest_first([settings.index, *settings.extra_indexes], url)
    return on_same_server[0] if on_same_server else settings.index
