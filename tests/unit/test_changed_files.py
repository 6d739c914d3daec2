"""tfenv finds the files that have changed since a build, from the records of pip and conda alone."""

import base64
import hashlib
import json
import os
import sys
import time

import pytest

from tests.tiny_packages import site
from tests.unit.test_store import SAMPLE
from tfenv.install import changed_files
from tfenv.store import Environment

TEXT = b"rate = 1\n"
SECOND = 1_000_000_000
LONG_AGO = 1_600_000_000 * SECOND


def write(path, content=TEXT):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    set_date(path, LONG_AGO)
    return path


def set_date(path, nanoseconds):
    os.utime(path, ns=(nanoseconds, nanoseconds))


def add_wheel(prefix, name, files, installer="tfenv"):
    rows = []
    for file, content in files.items():
        write(site(prefix) / file, content)
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        rows.append(f"{file},sha256={digest},{len(content)}\n")
    write(site(prefix) / f"{name}-1.0.dist-info/INSTALLER", installer.encode())
    return write(site(prefix) / f"{name}-1.0.dist-info/RECORD", "".join(rows).encode())


def add_conda_package(prefix, name, files, **fields):
    entries = []
    for file in files:
        write(prefix / file)
        facts = {"sha256": hashlib.sha256(TEXT).hexdigest(), "size_in_bytes": len(TEXT)}
        entries.append({"_path": file, "path_type": "hardlink", **facts, **fields})
    record = {"files": files, "paths_data": {"paths": entries}}
    write(prefix / f"conda-meta/{name}-1.0-0.json", json.dumps(record).encode())


def changes_in(prefix, *, touched=True, built_in=None):
    """With `touched`, every file's status is newer than the build, as it is after `chmod -R`."""
    environment = Environment(prefix)
    write(environment.record_file, json.dumps(json.loads(SAMPLE) | {"built_in": built_in}).encode())
    write(environment.ready_file)
    set_date(environment.ready_file, LONG_AGO + SECOND if touched else time.time_ns() + 60 * SECOND)
    found = changed_files.find_changed_files(environment)
    return {file.name.rpartition("/")[2]: "missing" if file.is_missing else "changed" for file in found}


@pytest.fixture(params=["wheel", "conda", "base-python"])
def file(request, tmp_path):
    """This is a file named `losses.py`, in each kind of package that an environment can hold."""
    if request.param == "wheel":
        add_wheel(tmp_path, "keras", {"keras/losses.py": TEXT})
        return site(tmp_path) / "keras/losses.py"
    conda_prefix = tmp_path if request.param == "conda" else tmp_path / ".tfenv/python"
    add_conda_package(conda_prefix, "keras", ["share/losses.py"])
    return conda_prefix / "share/losses.py"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        pytest.param(lambda file: file.write_bytes(TEXT + b"more"), "changed", id="longer"),
        pytest.param(lambda file: file.write_bytes(b"rate = 2\n"), "changed", id="same-size"),
        pytest.param(
            lambda file: write(file, b"rate = 2\n"),
            "changed",
            id="same-size-and-date",
            marks=pytest.mark.skipif(os.name == "nt", reason="Windows does not date such a change"),
        ),
        pytest.param(lambda file: file.unlink(), "missing", id="deleted"),
        pytest.param(lambda file: file.write_bytes(TEXT), None, id="saved-unchanged"),
    ],
)
def test_each_kind_of_change_is_told_apart(tmp_path, file, change, expected):
    change(file)
    assert changes_in(tmp_path).get("losses.py") == expected


def test_on_windows_a_module_that_an_older_file_was_copied_over_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(changed_files, "_CTIME_TRACKS_CHANGES", False)
    record = add_wheel(tmp_path, "keras", {"keras/losses.py": TEXT, "keras/layers.py": TEXT})
    write(record, record.read_bytes().removesuffix(b"\n") + b"0\n")  # layers.py gets a wrong recorded size
    write(site(tmp_path) / "keras/losses.py", TEXT + b"patched = True\n")
    assert changes_in(tmp_path, touched=False) == {"losses.py": "changed"}


