"""The part of linking that runs in a child process. It imports little, since every install waits for it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import rattler


async def link(job: Any) -> None:
    import rattler
    from rattler.package_cache import PackageCache, ValidationMode

    await rattler.install(
        [_record(package) for package in job["packages"]],
        job["prefix"],
        installed_packages=[],
        platform=rattler.Subdir(job["platform"]),
        execute_link_scripts=False,
        show_progress=False,
        package_cache=PackageCache.new_layered(job["layers"], validation_mode=ValidationMode.skip()),
    )


def _record(package: Any) -> "rattler.RepoDataRecord":
    import rattler

    index = package["index"]
    noarch = index.get("noarch")
    record = rattler.PackageRecord(
        name=index["name"],
        version=index["version"],
        build=rattler.BuildString(index["build"]),
        build_number=index.get("build_number", 0),
        subdir=index.get("subdir", "noarch"),
        noarch="generic" if noarch is True else noarch or None,
        # The channel's corrections to a package's dependencies are in the lock, and not in its archive.
        depends=list(package["depends"]) or index.get("depends", []),
        sha256=bytes.fromhex(package["sha256"]),
        md5=bytes.fromhex(package["md5"]) if package["md5"] else None,
        size=package["size"],
        license=index.get("license"),
        python_site_packages_path=index.get("python_site_packages_path"),
    )
    channel = package["url"].rsplit("/", 2)[0] + "/"
    return rattler.RepoDataRecord(record, package["filename"], package["url"], channel)
