"""What environments share with the cache and with each other, and what the cache keeps."""

import os
import shutil
import sys
import tarfile

import pytest

from tests.faulty_server import faulty_server
from tests.tiny_packages import (
    Notes,
    conda_package,
    installed,
    locked,
    output_of,
    served,
    site,
    source_package,
    tar_bytes,
    wheel,
)
from tfenv.cache.entries import cache_entries
from tfenv.cache.fetch import fetch
from tfenv.cache.tree import find_intact_tree, seal_path
from tfenv.errors import TfenvError
from tfenv.install import cache_filling, installer, linking
from tfenv.install.layout import base_prefix
from tfenv.install.prefetch import prefetch
from tfenv.progress import Progress
from tfenv.util.paths import cache_dir

posix = pytest.mark.skipif(sys.platform == "win32", reason="symbolic links")

LIBRARY = b"\x7fELF" + bytes(2 * 10**6)
TABLE = b"1,2\n" * 10**6


@pytest.fixture
def server():
    with faulty_server() as running:
        yield running


@pytest.fixture
def part(server):
    files = {"big.so": LIBRARY, "big.csv": TABLE, "small.txt": b"text"}
    in_wheel = {f"tool/{name}": content for name, content in files.items()}
    return locked(wheel(server, "tool", in_wheel), conda_package(server, "lib", files, ".conda"))


def copy_cache_without_dates(tmp_path, monkeypatch):
    shutil.copytree(cache_dir(), tmp_path / "stick", copy_function=shutil.copyfile)
    monkeypatch.setenv("TFENV_CACHE_DIR", str(tmp_path / "stick"))


def test_an_edit_reaches_no_other_environment_and_not_the_cache(part, tmp_path):
    first, second = (installed(part, tmp_path / name) for name in ("first", "second"))
    for folder in (site(first) / "tool", base_prefix(first)):
        for name, content in {"big.csv": TABLE, "small.txt": b"text"}.items():
            (folder / name).write_bytes(b"edit")
            assert (second / folder.relative_to(first) / name).read_bytes() == content
    assert all(find_intact_tree(entry.unpacked_folder) for entry in cache_entries(part))


def test_where_nothing_can_be_cloned_a_large_binary_is_shared(part, tmp_path, monkeypatch):
    monkeypatch.setattr(linking, "clone_file", lambda *_: False)
    first, second = (site(installed(part, tmp_path / name)) / "tool" / "big.so" for name in "ab")
    assert first.samefile(second)
    assert bool(first.stat().st_mode & 0o222) == (sys.platform != "linux")


def test_where_files_can_be_cloned_nothing_is_shared(part, tmp_path, monkeypatch):
    monkeypatch.setattr(linking, "clone_file", lambda source, clone, _: bool(shutil.copy2(source, clone)))
    prefix = installed(part, tmp_path / "env")
    assert (site(prefix) / "tool" / "big.so").stat().st_nlink == 1


def test_an_install_keeps_no_archive_and_fetch_keeps_them_all(part, tmp_path):
    installed(part, tmp_path / "first")
    assert [entry.has_archive for entry in cache_entries(part)] == [False, False]
    prefetch(part, Progress())
    for entry in cache_entries(part):
        seal_path(entry.unpacked_folder).unlink()
    installed(part, tmp_path / "second", offline=True)
    assert [entry.has_archive for entry in cache_entries(part)] == [True, True]


def test_a_copy_of_a_cache_with_no_archives_installs_offline(part, tmp_path, monkeypatch):
    installed(part, tmp_path / "here")
    copy_cache_without_dates(tmp_path, monkeypatch)
    notes = Notes()
    there = installed(part, tmp_path / "there", notes, offline=True)
    assert (output_of(there, "import tool; print(tool.NAME)"), notes.lines) == ("tool", [])
    assert (base_prefix(there) / "small.txt").stat().st_mtime == 1_600_000_000


def test_a_copy_of_a_cache_builds_nothing_again(server, tmp_path, monkeypatch):
    builds = tmp_path / "builds"
    part = locked(source_package(server, "built", before=f"open({str(builds)!r}, 'a').write('built ')"))
    installed(part, tmp_path / "here")
    copy_cache_without_dates(tmp_path, monkeypatch)
    assert output_of(installed(part, tmp_path / "there", offline=True), "import built; print(1)") == "1"
    assert builds.read_text() == "built "


@posix
def test_a_copy_that_followed_links_gets_them_back(server, tmp_path, monkeypatch):
    files = {"lib/a.so.8": "code", "lib/a.so": (tarfile.SYMTYPE, "a.so.8"), "lib64": (tarfile.SYMTYPE, "lib")}
    part = locked(served(server, "conda", "lib", "lib-1.0-0.tar.bz2", tar_bytes(files, "bz2")))
    fetch(cache_entries(part), Progress(), offline=False)
    copy_cache_without_dates(tmp_path, monkeypatch)
    (entry,) = cache_entries(part)
    fetch([entry], Progress(), offline=True)
    assert [str((entry.unpacked_folder / name).readlink()) for name in ("lib/a.so", "lib64")] == [
        "a.so.8",
        "lib",
    ]
    assert find_intact_tree(entry.unpacked_folder)


def test_a_cached_file_with_other_bytes_of_the_same_size_is_downloaded_again(part, tmp_path):
    installed(part, tmp_path / "first")
    (entry,) = (entry for entry in cache_entries(part) if not entry.is_conda)
    (entry.unpacked_folder / "tool" / "small.txt").write_bytes(b"edit")
    os.utime(entry.unpacked_folder / "tool" / "small.txt", (1, 1))
    with pytest.raises(TfenvError, match=r"no undamaged copy of tool 1\.0"):
        installed(part, tmp_path / "offline", offline=True)
    assert (site(installed(part, tmp_path / "second")) / "tool" / "small.txt").read_bytes() == b"text"


def test_a_filled_cache_leaves_the_install_nothing_to_build_or_compile(server, tmp_path, monkeypatch):
    monkeypatch.setattr(cache_filling, "_FEWEST_BYTES_TO_COMPILE_EARLY", 1)
    part = locked(wheel(server, "tool"), source_package(server, "built"))
    built, tool = cache_entries(part)
    with cache_filling.fill_cache(part, Progress(), offline=False):
        assert seal_path(tool.bytecode_folder).exists()
        assert find_intact_tree(built.unpacked_folder)
        monkeypatch.setattr(installer, "compile_bytecode", lambda *_: {})
        prefix = installed(part, tmp_path / "env", offline=True)
    assert list((site(prefix) / "tool").glob("__pycache__/*.pyc"))
    assert not list(tool.folder.parent.glob(".scratch-*"))
