"""No package writes outside its environment, or into tfenv's own folder."""

import json
import sys
import tarfile

import pytest

from tests.faulty_server import faulty_server
from tests.tiny_packages import PYTHON, Notes, installed, locked, served, source_package, tar_bytes, wheel
from tfenv.errors import TfenvError
from tfenv.install.prefetch import prefetch

SITE = f"lib/python{PYTHON}/site-packages"

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="packages for Windows have no links")


@pytest.fixture
def server():
    with faulty_server() as running:
        yield running


@pytest.fixture
def outside(tmp_path):
    """A folder beside the environment, which every test must leave as it was."""
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "file").write_text("mine")
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"file": "mine"}


def link(target):
    return (tarfile.SYMTYPE, str(target))


def conda(server, name, files, *, listed=None, info=None, **index):
    kinds = {
        path: "softlink" if isinstance(content, tuple) else "hardlink" for path, content in files.items()
    }
    rows = [
        {"_path": path, "path_type": kinds.get(path, "hardlink"), "size_in_bytes": 1}
        for path in listed or files
    ]
    index = {"name": name, "version": "1.0", "build": "0", "build_number": 0} | index
    metadata = {
        "info/index.json": json.dumps(index),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": rows}),
    } | (info or {})
    members = {path: content for path, content in (metadata | files).items() if content is not None}
    return served(server, "conda", name, f"{name}-1.0-0.tar.bz2", tar_bytes(members, "bz2"))


def entry_point(name):
    document = {"noarch": {"type": "python", "entry_points": [f"{name} = odd:main"]}}
    return {"info/link.json": json.dumps(document)}


def refusal(tmp_path, *packages, backend="conda"):
    with pytest.raises(TfenvError) as error:
        installed(locked(*packages, backend=backend), tmp_path / "env")
    assert error.value.hint
    return error.value


@pytest.mark.parametrize("backend", ["conda", "pip"])
@pytest.mark.parametrize("path", ["../outside/file", "lib/../../outside/file", "{outside}/file"])
def test_a_listed_path_cannot_leave_the_environment(server, tmp_path, outside, path, backend):
    path = path.format(outside=outside)
    error = refusal(tmp_path, conda(server, "odd", {"a": "x"}, listed=[path]), backend=backend)
    assert str(error) == f"Cannot install odd 1.0: its file {path} would be written outside the environment"


@pytest.mark.parametrize(
    "details",
    [
        pytest.param(
            {"info": {"info/paths.json": None, "info/files": "a\n../outside/file\n"}}, id="old-list"
        ),
        pytest.param({"info": entry_point("../../outside/file"), "noarch": "python"}, id="entry-point"),
        pytest.param({"info": entry_point("/outside/file"), "noarch": "python"}, id="absolute-entry-point"),
        pytest.param({"build": "0/../../../outside/file"}, id="record"),
        pytest.param({"python_site_packages_path": "../outside"}, id="site-packages"),
    ],
)
def test_no_other_name_in_a_conda_package_leads_out(server, tmp_path, outside, details):
    error = refusal(tmp_path, conda(server, "odd", {"a": "x"}, **details))
    assert "would be written outside the environment" in str(error)


@pytest.mark.parametrize("text", ["{", "[]", '{"paths": [1]}', '{"paths": [{}]}', None])
def test_a_damaged_list_of_files_is_refused(server, tmp_path, text):
    error = refusal(tmp_path, conda(server, "odd", {"a": "x"}, info={"info/paths.json": text}))
    assert "is not a conda package" in str(error)


@pytest.mark.parametrize("path", [".tfenv/ready", "./.tfenv/ready", ".TFENV/ready", ".tfenv"])
def test_a_conda_package_cannot_write_tfenvs_files(server, tmp_path, path):
    assert "tfenv's own folder" in str(refusal(tmp_path, conda(server, "odd", {path: "x"})))
    assert not list((tmp_path / "env" / ".tfenv").iterdir())


@pytest.mark.parametrize("backend", ["conda", "pip"])
def test_a_wheel_cannot_write_tfenvs_files(server, tmp_path, backend):
    odd = wheel(server, "odd", {"odd-1.0.data/data/.tfenv/ready": "x"})
    error = refusal(tmp_path, odd, backend=backend)
    assert str(error).endswith("odd 1.0: its file .tfenv/ready would be written into tfenv's own folder")
    assert not (tmp_path / "env" / ".tfenv" / "ready").exists()


