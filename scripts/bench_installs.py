"""This module holds the benchmark's parts that time an install, with an empty cache and with a warm one."""

import os
import select
import socket
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from bench_measure import Runner, disk_usage_by_inode, measure_in_turns
from bench_peers import Micromamba, Pixi, Uv, install_conda_tools
from bench_table import ResultTable
from bench_workspace import BenchOptions, Workspace

from tfenv.progress import format_size

WARM_ROUNDS = 3

# These are the targets. Each is the most time that tfenv may take, as a multiple of the other tool's.
CONDA_EMPTY_CACHE_LIMIT = 0.6
CONDA_WARM_CACHE_LIMIT = 3
PIP_LIMIT = 1.1
# This is the most disk that a second environment may add, as a share of the first.
SECOND_ENVIRONMENT_LIMIT = 0.1


def time_conda_installs(workspace: Workspace, options: BenchOptions, table: ResultTable) -> None:
    """Time the conda back end beside pixi, and beside micromamba with pip."""
    tensorflow = options.conda_tensorflow
    lock_file, lock = workspace.create_lock(tensorflow, options.device, "conda")
    tools_folder = install_conda_tools(lock, workspace.root / "peers")
    pixi = Pixi(tools_folder / "pixi", lock, workspace)
    micromamba = Micromamba(tools_folder / "micromamba", lock, workspace)

    create_flags = ("--tf", tensorflow, "--device", options.device, "--backend", "conda")
    runners: dict[str, Runner] = {
        "tfenv": partial(workspace.create_with_empty_cache, *create_flags),
        "pixi": pixi.install_with_empty_cache,
        "micromamba and pip": micromamba.install_with_empty_cache,
    }
    costs = measure_in_turns(runners, options.rounds)
    case = f"{tensorflow}, conda"
    for peer in ("pixi", "micromamba and pip"):
        table.add_comparison(f"{case}, empty cache", costs, peer=peer, limit=CONDA_EMPTY_CACHE_LIMIT)

    _time_warm_installs(
        case,
        lock_file,
        peers={"pixi": pixi.install_from_earlier_lock},
        limits={"pixi": CONDA_WARM_CACHE_LIMIT},
        workspace=workspace,
        table=table,
    )
    workspace.clear_folder("pixi")


def time_pip_installs(workspace: Workspace, options: BenchOptions, table: ResultTable) -> None:
    """Time the pip back end beside uv. The target is against uv when it compiles bytecode, as tfenv does."""
    lock_file, lock = workspace.create_lock(options.pip_tensorflow, options.device, "pip")
    uv = Uv(lock, workspace)
    with_bytecode, without_bytecode = "uv, with bytecode", "uv, no bytecode"

    runners: dict[str, Runner] = {
        "tfenv": partial(workspace.create_with_empty_cache, "--lock", lock_file),
        with_bytecode: partial(uv.install_with_empty_cache, compile_bytecode=True),
        without_bytecode: partial(uv.install_with_empty_cache, compile_bytecode=False),
    }
    costs = measure_in_turns(runners, options.rounds)
    case = f"{options.pip_tensorflow}, pip"
    table.add_comparison(f"{case}, empty cache", costs, peer=with_bytecode, limit=PIP_LIMIT)
    table.add_comparison(f"{case}, empty cache", costs, peer=without_bytecode, limit=None)

    _time_warm_installs(
        case,
        lock_file,
        peers={
            with_bytecode: partial(uv.install, compile_bytecode=True),
            without_bytecode: partial(uv.install, compile_bytecode=False),
        },
        limits={with_bytecode: PIP_LIMIT},
        workspace=workspace,
        table=table,
    )
    workspace.clear_folder("uv")


def _time_warm_installs(
    case: str,
    lock_file: Path,
    *,
    peers: Mapping[str, Runner],
    limits: Mapping[str, float],
    workspace: Workspace,
    table: ResultTable,
) -> None:
    """Time installs from a warm cache, and check that tfenv uses no network and little disk for them."""
    os.sync()
    # tfenv gets a proxy that only listens, so any request leaves a waiting connection.
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        variables = _proxy_variables(port=proxy.getsockname()[1])
        create = partial(workspace.create_environment, "--lock", lock_file, variables=variables)
        costs = measure_in_turns({"tfenv": create, **peers}, WARM_ROUNDS)
        waiting, _, _ = select.select([proxy], [], [], 0)

    for peer in peers:
        table.add_comparison(f"{case}, warm cache", costs, peer=peer, limit=limits.get(peer))
    requests = "some" if waiting else "0"
    table.add_measurement(f"{case}, warm: requests", result=requests, target="0", met=not waiting)
    _measure_second_environment(case, workspace, table)


def _proxy_variables(port: int) -> dict[str, str]:
    address = f"http://127.0.0.1:{port}"
    lower_case = {"http_proxy": address, "https_proxy": address, "no_proxy": ""}
    upper_case = {name.upper(): value for name, value in lower_case.items()}
    return lower_case | upper_case


def _measure_second_environment(case: str, workspace: Workspace, table: ResultTable) -> None:
    """Add a row for the disk that the second environment does not share with the first."""
    prefixes = workspace.list_environments()
    first = disk_usage_by_inode(prefixes[0])
    second = disk_usage_by_inode(prefixes[1])
    first_bytes = sum(first.values())
    added_bytes = sum(size for inode, size in second.items() if inode not in first)
    share = added_bytes / first_bytes
    table.add_measurement(
        f"{case}: disk for a second environment",
        tfenv_figures=format_size(added_bytes),
        peer="the first",
        peer_figures=format_size(first_bytes),
        result=f"{share:.3f}",
        target=str(SECOND_ENVIRONMENT_LIMIT),
        met=share < SECOND_ENVIRONMENT_LIMIT,
    )
