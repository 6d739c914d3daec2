"""Groups and local folders are solved with the other packages, by the real uv."""

from dataclasses import replace

import pytest

from tests.unit.lock.stack import by_name, lock_request, versions
from tfenv.errors import BadRequest, TfenvError
from tfenv.lock.storage import read_lock, write_lock
from tfenv.project.local_packages import read_local_package
from tfenv.request import Group, LocalPackage

pytestmark = pytest.mark.usefixtures("registry")

# It writes a wheel whose name and requirements nothing else in the folder states.
DYNAMIC_BACKEND = """
import os, zipfile
def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(os.path.join(wheel_directory, "made-2.0-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("made-2.0.dist-info/RECORD", "")
        wheel.writestr("made-2.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(
            "made-2.0.dist-info/METADATA",
            "Metadata-Version: 2.1\\nName: Made\\nVersion: 2.0\\nRequires-Python: ==3.10.*\\n"
            "Requires-Dist: pandas<2\\n",
        )
    return "made-2.0-py3-none-any.whl"
"""
METADATA_ONLY_BACKEND = """
import importlib.metadata, pathlib
def get_requires_for_build_editable(config_settings=None):
    return ["gast"]
def prepare_metadata_for_build_editable(metadata_directory, config_settings=None):
    version = importlib.metadata.version("gast")
    folder = pathlib.Path(metadata_directory, "made.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\\nName: made\\nVersion: {version}\\n")
    return folder.name
def build_editable(*arguments):
    raise SystemExit("gcc: not found")
"""
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def groups_of(platform_lock):
    return {package.name: package.groups for package in platform_lock.packages if package.groups}


def write_package(tmp_path, folder, name, *dependencies, more=""):
    """Write a package that fails if anything builds it."""
    path = tmp_path / folder
    path.mkdir(exist_ok=True)
    project = f'[project]\nname = "{name}"\nversion = "1.0"\ndependencies = {list(dependencies)}\n'
    (path / "pyproject.toml").write_text(BUILD_SYSTEM + project + more)
    return read_local_package(path, tmp_path)


def test_each_package_is_marked_with_the_groups_that_need_it_on_its_platform(registry):
    registry.wheel("pytest", "8.0", "zipp", "gast", "colorama; sys_platform == 'win32'")
    registry.wheel("sphinx", "7.0", "zipp")
    registry.wheel("zipp", "3.0")
    registry.wheel("colorama", "0.4")
    groups = (Group("docs", ("sphinx", "numpy")), Group("dev", ("pytest",)))
    linux, windows = lock_request(groups=groups, platforms=("linux-64", "win-64")).platforms
    assert groups_of(linux) == {"pytest": ("dev",), "sphinx": ("docs",), "zipp": ("dev", "docs")}
    assert groups_of(windows) == groups_of(linux) | {"colorama": ("dev",)}


def test_a_new_group_moves_nothing_and_a_package_can_move_into_it(registry):
    first = lock_request("pandas")
    registry.wheel("pandas", "2.3.0", "numpy")
    registry.wheel("pytest", "8.0", "gast")
    second = lock_request(groups=(Group("dev", ("pytest", "pandas")),), previous=first)
    assert versions(second) == versions(first) | {"pytest": "8.0"}
    assert groups_of(second.platforms[0]) == {"pandas": ("dev",), "pytest": ("dev",)}


def test_an_address_in_a_group_serves_a_package_that_everyone_needs(registry):
    registry.wheel("app", "1.0", "private")
    registry.wheel("private", "1.0")
    del registry.pages["private"]
    line = f"private @ {registry.url}/files/private-1.0-py3-none-any.whl"
    lock = lock_request("app", groups=(Group("dev", (line,)),))
    assert by_name(lock)["private"].groups == ()
    assert not [address for address in registry.requests if "/simple/private" in address]


def test_a_conflict_names_the_group():
    with pytest.raises(BadRequest, match="pandas>=3 does not fit") as refusal:
        lock_request(groups=(Group("docs", ("pandas>=3",)),))
    assert "pandas is in the group docs." in refusal.value.context


def test_a_local_name_gets_the_folder_and_its_tensorflow_brings_no_cuda(registry, tmp_path):
    registry.wheel("tools", "9.0")
    registry.wheel("plugin", "1.0", "tools[plots]>=1")
    registry.wheel("plots", "1.0")
    extras = '[project.optional-dependencies]\nplots = ["plots"]\nunused = ["missing"]\n'
    tools = write_package(tmp_path, "our tools", "Tools", "tensorflow-gpu>=2.8", more=extras)
    own = write_package(tmp_path, ".", "thesis", "tensorflow[and-cuda]", "tools", "pandas<2")
    lock = lock_request("plugin", local_packages=(replace(tools, name=""), own), project_dir=tmp_path)
    assert lock.platforms[0].local_packages == (own, tools)
    assert (tools.path, tools.name) == ("our tools", "tools")
    assert versions(lock).keys() - versions(lock_request()).keys() == {"pandas", "plots", "plugin"}
    assert versions(lock)["pandas"] == "1.5.0"
    assert not [address for address in registry.requests if "tools" in address.replace("setuptools", "")]