def test_a_file_that_nobody_touched_is_not_read(tmp_path, file, monkeypatch):
    monkeypatch.setattr(changed_files, "hash_file", lambda path: pytest.fail(f"{path} was read"))
    assert changes_in(tmp_path, touched=False) == {}

    monkeypatch.setattr(changed_files, "_CTIME_TRACKS_CHANGES", True)  # Windows must read such a module
    write(file, b"the package recorded a wrong size")
    assert changes_in(tmp_path, touched=False) == {}

    write(file, b"")  # as after a power cut
    assert changes_in(tmp_path, touched=False) == {"losses.py": "changed"}


def test_another_environment_that_shares_a_file_does_not_change_it(tmp_path, file):
    write(file, b"the package recorded a wrong size")
    os.link(file, tmp_path / "second-environment")
    assert changes_in(tmp_path) == {}

    file.write_bytes(b"an edit")
    assert changes_in(tmp_path) == {"losses.py": "changed"}


def test_in_a_copy_the_hash_decides(tmp_path, file):
    original = str(tmp_path / "original")
    assert changes_in(tmp_path, touched=False, built_in=original) == {}

    write(file, b"rate = 2\n")
    assert changes_in(tmp_path, touched=False, built_in=original) == {"losses.py": "changed"}


def test_what_an_install_itself_does_is_no_change(tmp_path):
    add_wheel(tmp_path, "stub", {"shared.py": b"stub", "__pycache__/shared.pyc": b"old"})
    add_wheel(tmp_path, "real", {"shared.py": b"the real one"})
    (site(tmp_path) / "__pycache__/shared.pyc").write_bytes(b"compiled again")
    with_path = b"#!/home/ada/env/bin/python\n"
    in_prefix = hashlib.sha256(with_path).hexdigest()
    add_conda_package(tmp_path, "tool", ["bin/tool"], prefix_placeholder="/build", sha256_in_prefix=in_prefix)
    write(tmp_path / "bin/tool", with_path)

    assert changes_in(tmp_path) == {}


def test_a_conda_package_that_pip_replaced_has_no_missing_files(tmp_path):
    folder = site(tmp_path).relative_to(tmp_path).as_posix()
    gone = [f"{folder}/pip-0.9.dist-info/METADATA", f"{folder}/pip/old.py"]
    add_conda_package(tmp_path, "pip", [*gone, f"{folder}/pip/main.py"])
    for name in gone:
        (tmp_path / name).unlink()
    add_wheel(tmp_path, "pip", {"pip/main.py": b"newer"}, installer="pip")

    assert changes_in(tmp_path) == {}


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need a privilege on Windows")
def test_a_link_has_changed_if_it_leads_to_a_library_elsewhere(tmp_path):
    add_conda_package(tmp_path, "cudnn", ["lib/copied.so", "lib/turned.so"], path_type="softlink")
    for name, target in [("copied.so", "libcudnn.so.8.1"), ("turned.so", "/opt/cudnn/libcudnn.so")]:
        (tmp_path / "lib" / name).unlink()
        (tmp_path / "lib" / name).symlink_to(target)

    assert changes_in(tmp_path) == {"turned.so": "changed"}


def test_a_damaged_record_and_a_path_outside_are_passed_over(tmp_path):
    prefix = tmp_path / "env"
    rows = "../../../../../outside.py,sha256=x,1\n/etc/nothing,,\n,,\nshort\n\xff,md5=,size,more\n"
    write(site(prefix) / "odd-1.0.dist-info/RECORD", rows.encode("latin-1"))
    write(prefix / "conda-meta/odd-1.0-0.json", b'{"paths_data": {"paths": [1, {}, {"_path": "../x"}]}}')
    write(prefix / "conda-meta/cut-1.0-0.json", b'{"paths_da')

    assert changes_in(prefix) == {}
