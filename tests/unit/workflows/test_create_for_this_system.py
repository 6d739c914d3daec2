"""`create` chooses packages for this machine's glibc, and keeps what was made for an older one."""

import platform
import sys

import pytest

from tests.unit.workflows.toys import FLAGS, publish
from tfenv.lock.storage import read_lock
from tfenv.standalone import read_host

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="glibc is Linux's")


@pytest.fixture
def set_glibc(monkeypatch):
    return lambda version: monkeypatch.setattr(read_host, "_glibc_version", lambda: version)


def test_a_wheel_for_a_new_glibc_is_installed_and_its_lock_goes_where_it_runs(
    registry, create, cli, set_glibc
):
    tag = f"py3-none-manylinux_2_31_{platform.machine()}"
    registry.wheel("fast", "1.0", tag=tag, modules={"fast.py": "__version__ = '1.0'\n"})
    set_glibc("2.36")
    made = create(*FLAGS, "--with", "fast")
    assert made.version_of("fast") == "1.0"

    set_glibc("2.31")
    assert cli("create", "--lock", made.lockfile, "--name", "copy", "--dry-run").returncode == 0
    set_glibc("2.28")
    refused = cli("create", "--lock", made.lockfile, "--name", "copy", "--dry-run")
    assert "glibc 2.31 or newer, but this system has 2.28" in refused.stderr


def test_an_environment_for_an_older_glibc_is_kept(environment, create, cli, set_glibc):
    set_glibc("2.39")
    assert not create(*FLAGS, "--name", "toy").installed
    assert cli("create", *FLAGS, "--name", "toy", "--glibc", "2.17", "--no-verify").returncode == 2


def test_an_upgrade_keeps_the_glibc_of_the_environment(environment, registry, tfenv, set_glibc):
    set_glibc("2.39")
    before = read_lock(environment.lockfile).platforms[0].target.min_os
    publish(registry, "tensorflow", "2.21.0", "numpy>=2")
    tfenv("upgrade", "-n", "toy", "--tf", "2.21.0", "--no-verify")
    assert environment.version_of("tensorflow") == "2.21.0"
    assert read_lock(environment.lockfile).platforms[0].target.min_os == before