@needs_links
@pytest.mark.parametrize(
    ("links", "written", "where"),
    [
        pytest.param({"door": "{outside}"}, "door/file", "out of the environment", id="absolute"),
        pytest.param({"a/door": "../../outside"}, "a/door/file", "out of the environment", id="relative"),
        pytest.param({"Door": "../outside"}, "door/file", "out of the environment", id="other-case"),
        pytest.param({"a": "b", "b": "../outside"}, "a/file", "out of the environment", id="chain"),
        pytest.param({"a/b": "..", "c": "a/b/../outside"}, "c/file", "out of the environment", id="dot-dot"),
        pytest.param({"door": "../outside/file"}, "door", "out of the environment", id="same-name"),
        pytest.param({"door": ".tfenv"}, "door/ready", "tfenv's own folder", id="own-folder"),
        pytest.param({"here": "."}, "here/.tfenv/ready", "tfenv's own folder", id="own-folder-behind"),
    ],
)
def test_no_conda_package_writes_through_a_link(server, tmp_path, outside, links, written, where):
    files = {name: link(target.format(outside=outside)) for name, target in links.items()}
    error = refusal(tmp_path, conda(server, "doors", files), conda(server, "writer", {written: "x"}))
    assert where in str(error)
    assert "writer 1.0" in f"{error} {error.context}"
    assert not (tmp_path / "env" / ".tfenv" / "ready").exists()


@needs_links
@pytest.mark.parametrize(
    ("target", "written", "where"),
    [("../outside", "door/file", "out of the environment"), (".", "door/.tfenv/ready", "tfenv's own folder")],
)
def test_no_wheel_writes_through_a_link(server, tmp_path, outside, target, written, where):
    writer = wheel(server, "writer", {f"writer-1.0.data/data/{written}": "x"})
    error = refusal(tmp_path, conda(server, "doors", {"door": link(target)}), writer)
    assert where in str(error)
    assert "writer 1.0" in f"{error} {error.context}"
    assert not (tmp_path / "env" / ".tfenv" / "ready").exists()


@needs_links
def test_a_link_that_was_placed_through_another_is_found(server, tmp_path, outside):
    alias = conda(server, "alias", {"lib64": link("lib")})
    door = conda(server, "door", {"lib64/door": link(outside)})
    error = refusal(
        tmp_path, alias, door, wheel(server, "writer", {"writer-1.0.data/data/lib/door/file": "x"})
    )
    assert str(error) == "Cannot install door 1.0: its link lib64/door leads out of the environment"


@needs_links
@pytest.mark.parametrize(
    "name", [SITE, f"{SITE}/writer", f"{SITE}/writer/__pycache__", "bin", "bin/tool", "conda-meta/history"]
)
def test_modules_bytecode_programs_and_records_pass_no_link(server, tmp_path, outside, name):
    door = conda(server, "door", {name: link(outside)})
    tool = conda(server, "tool", {"a": "x"}, info=entry_point("tool"), noarch="python")
    assert "out of the environment" in str(refusal(tmp_path, door, tool, wheel(server, "writer")))


@needs_links
def test_a_wheel_that_was_just_built_is_checked_too(server, tmp_path, outside):
    door = conda(server, "door", {f"{SITE}/writer": link(outside)})
    with pytest.raises(TfenvError, match="out of the environment"):
        installed(locked(door, source_package(server, "writer"), backend="conda"), tmp_path / "env")


def test_fetching_checks_the_python_that_it_builds_with(server, outside):
    python = conda(server, "python", {"a": "x"}, listed=[f"{outside}/file"])
    with pytest.raises(TfenvError, match="outside the environment"):
        prefetch(locked(python, source_package(server, "writer")), Notes())


@needs_links
def test_the_links_of_real_packages_are_installed(server, tmp_path, outside):
    files = {
        "lib/python3.10/os.txt": "x",
        "lib/python3.1": link("python3.10"),
        "share/terminfo/h/hp2621a": "x",
        "share/terminfo/h/hp2621A": link("hp2621a"),
        "lib/terminfo": link("../share/terminfo"),
        "lib/libcuda.so": link(outside / "file"),  # nothing is written through it
    }
    writer = wheel(server, "writer", {"writer-1.0.data/data/lib/terminfo/w/writer": "x"})
    prefix = installed(locked(conda(server, "real", files), writer, backend="conda"), tmp_path / "env")
    assert (prefix / "share" / "terminfo" / "w" / "writer").read_text() == "x"
    assert (prefix / "lib" / "python3.1" / "os.txt").read_text() == "x"


@needs_links
def test_a_module_or_setting_replaces_a_link_and_leaves_its_target(server, tmp_path, outside):
    names = (f"{SITE}/writer/__init__.py", "pip.conf")
    doors = conda(server, "doors", dict.fromkeys(names, link(outside / "file")))
    part = locked(doors, wheel(server, "writer"), backend="conda", pins=("writer==1.0",))
    prefix = installed(part, tmp_path / "env")
    assert (prefix / names[0]).read_text() == "NAME = 'writer'\n"
