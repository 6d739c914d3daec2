"""Time tfenv beside pixi, micromamba with pip, and uv, and print a Markdown table.

It exits with 1 if tfenv misses a target. docs/speed.md describes the method.
"""

import argparse
import compileall
import sys
import tempfile
from pathlib import Path

from bench_installs import time_conda_installs, time_pip_installs
from bench_slow_installs import time_slow_cpu_install, time_slow_gpu_install, time_slow_pip_install
from bench_table import ResultTable
from bench_usage import time_start_up, time_verify
from bench_workspace import BenchOptions, Workspace

from tfenv.platforms import current_platform
from tfenv.progress import format_size
from tfenv.util.workers import core_count

# They run in this order, so that `start` and `probe` can use an environment that `conda` has made.
PARTS = {
    "conda": time_conda_installs,
    "start": time_start_up,
    "probe": time_verify,
    "pip": time_pip_installs,
    "slow-gpu": time_slow_gpu_install,
    "slow-cpu": time_slow_cpu_install,
    "slow-pip": time_slow_pip_install,
}
MEMORY_LIMIT_BYTES = 500 * 10**6


def main() -> int:
    arguments = parse_arguments()
    options = BenchOptions(
        device=arguments.device,
        rounds=arguments.rounds,
        conda_tensorflow=arguments.conda_tf,
        pip_tensorflow=arguments.pip_tf,
        megabits_per_second=arguments.mbit,
    )
    # An installed tfenv has bytecode. A checkout has none under PYTHONDONTWRITEBYTECODE.
    compileall.compile_dir(Path(__file__).parent.parent / "tfenv", quiet=1)

    table = ResultTable()
    chosen_parts = arguments.parts or PARTS
    with tempfile.TemporaryDirectory(prefix="tfenv-bench-", dir=arguments.folder) as root:
        workspace = Workspace(Path(root).resolve())
        try:
            for name, time_part in PARTS.items():
                if name in chosen_parts:
                    time_part(workspace, options, table)
        finally:
            workspace.remove_environments()
    if table.peak_bytes:
        table.add_measurement(
            "Peak memory, but for the probe",
            result=format_size(table.peak_bytes),
            target="500 MB",
            met=table.peak_bytes < MEMORY_LIMIT_BYTES,
        )

    print(f"{current_platform()}, {core_count()} cores, {options.device}, {options.rounds} round(s)\n")
    print(table.render())
    return 1 if table.missed_a_target else 0


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--rounds", type=int, default=1, help="runs of each tool with an empty cache")
    parser.add_argument("--device", choices=("gpu", "cpu"), default="gpu", help="cpu makes a quick trial")
    parser.add_argument("--conda-tf", default="2.8", metavar="VERSION")
    parser.add_argument("--pip-tf", default="2.18", metavar="VERSION")
    parser.add_argument("--mbit", type=float, default=100, help="the slow link's speed, in Mbit/s")
    parser.add_argument("--folder", type=Path, help="where to work; it needs 25 GB")
    arguments = parser.parse_args()
    unknown_parts = set(arguments.parts) - set(PARTS)
    if unknown_parts:
        parser.error(f"no such part: {', '.join(sorted(unknown_parts))}")
    return arguments


if __name__ == "__main__":
    sys.exit(main())
