"""Local folders, built by real uv with a build back end of a few lines."""

import json
import os
import subprocess
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.faulty_server import faulty_server
from tests.tiny_packages import Notes, locked, output_of, site, wheel, wheel_bytes, zip_bytes
from tests.unit.workflows.test_project_code import PLAIN_LOCALE
from tfenv.cache.entries import cache_entries
from tfenv.cache.tree import find_intact_tree
from tfenv.errors import BadRequest, TfenvError
from tfenv.install.editable_paths import escape_pth_files
from tfenv.install.editables import Editable, find_moved_local_packages, find_unlocked_editables
from tfenv.install.installer import install
from tfenv.install.inventory import find_foreign_files, read_installed_versions
from tfenv.install.prefetch import prefetch
from tfenv.install.recorded_files import hash_file, read_recorded_files
from tfenv.platforms import scripts_dir_in
from tfenv.progress import Progress
from tfenv.request import LocalPackage

LAB = LocalPackage("my lab #[1]", "lab")
METADATA = "Metadata-Version: 2.1\nName: lab\nVersion: 1.0\nRequires-Dist: private\n"
BACKEND = """
import os, shutil
def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    {before}
    shutil.copy("ready.bin", os.path.join(wheel_directory, "lab-1.0-py3-none-any.whl"))
    return "lab-1.0-py3-none-any.whl"
"""


@pytest.fixture
def server():
    with faulty_server() as running:
        yield running


def write_lab(project_dir, *, before="pass", build_tools=(), more_files=None, backend=BACKEND):
    """Write a package whose dependency is on no index, so an install that looked for it would fail."""
    folder = project_dir / LAB.path
    folder.mkdir(parents=True)
    files = {
        "lab.pth": str(folder),
        "lab-1.0.dist-info/METADATA": METADATA,
        "lab-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "lab-1.0.dist-info/entry_points.txt": "[console_scripts]\nlab-run = lab:main\n",
        **(more_files or {}),
    }
    files["lab-1.0.dist-info/RECORD"] = "".join(
        f"{name},,\n" for name in [*files, "lab-1.0.dist-info/RECORD"]
    )
    (folder / "ready.bin").write_bytes(zip_bytes(files))
    (folder / "backend.py").write_text(backend.format(before=before))
    (folder / "lab.py").write_text("import sys\ndef main():\n    print(ascii(sys.prefix))\n")
    (folder / "pyproject.toml").write_text(
        f"[build-system]\nrequires = {json.dumps(build_tools)}\n"
        'build-backend = "backend"\nbackend-path = ["."]\n'
    )
    return folder


def with_lab(*packages):
    return replace(locked(*packages), local_packages=(LAB,))


def install_in(project_dir, part, name="env", offline=False):
    prefix = project_dir / name
    (prefix / ".tfenv").mkdir(parents=True)
    install(part, prefix, Progress(), offline=offline, project_dir=project_dir)
    return prefix


def test_a_folder_is_imported_in_place_and_belongs_to_the_lock(server, tmp_path):
    folder = write_lab(tmp_path, more_files={"tool/__init__.py": "NAME = 'replaced'\n"})
    part = with_lab(wheel(server, "tool"))
    prefix = install_in(tmp_path, part)

    printed_prefix = subprocess.check_output([scripts_dir_in(prefix) / "lab-run"], text=True)
    assert printed_prefix.strip() == ascii(str(prefix))
    (folder / "lab.py").write_text("EDITED = 'after the install'\n")
    assert output_of(prefix, "import lab; print(lab.EDITED)") == "after the install"
    assert read_installed_versions(prefix)["pip", "lab"] == "1.0"
    assert find_foreign_files(prefix) == []
    assert find_unlocked_editables(prefix, part) == []
    assert find_unlocked_editables(prefix, locked()) == [Editable("lab", folder.resolve())]
    assert find_moved_local_packages(prefix, part, tmp_path) == []
    assert find_moved_local_packages(prefix, part, tmp_path / "renamed") == [LAB]

    # The package ships a file that was a hard link into the cache.
    assert output_of(prefix, "import tool; print(tool.NAME)") == "replaced"
    assert find_intact_tree(cache_entries(part)[0].unpacked_folder)


def test_an_escaped_folder_is_imported_in_any_locale(tmp_path, monkeypatch):
    project_dir = tmp_path / "Łukasz"
    write_lab(project_dir)
    prefix = install_in(project_dir, with_lab(), tmp_path / "env")
    escape_pth_files(site(prefix))  # on Windows the install has done this, and a second time changes nothing
    for name, value in PLAIN_LOCALE.items():
        monkeypatch.setenv(name, value)

    assert output_of(prefix, "import lab; print(lab.__name__)") == "lab"
    (recorded,) = [file for file in read_recorded_files(prefix) if file.name.endswith("/lab.pth")]
    assert recorded.has_hash(hash_file(prefix / recorded.name))


def test_offline_works_after_the_build_tools_are_fetched(tmp_path):
    file_name = "builder-1.0-py3-none-any.whl"
    (tmp_path / file_name).write_bytes(wheel_bytes("builder"))
    # The other server answers no HEAD request, and uv sends one.
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        builder = f"builder @ http://127.0.0.1:{http.server_port}/{file_name}"
        write_lab(tmp_path, before="import builder", build_tools=[builder])
        with pytest.raises(TfenvError, match="the tools that build it are not in the cache"):
            install_in(tmp_path, with_lab(), "too-early", offline=True)
        prefetch(with_lab(), Progress(), project_dir=tmp_path)
        http.shutdown()

    prefix = install_in(tmp_path, with_lab(), offline=True)
    assert output_of(prefix, "import lab; print(lab.__name__)") == "lab"


def test_a_failed_build_shows_its_own_error(tmp_path):
    write_lab(tmp_path, before="raise SystemExit('Failed to download my data')")
    with pytest.raises(TfenvError, match="Cannot build lab from") as failure:
        install_in(tmp_path, with_lab())
    assert "Failed to download my data" in failure.value.context


def test_a_build_tool_with_no_editable_mode_is_named_as_the_cause(tmp_path):
    write_lab(tmp_path, backend=BACKEND.replace("build_editable", "build_wheel"))
    with pytest.raises(TfenvError, match="the tool that builds it is too old"):
        install_in(tmp_path, with_lab())


def test_a_missing_folder_is_refused_before_any_download(server, tmp_path):
    part = with_lab(wheel(server, "tool"))
    with pytest.raises(BadRequest, match="that folder does not exist"):
        install_in(tmp_path, part)
    (tmp_path / LAB.path).mkdir()
    with pytest.raises(BadRequest, match=r"has no pyproject\.toml and no setup\.py"):
        install_in(tmp_path, part, "second")
    assert server.requests == []


def test_fetching_goes_on_without_the_folder(server, tmp_path):
    part = with_lab(wheel(server, "tool"))
    notes = Notes()
    prefetch(part, notes, project_dir=tmp_path)
    assert cache_entries(part)[0].is_fetched
    assert "that folder does not exist" in notes.lines[0]


def test_an_editable_from_an_old_pip_is_found(tmp_path):
    prefix = tmp_path / "env"
    site(prefix).mkdir(parents=True)
    (site(prefix) / "My_Lab.egg-link").write_bytes(os.fsencode(f"{tmp_path / 'code' / 'src'}\n../"))
    assert find_unlocked_editables(prefix, locked()) == [Editable("my-lab", tmp_path / "code")]
