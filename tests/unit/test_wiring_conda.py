"""conda packages that the user asked for, in a real virtual environment that nobody activates."""

import json
import os
import subprocess
import sys
import venv
from dataclasses import replace

import pytest

from tests.shared_libraries import compile_library
from tests.tiny_packages import locked, output_of, site
from tfenv.install.inventory import find_foreign_files
from tfenv.install.layout import base_prefix
from tfenv.platforms import interpreter_in, scripts_dir_in
from tfenv.standalone.conda_hook import SETTINGS_FILE
from tfenv.store.activation import make_activated_variables
from tfenv.wiring.conda_hook import conda_hook_files
from tfenv.wiring.wire import stale_wiring, wire, wiring_files

TARGET = locked().target
EXE = ".exe" if sys.platform == "win32" else ""


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def native_root(prefix):
    return base_prefix(prefix) / "Library" if sys.platform == "win32" else base_prefix(prefix)


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    for name in ("GDAL_DATA", "PROJ_DATA", "TFENV_NO_WIRING"):
        monkeypatch.delenv(name, raising=False)
    prefix = tmp_path.resolve() / "it's a földer"
    venv.create(prefix, symlinks=sys.platform != "win32")
    write(native_root(prefix) / "bin" / f"ffmpeg{EXE}")
    write(native_root(prefix) / "bin" / f"python{EXE}")
    write(native_root(prefix) / "share" / "gdal" / "table.csv")
    write(base_prefix(prefix) / "etc" / "conda" / "env_vars.d" / "tool.json", '{"TOOL_MODE": "fast"}')
    write(base_prefix(prefix) / "etc" / "conda" / "env_vars.d" / "damaged.json", "{")
    wire(prefix, TARGET, with_conda_packages=True)
    return prefix


def ask(prefix, expression):
    return json.loads(output_of(prefix, f"import json, os, shutil; print(json.dumps({expression}))"))


def test_programs_are_found_and_the_environments_own_python_wins(prefix):
    ffmpeg, python = ask(prefix, "[shutil.which('ffmpeg'), shutil.which('python')]")
    assert os.path.normcase(ffmpeg) == os.path.normcase(native_root(prefix) / "bin" / f"ffmpeg{EXE}")
    assert os.path.normcase(python) == os.path.normcase(interpreter_in(prefix))


def test_conda_modules_import_and_a_wheel_wins(prefix):
    write(site(base_prefix(prefix)) / "osgeo.py", "SOURCE = 'conda'")
    write(site(base_prefix(prefix)) / "numpy.py", "SOURCE = 'conda'")
    write(site(prefix) / "numpy.py", "SOURCE = 'wheel'")
    assert output_of(prefix, "import osgeo, numpy; print(osgeo.SOURCE, numpy.SOURCE)") == "conda wheel"


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's loader")
def test_condas_cpp_runtime_is_loaded_before_the_systems(prefix):
    compile_library(base_prefix(prefix) / "lib" / "libstdc++.so.6", "int from_conda() { return 7; }")
    assert output_of(prefix, "import ctypes; print(ctypes.CDLL('libstdc++.so.6').from_conda())") == "7"


def test_python_and_run_set_the_same_variables(prefix):
    expected = {
        "GDAL_DATA": str(native_root(prefix) / "share" / "gdal"),
        "PROJ_DATA": None,
        "TOOL_MODE": "fast",
    }
    for variables in (ask(prefix, "dict(os.environ)"), make_activated_variables(prefix, os.environ)):
        assert {name: variables.get(name) for name in expected} == expected
        folders = variables["PATH"].split(os.pathsep)
        assert folders[0] == str(scripts_dir_in(prefix))
        assert str(native_root(prefix) / "bin") in folders


def test_a_users_value_stays_unless_it_is_another_conda_environments(prefix, tmp_path, monkeypatch):
    other = tmp_path / "other"
    monkeypatch.setenv("GDAL_DATA", str(other / "share" / "gdal"))
    assert ask(prefix, "os.environ['GDAL_DATA']") == str(other / "share" / "gdal")
    (other / "conda-meta").mkdir(parents=True)
    assert ask(prefix, "os.environ['GDAL_DATA']") == str(native_root(prefix) / "share" / "gdal")


def test_path_does_not_grow_in_a_child_and_the_switch_leaves_it_alone(prefix, monkeypatch):
    monkeypatch.setenv("TFENV_NO_WIRING", "1")
    assert ask(prefix, "os.environ['PATH']") == os.environ["PATH"]
    monkeypatch.delenv("TFENV_NO_WIRING")
    monkeypatch.setenv("PATH", ask(prefix, "os.environ['PATH']"))
    assert ask(prefix, "os.environ['PATH']") == os.environ["PATH"]


def test_damaged_settings_are_named_and_wiring_again_restores_them(prefix):
    (prefix / SETTINGS_FILE).write_text("{")
    started = subprocess.run([interpreter_in(prefix), "-c", "pass"], capture_output=True, text=True)
    assert started.returncode == 0
    assert "`tfenv repair`" in started.stderr
    wire(prefix, TARGET, with_conda_packages=True)
    assert ask(prefix, "os.environ['TOOL_MODE']") == "fast"


def test_the_files_are_tfenvs_own_and_no_other_environment_gets_them(prefix, tmp_path):
    assert set(find_foreign_files(prefix)) <= set(wiring_files(prefix, TARGET))
    plain = tmp_path / "plain"
    wire(plain, TARGET)
    assert not plain.exists()
    assert stale_wiring(plain, TARGET) == wiring_files(plain, TARGET) == ()


@pytest.mark.parametrize(
    ("backend", "platform", "first_folders", "gdal_data"),
    [
        ("conda", "linux-64", ["bin"], "share/gdal"),
        ("pip", "osx-arm64", ["bin", ".tfenv/python/bin"], ".tfenv/python/share/gdal"),
        (
            "conda",
            "win-64",
            [".", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin"],
            "Library/share/gdal",
        ),
        ("pip", "win-64", ["Scripts", ".tfenv/python"], ".tfenv/python/Library/share/gdal"),
    ],
)
def test_each_layout_has_condas_folders(backend, platform, first_folders, gdal_data):
    files = conda_hook_files(replace(TARGET, backend=backend, platform=platform))
    settings = json.loads(files[SETTINGS_FILE])
    assert settings["program_dirs"][: len(first_folders)] == first_folders
    assert settings["path_variables"]["GDAL_DATA"] == gdal_data
    assert bool(settings["module_dirs"]) == (backend == "pip")
