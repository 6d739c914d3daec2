"""This module is the part of linking conda packages that runs in a child process.

It imports little, since every install waits for the child to start. rattler is imported inside the
functions, so that the parent process never loads it.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from tfenv.install.linking import unshare_files

if TYPE_CHECKING:
    import rattler

# For each package's folder in the cache, this maps the names of its files to their names in the prefix.
OwnFiles = dict[str, dict[str, str]]


class LinkJob(TypedDict):
    """What the parent sends to the child, as JSON."""

    prefix: str
    platform: str
    cache_layers: list[str]  # the folders in which rattler finds the unpacked packages
    packages: list[dict[str, Any]]  # the fields of each locked `Package`, with `filename` and `index_json`
    own_files: OwnFiles  # what the prefix must not share with the cache


async def link_with_rattler(job: LinkJob) -> None:
    """Link the packages into an empty prefix. None of their scripts runs."""
    import rattler
    from rattler.package_cache import PackageCache, ValidationMode

    # The parent has already checked each package against its seal.
    cache_layers: list[Any] = job["cache_layers"]
    package_cache = PackageCache.new_layered(cache_layers, validation_mode=ValidationMode.skip())
    await rattler.install(
        [_make_record(package) for package in job["packages"]],
        job["prefix"],
        installed_packages=[],
        platform=rattler.Subdir(job["platform"]),
        execute_link_scripts=False,
        show_progress=False,
        package_cache=package_cache,
    )
    # rattler hard-links all that it can. This is undone here, since the parent is busy with the wheels.
    for folder, links in job["own_files"].items():
        unshare_files(Path(folder), Path(job["prefix"]), links)


def _make_record(package: dict[str, Any]) -> "rattler.RepoDataRecord":
    """Return the record that the package's channel would give, from the lock and the package's own files."""
    import rattler

    index_json = package["index_json"]
    noarch: Any = index_json.get("noarch") or None
    if noarch is True:  # old packages say this in place of "generic"
        noarch = "generic"
    md5 = bytes.fromhex(package["md5"]) if package["md5"] else None
    record = rattler.PackageRecord(
        name=index_json["name"],
        version=index_json["version"],
        build=rattler.BuildString(index_json["build"]),
        build_number=index_json.get("build_number", 0),
        subdir=index_json.get("subdir", "noarch"),
        noarch=noarch,
        # The channel's corrections to a package's dependencies are in the lock, and not in its archive.
        depends=list(package["depends"]) or index_json.get("depends", []),
        sha256=bytes.fromhex(package["sha256"]),
        md5=md5,
        size=package["size"],
        license=index_json.get("license"),
        python_site_packages_path=index_json.get("python_site_packages_path"),
    )
    channel_url = package["url"].rsplit("/", 2)[0] + "/"  # the address is CHANNEL/SUBDIR/FILE
    return rattler.RepoDataRecord(record, package["filename"], package["url"], channel_url)
