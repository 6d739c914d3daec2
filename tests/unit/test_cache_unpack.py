"""Archives of each format: whole, damaged, and with members that would land outside."""

import bz2
import io
import sys
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import Mock

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from tests.tiny_packages import noise, tar_bytes, zip_bytes
from tfenv.cache import tree
from tfenv.util.member_writer import BadArchive
from tfenv.util.unpack import unpack
from tfenv.util.workers import StopSignal

posix = pytest.mark.skipif(sys.platform == "win32", reason="symbolic links")

FILES = {"a/empty": b"", "a/b/zeros": bytes(3 * 2**20), "noise": noise(700_000)}
PACKERS = {
    ".whl": zip_bytes,
    ".zip": lambda files: zip_bytes(files, zipfile.ZIP_STORED),
    ".tar.bz2": lambda files: tar_bytes(files, "bz2"),
    ".tar.gz": lambda files: tar_bytes(files, "gz"),
    ".conda": lambda files: zip_bytes({"pkg.tar.zst": zstandard.compress(tar_bytes(files))}),
}


def unpacked(folder, suffix, content):
    (folder / f"package{suffix}").write_bytes(content)
    (folder / "out").mkdir()
    unpack(folder / f"package{suffix}", folder / "out", StopSignal())
    return {name: (folder / "out" / name).read_bytes() for name in tree.walk_files(folder / "out")}


@pytest.mark.parametrize("suffix", PACKERS)
def test_each_format_comes_out_as_it_went_in(tmp_path, suffix):
    assert unpacked(tmp_path, suffix, PACKERS[suffix](FILES)) == FILES


class Bzip2Sample(NamedTuple):
    files: dict[str, bytes]
    packed: bytes


@pytest.fixture(scope="module")
def many_blocks():
    """Files, and their archive. At bzip2's lowest level it has about 40 blocks."""
    files = {**FILES, "many blocks": noise(3 * 2**20)}
    return Bzip2Sample(files, bz2.compress(tar_bytes(files), 1))


@pytest.fixture
def in_parallel(monkeypatch):
    monkeypatch.setattr("tfenv.util.unpack._LARGE_BZIP2_BYTES", 0)
    monkeypatch.setattr("tfenv.util.unpack.core_count", lambda: 2)
    monkeypatch.setattr("tfenv.util.bzip2._READ_BYTES", 10_000)


@pytest.mark.usefixtures("in_parallel")
def test_a_large_bzip2_archive_is_decoded_in_pieces(tmp_path, monkeypatch, many_blocks):
    decoders = Mock(side_effect=bz2.BZ2Decompressor)
    monkeypatch.setattr(bz2, "BZ2Decompressor", decoders)
    monkeypatch.setattr(bz2, "open", lambda _: pytest.fail("the one-core decoder had to take over"))
    assert unpacked(tmp_path, ".tar.bz2", many_blocks.packed) == many_blocks.files
    assert decoders.call_count > 2


@pytest.mark.usefixtures("in_parallel")
@pytest.mark.parametrize("size", [1_000, 90_000])
def test_small_bzip2_files_that_were_joined_together(tmp_path, size):
    """pbzip2 writes one small file for each block."""
    files = {"zeros": bytes(100_000), "noise": noise(300_000)}
    tar = tar_bytes(files)
    joined = b"".join(bz2.compress(tar[start : start + size], 1) for start in range(0, len(tar), size))
    assert unpacked(tmp_path, ".tar.bz2", joined) == files


@pytest.mark.usefixtures("in_parallel")
def test_a_bzip2_file_that_was_joined_to_a_large_one(tmp_path, many_blocks):
    """Many pieces have been decoded by the time that the join is met."""
    tar = tar_bytes(many_blocks.files)
    joined = bz2.compress(tar[:6_000_000], 1) + bz2.compress(tar[6_000_000:], 1)
    assert unpacked(tmp_path, ".tar.bz2", joined) == many_blocks.files


