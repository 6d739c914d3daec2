"""Time `tfenv plan --from` on a large project, and the scan of its code alone.

    python scripts/bench_scan.py FOLDER...           # 5,000 files drawn from the real code in these folders
    python scripts/bench_scan.py --check FOLDER...   # also compare the outlines with a parse of whole files

With no folder it draws from the packages that are installed beside tfenv. It exits 1 if the plan misses its
target, or if the outlines give other names or imports.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from tfenv.importer.code.scan import scan_code
from tfenv.importer.project_files import ProjectFiles, list_project_files
from tfenv.util.workers import core_count

_TARGET_SECONDS = 10
_FILES_PER_FOLDER = 25
_SHOWN_DIFFERENCES = 20


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, default=[Path(sysconfig.get_path("purelib"))])
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    sources = sorted(path for folder in arguments.folders for path in folder.rglob("*.py") if path.is_file())
    if not sources:
        parser.error("the folders have no Python file")

    with tempfile.TemporaryDirectory() as project:
        size = _fill_project(Path(project), sources, arguments.files)
        start, cpu_start = time.perf_counter(), _cpu_seconds()
        files = list_project_files(Path(project))
        scan = scan_code(files)
        seconds, cpu_seconds = time.perf_counter() - start, _cpu_seconds() - cpu_start
        print(f"{scan.file_count} files, {size / 10**6:.0f} MB, {core_count()} cores")
        print(f"{len(scan.names)} names, {len(scan.imports)} imports, {len(scan.unparsed)} files passed over")
        print(f"The scan takes {seconds:.1f} s ({cpu_seconds:.1f} s of CPU time)")
        plan_seconds = _time_plan(project)
        print(f"The whole plan takes {plan_seconds:.1f} s; the target is {_TARGET_SECONDS} s")
        agrees = not arguments.check or _outlines_agree_with_whole_parse(files)
    return 0 if agrees and plan_seconds <= _TARGET_SECONDS else 1


def _time_plan(project: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "tfenv", "plan", "--from", project, "--device", "cpu"]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def _fill_project(project: Path, sources: list[Path], count: int) -> int:
    """Copy files into the project, each more than once if there are too few. Return their size."""
    shuffled = random.Random(0).sample(sources, len(sources))
    (project / "requirements.txt").write_text("tensorflow\n", encoding="utf-8")
    size = 0
    for number, source in enumerate(islice(cycle(shuffled), count)):
        folder = project / f"part_{number // _FILES_PER_FOLDER}"
        folder.mkdir(exist_ok=True)
        shutil.copyfile(source, folder / f"{source.stem}_{number}.py")
        size += source.stat().st_size
    return size


def _outlines_agree_with_whole_parse(files: ProjectFiles) -> bool:
    scan = scan_code(files, max_bytes_parsed_whole=0)
    cpu_start = _cpu_seconds()
    whole = scan_code(files, max_bytes_parsed_whole=sys.maxsize)
    print(f"A parse of whole files takes {_cpu_seconds() - cpu_start:.1f} s of CPU time")
    found = {*scan.names, *scan.imports, *scan.unparsed}
    differences = found ^ {*whole.names, *whole.imports, *whole.unparsed}
    for difference in sorted(differences, key=repr)[:_SHOWN_DIFFERENCES]:
        print("only in outlines:" if difference in found else "only in whole files:", difference)
    print(f"{len(differences)} results differ")
    return not differences


def _cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


if __name__ == "__main__":
    sys.exit(main())
