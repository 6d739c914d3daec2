"""pip, uv and micromamba read what `export` writes."""

import json
import shutil
import subprocess
import sys

import pytest

from tfenv.lock.storage import read_lock

needs_micromamba = pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")


@pytest.fixture
def export(tfenv, cpu_env, tmp_path):
    def write(file):
        done = tfenv("export", cpu_env, "--output", tmp_path / file)
        assert done.returncode == 0, done.stderr
        return tmp_path / file

    return write


@pytest.fixture
def locked(cpu_env):
    return read_lock(cpu_env / ".tfenv" / "conda-lock.yml").platforms[0]


def run(*argv):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_uv_and_pip_take_the_requirements_and_check_their_hashes(export, cpu_env, locked, tmp_path):
    file, python = export("requirements.txt"), cpu_env / "bin" / "python"
    options = ("--dry-run", "--no-deps", "--require-hashes", "-r", file)
    uv = (sys.executable, "-m", "uv", "pip", "install", "--no-config", "--cache-dir", tmp_path / "cache")
    planned = run(*uv, "--python", python, "--target", tmp_path / "target", *options).stderr
    assert all(f"+ {package.name}=={package.version}" in planned for package in locked.python_packages)
    assert run(python, "-m", "pip", "install", *options).stdout.count("already satisfied") == len(
        locked.python_packages
    )

    # Only a download shows that a hash is checked, so pip gets one small package.
    line = next(line for line in file.read_text().splitlines() if line.startswith("astunparse=="))
    download = [python, "-m", "pip", "download", "--no-deps", "--dest", tmp_path / "files", "-r", file]
    file.write_text(line[:-8] + "0" * 8)
    assert "DO NOT MATCH" in subprocess.run(download, capture_output=True, text=True).stderr
    file.write_text(line)
    run(*download)


def micromamba(folder, file, *more):
    return run(
        "micromamba", "create", "--yes", "-r", folder / "mamba", "-p", folder / "env", "-f", file, *more
    )


@needs_micromamba
def test_micromamba_installs_the_explicit_list(export, locked, tmp_path):
    micromamba(tmp_path, export("explicit.txt"))
    records = [json.loads(file.read_bytes()) for file in (tmp_path / "env" / "conda-meta").glob("*.json")]
    assert {record["fn"] for record in records} == {package.filename for package in locked.conda_packages}
    run(tmp_path / "env" / "bin" / "python", "-m", "pip", "--version")


@pytest.mark.extended
@needs_micromamba
def test_micromamba_builds_a_working_environment_from_the_conda_file(export, tfenv, tmp_path):
    micromamba(tmp_path, export("environment.yml"))
    done = tfenv("verify", tmp_path / "env", "--json")
    assert json.loads(done.stdout)["verdict"] == "cpu-trained", done.stdout
