"""Solving a plan's conda packages with rattler."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tfenv.errors import BadRequest, TfenvError
from tfenv.lock.faults import network_failure
from tfenv.lock.model import Package
from tfenv.lock.wheel_tags import min_os
from tfenv.network.rattler import ChildFailed, call_in_child
from tfenv.network.settings import CHANNEL, Sources, without_credentials
from tfenv.plan.model import Plan
from tfenv.platforms import system_of
from tfenv.target import Target
from tfenv.util.paths import cache_dir

_PATIENCE = 20  # a channel's listing is tens of megabytes


def solve_conda(
    plan: Plan, sources: Sources, *, kept: Sequence[Package] = (), wishes: Mapping[str, str] | None = None
) -> list[Package]:
    """`kept` stay where they fit. `wishes` are versions to take where the channel has them."""
    task = {
        "specs": plan.conda_specs,
        "platform": plan.target.platform,
        "virtual": _virtual_packages(plan.target),
        "kept": {package.name: package.filename for package in kept},
        "wishes": dict(wishes or {}),
        "cache": str(cache_dir() / "repodata"),
        "verify": sources.verify_conda,
        "timeout": round(sources.timeout),
    }
    failures: list[TfenvError] = []
    for channel in sources.channels or ("",):
        address = sources.with_login(channel) or CHANNEL
        try:
            return [_package(record, channel) for record in _run({**task, "channel": address}, sources)]
        except ChildFailed as failure:
            failures.append(_explained(failure, plan, sources))
    raise failures[0]


def _run(task: dict[str, Any], sources: Sources) -> Any:
    """rattler's time limit covers a whole transfer, and it does not retry one that breaks half way."""
    variables = sources.child_variables()
    try:
        return call_in_child(_solve, task, variables=variables)
    except ChildFailed as failure:
        if "response body" not in failure.context:
            raise
    return call_in_child(_solve, {**task, "timeout": task["timeout"] * _PATIENCE}, variables=variables)


def _virtual_packages(target: Target) -> dict[str, str]:
    """Declared, never detected: the lock must not depend on the machine that writes it."""
    oldest = str(min_os(target))
    by_system = {
        "linux": {"__unix": "0", "__linux": "3.10", "__glibc": oldest},
        "osx": {"__unix": "0", "__osx": oldest},
        "win": {"__win": "10"},
    }
    return by_system[system_of(target.platform)] | ({"__cuda": str(target.cuda)} if target.cuda else {})


def _explained(failure: ChildFailed, plan: Plan, sources: Sources) -> TfenvError:
    text = sources.redact(failure.context).strip()
    if failure.kind not in ("SolverError", "GatewayError", "FetchRepoDataError"):
        return ChildFailed(failure.kind, text)
    if "Cannot solve" not in text and "No candidates" not in text:
        return network_failure(f"the {CHANNEL} channel", text)
    return BadRequest(
        f"{CHANNEL} cannot supply {', '.join(plan.conda_specs)} for {plan.target.platform}",
        context=text,
        hint="Try `--backend pip` or another `--python`. A mirror may hold only part of the channel.",
    )


def _package(record: dict[str, Any], channel: str) -> Package:
    # conda-lock keeps one line for each dependency: the longest says most.
    specs = sorted((re.sub(r"^([\w.+-]+)\s*", r"\1 ", spec).strip() for spec in record["depends"]), key=len)
    depends = {spec.partition(" ")[0]: spec for spec in specs}
    return Package(
        "conda",
        record["name"],
        record["version"],
        without_credentials(record["url"]),
        sha256=record["sha256"],
        size=record["size"],
        md5=record["md5"],
        depends=tuple(depends[name] for name in sorted(depends)),
        index=channel,
    )


async def _solve(task: dict[str, Any]) -> list[dict[str, Any]]:
    """Runs in the child."""
    import rattler
    from rattler.exceptions import SolverError

    config = rattler.Config.from_toml(f"tls-no-verify = {str(not task['verify']).lower()}")
    client = rattler.Client.from_config(config, max_retries=4, timeout=task["timeout"])
    # Wishes come straight after a first solve, which has fetched the channel's listing.
    listing = rattler.SourceConfig(cache_action="force-cache-only" if task["wishes"] else "cache-or-fetch")
    gateway = rattler.Gateway(task["cache"], listing, client=client)
    channels, platforms = [task["channel"]], [rattler.Subdir(task["platform"]), rattler.Subdir("noarch")]
    kept = []
    if task["kept"]:
        listed = await gateway.query(channels, platforms, list(task["kept"]), recursive=False)
        files = set(task["kept"].values())
        kept = [record for records in listed for record in records if record.file_name in files]
    virtual = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in task["virtual"].items()
    ]

    async def solve(constraints: list[str]) -> list[rattler.RepoDataRecord]:
        return await rattler.solve(
            channels,
            task["specs"],
            gateway=gateway,
            platforms=platforms,
            locked_packages=kept,
            virtual_packages=virtual,
            constraints=constraints,
        )

    records = await solve([])
    # A wish must not cost the interpreter its patch.
    granted = [f"python =={record.version}" for record in records if record.name.normalized == "python"]
    for name, version in task["wishes"].items():
        try:
            records = await solve([*granted, f"{name} =={version}"])
            granted.append(f"{name} =={version}")
        except SolverError:
            continue
    return [
        {
            "name": record.name.normalized,
            "version": str(record.version),
            "url": record.url,
            "sha256": (record.sha256 or b"").hex(),
            "md5": (record.md5 or b"").hex(),
            "size": record.size,
            "depends": record.depends,
        }
        for record in records
    ]
