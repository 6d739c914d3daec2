"""conda-lock takes about a second to import, so only writing a `conda-lock.yml` may import it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faulty_server import faulty_server
from tests.tiny_packages import conda_package, lock_file, locked, wheel
from tests.unit.lock.sample import SAMPLES
from tfenv.platforms import interpreter_in

CHECKOUT = Path(__file__).parents[3]

PROGRAM = """
import json, os, sys
from pathlib import Path
from tfenv.cli import run_cli
from tfenv.lock.formats.conda_import import preload_conda_writer
from tfenv.lock.storage import read_lock, read_lock_for_request, render_lock, write_lock
path = Path(sys.argv[1])
{statements}
print()
print(json.dumps({{"imported": "conda_lock" in sys.modules, "conda_root": os.environ.get("CONDA_ROOT")}}))
"""


def state_after(statements, path):
    """Run the statements in a new interpreter, with `path` set, and report what they left behind."""
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM.format(statements=statements), path],
        env={**os.environ, "PYTHONPATH": str(CHECKOUT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_reading_a_lock_or_leaving_it_unchanged_does_not_import_conda_lock(tmp_path):
    path = tmp_path / "conda-lock.yml"
    path.write_bytes(SAMPLES["conda"].read_bytes())
    statements = "lock = read_lock(path); read_lock_for_request(path, lock.request); write_lock(lock, path)"
    assert not state_after(statements, path)["imported"]


def test_writing_a_pylock_does_not_import_conda_lock():
    assert not state_after("render_lock(read_lock(path))", SAMPLES["pip"])["imported"]


@pytest.mark.parametrize("statements", ["render_lock(read_lock(path))", "with preload_conda_writer(): pass"])
def test_importing_conda_lock_leaves_no_variable_for_the_users_programs(statements):
    assert state_after(statements, SAMPLES["conda"]) == {"imported": True, "conda_root": None}


@pytest.mark.skipif(os.name == "nt", reason="the stand-in Python is a symbolic link")
def test_creating_from_a_lock_and_verifying_do_not_import_conda_lock(tmp_path):
    with faulty_server() as server:
        packages = conda_package(server, "lib", {"share/lib.txt": "text"}), wheel(server, "tool")
        path = lock_file(tmp_path, locked(*packages, backend="conda"))
        create = 'assert run_cli(["create", "--lock", str(path), "--prefix", "env", "--no-verify"]) == 0'
        assert not state_after(create, path)["imported"]

    python = interpreter_in(tmp_path / "env")
    python.parent.mkdir(exist_ok=True)
    python.symlink_to(sys.executable)
    # It fails, as there is no TensorFlow, but only after it has read the lock.
    verify = 'run_cli(["verify", "./env"]); assert "tfenv.lock.formats.conda_reader" in sys.modules'
    assert not state_after(verify, path)["imported"]
