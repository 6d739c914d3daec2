"""This script measures which releases have each name, and writes the tables in `matrices/names/`.

With no argument it installs only the releases that the tables lack. It needs Linux and micromamba. Each
environment is deleted once it is measured. Its dump stays in the work folder, and is not measured again.
"""

import argparse
import gzip
import json
import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from audit_common import run_and_exit
from names_installs import Install, add_packages, create_environment, list_installs
from names_pack import Nodes, pack, unpack
from packaging.version import Version

from tfenv.errors import TfenvError
from tfenv.matrix import load_matrix
from tfenv.matrix.names import LIBRARIES, table_name
from tfenv.matrix.names_graph import NameGraph, read_graph

ROOT = Path(__file__).resolve().parent.parent
TOP_MODULES = {library: top_module for top_module, library in LIBRARIES.items()}


def main() -> int:
    """Measure the chosen installs, and write every table."""
    installs = list_installs(load_matrix())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("installs", nargs="*", help="measure these, as in tensorflow-2.10 or numpy-1.24.4")
    parser.add_argument("--all", action="store_true", help="measure every release")
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "names", help="the work folder")
    options = parser.parse_args()
    unknown = set(options.installs) - {install.name for install in installs}
    if unknown:
        parser.error(f"there is no install named {', '.join(sorted(unknown))}")
    work = options.work.resolve()

    for install in installs:
        is_chosen = options.all or install.name in options.installs or not is_in_tables(install)
        if is_chosen and not (work / "dumps" / install.name).exists():
            print(f"Measuring {install.name}", flush=True)
            prefix = work / "envs" / install.name
            measure(install, create_environment(install, prefix, work), work)
            shutil.rmtree(prefix)
    for library in TOP_MODULES:
        write_table(library, work)
    return 0


def is_in_tables(install: Install) -> bool:
    """Tell whether the tables have everything that this install measures."""
    wanted = [(install.library, install.release), *(("keras", keras) for keras in install.keras_releases)]
    return all((table := read_table(library)) and release in table.releases for library, release in wanted)


def measure(install: Install, python: Path, work: Path) -> None:
    """Dump the names in an install's environment. Its own dump comes last, and so marks it as finished."""
    libraries = [install.library, "keras"] if install.brings_keras else [install.library]
    releases = find_releases(install.library, work)
    older = [release for release in releases if Version(release) < Version(install.release)]
    earlier = releases[max(older, key=Version)]() if older else {}
    folder = dump(python, libraries, work / "unfinished" / install.name, earlier)
    (work / "dumps").mkdir(exist_ok=True)
    for keras in install.keras_releases:
        add_packages(python, [f"keras=={keras}", *install.limits], work)
        keras_folder = dump(python, ["keras"], work / "unfinished" / f"keras-{keras}", {})
        shutil.copytree(keras_folder, work / "dumps" / keras_folder.name, dirs_exist_ok=True)
    folder.rename(work / "dumps" / install.name)


def dump(python: Path, libraries: list[str], folder: Path, earlier: Nodes) -> Path:
    """Run `names_dump.py` with this Python, and return the folder that it wrote to."""
    folder.mkdir(parents=True, exist_ok=True)
    command: list[Path | str] = [python, Path(__file__).with_name("names_dump.py"), folder]
    command += [TOP_MODULES[library] for library in libraries]
    # The user's own settings, such as ~/.keras/keras.json, must not change what is measured.
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    log_path = folder / "log.txt"
    with log_path.open("w") as log:
        child = subprocess.run(
            command, input=json.dumps(earlier).encode(), stdout=log, stderr=log, env=variables, cwd=folder
        )
    if child.returncode != 0:
        raise TfenvError(f"Measuring {folder.name} failed", hint=f"Read {log_path}.")
    return folder


def find_releases(library: str, work: Path) -> dict[str, Callable[[], Nodes]]:
    """Return a function that loads each known release. A dump replaces what the table has for its release."""
    releases: dict[str, Callable[[], Nodes]] = {}
    if table := read_table(library):
        releases = {release: partial(unpack, table, release) for release in table.releases}
    for path in sorted(work.glob(f"dumps/*/{TOP_MODULES[library]}.json.gz")):
        installed, _, release = path.parent.name.partition("-")
        if installed != library:  # it is the Keras that a TensorFlow comes with
            release = read_dump(path, "version")
        releases[release] = partial(read_dump, path, "nodes")
    return releases


def write_table(library: str, work: Path) -> None:
    """Add the dumps in the work folder to a library's table."""
    if not any(work.glob(f"dumps/*/{TOP_MODULES[library]}.json.gz")):
        return
    table = read_table(library)
    comes_with = dict(table.comes_with) if table else {}
    if library == "keras":
        for path in work.glob("dumps/tensorflow-*/keras.json.gz"):
            comes_with[path.parent.name.removeprefix("tensorflow-")] = read_dump(path, "version")
    releases = find_releases(library, work)
    content = pack(releases, comes_with)
    path = ROOT / table_name(library)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    print(f"Wrote {table_name(library)}: {len(releases)} releases in {len(content) // 1000} kB")


def read_table(library: str) -> NameGraph | None:
    """Return the table that the repository has now, or None if it has none."""
    path = ROOT / table_name(library)
    return read_graph(path) if path.exists() else None


def read_dump(path: Path, key: str) -> Any:
    """Return the `version` or the `nodes` of a dump."""
    return json.loads(gzip.decompress(path.read_bytes()))[key]


if __name__ == "__main__":
    run_and_exit(main)
