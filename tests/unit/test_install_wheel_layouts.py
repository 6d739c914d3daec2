"""Wheels of unusual layouts: tfenv installs the legal ones as uv does, and refuses the others."""

import base64
import csv
import hashlib
import io
import json
import os
import stat
import subprocess
import sys
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pytest
from uv import find_uv_bin

from tests.tiny_packages import installed, locked, site
from tfenv.cache.tree import walk_files
from tfenv.errors import TfenvError
from tfenv.install.inventory import find_foreign_files
from tfenv.lock.model import DIRECT, Package
from tfenv.platforms import interpreter_in

# These print the prefix as ASCII, because a pipe on Windows cannot take every letter of a user's name.
MAIN = "import sys\ndef main():\n    print(ascii(sys.prefix))\nclass App:\n    run = staticmethod(main)\n"
PYTHON_SCRIPT = "#!python\nimport sys\nprint(ascii(sys.prefix))\n"
# Each tool writes these for itself, in a `.dist-info` folder or at the top of the environment.
TOOL_FILES = {"INSTALLER", "REQUESTED", "uv_cache.json", "pyvenv.cfg", "pip.conf", "pip.ini", ".lock"}


@dataclass(frozen=True)
class Wheel:
    """A wheel of version 1.0. Its name is that of its test."""

    name: str
    files: dict[str, str]
    executables: tuple[str, ...] = ()
    dist_info: str = ""  # if it is not the usual `NAME-1.0.dist-info`
    wheel_file: str = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    entry_points: str = ""
    launchers: list[str] = field(default_factory=list)  # the programs that must print `sys.prefix`

    @property
    def dist_info_folder(self):
        return self.dist_info or f"{self.name}-1.0.dist-info"


