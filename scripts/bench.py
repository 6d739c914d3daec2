"""Times tfenv beside pixi, micromamba with pip, and uv, and prints a Markdown table. See docs/speed.md."""

import argparse
import compileall
import itertools
import os
import select
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bench_measure import Command, Cost, Table, disk_blocks, in_turns, measure
from bench_peers import PEER_VARIABLES, install_conda, install_peers, pixi_manifest, wheel_pins
from time_probe import BARE_SCRIPT, WIRING_SCRIPT
from uv import find_uv_bin

from tfenv.lock.model import PlatformLock
from tfenv.lock.storage import for_platform, lock_name, read_lock
from tfenv.network.settings import load_sources
from tfenv.platforms import current_platform, site_packages_in
from tfenv.progress import format_size
from tfenv.request import Backend
from tfenv.store import Environment
from tfenv.util.files import delete_tree
from tfenv.util.workers import core_count

PARTS = ("conda", "start", "probe", "pip")
TFENV = Path(sys.executable).with_name("tfenv")
MEMORY_LIMIT = 500 * 10**6
WARM_RUNS, PROBE_RUNS, START_RUNS = 3, 3, 15


@dataclass
class Bench:
    root: Path
    options: argparse.Namespace
    table: Table = field(default_factory=Table)
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def emptied(self, name: str) -> Path:
        """Deleting and flushing come before the clock starts."""
        delete_tree(self.root / name)
        (self.root / name).mkdir(parents=True)
        os.sync()
        return self.root / name

    def tfenv(self, *words: str | Path, variables: Mapping[str, str] | None = None) -> Cost:
        folders = {
            "TFENV_HOME": self.root / "tfenv" / "home",
            "TFENV_CACHE_DIR": self.root / "tfenv" / "cache",
        }
        return measure([[TFENV, *words]], {**folders, **(variables or {})}, self.root)

    def create(self, *words: str | Path, variables: Mapping[str, str] | None = None) -> Cost:
        return self.tfenv(
            "create", *words, "--no-verify", "--name", f"e{next(self.numbers)}", variables=variables
        )

    def create_cold(self, *words: str | Path) -> Cost:
        self.forget_environments()
        self.emptied("tfenv")
        return self.create(*words)

    def environments(self) -> list[Path]:
        return sorted(self.root.glob("tfenv/home/envs/e*"), key=lambda path: int(path.name[1:]))

    def forget_environments(self) -> None:
        """By tfenv itself, which also takes them off conda's list."""
        for prefix in self.environments():
            self.tfenv("remove", prefix, "--yes")

    def locked(self, release: str, backend: Backend) -> tuple[Path, PlatformLock]:
        path = self.root / lock_name(backend)
        self.tfenv(
            "lock", "--tf", release, "--device", self.options.device, "--format", backend, "--output", path
        )
        return path, for_platform(read_lock(path), current_platform())

    def conda(self) -> None:
        release, rounds = self.options.conda_tf, self.options.rounds
        lockfile, locked = self.locked(release, "conda")
        peers = install_peers(locked, self.root / "peers")
        pins, manifest = wheel_pins(locked), pixi_manifest(locked)

        def pixi(*flags: str) -> Cost:
            project = self.root / "pixi" / f"p{next(self.numbers)}"
            project.mkdir()
            (project / "map.json").write_text("{}")
            (project / "pixi.toml").write_text(manifest)
            if flags:
                shutil.copy(next(self.root.glob("pixi/p*/pixi.lock")), project)
            variables = {**PEER_VARIABLES, "PIXI_CACHE_DIR": str(self.root / "pixi" / "cache")}
            return measure([[peers / "pixi", "install", *flags]], variables, project)

        def pixi_cold() -> Cost:
            self.emptied("pixi")
            return pixi()

        def micromamba() -> Cost:
            folder = self.emptied("micromamba")
            specs = [f"{package.name}=={package.version}" for package in locked.conda_packages]
            trust = ["--ssl-verify", str(bundle)] if (bundle := load_sources().ca_bundle()) else []
            create = ["create", "-y", "-p", str(folder / "env"), "-c", "conda-forge", *trust, *specs]
            commands: list[Command] = [
                [peers / "micromamba", *create],
                [folder / "env" / "bin" / "python", "-m", "pip", "install", "--no-deps", *pins],
            ]
            caches = {"CONDA_PKGS_DIRS": folder / "pkgs", "PIP_CACHE_DIR": folder / "pip"}
            unconstrained = {"PIP_CONSTRAINT": os.devnull}  # the machine's own might forbid these versions
            cost = measure(commands, {"MAMBA_ROOT_PREFIX": folder, **caches, **unconstrained}, folder)
            remove: Command = [peers / "micromamba", "env", "remove", "-y", "-p", folder / "env"]
            measure([remove], {"MAMBA_ROOT_PREFIX": folder}, folder)  # it is in conda's list
            delete_tree(folder)
            return cost

        def ours() -> Cost:
            return self.create_cold("--tf", release, "--device", self.options.device, "--backend", "conda")

        costs = in_turns({"tfenv": ours, "pixi": pixi_cold, "micromamba and pip": micromamba}, rounds)
        for peer in ("pixi", "micromamba and pip"):
            self.table.compare(f"{release}, conda, empty cache", costs, peer, 0.6)
        self.warm(f"{release}, conda", lockfile, {"pixi": lambda: pixi("--frozen")}, 3)
        self.emptied("pixi")

    def warm(self, case: str, lockfile: Path, peers: Mapping[str, Callable[[], Cost]], limit: float) -> None:
        os.sync()
        with socket.create_server(("127.0.0.1", 0)) as proxy:  # any request would come here
            address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
            watched = {**dict.fromkeys(("http_proxy", "https_proxy"), address), "no_proxy": ""}
            watched |= {name.upper(): value for name, value in watched.items()}
            ours = {"tfenv": lambda: self.create("--lock", lockfile, variables=watched)}
            costs = in_turns({**ours, **peers}, WARM_RUNS)
            asked = bool(select.select([proxy], [], [], 0)[0])
        for index, peer in enumerate(peers):
            self.table.compare(f"{case}, warm cache", costs, peer, None if index else limit)
        self.table.add(f"{case}, warm: requests", "", "", "", "some" if asked else "0", "0", not asked)
        first, second = map(disk_blocks, self.environments()[:2])
        added, whole = sum(size for inode, size in second.items() if inode not in first), sum(first.values())
        figures = (format_size(added), "the first", format_size(whole), f"{added / whole:.3f}")
        self.table.add(f"{case}: disk for a second environment", *figures, "0.1", added < whole / 10)

    def pip(self) -> None:
        release = self.options.pip_tf
        lockfile, locked = self.locked(release, "pip")
        python = install_conda(locked, self.root / "python") / "python"
        requirements = self.root / "requirements.txt"
        hashes = (f" --hash=sha256:{package.sha256}\n" for package in locked.python_packages)
        requirements.write_text("".join(map(str.__add__, wheel_pins(locked), hashes)))

        def uv(*flags: str, cold: bool = False) -> Cost:
            folder = self.emptied("uv") if cold else self.root / "uv"
            prefix = folder / f"e{next(self.numbers)}"
            commands: list[Command] = [
                [find_uv_bin(), "venv", "--python", python, prefix],
                [
                    find_uv_bin(),
                    "pip",
                    "install",
                    "--python",
                    prefix,
                    "--no-deps",
                    "-r",
                    requirements,
                    *flags,
                ],
            ]
            return measure(commands, {**PEER_VARIABLES, "UV_CACHE_DIR": folder / "cache"}, folder)

        cold = {
            "tfenv": lambda: self.create_cold("--lock", lockfile),
            "uv, with bytecode": lambda: uv("--compile-bytecode", cold=True),
            "uv, no bytecode": lambda: uv(cold=True),
        }
        costs = in_turns(cold, self.options.rounds)
        self.table.compare(f"{release}, pip, empty cache", costs, "uv, with bytecode", 1.1)
        self.table.compare(f"{release}, pip, empty cache", costs, "uv, no bytecode", None)
        warm = {"uv, with bytecode": lambda: uv("--compile-bytecode"), "uv, no bytecode": uv}
        self.warm(f"{release}, pip", lockfile, warm, 1.1)
        self.emptied("uv")

    def an_environment(self) -> Path:
        if not self.environments():
            self.create("--tf", self.options.conda_tf, "--device", self.options.device)
        return self.environments()[0]

    def start(self) -> None:
        name = self.an_environment().name
        runners = {
            "import typer": lambda: measure([[sys.executable, "-c", "import typer"]], {}, self.root),
            "--help": lambda: self.tfenv("--help"),
            "plan": lambda: self.tfenv("plan", "--tf", self.options.conda_tf),
            "list": lambda: self.tfenv("list"),
            "run": lambda: self.tfenv("run", "--name", name, "true"),
        }
        costs = in_turns(runners, START_RUNS)
        for command in list(runners)[1:]:
            self.table.compare(f"`tfenv {command}`", costs, "import typer", 2.5, ours=command)

    def probe(self) -> None:
        environment = Environment(self.an_environment())
        runners = {
            "tfenv": lambda: self.tfenv("verify", environment.prefix),
            "a bare script": lambda: measure([[environment.python, "-c", BARE_SCRIPT]], {}, self.root),
        }
        peak = self.table.peak_bytes
        self.table.compare("`tfenv verify`", in_turns(runners, PROBE_RUNS), "a bare script", 1.2)
        self.table.peak_bytes = peak  # that memory is TensorFlow's
        site = site_packages_in(environment.prefix, environment.target.python)
        command: Command = [environment.python, "-S", "-c", WIRING_SCRIPT, site]
        if environment.target.cuda:
            seconds = statistics.median(float(subprocess.check_output(command)) for _ in range(START_RUNS))
            self.table.add(
                "Wiring at start-up", "", "", "", f"{seconds * 1000:.2f} ms", "2 ms", seconds < 0.002
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--rounds", type=int, default=1, help="runs of each tool with an empty cache")
    parser.add_argument("--device", choices=("gpu", "cpu"), default="gpu", help="cpu makes a quick trial")
    parser.add_argument("--conda-tf", default="2.8", metavar="VERSION")
    parser.add_argument("--pip-tf", default="2.18", metavar="VERSION")
    parser.add_argument("--folder", type=Path, help="where to work; it needs 25 GB")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    # An installed tfenv has bytecode. A checkout has none under PYTHONDONTWRITEBYTECODE.
    compileall.compile_dir(Path(__file__).parent.parent / "tfenv", quiet=1)
    with tempfile.TemporaryDirectory(prefix="tfenv-bench-", dir=options.folder) as root:
        bench = Bench(Path(root).resolve(), options)
        try:
            for part in PARTS:
                if part in (options.parts or PARTS):
                    getattr(bench, part)()
        finally:
            bench.forget_environments()
    table = bench.table
    if peak := table.peak_bytes:
        table.add(
            "Peak memory, but for the probe", "", "", "", format_size(peak), "500 MB", peak < MEMORY_LIMIT
        )
    print(f"{current_platform()}, {core_count()} cores, {options.device}, {options.rounds} round(s)\n")
    print(table.render())
    return int(table.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