@pytest.mark.usefixtures("in_parallel")
def test_bzip2_data_that_looks_like_the_start_of_a_block(tmp_path, monkeypatch, many_blocks):
    files, packed = many_blocks
    monkeypatch.setattr("tfenv.util.bzip2._BLOCK_START", packed[2_000_000:2_000_006])
    assert unpacked(tmp_path, ".tar.bz2", packed) == files


@pytest.mark.usefixtures("in_parallel")
@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda packed: packed[:2_000_000], id="cut-off"),
        pytest.param(lambda packed: packed[:2_000_000] + bytes(9) + packed[2_000_009:], id="changed"),
        pytest.param(lambda packed: noise(len(packed)), id="not-bzip2"),
    ],
)
def test_a_large_bzip2_archive_that_is_damaged(tmp_path, many_blocks, damage):
    with pytest.raises(BadArchive):
        unpacked(tmp_path, ".tar.bz2", damage(many_blocks.packed))


def test_a_wheels_large_members_come_out_whole_from_their_threads(tmp_path, monkeypatch):
    monkeypatch.setattr("tfenv.util.unpack._LARGE_MEMBER_BYTES", 1000)
    monkeypatch.setattr("tfenv.util.unpack.core_count", lambda: 3)
    files = {**FILES, **{f"lib/{size}.so": noise(size) for size in (999, 1000, 2**20, 2**21)}}
    assert unpacked(tmp_path, ".whl", PACKERS[".whl"](files)) == files


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("name", ["../outside", "a/../../outside", "{folder}/outside"])
def test_no_member_lands_outside(tmp_path, suffix, name):
    with pytest.raises(BadArchive, match="outside the package"):
        unpacked(tmp_path, suffix, PACKERS[suffix]({name.format(folder=tmp_path.as_posix()): "text"}))
    assert not (tmp_path / "outside").exists()


@posix
@pytest.mark.parametrize(
    "files",
    [
        {"door": (tarfile.SYMTYPE, ".."), "door/outside": "text"},
        {"door": (tarfile.SYMTYPE, ".."), "door/outside": (tarfile.SYMTYPE, "anything")},
        {"copy": (tarfile.LNKTYPE, "../package.tar.bz2")},
        {"copy": (tarfile.LNKTYPE, "absent")},
    ],
)
def test_no_link_leads_outside(tmp_path, files):
    with pytest.raises(BadArchive):
        unpacked(tmp_path, ".tar.bz2", tar_bytes(files, "bz2"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "package.tar.bz2"]


@posix
def test_links_inside_are_kept(tmp_path):
    files = {
        "lib.so.8": "code",
        "lib.so": (tarfile.SYMTYPE, "lib.so.8"),
        "twin": (tarfile.LNKTYPE, "lib.so.8"),
    }
    assert unpacked(tmp_path, ".tar.bz2", tar_bytes(files, "bz2")) == dict.fromkeys(files, b"code")
    assert (tmp_path / "out" / "lib.so").is_symlink()


def test_a_member_that_is_shorter_than_it_claims(tmp_path):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("short", "text")
        archive.getinfo("short").file_size = 99
    with pytest.raises(BadArchive, match="cut off"):
        unpacked(tmp_path, ".whl", buffer.getvalue())


@pytest.mark.parametrize("suffix", PACKERS)
@given(data=st.data())
def test_no_damage_gives_a_traceback(suffix, data):
    content = bytearray(PACKERS[suffix]({"a/b": "some text " * 20, "c": "more"}))
    for _ in range(data.draw(st.integers(1, 3))):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    with tempfile.TemporaryDirectory() as folder:
        with suppress(BadArchive):
            unpacked(Path(folder), suffix, content[: data.draw(st.none() | st.integers(0, len(content)))])
        assert {path.name for path in Path(folder).iterdir()} == {"out", f"package{suffix}"}