def test_only_a_folder_with_dynamic_metadata_is_built(tmp_path):
    (tmp_path / "pyproject.toml").write_text(BUILD_SYSTEM)
    (tmp_path / "backend.py").write_text(DYNAMIC_BACKEND)
    lock = lock_request(local_packages=(LocalPackage("."),), project_dir=tmp_path)
    assert lock.platforms[0].local_packages == (LocalPackage(".", "made"),)
    assert versions(lock)["pandas"] == "1.5.0"
    (tmp_path / "backend.py").write_text("import cython")
    with pytest.raises(TfenvError, match=r"Cannot build the package in the folder \.: .* module cython"):
        lock_request(local_packages=(LocalPackage("."),), project_dir=tmp_path)


def test_nothing_is_compiled_if_the_build_system_can_tell_the_metadata(tmp_path):
    (tmp_path / "pyproject.toml").write_text(BUILD_SYSTEM)
    (tmp_path / "backend.py").write_text(METADATA_ONLY_BACKEND)
    lock = lock_request(local_packages=(LocalPackage("."),), project_dir=tmp_path)
    assert lock.platforms[0].local_packages == (LocalPackage(".", "made"),)


def test_the_request_wins_over_a_project_file_that_is_about_to_change(tmp_path):
    own = write_package(tmp_path, ".", "thesis", "pandas", "tensorflow<2.5", more="[tool.tfenv]\n")
    lock = lock_request(local_packages=(replace(own, fingerprint="after the edit"),), project_dir=tmp_path)
    assert "pandas" not in versions(lock)


@pytest.mark.parametrize(
    ("dependency", "more", "message"),
    [
        ("tensorflow-cpu>=2.16", "", r"TensorFlow 2.8.4 does not fit your package lab \(in lab\)"),
        ("gast", 'requires-python = ">=3.12"', "Python 3.10 does not fit your package lab"),
        ("pandas>=3", "", "pandas>=3 does not fit"),
        ("pandas >> 3", "", "a requirement that is not valid"),
    ],
)
def test_a_folder_that_does_not_fit_is_named(tmp_path, dependency, more, message):
    lab = write_package(tmp_path, "lab", "lab", dependency, more=more)
    with pytest.raises(BadRequest, match=message) as refusal:
        lock_request(local_packages=(lab,), project_dir=tmp_path)
    assert "lab" in f"{refusal.value} {refusal.value.context}"


def test_a_folder_that_is_named_by_its_address_must_be_added_as_editable(tmp_path):
    write_package(tmp_path, "lab", "lab")
    with pytest.raises(BadRequest, match="lab is a local folder") as refusal:
        lock_request(f"lab @ {(tmp_path / 'lab').as_uri()}")
    assert "`tfenv add -e " in refusal.value.hint


@pytest.mark.parametrize("backend", ["conda", "pip"])
def test_a_folder_of_a_group_and_its_requirements_come_only_with_that_group(tmp_path, backend):
    lab = replace(write_package(tmp_path, "lab", "lab", "pandas"), groups=("docs",))
    lock = lock_request(
        groups=(Group("docs", ()),), local_packages=(lab,), project_dir=tmp_path, backend=backend
    )
    write_lock(lock, tmp_path / "lock")
    (platform_lock,) = read_lock(tmp_path / "lock").platforms
    assert groups_of(platform_lock) == {"pandas": ("docs",)}
    assert platform_lock.with_groups(["docs"]).local_packages == (lab,)
    assert platform_lock.with_groups(["dev"]).local_packages == ()


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ('path = "../secret"', "tfenv add -e secret`"),
        ('git = "https://git.example/s"', "secret @ git+https://git.example/s"),
        ('index = "ours"', "add that index"),
    ],
)
def test_a_name_that_a_folder_takes_from_elsewhere_is_not_looked_up(
    registry, tmp_path, monkeypatch, source, advice
):
    monkeypatch.chdir(tmp_path)
    lab = write_package(tmp_path, "lab", "lab", "secret", more=f"[tool.uv.sources]\nsecret.{source}")
    with pytest.raises(BadRequest, match="secret") as refusal:
        lock_request(local_packages=(lab,), project_dir=tmp_path)
    assert advice in refusal.value.hint
    assert not [address for address in registry.requests if "secret" in address]
