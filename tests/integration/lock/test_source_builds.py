"""A source package is locked and installed with the planned Python and the tools of its time."""

import base64
import hashlib
import subprocess
import sys
from dataclasses import replace
from datetime import date

import pytest
from packaging.version import Version

from tests.fake_registry import source_bytes
from tests.tiny_packages import PYTHON, installed, site
from tests.unit.lock.stack import LATE, plan_for, versions
from tfenv.cache.contents import list_solver_files
from tfenv.errors import TfenvError
from tfenv.install.prefetch import prefetch
from tfenv.lock.solve import solve
from tfenv.lock.solving.build_python import BUILDS_FOLDER, provide_build_python
from tfenv.network.settings import load_network_settings
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.request import Request

pytestmark = pytest.mark.usefixtures("tools")

TARGET = replace(plan_for().target, python=PYTHON, platform=current_platform(), min_os=None)
PUBLISHED = "2026-01-10"  # later than the first tools of every Python

# A small setuptools. It runs setup.py, which sets REQUIRES and TAG, and it notes its version in the wheel.
BACKEND = """
import base64, hashlib, importlib.metadata, pathlib, runpy, zipfile

class __legacy__:
    def build_wheel(folder, config_settings=None, metadata_directory=None):
        setup = runpy.run_path("setup.py")
        name, tag = setup["NAME"], setup.get("TAG", "py3-none-any")
        lines = ["Metadata-Version: 2.1", f"Name: {name}", "Version: 1.0"]
        lines += [f"Requires-Dist: {line}" for line in setup.get("REQUIRES", [])]
        metadata = "\\n".join(lines).encode()
        digest = base64.urlsafe_b64encode(hashlib.sha256(metadata).digest()).decode().rstrip("=")
        info, filename = f"{name}-1.0.dist-info", f"{name}-1.0-{tag}.whl"
        tools = sorted(f"{tool.name} {tool.version}" for tool in importlib.metadata.distributions())
        with zipfile.ZipFile(pathlib.Path(folder, filename), "w") as wheel:
            wheel.writestr(f"{name}.txt", ", ".join(tools))
            wheel.writestr(f"{info}/METADATA", metadata)
            wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: {tag}\\n")
            wheel.writestr(f"{info}/RECORD", f"{info}/METADATA,sha256={digest},{len(metadata)}\\n")
        return filename
"""


@pytest.fixture
def tools(registry):
    for version, day in [("42", "2019-11-01"), ("70", "2026-01-01"), ("90", "2026-06-01")]:
        modules = {"setuptools/__init__.py": f"VERSION = {version}", "setuptools/build_meta.py": BACKEND}
        registry.wheel("setuptools", version, day=day, modules=modules)


def publish(registry, name, script="", day=PUBLISHED):
    registry.source(name, "1.0", {"setup.py": f"NAME = {name!r}\n{script}"}, day=day)


def lock_of(*packages, as_of=None):
    plan = plan_for(*packages, target=TARGET, era=None)
    return solve(Request("2.8", packages=packages, as_of=as_of), [plan], Progress())


def tools_that_built(name, lock, prefix, **options):
    return (site(installed(lock.platforms[0], prefix, **options)) / f"{name}.txt").read_text()


def test_the_lock_and_the_install_use_the_tools_of_the_upload_day(registry, tmp_path):
    publish(registry, "old", "import setuptools\nREQUIRES = [f'helper=={setuptools.VERSION}']")
    registry.wheel("helper", "70")
    registry.wheel("helper", "90")
    lock = lock_of("old")
    assert versions(lock).items() >= {"helper": "70", "setuptools": "90"}.items()
    prefetch(lock.platforms[0], Progress())
    registry.requests.clear()
    assert tools_that_built("old", lock, tmp_path / "env", offline=True) == "setuptools 70"
    assert registry.requests == []


def test_several_packages_are_each_built_once_for_any_number_of_locks(registry, tmp_path):
    builds = tmp_path / "builds"  # each build leaves a folder here
    builds.mkdir()
    for name in "abc":
        publish(registry, name, f"import tempfile\ntempfile.mkdtemp(prefix=NAME, dir={str(builds)!a})")
    assert lock_of(*"abc") == lock_of(*"abc")
    assert sorted(build.name[0] for build in builds.iterdir()) == ["a", "b", "c"]


def test_todays_tools_are_the_last_resort_even_under_a_date(registry):
    publish(registry, "old", "import setuptools\nassert setuptools.VERSION == 90", day="2015-01-01")
    assert versions(lock_of("old", as_of=date(2020, 1, 1)))["old"] == "1.0"


