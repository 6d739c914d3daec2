"""Tiny packages, installed for real."""

import errno
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from packaging.version import Version

from tests.faulty_server import faulty_server
from tests.tiny_packages import (
    conda_package,
    installed,
    locked,
    output_of,
    served,
    site,
    source_files,
    source_package,
    wheel,
    zip_bytes,
)
from tfenv.errors import TfenvError
from tfenv.install.constraints import write_constraints
from tfenv.install.inventory import find_foreign_files, read_installed_versions
from tfenv.install.layout import base_prefix
from tfenv.install.prefetch import prefetch
from tfenv.install.space import check_space
from tfenv.lock.model import Package
from tfenv.platforms import interpreter_in
from tfenv.progress import Progress
from tfenv.util.files import delete_tree
from tfenv.util.paths import cache_dir

posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes and scripts")

TOOL = {
    "tool/cli.py": "import sys\ndef main():\n    print(sys.prefix)\n",
    "tool/python2.py": "print 'never imported'\n",
    "tool-1.0.dist-info/entry_points.txt": "[console_scripts]\nTool-Run = tool.cli:main [extra]\n",
    "tool-1.0.data/scripts/plain": "#!python\nimport tool.cli\ntool.cli.main()\n",
    "tool-1.0.data/purelib/extra.py": "",
    "tool-1.0.data/data/share/tool/notes.txt": "notes",
    "tool-1.0.data/headers/tool.h": "",
}


@pytest.fixture
def server():
    with faulty_server() as running:
        yield running


@pytest.mark.parametrize("folder", ["env", "it's a földer"])
def test_every_part_of_a_wheel_lands_and_is_recorded(server, tmp_path, folder):
    prefix = installed(locked(wheel(server, "tool", TOOL)), tmp_path / folder)
    scripts = interpreter_in(prefix).parent
    for name in ["Tool-Run.exe"] if sys.platform == "win32" else ["Tool-Run", "plain"]:
        said = subprocess.check_output([scripts / name], env={**os.environ, "PYTHONUTF8": "1"})
        assert said.decode().strip() == str(prefix)
    assert (prefix / "share" / "tool" / "notes.txt").read_text() == "notes"
    recorded = (
        "import importlib.metadata as m, extra; print(all(f.locate().exists() for f in m.files('tool')))"
    )
    assert output_of(prefix, recorded) == "True"
    assert read_installed_versions(prefix) == {("pip", "tool"): "1.0"}
    assert find_foreign_files(prefix) == []


def test_what_the_user_adds_is_foreign(server, tmp_path):
    prefix = installed(locked(wheel(server, "tool")), tmp_path / "env")
    mine = [
        interpreter_in(prefix).with_name("train.sh"),
        site(prefix) / "tool" / "patch.py",
        prefix / "model.h5",
    ]
    for path in mine:
        path.touch()
    assert sorted(find_foreign_files(prefix)) == sorted(mine)


def test_a_second_environment_shares_bytecode_and_asks_nothing(server, tmp_path):
    part = locked(wheel(server, "tool", TOOL), conda_package(server, "lib", {"share/lib.txt": "text"}))
    first = installed(part, tmp_path / "first")
    server.requests.clear()
    second = installed(part, tmp_path / "second")
    assert output_of(second, "import tool.cli; print(tool.cli.main.__code__.co_filename)").startswith(
        str(second)
    )
    (compiled,) = (site(first) / "tool").glob("__pycache__/cli.*.pyc")
    assert compiled.samefile(second / compiled.relative_to(first))  # so the import took it as valid
    assert server.requests == []


@pytest.mark.parametrize("suffix", [".tar.bz2", ".conda"])
def test_a_conda_package_is_linked_with_its_prefix_and_no_further_request(server, tmp_path, suffix):
    package = conda_package(
        server, "lib", {"etc/where": "/built/here/lib"}, suffix, placeholder="/built/here"
    )
    base = base_prefix(installed(locked(package), tmp_path / "env"))
    assert (base / "etc" / "where").read_text("utf-8") == f"{base.as_posix()}/lib"
    assert json.loads((base / "conda-meta" / "lib-1.0-0.json").read_bytes())["url"] == package.url
    assert (base / "conda-meta" / "history").exists()
    assert len(server.requests) == 1


def test_of_two_wheels_with_one_file_the_larger_wins_and_the_cache_keeps_both(server, tmp_path):
    stub, real = (
        wheel(server, "stub", {"both.py": "1"}),
        wheel(server, "real", {"both.py": "22", "more.py": ""}),
    )
    assert (site(installed(locked(stub, real), tmp_path / "both")) / "both.py").read_text() == "22"
    assert (site(installed(locked(stub), tmp_path / "one")) / "both.py").read_text() == "1"


def test_where_hard_links_fail_files_are_copied_with_valid_bytecode(server, tmp_path, monkeypatch):
    def no_link(*_, **__):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", no_link)
    prefix = installed(locked(wheel(server, "tool")), tmp_path / "env")
    (compiled,) = (site(prefix) / "tool").glob("__pycache__/*.pyc")
    before = compiled.stat()
    assert output_of(prefix, "import tool; print(tool.NAME)") == "tool"
    assert (compiled.stat().st_ino, before.st_nlink) == (before.st_ino, 1)


