"""The cache: offline use, damage, several runs at once, and cleaning."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.faulty_server import faulty_server
from tests.tiny_packages import (
    Notes,
    conda_package,
    installed,
    lock_file,
    locked,
    noise,
    output_of,
    site,
    wheel,
)
from tfenv.cache import clean, tree
from tfenv.cache.contents import list_cached_packages
from tfenv.cache.entries import cache_entries, missing_bytes, packages_dir
from tfenv.errors import TfenvError
from tfenv.install.inventory import find_foreign_files, read_installed_versions
from tfenv.lock.model import Package
from tfenv.util.paths import cache_dir

SAMPLE = Path(__file__).parents[1] / "samples" / "cache-v1.seal.json"
JSON = st.recursive(
    st.none() | st.integers(0, 1) | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["format", "made_from", "stamp", "files", "name", "version"]), inner
        )
    ),
)


class Waiting(Notes):
    def __init__(self):
        super().__init__()
        self.told = threading.Event()

    def note(self, text):
        if text.startswith("Waiting"):
            self.told.set()


@pytest.fixture
def server():
    with faulty_server() as running:
        yield running


def test_a_fetched_cache_is_copied_and_installs_offline(server, tmp_path, cli, monkeypatch):
    part = locked(wheel(server, "tool"), conda_package(server, "lib", {"share/lib.txt": "text"}))
    fetched = json.loads(cli("cache", "fetch", "--lock", lock_file(tmp_path, part), "--json").stdout)
    assert (fetched["count"], fetched["download_bytes"]) == (2, sum(one.size for one in part.packages))
    installed(part, tmp_path / "here", offline=True)
    shutil.copytree(cache_dir(), tmp_path / "stick", copy_function=shutil.copyfile)  # it loses every date
    monkeypatch.setenv("TFENV_CACHE_DIR", str(tmp_path / "stick"))
    assert output_of(installed(part, tmp_path / "there", offline=True), "import tool; print(1)") == "1"
    assert len(server.requests) == 2


def test_offline_names_everything_that_is_missing(server, tmp_path):
    had, *lacking = (wheel(server, name) for name in ("had", "one", "two"))
    installed(locked(had), tmp_path / "first")
    with pytest.raises(TfenvError, match=r"does not have one 1\.0 and 1 more") as refusal:
        installed(locked(had, *lacking), tmp_path / "second", offline=True)
    assert [line.split()[0] for line in refusal.value.context.splitlines()] == ["one", "two"]
    assert len(server.requests) == 1


def test_fetch_serves_another_platform_when_asked(server, tmp_path, cli):
    part = locked(wheel(server, "tool"), platform="linux-aarch64")
    path = lock_file(tmp_path, part)
    refusal = cli("cache", "fetch", path, "--platform", "osx-64")
    assert (refusal.returncode, "--platform linux-aarch64" in refusal.stderr) == (2, True)
    assert cli("cache", "fetch", path, "--platform", "linux-aarch64").returncode == 0
    assert missing_bytes(part) == 0


def test_fetch_with_nothing_to_go_on(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refusal = cli("cache", "fetch")
    assert (refusal.returncode, "tfenv lock" in refusal.stderr) == (2, True)


def test_a_wholly_damaged_entry_is_fetched_again(server, tmp_path):
    part = locked(wheel(server, "tool"))
    installed(part, tmp_path / "first")
    for path in filter(Path.is_file, packages_dir().rglob("*")):
        path.write_bytes(b"damage")
    with pytest.raises(TfenvError, match=r"no undamaged copy of tool 1\.0"):
        installed(part, tmp_path / "offline", offline=True)
    assert output_of(installed(part, tmp_path / "second"), "import tool; print(tool.NAME)") == "tool"
    assert len(server.requests) == 2


def test_a_second_run_waits_and_downloads_nothing(server, tmp_path):
    package = wheel(server, "tool")
    server.faults[package.filename] += ["pause"]
    second = Waiting()
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(installed, locked(package), tmp_path / "first")]
        assert server.paused.wait(60)
        runs += [pool.submit(installed, locked(package), tmp_path / "second", second)]
        assert second.told.wait(60)
        server.resume.set()
    assert [output_of(run.result(), "import tool; print(1)") for run in runs] == ["1", "1"]
    assert len(server.requests) == 1


def test_clean_waits_for_a_running_install(server, tmp_path):
    package = wheel(server, "tool")
    server.faults[package.filename] += ["pause"]
    cleaner = Waiting()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(installed, locked(package), tmp_path / "env")
        assert server.paused.wait(60)
        pool.submit(clean.remove_packages, list_cached_packages(), cleaner)
        assert cleaner.told.wait(60)
        server.resume.set()
    assert list_cached_packages() == []
    assert output_of(run.result(), "import tool; print(tool.NAME)") == "tool"


def test_a_killed_fetch_holds_nothing_up_and_loses_nothing(server, tmp_path, cli):
    package = wheel(server, "tool", {"tool/data": noise(2**21)})
    server.faults[package.filename] += ["pause"]
    path, (entry,) = lock_file(tmp_path, locked(package)), cache_entries(locked(package))
    with subprocess.Popen([sys.executable, "-m", "tfenv", "cache", "fetch", path]) as run:
        assert server.paused.wait(60)
        while not entry.partial_download.stat().st_size and run.poll() is None:
            server.resume.wait(0.02)
        run.kill()
    assert cli("cache", "fetch", path).returncode == 0
    assert server.requests[-1][1] > 0
    assert "Waiting" not in cli("cache", "clean").stderr


def test_clean_takes_only_what_is_named_and_only_what_is_ours(server, tmp_path, cli):
    names = ("nvidia_cublas", "nvidia_cudnn", "tool", "unused")
    packages = [wheel(server, name) for name in names]
    cli("cache", "fetch", lock_file(tmp_path, locked(*packages)))
    prefix = installed(locked(*packages[:3]), tmp_path / "env")
    mine = [cache_dir() / name for name in ("thesis.tex", "uv/notes", "repodata/notes", "packages-v1/a@b/c")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.touch()

    def left_after(*words):
        assert cli("cache", "clean", *words).returncode == 0
        return len(json.loads(cli("cache", "show", "--json").stdout)["packages"])

    assert left_after("--dry-run") == left_after("tool==2.*") == left_after("..") == 4
    assert left_after("--unused") == 3
    assert left_after("NVIDIA-*") == 1
    assert left_after() == 0
    assert all(path.exists() for path in mine)
    assert output_of(prefix, "import tool, nvidia_cudnn; print(tool.NAME)") == "tool"


def test_showing_or_cleaning_no_cache_makes_none(cli):
    assert "holds 0 packages" in cli("cache").stdout
    assert cli("cache", "clean").returncode == 0
    assert not cache_dir().exists()


def test_the_first_layout_is_still_read(tmp_path):
    package = Package(
        "wheel", "six", "1.17.0", "https://packages.example/six-1.17.0-py3-none-any.whl", "ab" * 32
    )
    (entry,) = cache_entries(locked(package))
    assert entry.unpacked_folder.parts[-3:] == ("packages-v1", "six@1.17.0@271a413bd339c5709fdc", "files")
    tree.clear_folder(entry.unpacked_folder)
    module = entry.unpacked_folder / "six.py"
    module.write_bytes(b"pass\n")
    module.chmod(0o644)
    os.utime(module, (1_600_000_000, 1_600_000_000))
    sample = SAMPLE.read_text().replace("33188", str(module.stat().st_mode))  # Windows has other modes
    tree.seal_path(entry.unpacked_folder).write_text(sample)
    assert tree.find_intact_tree(entry.unpacked_folder) == tree.SealedTree(
        entry.unpacked_folder, ("six.py",), 7
    )


@given(st.binary() | JSON.map(lambda value: json.dumps(value).encode()))
def test_no_record_gives_a_traceback(content):
    with tempfile.TemporaryDirectory() as name:
        prefix = Path(name)
        info = site(prefix) / "tool-1.0.dist-info"
        for path in (prefix / "conda-meta" / "a-1-0.json", prefix / "files.seal.json", info / "RECORD"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        found = tree.find_intact_tree(prefix / "files")
        assert found is None or found.files == ()
        assert read_installed_versions(prefix)["pip", "tool"] == "1.0"
        assert find_foreign_files(prefix) == [prefix / "files.seal.json"]