def test_undeclared_tools_are_added_and_each_numpy_gets_its_own_build(registry, tmp_path):
    for version, day in [("0.29", "2020-01-01"), ("3.1", "2026-06-01")]:
        registry.wheel("cython", version, day=day, modules={"Cython.py": ""})
    for version in ("1.21.1", "1.22.1", "2.1"):
        registry.wheel("numpy", version, day=LATE, modules={"numpy.py": ""})
    script = "try:\n  import Cython\nexcept ImportError:\n  raise SystemExit('Install it first')\n"
    publish(registry, "fast", script + "__import__('numpy')\nTAG = 'py3-none-linux_x86_64'")
    for version in ("1.22.1", "1.21.1"):
        tools = tools_that_built("fast", lock_of("fast", f"numpy=={version}"), tmp_path / version)
        assert tools == f"cython 0.29, numpy {version}, setuptools 70"


def test_an_unknown_module_is_not_guessed_from_the_index(registry):
    registry.wheel("helper", "1.0", modules={"helper.py": ""})
    publish(registry, "old", "import helper")
    with pytest.raises(TfenvError, match=r"Cannot build old==1\.0 from source: .* the module helper"):
        lock_of("old")
    assert "/simple/helper/" not in registry.requests


def test_a_requirement_that_only_old_tools_accept_is_repaired(registry, tmp_path):
    publish(registry, "old", "REQUIRES = ['pandas (>=1.,<2)']")
    lock = lock_of("old")
    assert versions(lock)["pandas"] == "1.5.0"
    info = site(installed(lock.platforms[0], tmp_path / "env")) / "old-1.0.dist-info"
    metadata = (info / "METADATA").read_bytes()
    assert metadata.endswith(b"Requires-Dist: pandas>=1,<2")
    digest = base64.urlsafe_b64encode(hashlib.sha256(metadata).digest()).decode().rstrip("=")
    assert digest in (info / "RECORD").read_text()


def test_an_archive_at_an_address_is_built_with_todays_tools(registry, tmp_path):
    registry.wheel("cython", "3.1", modules={"Cython.py": ""})
    registry.files["main.tar.gz"] = source_bytes("kit", "1.0", {"setup.py": "import Cython\nNAME = 'kit'"})
    lock = lock_of(f"kit @ {registry.url}/files/main.tar.gz")
    assert tools_that_built("kit", lock, tmp_path / "env") == "cython 3.1, setuptools 90"


def test_an_address_with_no_name_is_built_to_learn_its_name(registry):
    for file, script in [("good", "NAME = 'kit'"), ("bad", "import absent")]:
        registry.files[f"{file}.tar.gz"] = source_bytes("kit", "1.0", {"setup.py": script})
    assert versions(lock_of(f"{registry.url}/files/good.tar.gz"))["kit"] == "1.0"
    with pytest.raises(TfenvError, match=r"Cannot build the package at an address .* the module absent"):
        lock_of(f"{registry.url}/files/bad.tar.gz")


def test_an_address_does_not_get_the_requirements_of_the_indexs_release(registry):
    publish(registry, "kit")
    lock_of("kit")
    script = "NAME = 'kit'\nREQUIRES = ['pandas']"
    registry.files["fork.tar.gz"] = source_bytes("kit", "1.0", {"setup.py": script})
    assert "pandas" in versions(lock_of(f"kit @ {registry.url}/files/fork.tar.gz"))


def test_a_lock_that_builds_nothing_downloads_no_python(registry):
    solve(Request("2.8"), [plan_for(target=replace(TARGET, python=Version("3.7")))], Progress())
    assert list_solver_files(BUILDS_FOLDER) == []
    assert not any("conda-forge" in address for address in registry.requests)


@pytest.mark.skipif(sys.platform == "win32", reason="the toy Python is a shell script")
def test_the_planned_python_is_downloaded_once_and_tfenvs_own_stands_in_for_a_missing_one(registry):
    registry.conda(
        "python", "3.7.1", subdir=current_platform(), files={"bin/python": "#!/bin/sh\necho 3.7.1"}
    )
    settings = load_network_settings()
    for_windows = replace(TARGET, python=Version("3.7"), platform="win-64")
    python = provide_build_python(for_windows, settings)
    assert subprocess.check_output([python.path], text=True) == "3.7.1\n"
    assert len(list_solver_files(BUILDS_FOLDER)) == 1  # `cache clean` knows it
    registry.requests.clear()
    assert provide_build_python(for_windows, settings) == python
    assert registry.requests == []
    assert provide_build_python(replace(TARGET, python=Version("3.6")), settings).version == PYTHON
