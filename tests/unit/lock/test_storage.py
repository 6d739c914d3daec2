"""Locks of both formats are written, read back, and refused when they are damaged."""

import re
from dataclasses import replace

import pytest
import tomli
import yaml
from hypothesis import given
from hypothesis import strategies as st
from packaging.pylock import Pylock
from packaging.specifiers import SpecifierSet

from tests.unit.lock.sample import SAMPLES, sample_lock
from tfenv.errors import BadRequest, TfenvError
from tfenv.lock.staleness import describe_staleness
from tfenv.lock.storage import for_platform, read_lock, read_lock_for_request, render_lock, write_lock

both_formats = pytest.mark.parametrize("backend", ["conda", "pip"])


@pytest.fixture
def read(tmp_path):
    def reader(content):
        (tmp_path / "lock").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_lock(tmp_path / "lock")

    return reader


def text_of(backend):
    return SAMPLES[backend].read_text(encoding="utf-8")


@both_formats
def test_the_stored_sample_and_a_new_rendering_both_read_back(backend, read):
    lock = sample_lock(backend)
    assert read_lock(SAMPLES[backend]) == read(render_lock(lock)) == lock


def test_conda_lock_itself_would_write_the_same_document(tmp_path):
    from conda_lock import lockfile as peer  # slow to import

    write_lock(sample_lock("conda"), tmp_path / "our-lock.yml")
    parsed = peer.parse_conda_lock_file(tmp_path / "our-lock.yml")
    peer.write_conda_lock_file(parsed, tmp_path / "its-lock.yml", None)
    ours, its = (yaml.safe_load((tmp_path / name).read_bytes()) for name in ("our-lock.yml", "its-lock.yml"))
    for document in (ours, its):
        document["package"].sort(key=lambda entry: (entry["platform"], entry["name"]))
    assert ours == its
    assert read_lock(tmp_path / "its-lock.yml") == sample_lock("conda")


def test_a_new_conda_lock_has_the_very_text_of_the_sample():
    assert render_lock(sample_lock("conda")) == text_of("conda")


def test_a_new_pylock_has_the_values_of_the_sample_so_that_earlier_releases_read_it():
    new, old = tomli.loads(render_lock(sample_lock("pip"))), tomli.loads(text_of("pip"))
    assert SpecifierSet(new.pop("requires-python")) == SpecifierSet(old.pop("requires-python"))
    assert new == old


def test_conda_lock_refuses_to_write_a_conda_package_with_no_md5():
    lock = sample_lock("conda")
    python = replace(lock.platforms[0].conda_packages[0], md5="")
    with pytest.raises(TfenvError, match="conda-lock does not accept") as refusal:
        render_lock(replace(lock, platforms=(replace(lock.platforms[0], packages=(python,)),)))
    assert "MD5" in refusal.value.context


@pytest.mark.parametrize("filename", ["termcolor-1.10.tar.bz2", "TermColor_1.10-src.tgz"])
def test_a_source_archive_with_an_old_style_name_is_read_and_written(read, filename):
    lock = read(text_of("pip").replace("termcolor-1.10.tar.gz", filename))
    assert lock.platforms[0].packages[-1].filename == filename
    assert read(render_lock(lock)) == lock


def test_a_later_minor_version_of_pylock_is_read_in_silence(read, caplog):
    assert read(text_of("pip").replace('"1.0"', '"1.1"', 1)) == sample_lock("pip")
    assert not caplog.records


def test_a_pylock_entry_can_be_for_two_platforms_of_three(read):
    lock = sample_lock("pip")
    linux = lock.platforms[0]
    mac = replace(linux, target=replace(linux.target, platform="osx-arm64"))
    bare_windows = replace(lock.platforms[1], packages=())
    lock = replace(lock, platforms=(linux, mac, bare_windows))
    assert "'x86_64') or (sys_platform == 'darwin'" in render_lock(lock)
    assert read(render_lock(lock)) == lock


@both_formats
def test_a_lock_with_no_packages_reads_back(backend, read):
    lock = sample_lock(backend)
    lock = replace(lock, platforms=(replace(lock.platforms[0], packages=()),))
    assert read(render_lock(lock)) == lock


