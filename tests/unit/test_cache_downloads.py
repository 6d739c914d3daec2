"""Servers that drop, stall, refuse and lie."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.faulty_server import faulty_server
from tests.tiny_packages import Notes, conda_package, locked, noise, served, wheel, wheel_bytes
from tfenv.cache import download, transfer
from tfenv.cache.entries import cache_entries, missing_bytes
from tfenv.cache.fetch import fetch
from tfenv.errors import TfenvError
from tfenv.progress import Progress
from tfenv.util import workers


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(download, "FIRST_PAUSE_SECONDS", 0.001)
    with faulty_server() as running:
        yield running


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(download, "FIRST_STALL_SECONDS", 0.3)


@pytest.fixture(scope="module")
def big_wheel():
    return wheel_bytes("big", {"big/data": noise(3 * 2**20)})


@pytest.fixture
def package(server, big_wheel):
    return served(server, "wheel", "big", "big-1.0-py3-none-any.whl", big_wheel)


def fetched(*packages, progress=None):
    entries = cache_entries(locked(*packages))
    fetch(entries, progress or Progress(), offline=False)
    return entries[0]


def data_of(entry):
    return (entry.unpacked_folder / "big" / "data").read_bytes()


@pytest.mark.parametrize(
    "faults",
    [
        [429, 503, 500, 502],
        ["hang-up"] * 2,
        ["wrong"],
        ["drop", "wrong"],
        ["drop", "no-ranges"],
        ["too-long"],
    ],
    ids=str,
)
def test_a_passing_fault_is_retried(server, package, faults):
    server.faults[package.filename] += faults
    notes = Notes()
    assert data_of(fetched(package, progress=notes)) == noise(3 * 2**20)
    assert "big 1.0" in notes.lines[0]


def test_a_download_resumes_for_as_long_as_it_gains(server, package):
    server.faults[package.filename] += ["drop"] * (transfer.MANY_ATTEMPTS + 2)
    fetched(package)
    starts = [start for _, start in server.requests]
    assert len(starts) == transfer.MANY_ATTEMPTS + 3
    assert starts == sorted(set(starts))


def test_a_stalled_download_is_tried_again(server, package, impatient):
    server.faults[package.filename] += ["stall"]
    fetched(package)
    assert len(server.requests) > 1


def test_a_server_that_always_stalls_is_named(server, impatient, monkeypatch):
    monkeypatch.setenv("UV_HTTP_TIMEOUT", "1")
    package = wheel(server, "small")
    server.faults[package.filename] += ["stall"] * 9
    with pytest.raises(TfenvError, match=r"small 1\.0: the server sent nothing"):
        fetched(package)


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        (503, "answered 503", 5),
        (429, "answered 429", 5),
        (404, "answered 404", 1),
        (401, "answered 401", 1),
        ("hang-up", "connection was dropped", 5),
        ("wrong", "SHA-256 hash is", 3),
    ],
)
def test_a_lasting_fault_names_the_package_and_the_cause(server, package, fault, cause, requests):
    server.faults[package.filename] += [fault] * 9
    with pytest.raises(TfenvError, match=f"Cannot download big 1.0: .*{cause}"):
        fetched(package)
    assert len(server.requests) == requests
    assert missing_bytes(locked(package)) == package.size


def test_the_next_run_goes_on_where_a_failed_one_ended(server, package):
    server.faults[package.filename] += ["drop", 404]
    with pytest.raises(TfenvError):
        fetched(package)
    assert missing_bytes(locked(package)) == package.size - package.size // 2
    fetched(package)
    assert server.requests[-1] == (package.filename, package.size // 2)


@pytest.mark.parametrize(("extra", "requests"), [(b"", 0), (b"junk", 2)], ids=["whole", "too-long"])
def test_a_partial_file_that_is_not_short(server, package, extra, requests):
    (entry,) = cache_entries(locked(package))
    entry.folder.mkdir(parents=True)
    entry.partial_download.write_bytes(server.files[package.filename] + extra)
    assert data_of(fetched(package)) == noise(3 * 2**20)
    assert len(server.requests) == requests


def test_retry_after_is_obeyed(server, package, monkeypatch):
    pauses = []
    monkeypatch.setattr(workers.StopSignal, "check", lambda _, after=0: pauses.append(after))
    server.faults[package.filename], server.retry_after = [429], "7"
    fetched(package)
    assert max(pauses) == 7


HTTP_DATES = st.builds(
    "Mon, {day:02} Jan {year} {hour:02}:00:00 {zone:+05}".format,
    day=st.integers(0, 99),
    year=st.integers(0, 9999) | st.integers(0, 10**30),
    hour=st.integers(0, 99),
    zone=st.integers(-9999, 9999),
)
NUMBERS = st.text("0123456789.\N{ARABIC-INDIC DIGIT THREE}", min_size=1)


@given(st.text() | HTTP_DATES | NUMBERS)
def test_any_retry_after_is_a_bounded_pause(header):
    assert 0 <= transfer.parse_retry_after(header) <= transfer.LONGEST_PAUSE_SECONDS


def test_a_changed_hash_is_refused_although_the_file_is_cached(server, package):
    fetched(package)
    changed = package.sha256[:-1] + ("1" if package.sha256.endswith("0") else "0")
    with pytest.raises(TfenvError, match=f"the lock says {changed}"):
        fetched(replace(package, sha256=changed))


def test_an_unreachable_server_is_named_without_its_token(server, package):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/t/secret-0123/{package.filename}?key=secret"
        with pytest.raises(TfenvError, match="cannot be reached") as refusal:
            fetched(replace(package, url=url))
    assert package.filename in refusal.value.context
    assert "secret" not in refusal.value.context


def test_a_failed_download_names_the_setting_of_its_proxy(server, package, monkeypatch, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        (tmp_path / "pip.conf").write_text(f"[global]\nproxy = {proxy}\n")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(TfenvError, match="proxy") as refusal:
            fetched(package)
    assert f"{proxy} is set by" in refusal.value.context
    assert str(tmp_path / "pip.conf") in refusal.value.context


def test_a_local_file_is_checked_like_any_other(server, package, tmp_path):
    path = tmp_path / "a folder" / package.filename
    local = replace(package, url=path.as_uri())
    with pytest.raises(TfenvError, match=r"big 1\.0: No such file"):
        fetched(local)
    path.parent.mkdir()
    path.write_bytes(b"something else")
    with pytest.raises(TfenvError, match="hash"):
        fetched(local)
    path.write_bytes(server.files[package.filename])
    assert (fetched(local).unpacked_folder / "big" / "data").exists()


def test_the_largest_starts_first(server, package, monkeypatch):
    monkeypatch.setattr("tfenv.cache.fetch._MOST_CONNECTIONS", 1)
    monkeypatch.setattr("tfenv.cache.fetch._MOST_UNPACKERS", 0)
    entries = cache_entries(
        locked(wheel(server, "a"), package, wheel(server, "c", {"c/data": os.urandom(999)}))
    )
    fetch(entries, Progress(), offline=False, download_only=True)
    assert [name.partition("-")[0] for name, _ in server.requests] == ["big", "c", "a"]


def test_small_packages_do_not_wait_for_all_the_large_ones(server, monkeypatch):
    monkeypatch.setattr("tfenv.cache.fetch._MOST_CONNECTIONS", 1)
    monkeypatch.setattr("tfenv.cache.fetch._MOST_UNPACKERS", 0)
    monkeypatch.setattr("tfenv.cache.download_order._LARGE_ARCHIVE_BYTES", 5000)
    large = [wheel(server, f"l{size}", {"data": noise(size * 10_000)}) for size in range(1, 5)]
    entries = cache_entries(locked(*large, wheel(server, "small"), conda_package(server, "python", {})))
    fetch(entries, Progress(), offline=False, download_only=True)
    assert [name.partition("-")[0] for name, _ in server.requests] == [
        "l4",
        "l3",
        "l2",
        "python",
        "small",
        "l1",
    ]


def test_a_small_compiled_wheel_waits_for_the_large_archive(server, package, monkeypatch):
    monkeypatch.setattr("tfenv.cache.download_order._LARGE_ARCHIVE_BYTES", 5000)
    compiled = served(server, "wheel", "c", "c-1.0-cp310-cp310-linux_x86_64.whl", wheel_bytes("c"))
    entries = cache_entries(locked(package, compiled, wheel(server, "pure")))
    server.faults[package.filename] += ["pause"]
    pure_is_done = workers.StopSignal()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(fetch, entries, Progress(), offline=False, on_fetched=lambda _: pure_is_done.set())
        assert server.paused.wait(60)
        assert pure_is_done.wait(60)
        asked_early = {name.partition("-")[0] for name, _ in server.requests}
        server.resume.set()
        run.result()
    assert asked_early == {"big", "pure"}
    assert all(entry.is_fetched for entry in entries)
