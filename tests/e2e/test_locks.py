"""Real locks: installed by the tools that teams already use, made for other platforms, and tampered with."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomli
from packaging import tags
from packaging.pylock import Pylock
from packaging.utils import parse_wheel_filename
from uv import find_uv_bin

from tests.sim_gpu import driver_variables
from tfenv.install.layout import base_prefix
from tfenv.lock.storage import read_lock
from tfenv.util.files import delete_tree

CPU = ("--tf", "2.8", "--device", "cpu")
LIST_VERSIONS = """
import importlib.metadata as metadata, json, re
found = [[re.sub(r"[-_.]+", "-", one.name).lower(), one.version] for one in metadata.distributions()]
print(json.dumps(sorted(found)))
"""


def run(*argv, **options):
    done = subprocess.run([str(word) for word in argv], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def versions_in(prefix):
    conda = sorted(record.name for record in prefix.glob("conda-meta/*.json"))
    return conda, json.loads(run(prefix / "bin/python", "-I", "-c", LIST_VERSIONS))


@pytest.fixture
def theirs(tmp_path):
    yield tmp_path / "theirs"
    delete_tree(tmp_path / "theirs")


@pytest.fixture(scope="module")
def peer_variables(tmp_path_factory, tfenv_variables):
    """The peers share caches of their own, and see none of this machine's pip constraints."""
    caches = tmp_path_factory.mktemp("peers")
    yield {
        **tfenv_variables,
        "MAMBA_ROOT_PREFIX": str(caches / "mamba"),
        "UV_CACHE_DIR": str(caches / "uv"),
        "PIP_CACHE_DIR": str(caches / "pip"),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_COMPILE": "0",  # pip reads this as `--no-compile`
    }
    delete_tree(caches)


def install_conda_lock(peer, lockfile, prefix, variables):
    if not (micromamba := shutil.which("micromamba")):
        pytest.skip("micromamba is not installed")
    if peer == "micromamba":
        run(micromamba, "create", "--yes", "--prefix", prefix, "--file", lockfile, env=variables)
    else:
        command = [sys.executable, "-m", "conda_lock", "install", "--conda", micromamba]
        run(*command, "--prefix", prefix, lockfile, env=variables)


def install_pylock(peer, lockfile, prefix, ours, variables):
    """tfenv's own environment lends its base Python, and its pip, which is recent enough."""
    run(base_prefix(ours) / "bin/python", "-m", "venv", "--without-pip", prefix)
    python = prefix / "bin/python"
    if peer == "uv":
        run(find_uv_bin(), "pip", "install", "--python", python, "-r", lockfile, env=variables)
    else:
        pip = [ours / "bin/python", "-m", "pip", "--python", python]
        run(*pip, "install", "-r", lockfile, env=variables)


@pytest.mark.parametrize(
    "peer",
    ["uv", *(pytest.param(peer, marks=pytest.mark.extended) for peer in ("micromamba", "conda-lock", "pip"))],
)
def test_a_peer_installs_the_same_versions_and_they_train(peer, tfenv, create, theirs, peer_variables):
    if peer in ("uv", "pip"):
        ours = create(*CPU, "--backend", "pip")
        install_pylock(peer, ours / ".tfenv/pylock.toml", theirs, ours, peer_variables)
    else:
        ours = create(*CPU)
        install_conda_lock(peer, ours / ".tfenv/conda-lock.yml", theirs, peer_variables)
    assert versions_in(theirs) == versions_in(ours)
    verified = tfenv("verify", theirs, "--json")
    assert (verified.returncode, json.loads(verified.stdout)["verdict"]) == (0, "cpu-trained"), (
        verified.stdout
    )


@pytest.mark.extended
def test_repair_wires_a_gpu_lock_that_a_peer_installed(
    tfenv, create, theirs, peer_variables, tmp_path, sim_gpu
):
    assert tfenv("lock", "--tf", "2.8", "--format", "pip", cwd=tmp_path).returncode == 0
    ours = create(*CPU, "--backend", "pip")
    install_pylock("uv", tmp_path / "pylock.toml", theirs, ours, peer_variables)
    count = [
        theirs / "bin/python",
        "-c",
        "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))",
    ]
    driver = driver_variables(sim_gpu)
    assert run(*count, env=driver).strip() == "0"
    repaired = tfenv("repair", theirs, "--apply", "--no-verify")
    assert run(*count, env=driver).strip() == "1", repaired.stdout + repaired.stderr


def test_one_project_locks_for_three_platforms(tfenv, tmp_path):
    machines = {
        "linux-64": (
            "linux",
            "x86_64",
            ["manylinux2014_x86_64", "manylinux2010_x86_64", "manylinux1_x86_64"],
        ),
        "win-64": ("win32", "AMD64", ["win_amd64"]),
        "osx-arm64": ("darwin", "arm64", list(tags.mac_platforms((12, 0), "arm64"))),
    }
    settings = f'tf = "2.10"\nplatforms = {list(machines)}\nglibc = "2.17"\npackages = ["pandas"]\n'
    (tmp_path / "tfenv.toml").write_text(settings)
    done = tfenv("lock", "--format", "pip", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    first = (tmp_path / "pylock.toml").read_text()
    packages = Pylock.from_dict(tomli.loads(first)).packages
    for platform, (system, processor, platform_tags) in machines.items():
        fitting = {
            *tags.cpython_tags((3, 10), ["cp310"], platform_tags),
            *tags.compatible_tags((3, 10), "cp310", platform_tags),
        }
        machine = {"sys_platform": system, "platform_machine": processor}
        own = {one.name: one for one in packages if not one.marker or one.marker.evaluate(machine)}
        for package in own.values():
            assert parse_wheel_filename(package.wheels[0].filename)[3] & fitting, (platform, package.name)
        assert ("tensorflow-macos" in own) == (platform == "osx-arm64")
        assert any(name.startswith("nvidia-cudnn") for name in own) == (platform != "osx-arm64")
        assert own["pandas"].version.major >= 2  # from after this TensorFlow's day
        assert own["numpy"].version.major == 1
    assert tfenv("lock", "--check", cwd=tmp_path).returncode == 0
    (tmp_path / "pylock.toml").unlink()
    assert tfenv("lock", "--format", "pip", cwd=tmp_path, env={"TZ": "Asia/Tokyo"}).returncode == 0
    assert (tmp_path / "pylock.toml").read_text() == first


def changed_hash(text, lock):
    small = next(one for one in lock.platforms[0].packages if one.name == "six")
    return text.replace(small.sha256, "0" * 64)


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        pytest.param(changed_hash, "six", id="changed-hash"),
        pytest.param(
            lambda text, _: text.replace("linux-64", "win-64"), "not for linux-64", id="other-platform"
        ),
        pytest.param(lambda text, _: text[: text.rindex("- name:")], "cut off", id="cut-off"),
        pytest.param(lambda text, _: text.replace("format: '1'", "format: '3'"), "newer format", id="newer"),
    ],
)
def test_a_bad_lock_is_refused_and_leaves_no_environment(tamper, reason, tfenv, cpu_env, tmp_path):
    good, bad = Path(cpu_env, ".tfenv/conda-lock.yml"), tmp_path / "conda-lock.yml"
    bad.write_text(tamper(good.read_text(), read_lock(good)))
    refused = tfenv("create", "--lock", bad, "--prefix", tmp_path / "env", "--no-verify")
    assert refused.returncode in (1, 2)
    assert reason in refused.stderr.partition("error:")[2]
    assert not (tmp_path / "env").exists()
    assert str(tmp_path) not in tfenv("list", "--json").stdout