@both_formats
def test_a_stored_lock_keeps_its_text_unless_the_request_differs(backend, read):
    request = sample_lock(backend).request
    assert read_lock_for_request(SAMPLES[backend], request) == (sample_lock(backend), text_of(backend))
    private = replace(request, packages=("kit @ https://ada:hunter22@packages.example/main.zip",))
    lock, text = read_lock_for_request(SAMPLES[backend], private)
    assert lock.request.packages == ("kit @ https://packages.example/main.zip",)
    assert read(text) == lock


def test_pylock_is_valid_pep_751():
    pylock = Pylock.from_dict(tomli.loads(render_lock(sample_lock("pip"))))
    windows = {"sys_platform": "win32", "platform_machine": "AMD64"}
    chosen = [one for one in pylock.packages if not one.marker or one.marker.evaluate(windows)]
    assert [one.name for one in chosen] == ["kit", "lab", "tensorflow", "termcolor"]
    assert chosen[2].wheels[0].url.endswith("win_amd64.whl")


@both_formats
@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda text: text.encode("utf-8-sig"), id="byte-order-mark"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-16"), id="powershell"),
        pytest.param(lambda text: text.encode("utf-16-le"), id="utf-16-without-a-mark"),
        pytest.param(lambda text: text.encode("cp1252"), id="notepad-ansi"),
        pytest.param(lambda text: "\n\n" + re.sub(r"\n(?=[-\[])", "  \n\n", text).rstrip(), id="blank-lines"),
        pytest.param(lambda text: text.replace("3c" * 32, "3C" * 32), id="capital-hash"),
    ],
)
def test_a_lock_reads_the_same_however_it_was_saved(backend, saved, read):
    assert read(saved(text_of(backend))) == sample_lock(backend)


@both_formats
def test_a_lock_that_is_cut_off_anywhere_is_refused(backend, read):
    text = text_of(backend).rstrip()
    line_ends = [found.end() for found in re.finditer("\n", text)]
    for length in {*range(0, len(text), 23), *line_ends, *range(len(text) - 90, len(text))}:
        with pytest.raises(BadRequest) as refusal:
            read(text[:length])
        assert "cut off" in f"{refusal.value} {refusal.value.hint}", length


@both_formats
@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("3c" * 32, "3c" * 31, "sha256 hash of tensorflow is not 64"),
        ("3c" * 32, "zz" * 32, "sha256 hash of tensorflow is not 64"),
        ("6f" * 20, "main", "commit hash of lab"),
        (r"(name\W+)termcolor", r"\1kit", "twice"),
        ("files/termcolor", "files/..%2F..%2Ftermcolor", "not a file name"),
        ("files/termcolor", "files/-termcolor", "not a file name"),
        ("ssh://git@", "ssh://-", "address of lab"),
        ("https://packages.example/main", "ftp://packages.example/main", "address of kit"),
        (r"(subdirectory\W+)src", r"\1../src", "subdirectory of kit"),
        ("numpy<2", "--no-index", "not a version constraint"),
        (r"(format\W+)1", r"\g<1>3", "newer format"),
        (r"(?m)^((lock-)?version\W+)1", r"\g<1>2", "newer format"),
        (r"tfenv(?=[].])", "other", "not a lock that tfenv wrote"),
        (r"\Z", "<<<<<<< HEAD\n=======\n>>>>>>> theirs\n", "git merge conflict"),
    ],
)
def test_a_damaged_lock_is_refused_with_the_reason(backend, old, new, reason, read):
    text = text_of(backend).partition("\n")[2]
    with pytest.raises(BadRequest, match=reason):
        read(re.sub(old, new, text))


