"""`tfenv lock` with the real matrix and planner, against a toy index."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tfenv.lock.storage import read_lock

CPU = ("--tf", "2.8", "--device", "cpu", "--platform", "linux-64")


@pytest.fixture(autouse=True)
def releases(registry):
    registry.wheel("tensorflow", "2.10.1", "numpy")
    registry.wheel("wheel", "1.0")
    for subdir in ("linux-64", "win-64"):
        registry.conda("pip", "26.0", "python", subdir=subdir)


def project(text):
    Path("tfenv.toml").write_text(f'device = "cpu"\n{text}\n')


def test_lock_then_check_then_change_the_project(cli, registry):
    project('tf = "2.8"\nbackend = "conda"')
    assert "is missing" in cli("lock", "--check").stderr
    assert json.loads(cli("lock", "--json").stdout)["files"] == [str(Path("conda-lock.yml").absolute())]
    assert "is unchanged" in cli("lock").stdout
    registry.requests.clear()
    assert cli("lock", "--check").returncode == 0
    project('tf = "2.8"\nbackend = "conda"\npackages = ["pandas"]')
    before = Path("conda-lock.yml").read_bytes()
    stale = cli("lock", "--check")
    assert (stale.returncode, registry.requests, Path("conda-lock.yml").read_bytes()) == (1, [], before)
    assert "pandas is asked for, and not in the lock" in stale.stderr
    assert "+ pandas 2.2.0" in cli("lock").stdout
    assert cli("lock", "--check").returncode == 0


def test_a_chosen_format_stays_with_the_project(cli):
    project('tf = "2.8"')
    assert cli("lock", "--format", "pip").returncode == 0
    assert cli("lock", "--check").returncode == 0
    assert "pylock.toml is unchanged" in cli("lock").stdout
    assert not Path("conda-lock.yml").exists()


def test_platforms_with_different_back_ends_get_two_files(cli):
    project('tf = "2.10"\nplatforms = ["linux-64", "win-64"]')
    files = json.loads(cli("lock", "--json").stdout)["files"]
    platforms = {Path(file).name: read_lock(Path(file)).platforms[0].target.platform for file in files}
    assert platforms == {"conda-lock.yml": "linux-64", "pylock.toml": "win-64"}
    assert cli("lock", "--check").returncode == 0
    assert "need two locks" in cli("lock", "--output", "one").stderr
    project('tf = "2.10"\nplatforms = ["linux-64"]')
    assert "pylock.toml is out of date" in cli("lock").stderr
    assert cli("lock", "--check").returncode == 1


def test_with_no_project_and_no_options_the_lock_is_its_own_request(cli, registry):
    assert cli("lock", *CPU, "--with", "pandas").returncode == 0
    registry.wheel("pandas", "2.3.0")
    assert "Did you mean `pandas`" in cli("lock", "--upgrade", "pandsa").stderr
    assert "~ pandas 2.2.0 -> 2.3.0" in cli("lock", "--upgrade", "pandas").stdout


@pytest.mark.parametrize(
    ("output", "written", "backend"),
    [("locks/", "locks/conda-lock.yml", "conda"), ("pylock.cpu.toml", "pylock.cpu.toml", "pip")],
)
def test_output_is_a_folder_or_a_file(cli, output, written, backend):
    assert cli("lock", *CPU, "--output", output).returncode == 0
    assert read_lock(Path(written)).platforms[0].target.backend == backend
    assert cli("lock", *CPU, "--output", output, "--check").returncode == 0


@pytest.mark.parametrize(("name", "more"), [("conda-lock.yml", ()), ("notes.txt", ("--output", "notes.txt"))])
def test_a_file_that_tfenv_did_not_write_is_kept_unless_forced(cli, registry, name, more):
    Path(name).write_text("mine")
    refused = cli("lock", *CPU, *more)
    assert (refused.returncode, Path(name).read_text(), registry.requests) == (2, "mine", [])
    assert cli("lock", *CPU, *more, "--force").returncode == 0
    assert read_lock(Path(name)).request.tensorflow == "2.8"


@pytest.mark.parametrize(
    "words",
    [
        ("pandas",),
        ("--check", "--upgrade"),
        ("--format", "pip", "--backend", "conda"),
        ("--with", "numpy>=2"),
    ],
)
def test_a_refusal_writes_nothing(cli, tmp_path, words):
    refused = cli("lock", *CPU, *words)
    assert (refused.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "hint:" in refused.stderr


@pytest.mark.parametrize("stop", ["kill", "terminate"])
@pytest.mark.parametrize("moment", ["repodata", "/simple/pandas", ".whl"])
def test_a_run_that_is_killed_leaves_the_old_lock(cli, registry, monkeypatch, tmp_path, moment, stop):
    assert cli("lock", *CPU).returncode == 0
    before, answer = Path("conda-lock.yml").read_bytes(), registry.answer
    reached, ended = threading.Event(), threading.Event()

    def hold(address, authorization):
        if moment in address:
            reached.set()
            ended.wait(60)
        return answer(address, authorization)

    monkeypatch.setattr(registry, "answer", hold)
    with subprocess.Popen([sys.executable, "-m", "tfenv", "lock", *CPU, "--with", "pandas"]) as run:
        assert reached.wait(60)
        getattr(run, stop)()
    ended.set()
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("conda-lock.yml", before)]
    assert "+ pandas" in cli("lock", *CPU, "--with", "pandas").stdout
