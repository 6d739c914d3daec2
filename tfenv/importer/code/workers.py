"""This module shares the files of a large project among worker processes.

`multiprocessing` does not fit. On Windows it imports the caller's main script again, and that may be the
project's own code, which uses `tfenv.api`.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import tfenv
from tfenv.errors import TfenvError
from tfenv.importer.code.one_file import Job, scan_files
from tfenv.importer.code.uses import FileUses, ImportRow, NameRow
from tfenv.util.process import run_child
from tfenv.util.workers import StopSignal, run_in_threads

# With `-I -S`, the path holds only the standard library: not the working folder, and not PYTHONPATH.
_WORKER_PROGRAM = (
    "import sys; sys.path.append(sys.argv[1]);"
    "from tfenv.importer.code.one_file import serve_jobs; serve_jobs()"
)


def scan_in_workers(jobs: Sequence[Job], worker_count: int) -> list[FileUses]:
    """Read the files in several processes, and return the results in the order of the jobs."""
    shares = [jobs[first::worker_count] for first in range(worker_count)]
    results = run_in_threads(_scan_share, shares, threads=worker_count, stop=StopSignal())
    return [results[number % worker_count][number // worker_count] for number in range(len(jobs))]


def _scan_share(jobs: Sequence[Job]) -> list[FileUses]:
    folder_above_tfenv = Path(tfenv.__file__).parent.parent
    command = [sys.executable, "-I", "-S", "-c", _WORKER_PROGRAM, str(folder_above_tfenv)]
    try:
        child = run_child(command, input=json.dumps(jobs))
        if child.was_interrupted:
            raise KeyboardInterrupt
        results = json.loads(child.stdout)
    except (TfenvError, OSError, ValueError):
        # A machine may allow no more processes. The scan then only takes longer.
        return scan_files(jobs)
    return [
        FileUses(list(map(NameRow._make, names)), list(map(ImportRow._make, imports)), *rest)
        for names, imports, *rest in results
    ]
