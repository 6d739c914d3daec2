"""The Python of TensorFlow 1.x, 2.0 and 2.1, with a small package in TensorFlow's place."""

import pytest

BUILD_AND_TRY = """
import os, pathlib, subprocess, sys, tempfile
from packaging.version import Version
from tfenv.util.files import delete_tree
from tfenv.install.installer import install
from tfenv.lock.solve import solve
from tfenv.plan.model import Plan, Target
from tfenv.platforms import interpreter_in
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.wiring.wire import wire

target = Target(Version("1.15.5"), "six", Version("3.7"), "cpu", sys.argv[1], "win-64")
(locked,) = solve(Request(), [Plan(target, ("python 3.7.*",), ("six",))], Progress()).platforms
prefix = pathlib.Path(tempfile.mkdtemp())
(prefix / ".tfenv").mkdir()
install(locked, prefix, Progress())
wire(prefix, target)
for off in "10":
    variables = {**os.environ, "PATH": "", "TFENV_NO_WIRING": off}
    print(subprocess.call([interpreter_in(prefix), "-c", "import ssl, sqlite3"], env=variables))
delete_tree(prefix)
"""


@pytest.mark.extended
@pytest.mark.parametrize("backend", ["conda", "pip"])
def test_only_the_wiring_lets_python_3_7_find_its_own_dlls(windows, backend):
    done = windows.run(windows.python, "-c", BUILD_AND_TRY, backend)
    assert done.stdout.split() == ["1", "0"], done.stderr