LEGAL_WHEELS = [
    Wheel("other_data_folder", {"assets.data/models/w.bin": "weights", "assets.data/scripts/a.sh": "text"}),
    Wheel("inner_data_folder", {"inner/inner_data_folder-1.0.data/data/a.txt": "text"}),
    Wheel("longer_name", {"longer_name-1.0.database/rows.csv": "1,2", "longer_name-1.0.data.txt": "text"}),
    Wheel(
        "all_schemes",
        {
            "all_schemes-1.0.data/purelib/pure/__init__.py": "PURE = 1\n",
            "all_schemes-1.0.data/platlib/native/lib.so": "code",
            "all_schemes-1.0.data/headers/deep/all.h": "int all;\n",
            "all_schemes-1.0.data/data/share/jupyter/kernel.json": "{}",
            "all_schemes-1.0.data/data/top.txt": "text",
            "all_schemes-1.0.data/scripts/shell-script": "#!/bin/sh\necho hello\n",
        },
    ),
    Wheel(
        "python_scripts",
        {
            "python_scripts-1.0.data/scripts/plain": PYTHON_SCRIPT,
            "python_scripts-1.0.data/scripts/windowed": PYTHON_SCRIPT.replace("python", "pythonw", 1),
            "python_scripts-1.0.data/scripts/from-windows": PYTHON_SCRIPT.replace("\n", "\r\n"),
            "python_scripts-1.0.data/scripts/by-env": "#!/usr/bin/env python\n",
            "python_scripts-1.0.data/scripts/empty": "",
        },
        launchers=[] if sys.platform == "win32" else ["plain", "windowed", "from-windows"],
    ),
    Wheel(
        "entry_points",
        {"launched/__init__.py": "", "launched/cli.py": MAIN},
        entry_points="[console_scripts]\n"
        "Mixed-Case = launched.cli:main\n"
        "dotted.name=launched.cli:App.run\n"
        "# a comment\n"
        "with-extra = launched.cli : main [gpu]\n"
        "[gui_scripts]\n"
        "window = launched.cli:main\n"
        "[launched.plugins]\n"
        "no-launcher = launched.cli\n",
        launchers=["Mixed-Case", "dotted.name", "with-extra"],
    ),
    Wheel(
        "launcher_and_script",
        {"twice.py": MAIN, "launcher_and_script-1.0.data/scripts/twice": "#!python\nprint('the file')\n"},
        entry_points="[console_scripts]\ntwice = twice:main\n",
        launchers=["twice"],
    ),
    Wheel(
        "old_style_name",
        {"old_style.py": "", "Old.Style_Name-1.0.data/headers/old.h": "int old;\n"},
        dist_info="Old.Style_Name-1.0.dist-info",
    ),
    Wheel(
        "executable_bits",
        {
            "bits/bin/ptxas": "code",
            "bits/plain.txt": "text",
            "executable_bits-1.0.data/data/libexec/helper": "code",
        },
        executables=("bits/bin/ptxas", "executable_bits-1.0.data/data/libexec/helper"),
    ),
    Wheel("namespace_one", {"space/one/__init__.py": "", "namespace_one-1.0-nspkg.pth": "# nothing\n"}),
    Wheel("namespace_two", {"space/two/__init__.py": "", "space/loose.py": ""}),
    Wheel(
        "odd_file_names",
        {
            "odd/with space.txt": "a",
            "odd/with,comma.txt": "b",
            "odd/it's; 100% [odd].py": "",
            "odd/größe 大.txt": "c",
            "odd/.hidden": "d",
            "odd/..dots/file": "e",
            "odd/RECORD": "f",
        },
    ),
    Wheel("folder_members", {"folders/": "", "folders/full/": "", "folders/full/file.txt": "text"}),
    Wheel(
        "vendored_metadata",
        {
            "vendoring/_vendor/six-1.17.0.dist-info/METADATA": "Name: six\n",
            "vendoring/_vendor/six-1.17.0.dist-info/RECORD": "six.py,,\n",
            "vendored_metadata-1.0.dist-info/licenses/third_party/LICENSE": "text",
        },
    ),
    Wheel("metadata_only", {}),
    Wheel(
        "not_pure",
        {"not_pure/core.so": "code", "not_pure.libs/libblas.so.3": "code"},
        wheel_file="Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    ),
    Wheel(
        "later_minor_version",
        {"later.py": ""},
        wheel_file="Wheel-Version: 1.9\r\nRoot-Is-Purelib: true\r\nTag: py3-none-any\r\n",
    ),
]
each_legal_wheel = pytest.mark.parametrize("wheel", LEGAL_WHEELS, ids=lambda wheel: wheel.name)


class Environments(NamedTuple):
    tfenv: Path
    uv: Path


def record_hash(content):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def write_wheel(wheel, folder):
    """Write the wheel, with a true RECORD, and return it as a lock would name it."""
    info = wheel.dist_info_folder
    files = dict(wheel.files)
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {wheel.name}\nVersion: 1.0\n"
    files[f"{info}/WHEEL"] = wheel.wheel_file
    if wheel.entry_points:
        files[f"{info}/entry_points.txt"] = wheel.entry_points

    record = io.StringIO()
    for name, text in files.items():
        if not name.endswith("/"):
            csv.writer(record).writerow([name, record_hash(text.encode()), len(text.encode())])
    files[f"{info}/RECORD"] = record.getvalue() + f"{info}/RECORD,,\n"

    path = folder / f"{wheel.name}-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o755 if name in wheel.executables else 0o644) << 16
            archive.writestr(member, text)
    content = path.read_bytes()
    sha256 = hashlib.sha256(content).hexdigest()
    return Package("wheel", wheel.name, "1.0", path.as_uri(), sha256, len(content), index=DIRECT)


def run_uv_pip(command, prefix, *arguments):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    options = ["--offline", "--no-config", "--no-cache", "--quiet", "--python", interpreter_in(prefix)]
    subprocess.run([find_uv_bin(), "pip", command, *options, *arguments], env=variables, check=True)


@pytest.fixture(scope="module")
def environments(tmp_path_factory):
    """Two environments that hold all the legal wheels, one made by each tool."""
    wheels = tmp_path_factory.mktemp("wheels")
    packages = [write_wheel(wheel, wheels) for wheel in LEGAL_WHEELS]
    folder = tmp_path_factory.mktemp("layouts")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TFENV_CACHE_DIR", str(folder / "cache"))
        patch.setenv("HOME", str(folder))
        installed(locked(*packages), folder / "tfenv")

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "uv"], check=True)
    run_uv_pip("install", folder / "uv", "--no-index", *[package.url for package in packages])
    return Environments(tfenv=folder / "tfenv", uv=folder / "uv")


def list_files(prefix):
    """Return the environment's files, apart from each tool's own and from bytecode, which uv leaves out."""
    names = set()
    for name in walk_files(prefix):
        is_tool_file = name.startswith(".tfenv/") or Path(name).name in TOOL_FILES
        if not is_tool_file and "__pycache__" not in name:
            names.add(name)
    return names


def read_record(prefix, wheel):
    """Return the hash and size of each file that the installed RECORD lists."""
    text = (site(prefix) / wheel.dist_info_folder / "RECORD").read_text("utf-8")
    return {name: (file_hash, size) for name, file_hash, size in csv.reader(text.splitlines())}


