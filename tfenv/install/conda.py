"""Links unpacked conda packages into a prefix, with rattler."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfenv.errors import TfenvError
from tfenv.install.cache import Entry, packages_dir
from tfenv.rattler_child import call_in_child


def link_conda(entries: Sequence[Entry], prefix: Path) -> None:
    if not entries:
        return
    packages = [
        {
            "cache": str(packages_dir() / entry.name / "conda"),
            "filename": entry.package.filename,
            "url": entry.package.url,
            "sha256": entry.package.sha256,
            "md5": entry.package.md5,
            "size": entry.package.size,
            "depends": entry.package.depends,
            "index": _index(entry),
        }
        for entry in sorted(entries, key=lambda entry: entry.name)
    ]
    for entry in entries:
        _vouch_for(entry)
    payload = {"prefix": str(prefix), "platform": entries[0].target.platform, "packages": packages}
    if failure := call_in_child(_link, payload):
        if code := re.search(r"\(os error (\d+)\)", failure):
            raise _os_error(int(code[1]), prefix)
        raise TfenvError(
            f"Cannot link the conda packages into {prefix}",
            context=failure,
            hint="Run the same command again. If it fails alike, run `tfenv cache clean` first.",
        )


def _index(entry: Entry) -> Any:
    try:
        return json.loads((entry.unpacked / "info" / "index.json").read_bytes())
    except (OSError, ValueError) as error:
        raise TfenvError(
            f"{entry.package.filename} is not a conda package: it has no readable info/index.json",
            hint=f"Lock another version of {entry.package.name}.",
        ) from error


def _vouch_for(entry: Entry) -> None:
    """rattler takes a folder as it is when the file beside it holds a revision and the record's hash."""
    note = entry.unpacked.with_name(f"{entry.unpacked.name}.lock")
    digest = bytes.fromhex(entry.package.sha256)
    if not note.exists() or note.read_bytes()[8:] != digest:
        note.write_bytes((1).to_bytes(8, "big") + digest)


def _os_error(code: int, prefix: Path) -> OSError:
    import os

    if os.name == "nt":
        return OSError(0, f"Windows error {code}", str(prefix), code)
    return OSError(code, os.strerror(code), str(prefix))


def _link(payload: Any) -> str:
    """Runs in the child. Returns what went wrong, if anything did."""
    import asyncio

    import rattler
    from rattler.package_cache import PackageCache, PackageCacheLayer, ValidationMode

    packages = payload["packages"]
    try:
        layers = [
            PackageCacheLayer(package["cache"]).with_validation_mode(ValidationMode.skip())
            for package in packages
        ]
        asyncio.run(
            rattler.install(
                [_record(package) for package in packages],
                payload["prefix"],
                installed_packages=[],
                platform=rattler.Subdir(payload["platform"]),
                execute_link_scripts=False,
                show_progress=False,
                package_cache=PackageCache.from_layers(layers),
            )
        )
    except Exception as error:
        return str(error) or repr(error)
    return ""


def _record(package: Any) -> Any:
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
