"""Check that each package in matrices/import-names.toml really has the modules that the table says.

    python scripts/audit_import_names.py                      # every package, from the package index
    python scripts/audit_import_names.py pyyaml pillow        # only these
    python scripts/audit_import_names.py --offline FOLDER     # the wheels and installs below a folder

From the index it reads the list of files of one wheel by byte range, or a source archive if there is no
wheel. A module that the newest release has dropped is looked for in one release of each earlier series.
"""

import argparse
import csv
import io
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from audit_common import run_and_exit
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from tfenv.errors import TfenvError
from tfenv.matrix.import_names import load_import_names
from tfenv.matrix.package_index import PackageIndex
from tfenv.matrix.remote_file import RemoteFile
from tfenv.network.index_pages import IndexFile
from tfenv.network.settings import load_network_settings

_MAX_RELEASES = 8
_BLOCK_BYTES = 256 * 1024
_MODULE_SUFFIXES = (".py", ".pyx", ".so", ".pyd")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("packages", nargs="*")
    parser.add_argument("--offline", type=Path, action="append", metavar="FOLDER")
    arguments = parser.parse_args()

    expected: dict[str, set[str]] = defaultdict(set)
    for module, packages in load_import_names().items():
        for package in packages:
            expected[package].add(module)
    if unknown := set(arguments.packages) - set(expected):
        parser.error(f"the table has no package {', '.join(sorted(unknown))}")
    chosen = {package: expected[package] for package in arguments.packages or sorted(expected)}

    if arguments.offline:
        problems = _check_offline(chosen, arguments.offline)
    else:
        index = PackageIndex()
        problems = {package: _check_on_index(index, package, modules) for package, modules in chosen.items()}
    wrong = {package: problem for package, problem in problems.items() if problem}
    for package, problem in wrong.items():
        print(f"{package}: {problem}")
    print(f"Checked {len(problems)} of {len(expected)} packages. {len(wrong)} differ from the table.")
    return 1 if wrong else 0


def _check_offline(expected: Mapping[str, set[str]], folders: Iterable[Path]) -> dict[str, str]:
    paths: dict[str, list[str]] = defaultdict(list)
    for folder in folders:
        for record in folder.glob("**/*.dist-info/RECORD"):
            package = canonicalize_name(record.parent.name.partition("-")[0])
            if package in expected:
                rows = csv.reader(record.read_text(encoding="utf-8").splitlines())
                paths[package] += [row[0] for row in rows if row]
        for wheel in folder.glob("**/*.whl"):
            package = canonicalize_name(wheel.name.partition("-")[0])
            if package in expected:
                with zipfile.ZipFile(wheel) as archive:
                    paths[package] += archive.namelist()
    return {package: _describe(expected[package] - _list_modules(paths[package])) for package in paths}


def _check_on_index(index: PackageIndex, package: str, modules: set[str]) -> str:
    missing = set(modules)
    try:
        for file in _choose_files(index.list_files(package))[:_MAX_RELEASES]:
            missing -= _list_modules(_list_archive(file))
            if not missing:
                break
    except (TfenvError, OSError, ValueError, zipfile.BadZipFile, tarfile.TarError) as error:
        return f"cannot be read ({type(error).__name__})"  # its text could hold the index's credentials
    return _describe(missing)


def _choose_files(files: Iterable[IndexFile]) -> list[IndexFile]:
    """Return one file of each series, newest first. A wheel for Linux is best, and a source archive worst."""
    best: dict[tuple[int, ...], tuple[tuple[Version, bool, bool], IndexFile]] = {}
    for file in files:
        is_wheel = file.filename.endswith(".whl")
        try:
            version = (parse_wheel_filename if is_wheel else parse_sdist_filename)(file.filename)[1]
        except ValueError:
            continue
        rank = (version, is_wheel, "linux" in file.filename)
        series = version.release[:2]
        if series not in best or rank > best[series][0]:
            best[series] = (rank, file)
    return [best[series][1] for series in sorted(best, reverse=True)]


def _list_archive(file: IndexFile) -> list[str]:
    """Return the paths in a wheel or a source archive, as they would be installed."""
    with load_network_settings().open_session(retries=1) as session:
        if file.filename.endswith(".tar.gz"):
            response = session.get(file.url)
            response.raise_for_status()
            with tarfile.open(fileobj=io.BytesIO(response.content)) as source:
                paths = source.getnames()
        else:
            with zipfile.ZipFile(io.BufferedReader(RemoteFile(session, file.url), _BLOCK_BYTES)) as archive:
                paths = archive.namelist()
    if file.filename.endswith(".whl"):
        return paths
    return [tail for path in paths for tail in _possible_install_paths(path)]


def _possible_install_paths(source_path: str) -> Iterator[str]:
    """Yield a source file's path from the archive's folder, and from a folder in it such as `src`."""
    parts = source_path.split("/")
    yield "/".join(parts[1:])
    yield "/".join(parts[2:])


def _list_modules(paths: Iterable[str]) -> set[str]:
    modules = set()
    for path in paths:
        if not path.endswith(_MODULE_SUFFIXES):
            continue
        *folders, file_name = path.split("/")
        if folders and folders[0].endswith(".data"):
            folders = folders[2:]  # NAME.data/purelib/
        parts = [*folders, file_name.partition(".")[0]]
        modules |= {".".join(parts[:length]) for length in range(1, len(parts) + 1)}
    return modules


def _describe(missing: set[str]) -> str:
    return f"has no module {', '.join(sorted(missing))}" if missing else ""


if __name__ == "__main__":
    run_and_exit(main)
