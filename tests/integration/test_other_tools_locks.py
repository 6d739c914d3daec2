"""These tests start projects from locks that the real uv and conda-lock write."""

import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.unit.lock.conftest import no_settings, registry
from tests.unit.project.files import write, write_package
from tfenv.project.file import find_project

__all__ = ["no_settings", "registry"]


def test_a_pylock_from_uv(cli, registry, tmp_path, monkeypatch):
    write_package(tmp_path / "lib", "secret")
    lines = "tensorflow==2.8.4\npandas==1.5.0\nnumpy<2\n-e ./lib\n"
    command = [find_uv_bin(), "pip", "compile", "-", "--no-cache", "--no-config", "--python", sys.executable]
    command += ["--default-index", registry.index, "-o", "pylock.gpu.toml"]
    subprocess.run(command, input=lines, text=True, capture_output=True, check=True)
    registry.requests.clear()

    done = cli("init", "--from", ".", "--device", "cpu", "--platform", "linux-64")
    request = find_project(tmp_path).request
    assert (request.tensorflow, request.local_packages) == ("2.8.4", ())
    assert request.packages == ("certifi==2.0", "gast==2.0", "numpy==1.23.5", "pandas==1.5.0")
    assert "`tfenv add -e lib`" in done.stderr
    assert any("pandas" in address for address in registry.requests)
    assert not any("secret" in address for address in registry.requests)

    # To a user whose settings lack that index, all of its packages may be private.
    monkeypatch.delenv("PIP_INDEX_URL")
    done = cli("init", "--from", "pylock.gpu.toml", "--offline", "--force")
    assert find_project(tmp_path).request.packages == ()
    assert f"dropped pandas==1.5.0: it comes from {registry.url}" in done.stderr


def test_a_conda_lock_from_conda_lock(cli, registry, tmp_path, monkeypatch):
    micromamba = shutil.which("micromamba")
    if micromamba is None:
        pytest.skip("micromamba is not installed")
    registry.conda("tensorflow-cpu", "2.8.4", "tensorflow")
    registry.conda("tensorflow", "2.8.4", "python", "zlib")
    registry.conda("matplotlib-base", "3.5.3", "python", "zlib")
    registry.conda("zlib", "1.2")
    registry.conda("ffmpeg", "4.4", "zlib")
    source = tmp_path / "source" / "environment.yml"
    names = "[tensorflow-cpu, matplotlib-base, ffmpeg]"
    write(source, f"channels: ['{registry.channel}']\nplatforms: [linux-64]\ndependencies: {names}")
    no_renames = write(tmp_path / "source" / "names.json", "{}").as_uri()
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(tmp_path / "mamba"))
    command = [sys.executable, "-m", "conda_lock", "lock", "--conda", micromamba, "-f", source]
    subprocess.run([*command, "--pypi_to_conda_lookup_file", no_renames], capture_output=True, check=True)

    done = cli("init", "--from", ".", "--offline", "--platform", "linux-64")
    request = find_project(tmp_path).request
    assert (request.tensorflow, request.python, request.device) == ("2.8.4", "3.10", "cpu")
    assert request.packages == ("matplotlib==3.5.3",)
    assert request.conda_packages == ("ffmpeg==4.4",)
    assert "zlib" not in done.stderr
    assert "`tfenv lock --force`" in done.stderr
