"""This module holds the benchmark's parts that time an install over a slow link, from a lock."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from bench_link import SlowLink, serve_slowly
from bench_measure import Cost, Runner, measure_in_turns
from bench_peers import Pixi, Uv, install_conda_tools
from bench_table import ResultTable
from bench_workspace import BenchOptions, Workspace

from tfenv.lock.model import PlatformLock
from tfenv.network.settings import load_network_settings
from tfenv.request import Device

# These are the targets. Each is the most time that tfenv may take, as a multiple of the other's.
GPU_PIXI_LIMIT = 1.0
GPU_LINK_LIMIT = 1.05
CPU_PIXI_LIMIT = 0.6
UV_LIMIT = 1.05

_LINK_ALONE = "the link alone"
_CHUNK_BYTES = 2**20


def time_slow_gpu_install(workspace: Workspace, options: BenchOptions, table: ResultTable) -> None:
    """Time the conda back end with CUDA, beside pixi and beside the link's own time."""
    costs = _measure_beside_pixi(workspace, options, "gpu")
    case = f"{options.conda_tensorflow} with CUDA, conda, {options.megabits_per_second:g} Mbit/s"
    table.add_comparison(case, costs, peer="pixi", limit=GPU_PIXI_LIMIT)
    table.add_comparison(case, costs, peer=_LINK_ALONE, limit=GPU_LINK_LIMIT)


def time_slow_cpu_install(workspace: Workspace, options: BenchOptions, table: ResultTable) -> None:
    """Time the conda back end for the CPU. pixi installs the `tensorflow` wheel, as its users would."""
    costs = _measure_beside_pixi(workspace, options, "cpu")
    case = f"{options.conda_tensorflow} for the CPU, conda, {options.megabits_per_second:g} Mbit/s"
    table.add_comparison(case, costs, peer="pixi", limit=CPU_PIXI_LIMIT)
    table.add_comparison(case, costs, peer=_LINK_ALONE, limit=None)


def time_slow_pip_install(workspace: Workspace, options: BenchOptions, table: ResultTable) -> None:
    """Time the pip back end with the newest release, beside uv with its defaults."""
    lock_file, lock = workspace.create_lock(None, options.device, "pip")
    uv = Uv(lock, workspace)
    archives = _download(_list_urls(lock), workspace.clear_folder("served"))
    with serve_slowly(archives, options.megabits_per_second) as link:
        install = partial(uv.install_with_empty_cache, compile_bytecode=False, index=f"{link.address}/simple")
        costs = _measure_on_link(link, lock_file, lock, {"uv": install}, workspace, options)
    case = f"{lock.target.tensorflow}, pip, {options.megabits_per_second:g} Mbit/s"
    table.add_comparison(case, costs, peer="uv", limit=UV_LIMIT)
    table.add_comparison(case, costs, peer=_LINK_ALONE, limit=None)
    workspace.clear_folder("uv")
    workspace.clear_folder("served")


def _measure_beside_pixi(workspace: Workspace, options: BenchOptions, device: Device) -> dict[str, Cost]:
    lock_file, lock = workspace.create_lock(options.conda_tensorflow, device, "conda")
    tools_folder = install_conda_tools(lock, workspace.clear_folder("peers"))
    pixi = Pixi(tools_folder / "pixi", lock, workspace)
    urls = _list_urls(lock) + pixi.write_lock()
    archives = _download(urls, workspace.clear_folder("served"))
    with serve_slowly(archives, options.megabits_per_second) as link:
        install = partial(pixi.install_from_mirror, link.address)
        costs = _measure_on_link(link, lock_file, lock, {"pixi": install}, workspace, options)
    workspace.clear_folder("pixi")
    workspace.clear_folder("served")
    return costs


def _measure_on_link(
    link: SlowLink,
    lock_file: Path,
    lock: PlatformLock,
    peers: dict[str, Runner],
    workspace: Workspace,
    options: BenchOptions,
) -> dict[str, Cost]:
    """Return the cost of tfenv and of each peer, and the time that the link needs for tfenv's archives."""
    variables = {"PIP_INDEX_URL": f"{link.address}/simple", "CONDA_CHANNEL_ALIAS": link.address}
    create = partial(workspace.create_with_empty_cache, "--lock", lock_file, variables=variables)
    costs = measure_in_turns({"tfenv": create, **peers}, options.rounds)
    lock_bytes = sum(link.archives[package.filename].stat().st_size for package in lock.packages_to_fetch)
    costs[_LINK_ALONE] = Cost(lock_bytes / link.bytes_per_second, cpu_seconds=0, peak_bytes=0)
    return costs


def _list_urls(lock: PlatformLock) -> list[str]:
    return [package.url for package in lock.packages_to_fetch]


def _download(urls: Iterable[str], folder: Path) -> list[Path]:
    """Download the archives that the link is to serve, at full speed, and return their files."""
    settings = load_network_settings()
    urls_by_file = {folder / unquote(url.rpartition("/")[2]): url for url in urls}
    with settings.open_session() as session:
        for path, url in urls_by_file.items():
            with session.get(url, stream=True, timeout=settings.timeout) as response, path.open("wb") as file:
                response.raise_for_status()
                file.writelines(response.iter_content(_CHUNK_BYTES))
    return list(urls_by_file)