@posix
def test_a_cache_filled_in_private_still_gives_a_shared_environment(server, tmp_path):
    part = locked(wheel(server, "tool", TOOL), conda_package(server, "lib", {"share/lib.txt": "text"}))
    umask = os.umask(0o077)
    try:
        private = installed(part, tmp_path / "private")
        os.umask(0o022)
        shared = installed(part, tmp_path / "shared")
    finally:
        os.umask(umask)
    assert not site(private).stat().st_mode & 0o077
    assert [path for path in shared.rglob("*") if not path.lstat().st_mode & 0o004] == []


@pytest.mark.parametrize(
    ("kind", "filename", "content", "cause"),
    [
        ("wheel", "odd-1.0-py3-none-any.whl", b"no zip", r"Cannot unpack odd 1\.0"),
        ("wheel", "odd-1.0-py3-none-any.whl", zip_bytes({"odd.py": ""}), "is not a wheel"),
        ("conda", "odd-1.0-0.conda", zip_bytes({}), "is not a conda package"),
    ],
    ids=["no-archive", "no-wheel", "no-conda-package"],
)
def test_a_malformed_package_is_named(server, tmp_path, kind, filename, content, cause):
    with pytest.raises(TfenvError, match=cause):
        installed(locked(served(server, kind, "odd", filename, content)), tmp_path / "env")


def test_a_lock_with_no_python_says_which_to_install(server, tmp_path):
    with pytest.raises(TfenvError, match=r"Python 3\.99 is not installed"):
        installed(locked(wheel(server, "tool"), python=Version("3.99")), tmp_path / "env")


def test_conda_is_given_the_pins(server, tmp_path):
    cudnn = conda_package(server, "cudnn", {})
    pins = ("tensorflow[and-cuda]==2.8.4", "numpy<1.24")
    write_constraints(locked(cudnn, backend="conda", pins=pins, python=Version("3.10")), tmp_path)
    pinned = (tmp_path / "conda-meta" / "pinned").read_text().splitlines()[1:]
    assert pinned == ["python 3.10.*", "cudnn ==1.0", "tensorflow ==2.8.4", "numpy <1.24"]
    constraints = (tmp_path / ".tfenv" / "constraints.txt").read_text().splitlines()[1:]
    assert constraints == ["tensorflow==2.8.4", "numpy<1.24"]


def test_too_little_disk_is_refused_until_the_cache_has_the_package(server, tmp_path, monkeypatch):
    package = wheel(server, "tool")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=3 * package.size))
    with pytest.raises(TfenvError, match="Too little disk space"):
        check_space(locked(package), tmp_path / "env")
    assert server.requests == []
    installed(locked(package), tmp_path / "env")
    check_space(locked(package), tmp_path / "another")


@pytest.mark.parametrize("folder", ["", "python"])
def test_a_source_package_is_built_once_and_then_installs_offline(server, tmp_path, folder):
    count = f"open({str(tmp_path / 'builds')!r}, 'a').write('x')"
    part = locked(replace(source_package(server, "old", count, folder and f"{folder}/"), subdirectory=folder))
    prefetch(part, Progress())
    for name in ("first", "second"):
        assert (
            output_of(installed(part, tmp_path / name, offline=True), "import old; print(old.NAME)") == "old"
        )
    assert (tmp_path / "builds").read_text() == "x"


def test_a_failed_build_names_what_is_missing(server, tmp_path):
    package = source_package(server, "old", "import lab_helper")
    with pytest.raises(TfenvError, match=r"Cannot build old 1\.0 from source: .*the module lab_helper"):
        installed(locked(package), tmp_path / "env")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_package_comes_from_its_commit_and_then_from_the_cache(tmp_path):
    repository = tmp_path / "repository"
    repository.mkdir()

    def git(*words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@packages.example"]
        return subprocess.check_output(["git", *identity, *words], cwd=repository, text=True).strip()

    def commit(before):
        for name, content in source_files("lab", before).items():
            (repository / name).write_bytes(content)
        git("add", ".")
        git("commit", "--quiet", "-m", "change")
        return git("rev-parse", "HEAD")

    git("init", "--quiet")
    package = Package("git", "lab", "1.0", repository.as_uri(), commit=commit("pass"))
    commit("raise SystemExit('the newest commit does not build')")
    with pytest.raises(TfenvError, match="Cannot download commit 000000000000 of lab"):
        installed(locked(replace(package, commit="0" * 40)), tmp_path / "absent")
    with pytest.raises(TfenvError, match=r"The cache does not have lab 1\.0"):
        installed(locked(package), tmp_path / "early", offline=True)
    installed(locked(package), tmp_path / "first")
    delete_tree(repository)
    prefix = installed(locked(package), tmp_path / "second", offline=True)
    delete_tree(cache_dir())
    origin = json.loads((site(prefix) / "lab-1.0.dist-info" / "direct_url.json").read_bytes())
    assert origin["vcs_info"]["commit_id"] == package.commit
    assert output_of(prefix, "import lab; print(lab.NAME)") == "lab"