@pytest.mark.parametrize(
    ("backend", "old", "new", "reason"),
    [
        ("conda", r"(name\W+)termcolor", r"\1../termcolor", "not a package name"),
        ("conda", r"(name\W+)termcolor", r"\1--termcolor", "not a package name"),
        ("conda", r"(version\W+)2\.10\.1", r"\g<1>2.10.0", "is not a file of tensorflow 2.10.0"),
        ("conda", r" *md5: .*\n", "", "python has no `md5`"),
        ("pip", r"(name\W+)termcolor", r"\1../termcolor", "'../termcolor' is not normalized"),
        ("pip", r"(name\W+)termcolor", r"\1--termcolor", "'--termcolor' is not normalized"),
        ("pip", r"(version\W+)2\.10\.1", r"\g<1>2.10.0", "not consistent with package version '2.10.0'"),
        ("pip", r"'AMD64'\)", "'AMD64' and python_version > '3')", "marker of tensorflow is not one"),
        ("pip", r"'AMD64'\)", "'AMD64') or os_name ~= 'nt'", "marker of tensorflow is not one"),
    ],
)
def test_damage_that_each_format_words_in_its_own_way(backend, old, new, reason, read):
    with pytest.raises(BadRequest, match=f"cut off or damaged: .*{reason}"):
        read(re.sub(old, new, text_of(backend)))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("tensorflow==2.8.4\n", "not a lock that tfenv wrote"),
        ("version: 1\nmetadata: &a [1]\npackage: *a\n", "alias"),
        ("version: 1\nmetadata: " + "[" * 99 + "]" * 99, "nested deeper"),
        ("lock-version = " + "[" * 5000, "nested deeper"),
    ],
    ids=["requirements", "alias", "deep-yaml", "deep-toml"],
)
def test_other_files_are_refused(text, reason, read):
    with pytest.raises(BadRequest, match=reason):
        read(text)


SCRAPS = st.sampled_from(
    ["", "[]", "{}", "[[]]", "1", "-1", "true", "null", '"x"', '"["', "1e9", "\\", "é", "\n"]
)


@both_formats
@given(place=st.integers(0, 10**6), scrap=SCRAPS | st.text(max_size=4), whole_value=st.booleans())
def test_no_edit_gives_a_traceback(backend, read, place, scrap, whole_value):
    text = text_of(backend)
    spans = [one.span() for one in re.finditer(r"(?<=[:=] ).+" if whole_value else r'"[^"\n]*"|\w+', text)]
    start, end = spans[place % len(spans)]
    try:
        lock = read(text[:start] + scrap + text[end:])
    except BadRequest:
        return
    assert read(render_lock(lock)) == lock


@both_formats
@given(line=st.text(st.characters(codec="utf-8"), min_size=1).filter(str.isprintable))
def test_the_users_text_stays_text(backend, read, line):
    lock = sample_lock(backend)
    lock = replace(lock, request=replace(lock.request, packages=(line,), driver=line))
    assert read(render_lock(lock)) == lock


def test_a_lock_for_another_platform_is_refused():
    with pytest.raises(BadRequest, match="is for linux-64, win-64, not for osx-arm64"):
        for_platform(sample_lock("pip"), "osx-arm64")


def test_a_file_of_the_users_is_replaced_only_when_told(tmp_path):
    path = tmp_path / "pylock.toml"
    path.write_text('lock-version = "1.0"\ncreated-by = "uv"\n')
    with pytest.raises(BadRequest, match="not a lock that tfenv wrote"):
        write_lock(sample_lock("pip"), path)
    assert "uv" in path.read_text()
    write_lock(sample_lock("pip"), path, overwrite=True)
    assert read_lock(path) == sample_lock("pip")


def test_staleness_ignores_spelling_and_names_each_difference():
    lock = sample_lock("pip")
    respelt = replace(
        lock.request, platforms=("win-64", "Linux-64"), device="auto", packages=("Kit ; os_name!='é'",)
    )
    assert describe_staleness(lock, respelt) == []
    assert describe_staleness(
        lock, replace(lock.request, tensorflow="2.1", gpus=("T4",), backend="conda")
    ) == [
        "tensorflow: locked for 2.10, and now 2.1",
        "backend: locked for the default, and now conda",
        "gpus: T4 is asked for, and not in the lock",
        "gpus: RTX 3060 is in the lock, and no longer asked for",
    ]
