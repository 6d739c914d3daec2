"""A lock with a conda package, groups and a local folder installs with conda-lock, micromamba, uv and pip.

Python, pip and one small program come from conda-forge. The wheels are toys, on an index on this machine.
"""

import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.fake_registry import serving
from tests.unit.lock.stack import plan_for
from tfenv.lock.solve import solve
from tfenv.lock.storage import lock_name, write_lock
from tfenv.progress import Progress
from tfenv.project.local_packages import read_local_package
from tfenv.request import Group, Request
from tfenv.util.files import delete_tree

CONDA_PROGRAM = "tree"
WHEELS = {
    "tensorflow": [],
    "for-thesis": [],
    "for-dev": ["for-both"],
    "for-docs": ["for-both"],
    "for-both": [],
}
COMMON = {"tensorflow", "for-thesis"}  # the local package itself is left to tfenv
WITH_DEV = COMMON | {"for-dev", "for-both"}
WITH_DEV_AND_DOCS = WITH_DEV | {"for-docs"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A project's folder, with a lock in each format. Its index stays up while the peers install."""
    folder = tmp_path_factory.mktemp("project")
    pyproject = '[project]\nname = "thesis"\nversion = "1"\ndependencies = ["for-thesis"]\n'
    (folder / "pyproject.toml").write_text(pyproject)
    request = Request(
        "2.8",
        conda_packages=(CONDA_PROGRAM,),
        groups=(Group("dev", ("for-dev",)), Group("docs", ("for-docs",))),
        local_packages=(read_local_package(folder, folder),),
    )
    with serving() as registry:
        for name, requires in WHEELS.items():
            registry.wheel(name, "2.8.4", *requires)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PIP_CONFIG_FILE", os.devnull)
            patch.setenv("PIP_INDEX_URL", registry.index)
            for backend in ("conda", "pip"):
                conda_specs = ("python 3.10.*", "pip")
                plan = plan_for(backend=backend, conda_specs=conda_specs, requirements=("tensorflow==2.8.4",))
                lock = solve(request, [plan], Progress(), project_dir=folder)
                write_lock(lock, folder / lock_name(backend))
        yield folder
    delete_tree(folder)


@pytest.fixture(scope="module")
def run(project, tfenv_variables):
    """Run a peer. The peers share caches of their own, and see none of this machine's pip settings."""
    variables = {
        **tfenv_variables,
        "MAMBA_ROOT_PREFIX": str(project / "mamba"),
        "UV_CACHE_DIR": str(project / "uv"),
        "PIP_CACHE_DIR": str(project / "pip"),
        "PIP_CONFIG_FILE": os.devnull,
    }

    def run_peer(*argv):
        done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, env=variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run_peer


@pytest.fixture(scope="module")
def micromamba():
    return shutil.which("micromamba") or pytest.skip("micromamba is not installed")


@pytest.fixture(scope="module")
def plain_prefix(project, run, micromamba):
    """What micromamba installs unasked. Its Python and its recent pip serve the tests of pylock.toml too."""
    prefix = project / "plain"
    run(micromamba, "create", "--yes", "--prefix", prefix, "--file", project / "conda-lock.yml")
    return prefix


@pytest.fixture
def prefix(tmp_path):
    yield tmp_path / "env"
    delete_tree(tmp_path / "env")


def wheels_in(prefix):
    folders = prefix.glob("lib/python3.10/site-packages/*.dist-info")
    names = {folder.name.partition("-")[0].replace("_", "-") for folder in folders}
    return names & {*WHEELS, "thesis"}


def test_micromamba_installs_the_conda_package_and_no_group(plain_prefix, run):
    assert wheels_in(plain_prefix) == COMMON
    assert run(plain_prefix / "bin" / CONDA_PROGRAM, "--version").startswith(CONDA_PROGRAM)


def test_micromamba_installs_the_groups_that_are_asked_for(project, run, micromamba, prefix):
    categories = ["--category", "main", "--category", "dev", "--category", "docs"]
    run(micromamba, "create", "--yes", "--prefix", prefix, "--file", project / "conda-lock.yml", *categories)
    assert wheels_in(prefix) == WITH_DEV_AND_DOCS


@pytest.mark.parametrize(("flags", "expected"), [([], WITH_DEV), (["--extras", "docs"], WITH_DEV_AND_DOCS)])
def test_conda_lock_installs_dev_and_another_group_if_asked(
    flags, expected, project, run, micromamba, prefix
):
    command = [sys.executable, "-m", "conda_lock", "install", "--conda", micromamba, *flags]
    run(*command, "--prefix", prefix, project / "conda-lock.yml")
    assert wheels_in(prefix) == expected
    assert (prefix / "bin" / CONDA_PROGRAM).is_file()


@pytest.mark.parametrize(
    ("flags", "expected"), [([], WITH_DEV), (["--group", "dev", "--group", "docs"], WITH_DEV_AND_DOCS)]
)
def test_uv_installs_dev_and_another_group_if_asked(flags, expected, project, run, plain_prefix, prefix):
    run(plain_prefix / "bin/python", "-m", "venv", "--without-pip", prefix)
    python = prefix / "bin/python"
    run(find_uv_bin(), "pip", "install", "--python", python, "-r", project / "pylock.toml", *flags)
    assert wheels_in(prefix) == expected


def test_pip_installs_dev(project, run, plain_prefix, prefix):
    run(plain_prefix / "bin/python", "-m", "venv", "--without-pip", prefix)
    pip = [plain_prefix / "bin/python", "-m", "pip", "--python", prefix / "bin/python"]
    run(*pip, "install", "-r", project / "pylock.toml")
    assert wheels_in(prefix) == WITH_DEV
