"""Large archives are unpacked while they arrive, and are trusted only once their hash is right."""

import bz2
import io
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard

from tests.faulty_server import faulty_server
from tests.tiny_packages import Notes, locked, noise, served, tar_bytes, zip_bytes
from tfenv.cache import download, early_unpacking
from tfenv.cache.entries import cache_entries
from tfenv.cache.fetch import fetch
from tfenv.cache.tree import find_intact_tree, seal_path
from tfenv.errors import TfenvError

FILES = {"first": b"early", "a/empty": b"", "zeros": bytes(2**21), "é": noise(2**20), "last": noise(2**21)}


class Unseekable(io.BytesIO):
    """A zip that is written to this has each member's size after its content."""

    def seek(self, *_):
        raise OSError


def wheel_from(file, *, zip64=False, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file, "w", compression) as archive:
        archive.writestr("a/", b"")
        for name, content in FILES.items():
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(content)
        archive.getinfo("first").external_attr = 0o755 << 16
    return file.getvalue()


def conda_from(compression=zipfile.ZIP_STORED):
    parts = {"metadata.json": "{}", "pkg.tar.zst": zstandard.compress(tar_bytes(FILES))}
    return zip_bytes(parts, compression)


def with_unlisted_member():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {"unlisted": b"text", **FILES}.items():
            archive.writestr(name, content)
        del archive.filelist[0]
    return file.getvalue()


class Details(Notes):
    def detail(self, text):
        self.lines.append(text)

    @property
    def started_again(self):
        return any("could not be unpacked during" in line for line in self.lines)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(download, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(early_unpacking, "_SMALLEST_ARCHIVE_BYTES", 1)
    with faulty_server() as running:
        yield running


def entry_for(server, suffix, content):
    kind = "wheel" if suffix == ".whl" else "conda"
    return cache_entries(locked(served(server, kind, "big", f"big-1.0-0{suffix}", content)))[0]


def files_of(entry):
    tree = find_intact_tree(entry.unpacked_folder)
    return {name: (tree.root / name).read_bytes() for name in tree.files}


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        pytest.param(".whl", lambda: wheel_from(io.BytesIO()), id="wheel"),
        pytest.param(".whl", lambda: wheel_from(io.BytesIO(), compression=zipfile.ZIP_STORED), id="stored"),
        pytest.param(".whl", lambda: wheel_from(io.BytesIO(), zip64=True), id="zip64"),
        pytest.param(".whl", lambda: wheel_from(Unseekable()), id="sizes-after"),
        pytest.param(".whl", lambda: wheel_from(Unseekable(), zip64=True), id="zip64-sizes-after"),
        pytest.param(".conda", conda_from, id="conda"),
        pytest.param(".tar.bz2", lambda: bz2.compress(tar_bytes(FILES), 1), id="bzip2"),
    ],
)
def test_each_format_is_unpacked_in_one_pass(server, suffix, pack):
    entry, progress = entry_for(server, suffix, pack()), Details()
    fetch([entry], progress, offline=False)
    assert files_of(entry) == FILES
    assert not progress.started_again
    if suffix == ".whl" and sys.platform != "win32":
        modes = [(entry.unpacked_folder / name).stat().st_mode & 0o777 for name in ("first", "last")]
        assert modes == [0o755, 0o644]


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        pytest.param(".whl", lambda: wheel_from(Unseekable(), compression=zipfile.ZIP_STORED), id="no-end"),
        pytest.param(".whl", lambda: b"a launcher" + wheel_from(io.BytesIO()), id="bytes-in-front"),
        pytest.param(".whl", with_unlisted_member, id="unlisted-member"),
        pytest.param(".conda", lambda: conda_from(zipfile.ZIP_DEFLATED), id="packed-twice"),
    ],
)
def test_an_archive_that_cannot_be_read_in_order_is_unpacked_afterwards(server, suffix, pack):
    entry, progress = entry_for(server, suffix, pack()), Details()
    fetch([entry], progress, offline=False)
    assert (files_of(entry), progress.started_again, len(server.requests)) == (FILES, True, 1)


def test_files_appear_before_the_last_byte_and_have_no_seal_until_then(server):
    entry = entry_for(server, ".whl", wheel_from(io.BytesIO()))
    server.faults[entry.package.filename] += ["pause"]
    with ThreadPoolExecutor() as pool:
        run = pool.submit(fetch, [entry], Details(), offline=False)
        deadline = time.monotonic() + 50
        while not (entry.unpacked_folder / "first").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        seen = ((entry.unpacked_folder / "first").exists(), entry.is_fetched)
        server.resume.set()
        run.result()
    assert seen == (True, False)
    assert files_of(entry) == FILES


@pytest.mark.parametrize(
    ("faults", "starts_again"),
    [(["drop", "drop"], False), (["wrong"], True), (["drop", "wrong"], True), (["drop", "no-ranges"], True)],
    ids=str,
)
def test_unpacking_follows_a_resumed_download_but_not_a_restarted_one(server, faults, starts_again):
    entry, progress = entry_for(server, ".whl", wheel_from(io.BytesIO())), Details()
    server.faults[entry.package.filename] += faults
    fetch([entry], progress, offline=False)
    assert (files_of(entry), progress.started_again) == (FILES, starts_again)


def test_a_good_archive_with_the_wrong_hash_leaves_nothing(server):
    entry = entry_for(server, ".whl", wheel_from(io.BytesIO()))
    server.files[entry.package.filename] = zip_bytes({"other": b"text"})
    with pytest.raises(TfenvError, match="SHA-256"):
        fetch([entry], Details(), offline=False)
    assert not entry.unpacked_folder.exists()
    assert not seal_path(entry.unpacked_folder).exists()


def test_the_next_run_resumes_the_download_and_unpacks_from_its_start(server):
    entry, progress = entry_for(server, ".conda", conda_from()), Details()
    server.faults[entry.package.filename] += ["drop", 404]
    with pytest.raises(TfenvError):
        fetch([entry], progress, offline=False)
    fetch([entry], progress, offline=False)
    assert server.requests[-1][1] == entry.archive_bytes // 2
    assert (files_of(entry), progress.started_again) == (FILES, False)


def test_unchecked_bytes_cannot_fill_the_disk(server):
    files = {"zeros": bytes(2**22)}
    entry, progress = entry_for(server, ".whl", zip_bytes(files)), Details()
    fetch([entry], progress, offline=False)
    assert (files_of(entry), progress.started_again) == (files, True)
