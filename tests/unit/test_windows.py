import os
import struct
import sys
from dataclasses import replace
from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.test_store import lay_down
from tfenv import store
from tfenv.diagnose.verify.checks.windows_dlls import MissingImport, imported_dlls, missing_imports
from tfenv.errors import BadRequest
from tfenv.install import in_use, windows_paths
from tfenv.lock.model import PlatformLock
from tfenv.standalone import wiring_hook
from tfenv.util.process import start_child


def dll_importing(*names):
    """A 64-bit PE file with one section, which holds the import table and its names."""
    address, stored_at = 0x1000, 0x200
    table, text = b"", b""
    for name in names:
        table += struct.pack("<12xI4x", address + 20 * (len(names) + 1) + len(text))
        text += name.encode() + b"\0"
    section = table + bytes(20) + text
    headers = (
        struct.pack("<2s58xI4s2xH12xH2x", b"MZ", 64, b"PE", 1, 240)
        + struct.pack("<H118xI116x", 0x20B, address)
        + struct.pack("<12xIII16x", address, len(section), stored_at)
    )
    return headers.ljust(stored_at, b"\0") + section


def test_a_dll_that_another_imports_is_named_with_its_importer(tmp_path, monkeypatch):
    files = {
        "cudnn/cudnn_cnn_infer64_8.dll": ("CUBLAS64_11.dll", "KERNEL32.dll", "zlibwapi.dll"),
        "cublas/cublas64_11.dll": ("cublasLt64_11.dll", "api-ms-win-crt-heap-l1-1-0.dll", "cublas64_11.dll"),
        "windows/System32/kernel32.dll": (),
    }
    for name, imports in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(dll_importing(*imports))
    monkeypatch.setenv("SYSTEMROOT", str(tmp_path / "windows"))
    cudnn, cublas, _ = (tmp_path / name for name in files)
    assert missing_imports(cudnn, [tmp_path / "gone", cublas.parent]) == [
        MissingImport("zlibwapi.dll", cudnn),
        MissingImport("cublasLt64_11.dll", cublas),
    ]


@given(changes=st.dictionaries(st.integers(0, 560), st.integers(0, 255)), length=st.integers(0, 700))
def test_a_damaged_dll_gives_no_traceback(tmp_path, changes, length):
    image = bytearray(dll_importing("a.dll", "b.dll"))
    for place, byte in changes.items():
        image[place] = byte
    (tmp_path / "x.dll").write_bytes(image[:length])
    assert all(len(name) <= 260 for name in imported_dlls(tmp_path / "x.dll"))


@pytest.fixture
def locked(monkeypatch):
    monkeypatch.setattr(windows_paths, "long_paths_enabled", lambda: False)
    return PlatformLock(replace(lay_down(store.named_prefix("thesis")).target, platform="win-64"), ())


def test_the_limit_falls_where_tensorflows_deepest_file_reaches_it(locked, monkeypatch):
    fits = PureWindowsPath("D:\\" + "é" * 69)
    assert len(str(fits / "Lib" / "site-packages" / ("x" * 168))) == 259
    windows_paths.check_windows_prefix(locked, fits)
    too_long = fits.with_name(fits.name + "x")
    with pytest.raises(BadRequest, match="73 characters, and the limit is 72") as refusal:
        windows_paths.check_windows_prefix(locked, too_long)
    assert "--prefix D:\\envs" in refusal.value.hint
    windows_paths.check_windows_prefix(
        replace(locked, target=replace(locked.target, platform="linux-64")), too_long
    )
    monkeypatch.setattr(windows_paths, "long_paths_enabled", lambda: True)
    windows_paths.check_windows_prefix(locked, too_long)


def test_xla_gets_a_temporary_folder_with_an_ascii_name(tmp_path, monkeypatch):
    own = tmp_path / "Zoë Łoś"
    own.mkdir()
    monkeypatch.setenv("TMP", str(own))
    wiring_hook._use_ascii_temporary_folder()
    assert os.environ["TMP"].isascii()
    if sys.platform == "win32":
        assert own.samefile(os.environ["TMP"])  # by its short name

    monkeypatch.setenv("TMP", r"D:\scratch")
    wiring_hook._use_ascii_temporary_folder()
    assert os.environ["TMP"] == r"D:\scratch"


def test_a_folder_that_would_split_path_is_refused(locked):
    with pytest.raises(BadRequest, match="`;`"):
        windows_paths.check_windows_prefix(locked, PureWindowsPath("C:/a;b"))


def test_a_running_program_is_named_and_on_windows_stops_a_removal(cli):
    environment = lay_down(store.named_prefix("thesis"))
    assert in_use.find_programs_using(environment.prefix) == []
    with start_child(
        [sys.executable, "-c", "print(flush=True); input()"], cwd=environment.prefix, stdin=-1, stdout=-1
    ) as child:
        child.stdout.readline()
        assert f"(process {child.pid})" in " ".join(in_use.find_programs_using(environment.prefix))
        assert in_use.find_programs_using(environment.prefix.with_name("thes")) == []
        if sys.platform == "win32":
            done = cli("remove", "thesis", "--yes")
            assert (done.returncode, f"process {child.pid}" in done.stderr) == (1, True)
            assert environment.is_ready
