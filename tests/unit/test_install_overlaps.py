"""Two wheels that write to one path, and the record of where a wheel came from."""

import json
from dataclasses import replace

import pytest

from tests.faulty_server import faulty_server
from tests.tiny_packages import Notes, installed, locked, served, site, source_package, wheel, zip_bytes

PKGUTIL = "# A namespace.\nfrom pkgutil import extend_path\n__path__ = extend_path(__path__, __name__)\n"


@pytest.fixture
def server():
    with faulty_server() as running:
        yield running


def bare_wheel(server, name, files, requires="", program=""):
    """A wheel that has no module but those in `files`."""
    info = f"{name}-1.0.dist-info"
    requirement = f"Requires-Dist: {requires}\n" if requires else ""
    metadata = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requirement}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{program}\n",
    }
    return served(server, "wheel", name, f"{name}-1.0-py3-none-any.whl", zip_bytes(files | metadata))


def warnings_of(tmp_path, *packages):
    notes = Notes()
    installed(locked(*packages), tmp_path / "env", notes)
    return notes.lines


def test_two_builds_of_one_package_get_one_warning_that_names_both(server, tmp_path):
    same = {"cv2/__init__.py": "same = 1"}
    first = bare_wheel(server, "opencv", same | {"cv2/cv2.so": "a", "cv2/version.py": "a = 1"})
    second = bare_wheel(server, "headless", same | {"cv2/cv2.so": "b", "cv2/version.py": "b = 1"})
    (warning,) = warnings_of(tmp_path, first, second)
    assert warning.startswith("headless 1.0 and opencv 1.0 both install cv2/cv2.so and 1 other file, with ")


def test_each_kind_of_file_counts(server, tmp_path):
    packages = [
        bare_wheel(server, "a1", {"a1-1.0.data/data/share/table.csv": "1"}),
        bare_wheel(server, "a2", {"a2-1.0.data/data/share/table.csv": "2"}),
        bare_wheel(server, "b1", {}, program="tool = b1:main"),
        bare_wheel(server, "b2", {}, program="tool = b2:main"),
        bare_wheel(server, "c1", {"utils.py": "a = 1", "c1.py": ""}, requires="c2"),
        bare_wheel(server, "c2", {"utils.py": "a = 2"}),
        bare_wheel(server, "d1", {"d/__init__.py": ""}),
        bare_wheel(server, "d2", {"d/__init__.py": "a = 2"}),
    ]
    pairs = [warning.partition(" both")[0] for warning in warnings_of(tmp_path, *packages)]
    assert pairs == [f"{letter}1 1.0 and {letter}2 1.0" for letter in "abcd"]


def test_harmless_and_intended_overlaps_get_no_warning(server, tmp_path):
    strays = ("LICENSE", "README.md", "tests/__init__.py", "docs/conf.py", "nvidia/License.txt")
    one = dict.fromkeys(strays, "a = 1") | {"backports/__init__.py": "", "same.py": "a = 1"}
    two = dict.fromkeys(strays, "a = 2") | {"backports/__init__.py": PKGUTIL, "same.py": "a = 1"}
    real_files = {"tensorflow/__init__.py": "real = 1", "tensorflow/keras.py": ""}
    packages = [
        bare_wheel(server, "one", one),
        bare_wheel(server, "two", two),
        bare_wheel(server, "stub", {"tensorflow/__init__.py": ""}, requires="Real (==1.0) ; os_name != 'x'"),
        bare_wheel(server, "real", real_files, requires="board", program="board = board:main"),
        bare_wheel(server, "board", {"board.py": ""}, program="board = board:run_main"),
    ]
    assert warnings_of(tmp_path, *packages) == []


def test_a_direct_archive_records_its_address_without_credentials(server, tmp_path):
    direct = wheel(server, "direct")
    secret_url = direct.url.replace("://", "://ada:secret@")
    source = replace(source_package(server, "source", folder="inner/"), subdirectory="inner")
    from_index = replace(wheel(server, "listed"), index="")
    installed(locked(direct), tmp_path / "first")  # so that the address with a login is never requested
    prefix = installed(locked(replace(direct, url=secret_url), source, from_index), tmp_path / "env")

    def origin(name):
        return json.loads((site(prefix) / f"{name}-1.0.dist-info" / "direct_url.json").read_text())

    hashes = {"hash": f"sha256={direct.sha256}", "hashes": {"sha256": direct.sha256}}
    assert origin("direct") == {"url": direct.url, "archive_info": hashes}
    assert (origin("source")["url"], origin("source")["subdirectory"]) == (source.url, "inner")
    assert not (site(prefix) / "listed-1.0.dist-info" / "direct_url.json").exists()