def describe_recorded_files(prefix, wheel):
    """Return the content of each of the wheel's files, and whether it is executable."""
    descriptions = {}
    for name in read_record(prefix, wheel):
        path = site(prefix) / name
        if path.name in TOOL_FILES or name == f"{wheel.dist_info_folder}/RECORD":
            continue
        if not path.exists():  # uv's RECORD keeps the row of a script that a launcher has replaced
            continue
        content = path.read_bytes()
        if os.fsencode(prefix) in content:
            # Each tool has a template of its own for these, so `test_the_programs_run` runs them.
            content = b"a program that starts this environment's Python"
        elif path.name == "direct_url.json":
            content = json.loads(content)["url"]  # uv leaves out the hash of a local file
        descriptions[name] = (content, bool(path.stat().st_mode & stat.S_IXUSR))
    return descriptions


def test_the_whole_tree_has_the_files_of_uvs(environments):
    assert list_files(environments.tfenv) == list_files(environments.uv)
    assert (site(environments.tfenv) / "assets.data" / "models" / "w.bin").read_text() == "weights"


@each_legal_wheel
def test_contents_and_modes_are_those_of_uv(environments, wheel):
    expected = describe_recorded_files(environments.uv, wheel)
    assert describe_recorded_files(environments.tfenv, wheel) == expected


@each_legal_wheel
def test_the_record_gives_true_hashes_and_sizes(environments, wheel):
    record = read_record(environments.tfenv, wheel)
    assert record.pop(f"{wheel.dist_info_folder}/RECORD") == ("", "")
    for name, hash_and_size in record.items():
        content = (site(environments.tfenv) / name).read_bytes()
        assert hash_and_size == (record_hash(content), str(len(content))), name


def test_every_file_is_in_a_record(environments):
    assert find_foreign_files(environments.tfenv) == []


def test_the_programs_run(environments):
    for prefix in environments:
        python = interpreter_in(prefix)
        for wheel in LEGAL_WHEELS:
            for name in wheel.launchers:
                output = subprocess.check_output([python.with_name(name + python.suffix)], text=True)
                assert output.strip() == ascii(str(prefix)), name


def test_modules_in_the_data_folder_get_their_bytecode(environments):
    assert list(site(environments.tfenv).glob("pure/__pycache__/__init__.*.pyc"))


def test_uv_can_uninstall_what_tfenv_installed(tmp_path):
    prefix = installed(locked(*[write_wheel(wheel, tmp_path) for wheel in LEGAL_WHEELS]), tmp_path / "env")
    run_uv_pip("uninstall", prefix, *[wheel.name for wheel in LEGAL_WHEELS])
    assert list_files(site(prefix)) == set()
    assert find_foreign_files(prefix) == []


def test_a_wheels_own_bytecode_is_replaced(tmp_path):
    """Here tfenv differs from uv: `installer` leaves out bytecode, which need not match its source."""
    bytecode = f"__pycache__/stale.{sys.implementation.cache_tag}.pyc"
    wheel = Wheel("stale", {"stale.py": "", bytecode: "stale"})
    prefix = installed(locked(write_wheel(wheel, tmp_path)), tmp_path / "env")
    assert (site(prefix) / bytecode).read_bytes() != b"stale"


@pytest.mark.parametrize(
    ("wheel", "reason"),
    [
        pytest.param(
            Wheel("odd", {"odd.py": ""}, wheel_file="Wheel-Version: 2.0\nRoot-Is-Purelib: true\n"),
            "Incompatible Wheel-Version 2.0, only support version 1.x wheels.",
            id="wheel-version-2",
        ),
        pytest.param(
            Wheel("odd", {"odd.py": ""}, wheel_file=""),
            "Incompatible Wheel-Version None, only support version 1.x wheels.",
            id="no-wheel-version",
        ),
        pytest.param(
            Wheel("odd", {"odd.py": "", "odd-1.0.data/models/w.bin": ""}),
            "odd-1.0.data/models/w.bin is not contained in a valid .data subdirectory.",
            id="unknown-scheme",
        ),
        pytest.param(
            Wheel("odd", {"odd.py": "", "odd-1.0.data/scripts": ""}),
            "odd-1.0.data/scripts is not contained in a valid .data subdirectory.",
            id="scheme-is-a-file",
        ),
        pytest.param(
            Wheel("odd", {"odd.py": "", "odd-1.0.data": ""}),
            "odd-1.0.data is not contained in a valid .data subdirectory.",
            id="data-folder-is-a-file",
        ),
    ],
)
def test_an_illegal_wheel_is_refused_before_any_of_it_is_linked(tmp_path, wheel, reason):
    with pytest.raises(TfenvError, match=r"Cannot install the wheel of odd 1\.0") as refusal:
        installed(locked(write_wheel(wheel, tmp_path)), tmp_path / "env")
    assert refusal.value.context == reason
    assert refusal.value.hint == "Choose another version of odd."
    assert not list((tmp_path / "env").rglob("odd*"))
