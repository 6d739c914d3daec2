"""This module solves conda packages with rattler, in the child that `tfenv.network.rattler` starts.

The parent imports it too, and must not load rattler. So only the functions, which the child runs, import it.
"""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    import rattler


class SolveTask(TypedDict):
    """What the parent asks for. It travels as JSON."""

    channel: str  # a name, or an address with its login
    platform: str
    specs: list[str]
    constraints: list[str]  # these limit a package's versions, and do not ask for the package
    virtual_packages: dict[str, str]  # versions by name, such as `__glibc`
    kept_files: dict[str, str]  # by package name, the files to keep where they fit
    preferred_versions: dict[str, str]
    cache_folder: str
    verify_tls: bool
    timeout: int  # in seconds


class SolvedRecord(TypedDict):
    """One package of the answer. A hash that the channel does not give is empty."""

    name: str
    version: str
    url: str
    sha256: str
    md5: str
    size: int | None
    depends: list[str]


async def solve_task(task: SolveTask) -> list[SolvedRecord]:
    import rattler
    from rattler.exceptions import SolverError

    gateway = _open_gateway(task)
    platforms = [rattler.Subdir(task["platform"]), rattler.Subdir("noarch")]
    kept = await _find_kept_records(task, gateway, platforms)
    virtual_packages = [_virtual_package(name, version) for name, version in task["virtual_packages"].items()]

    async def solve(constraints: list[str]) -> list[rattler.RepoDataRecord]:
        return await rattler.solve(
            [task["channel"]],
            task["specs"],
            gateway=gateway,
            platforms=platforms,
            locked_packages=kept,
            virtual_packages=virtual_packages,
            constraints=[*task["constraints"], *constraints],
        )

    records = await solve([])
    # Hold Python where it is, or rattler could take an older patch release to get a preferred version.
    constraints = [f"python =={record.version}" for record in records if record.name.normalized == "python"]
    for name, version in task["preferred_versions"].items():
        preference = f"{name} =={version}"
        try:
            records = await solve([*constraints, preference])
        except SolverError:
            continue
        constraints.append(preference)
    return [_convert_record(record) for record in records]


def open_client(*, verify_tls: bool, timeout: int) -> "rattler.Client":
    """Return rattler's HTTP client. Only a child process may call this."""
    import rattler

    skip_verification = "false" if verify_tls else "true"
    config = rattler.Config.from_toml(f"tls-no-verify = {skip_verification}")
    return rattler.Client.from_config(config, max_retries=4, timeout=timeout)


def _open_gateway(task: SolveTask) -> "rattler.Gateway":
    import rattler

    client = open_client(verify_tls=task["verify_tls"], timeout=task["timeout"])
    # A task with preferred versions comes straight after a first solve, which has fetched the listing.
    if task["preferred_versions"]:
        source_config = rattler.SourceConfig(cache_action="force-cache-only")
    else:
        source_config = rattler.SourceConfig(cache_action="cache-or-fetch")
    return rattler.Gateway(Path(task["cache_folder"]), source_config, client=client)


async def _find_kept_records(
    task: SolveTask, gateway: "rattler.Gateway", platforms: "list[rattler.Subdir]"
) -> "list[rattler.RepoDataRecord]":
    """Return the channel's records of the files to keep."""
    if not task["kept_files"]:
        return []
    names = list(task["kept_files"])
    filenames = set(task["kept_files"].values())
    kept = []
    for listing in await gateway.query([task["channel"]], platforms, names, recursive=False):
        kept += [record for record in listing if record.file_name in filenames]
    return kept


def _virtual_package(name: str, version: str) -> "rattler.GenericVirtualPackage":
    import rattler

    return rattler.GenericVirtualPackage(
        rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
    )


def _convert_record(record: "rattler.RepoDataRecord") -> SolvedRecord:
    return SolvedRecord(
        name=record.name.normalized,
        version=str(record.version),
        url=record.url,
        sha256=(record.sha256 or b"").hex(),
        md5=(record.md5 or b"").hex(),
        size=record.size,
        depends=record.depends,
    )
