"""Real packages: no network, awkward disks, the pins, and every Python."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from packaging.version import Version

from tests.faulty_server import faulty_server
from tests.tiny_packages import conda_package, installed, lock_file, locked, noise, output_of, wheel
from tfenv.install.inventory import find_foreign_files, read_installed_versions
from tfenv.lock.solve import solve
from tfenv.lock.storage import read_lock
from tfenv.plan.model import Plan
from tfenv.platforms import interpreter_in, site_packages_in
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.util.files import delete_tree

CPU = ("--tf", "2.8", "--device", "cpu")


@pytest.fixture
def isolated(tfenv_variables, tmp_path):
    """Run a shell script with mounts of its own, and no network if asked. `$1` is the test's folder."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rmn", "true"]).returncode:
        pytest.skip("needs Linux's user namespaces")

    def run(script, *, network=True, **variables):
        shell = ["sh", "-ec", f'tfenv() {{ "$0" -m tfenv "$@"; }}; {script}', sys.executable, tmp_path]
        return subprocess.run(
            ["unshare", "-rm" if network else "-rmn", *shell],
            env={**tfenv_variables, **{name: str(value) for name, value in variables.items()}},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def server():
    with faulty_server() as running:
        yield running


@pytest.fixture
def tiny_lock(server, tmp_path):
    module = wheel(server, "tool", {"tool/data": noise(3 * 2**20)})
    return lock_file(tmp_path, locked(module, conda_package(server, "lib", {"share/lib.txt": "text"})))


def test_with_no_network_a_fetched_lock_installs_and_a_missing_package_is_named(
    tfenv, isolated, cpu_env, tmp_path
):
    lock = cpu_env / ".tfenv" / "conda-lock.yml"
    assert tfenv("cache", "fetch", lock).returncode == 0
    script = 'tfenv create --lock "$LOCK" --offline --no-verify --prefix "$1/$NAME"'
    done = isolated(script, network=False, LOCK=lock, NAME="env")
    assert done.returncode == 0, done.stderr
    assert output_of(tmp_path / "env", "import tensorflow as tf; print(int(tf.add(1, 2)))") == "3"
    refused = isolated(script, network=False, LOCK=lock, NAME="none", TFENV_CACHE_DIR=tmp_path / "empty")
    assert refused.returncode == 1
    assert "keras 2.8.0 (keras-2.8.0-" in refused.stderr
    assert not (tmp_path / "none").exists()


def test_a_request_that_was_solved_before_needs_no_network(isolated, cpu_env):
    done = isolated(f'tfenv create {" ".join(CPU)} --offline --no-verify --prefix "$1/env"', network=False)
    assert done.returncode == 0, done.stderr


def test_a_later_pip_install_obeys_the_pins(create):
    prefix = create(*CPU)
    assert find_foreign_files(prefix) == []
    before = read_installed_versions(prefix)
    pip = [interpreter_in(prefix), "-m", "pip"]
    refused = subprocess.run([*pip, "install", "numpy>=2"], capture_output=True, text=True)
    assert "(constraint) numpy" in refused.stdout + refused.stderr
    assert read_installed_versions(prefix) == before
    frozen = subprocess.check_output([*pip, "freeze"], text=True).splitlines()
    assert "keras==2.8.0" in frozen
    subprocess.run([*pip, "uninstall", "--yes", "markdown"], check=True, capture_output=True)
    assert not [
        *site_packages_in(prefix, Version("3.10")).glob("[Mm]arkdown[-/]*"),
        *prefix.glob("bin/markdown*"),
    ]


@pytest.mark.extended
def test_pip_takes_the_small_wheel_for_tensorflow(create):
    prefix = create(*CPU)
    pip = [interpreter_in(prefix), "-m", "pip"]
    subprocess.run([*pip, "install", "tensorflow-text==2.8.2"], check=True)
    subprocess.run([*pip, "check"], check=True)
    code = "import tensorflow as tf, tensorflow_text; print(tf.test.is_built_with_cuda())"
    assert output_of(prefix, code) == "False"

    subprocess.run([*pip, "uninstall", "--yes", "tensorflow"], check=True)
    site_packages = site_packages_in(prefix, Version("3.10"))
    assert not [*site_packages.glob("tensorflow"), *site_packages.glob("tensorflow-[0-9]*")]


@pytest.mark.extended
def test_addons_beside_the_small_wheel_is_reported_and_the_fix_works(tfenv, create):
    prefix = create(*CPU)
    addons = ("tensorflow-addons==0.16.1", "typeguard<3")
    subprocess.run([interpreter_in(prefix), "-m", "pip", "install", *addons], check=True)
    assert "`tfenv add tensorflow-addons`" in tfenv("verify", prefix, "--json").stdout

    added = tfenv("add", "--name", prefix, "tensorflow-addons")
    assert added.returncode == 0, added.stderr
    code = "import tensorflow_addons as tfa; print(tfa.image.connected_components([[1]]).numpy())"
    assert output_of(prefix, code) == "[[1]]"


def test_a_second_environment_adds_little_and_compiles_nothing(cpu_env, create):
    second = create(*CPU)
    files = [path.lstat() for path in second.rglob("*")]
    first = {path.lstat().st_ino for path in cpu_env.rglob("*")}
    own_bytes = sum(one.st_size for one in files if one.st_ino not in first)
    assert own_bytes < sum(one.st_size for one in files) / 3  # the large binaries are shared
    before = set(second.rglob("*.pyc"))
    output_of(second, "import keras.engine.training")
    assert len(set(second.rglob("*.pyc")) - before) < 5


def test_too_little_disk_is_refused_before_the_download(isolated, server, tiny_lock):
    done = isolated(
        """mkdir small; mount -t tmpfs -o size=4m none small
        tfenv create --lock "$LOCK" --no-verify --prefix env""",
        LOCK=tiny_lock,
        TFENV_CACHE_DIR="small",
    )
    assert (done.returncode, server.requests) == (1, [])
    assert "Too little disk space" in done.stderr


def test_a_disk_that_fills_leaves_nothing_and_the_same_command_finishes_later(isolated, server, tmp_path):
    unsized = replace(wheel(server, "tool", {"tool/data": noise(3 * 2**20)}), size=None)
    done = isolated(
        """mkdir small; mount -t tmpfs -o size=4m none small
        if tfenv create --lock "$LOCK" --no-verify --prefix env || test -e env; then exit 9; fi
        mount -o remount,size=40m small; tfenv create --lock "$LOCK" --no-verify --prefix env""",
        LOCK=lock_file(tmp_path, locked(unsized)),
        TFENV_CACHE_DIR="small",
    )
    assert done.returncode == 0, done.stderr
    assert "error: No space left on device: " in done.stderr
    assert len(server.requests) == 1


def test_a_read_only_cache_on_another_file_system_serves_what_it_holds(isolated, tiny_lock, tmp_path):
    done = isolated(
        """mkdir other; mount -t tmpfs none other
        tfenv create --lock "$LOCK" --no-verify --prefix first
        mount -o remount,ro other
        tfenv create --lock "$LOCK" --no-verify --prefix second --offline""",
        LOCK=tiny_lock,
        TFENV_CACHE_DIR="other",
    )
    assert done.returncode == 0, done.stderr
    assert output_of(tmp_path / "second", "import tool; print(tool.NAME)") == "tool"  # the mount is gone
    assert (tmp_path / "second" / ".tfenv" / "python" / "share" / "lib.txt").read_text() == "text"


@pytest.mark.parametrize(("prefix", "cache"), [("fixed/env", "cache"), ("env", "fixed")])
def test_a_read_only_folder_is_named(isolated, tiny_lock, tmp_path, prefix, cache):
    done = isolated(
        f'mkdir fixed; mount -t tmpfs -o ro none fixed; tfenv create --lock "$LOCK" --prefix {prefix} --json',
        LOCK=tiny_lock,
        TFENV_CACHE_DIR=cache,
    )
    error = json.loads(done.stdout)["error"]
    assert re.search("Read-only file system|cannot write", error["message"])
    assert str(tmp_path / "fixed") in error["message"]
    assert not (tmp_path / prefix).exists()


def test_several_runs_share_one_empty_cache(tfenv_variables, server, tiny_lock, tmp_path):
    variables = {**tfenv_variables, "TFENV_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "tfenv", "create", "--lock", tiny_lock, "--no-verify", "--prefix"]
    runs = [subprocess.Popen([*command, tmp_path / f"env{number}"], env=variables) for number in range(4)]
    assert [run.wait() for run in runs] == [0] * 4
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "python",
    ["3.6", *(pytest.param(f"3.{minor}", marks=pytest.mark.extended) for minor in range(7, 15))],
)
def test_a_virtual_environment_stands_alone_on_each_python(cpu_env, tmp_path, python):
    """termcolor 1.1.0 has no wheel, so this also builds one with that Python."""
    model = read_lock(cpu_env / ".tfenv" / "conda-lock.yml").platforms[0].target
    target = replace(model, python=Version(python), backend="pip")
    plan = Plan(target, (f"python {python}.*",), ("pip", "termcolor==1.1.0"))
    prefix = installed(solve(Request(), (plan,), Progress()).platforms[0], tmp_path / "an env")
    assert output_of(prefix, "import os, ssl; print(os.__file__)").startswith(str(prefix))
    (compiled,) = prefix.glob("lib/python*/site-packages/__pycache__/termcolor.*.pyc")
    assert output_of(prefix, "import termcolor; print(termcolor.__cached__)") == str(compiled)
    assert compiled.stat().st_nlink > 1  # Python took it as valid, and wrote no other
    pip = interpreter_in(prefix).with_name("pip")
    assert subprocess.check_output([pip, "freeze"], text=True).split() == ["termcolor==1.1.0"]
    assert find_foreign_files(prefix) == []
    delete_tree(prefix)
