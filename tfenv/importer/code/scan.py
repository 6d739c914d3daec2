"""This module scans all the code of a project, and puts together what its files use."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.code.aliases import is_tracked
from tfenv.importer.code.magics import find_written_file
from tfenv.importer.code.model import CodeScan, ImportUse, NameUse, UnparsedFile
from tfenv.importer.code.one_file import MAX_FILE_BYTES, Job, passed_over, scan_files
from tfenv.importer.code.own_modules import OwnModules
from tfenv.importer.code.uses import FileUses
from tfenv.importer.code.workers import scan_in_workers
from tfenv.importer.notebooks import MAX_NOTEBOOK_BYTES, read_notebook
from tfenv.importer.place import Place
from tfenv.importer.project_files import CODE_SUFFIXES, ProjectFiles
from tfenv.matrix.import_names import is_standard_module
from tfenv.progress import format_size
from tfenv.util.workers import core_count

# With more code than this, only the outline of each file is parsed.
MAX_BYTES_PARSED_WHOLE = 10 * 10**6

_BYTES_PER_WORKER = 500_000  # less is read sooner than a process starts
_MAX_WORKERS = 8
# What builds the package or its documentation is not needed to run its code.
_BUILD_SCRIPT = re.compile(r"(.*/)?setup\.py|(.*/)?(docs?|documentation|sphinx)/(.*/)?conf\.py")


def scan_code(files: ProjectFiles, *, max_bytes_parsed_whole: int = MAX_BYTES_PARSED_WHOLE) -> CodeScan:
    """Find the names and the outside modules that a project's code uses. None of it is run."""
    paths = [path for path in files.paths if path.endswith(CODE_SUFFIXES)]
    jobs, unreadable = _make_jobs(files.root, paths)
    results = unreadable | _run_jobs(jobs, max_bytes_parsed_whole)
    own_modules = OwnModules(
        [*files.paths, *_list_written_files(jobs), *_list_neighbours(files, results)],
        path_words=(word for uses in results.values() for word in uses.path_words),
    )
    # A root that is itself a package is imported by the name of its folder.
    root_names = {files.root.resolve().name} if "__init__.py" in files.paths else set()
    patched_names = {name for uses in results.values() for name in uses.patched_names}

    names: list[NameUse] = []
    imports: list[ImportUse] = []
    for path in paths:
        outside = list(_list_outside_imports(path, results[path], own_modules, root_names))
        if not _BUILD_SCRIPT.fullmatch(path):
            imports += outside
        names += _list_names(path, results[path], outside, patched_names)
    return CodeScan(
        names=tuple(names),
        imports=tuple(imports),
        import_roots=own_modules.list_roots(),
        own_modules=own_modules.list_names(),
        unparsed=tuple(UnparsedFile(path, results[path].problem) for path in paths if results[path].problem),
        file_count=len(paths),
    )


def _make_jobs(root: Path, paths: Iterable[str]) -> tuple[dict[str, Job], dict[str, FileUses]]:
    """Return a job for each file that can be read, and the result for each notebook that cannot."""
    jobs = {}
    unreadable = {}
    for path in paths:
        if not path.endswith(".ipynb"):
            jobs[path] = Job(os.path.join(root, path), cells=None)  # noqa: PTH118 - Path is slower
            continue
        file = root / path
        try:
            # Notebooks are opened in this process, where the other readers of evidence share the result.
            jobs[path] = Job(str(file), cells=[cell.source for cell in read_notebook(file).cells])
        except BadRequest:
            reason = "it is not a valid notebook"
            if _file_size(str(file)) > MAX_NOTEBOOK_BYTES:
                reason = f"it is larger than {format_size(MAX_NOTEBOOK_BYTES)}"
            unreadable[path] = passed_over(reason)
    return jobs, unreadable


def _run_jobs(jobs: Mapping[str, Job], max_bytes_parsed_whole: int) -> dict[str, FileUses]:
    sizes = [_file_size(job.path) if job.cells is None else sum(map(len, job.cells)) for job in jobs.values()]
    total_size = sum(size for size in sizes if size <= MAX_FILE_BYTES)
    queue = [job._replace(use_outline=total_size > max_bytes_parsed_whole) for job in jobs.values()]
    worker_count = min(core_count(), _MAX_WORKERS, total_size // _BYTES_PER_WORKER)
    results = scan_in_workers(queue, worker_count) if worker_count > 1 else scan_files(queue)
    return dict(zip(jobs, results, strict=True))


def _file_size(path: str) -> int:
    try:
        return os.path.getsize(path)  # noqa: PTH202 - Path is several times slower
    except OSError:
        return 0


def _list_written_files(jobs: Mapping[str, Job]) -> Iterator[str]:
    """Yield the files that notebooks write with `%%writefile`, and may then import."""
    for path, job in jobs.items():
        folder, slash, _name = path.rpartition("/")
        for cell in job.cells or ():
            if written := find_written_file(cell):
                yield folder + slash + written


def _list_neighbours(files: ProjectFiles, results: Mapping[str, FileUses]) -> Iterator[str]:
    """Yield the modules beside a file that was given alone, if it imports them. They are not read."""
    if len(files.paths) != 1:
        return
    names = {row.module.partition(".")[0] for uses in results.values() for row in uses.imports}
    for name in names:
        if os.path.lexists(files.root / f"{name}.py"):
            yield f"{name}.py"
        folder = files.root / name
        if os.path.isdir(folder) and not folder.is_symlink():  # noqa: PTH112 - Path raises on a long name
            yield from (f"{name}/{module.name}" for module in folder.glob("*.py"))


def _list_outside_imports(
    path: str, uses: FileUses, own_modules: OwnModules, root_names: set[str]
) -> Iterator[ImportUse]:
    for row in uses.imports:
        if is_standard_module(row.module) or own_modules.claim(row.module, path):
            continue
        if row.module.partition(".")[0] in root_names and not is_tracked(row.module):
            continue
        yield ImportUse(
            row.module, Place(path, row.line, row.cell), row.is_optional, tuple(row.members), row.is_guarded
        )


def _list_names(
    path: str, uses: FileUses, outside: Iterable[ImportUse], patched_names: set[str]
) -> Iterator[NameUse]:
    # A project may carry its own copy of Keras, whose names say nothing about any release.
    packages = {use.module.partition(".")[0] for use in outside}
    patched_prefixes = tuple(f"{name}." for name in patched_names)
    seen = set()
    for cell, line, name, keyword, is_in_guard, is_candidate in uses.names:
        # A name that the project sets itself, as in `tf.gfile = tf.io.gfile`, exists in every release.
        is_guarded = is_in_guard or f"{name}.".startswith(patched_prefixes)
        key = (name, keyword, is_guarded)
        if key not in seen and name.partition(".")[0] in packages:
            seen.add(key)
            yield NameUse(name, keyword, Place(path, line, cell), is_guarded, is_candidate)
