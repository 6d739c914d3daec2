"""Exports of locks that have conda packages, groups and local folders."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from tests.unit.test_export import LMOD, LOCKED, TARGET, content, exported, wheel
from tfenv.errors import BadRequest
from tfenv.lock.model import Lock, sort_packages
from tfenv.lock.storage import write_lock
from tfenv.request import Group, LocalPackage, Request

FOLDERS = (
    LocalPackage(".", "thesis"),
    LocalPackage("my tools", "tools"),
    LocalPackage("../shared", "shared"),
)
WITH_FOLDERS = replace(LOCKED, local_packages=FOLDERS)
ON_PIP = replace(LOCKED, target=replace(TARGET, backend="pip"))


@pytest.fixture
def lock(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tools = [
        replace(wheel("pytest", "8.0"), groups=("dev",)),
        replace(wheel("sphinx", "7.0"), groups=("docs",)),
    ]
    request = Request(
        "2.8",
        conda_packages=("zlib",),
        groups=(Group("dev", ("pytest",)), Group("docs", ("sphinx",))),
        local_packages=FOLDERS,
    )
    platform_lock = replace(WITH_FOLDERS, packages=sort_packages([*LOCKED.packages, *tools]))
    write_lock(Lock(request, (platform_lock,)), tmp_path / "conda-lock.yml")
    return tmp_path / "conda-lock.yml"


@pytest.mark.parametrize(
    ("flags", "names", "is_told"),
    [
        ([], ["pytest", "tensorflow"], True),
        (["--group", "Docs"], ["pytest", "sphinx", "tensorflow"], False),
        (["--no-group", "dev", "--no-group", "docs"], ["tensorflow"], False),
    ],
)
def test_groups_are_chosen_as_in_create_and_none_is_dropped_in_silence(cli, lock, flags, names, is_told):
    done = cli("export", lock, *flags)
    assert [line.partition("==")[0] for line in content(done.stdout)] == names
    assert ("`--group docs`" in done.stderr) == is_told


def test_an_unknown_group_is_refused(cli, lock):
    done = cli("export", lock, "--group", "doc")
    assert done.returncode == 2
    assert "`docs`" in done.stderr


def test_requirements_say_what_they_cannot_hold(cli, lock):
    done = cli("export", lock)
    assert "conda packages (CUDA, zlib)" in done.stderr
    assert "cannot hold thesis, tools, shared" in done.stderr
    for folder in (".", "./my tools", "../shared"):
        assert f'#   python -m pip install --no-deps -e "{folder}"\n' in done.stdout


def test_a_conda_file_names_the_folders_from_where_it_lies(cli, lock):
    cli("export", lock, "--output", "deploy/environment.yml")
    pip_lines = yaml.safe_load(Path("deploy/environment.yml").read_text())["dependencies"][-1]["pip"]
    assert pip_lines[-3:] == ['-e ".."', '-e "../my tools"', '-e "../../shared"']


def test_a_dockerfile_copies_the_folders_and_pulls_no_image_of_their_name():
    lines = exported("dockerfile", WITH_FOLDERS).splitlines()
    assert [line for line in lines if line.startswith(("COPY", "FROM scratch"))] == [
        "FROM scratch AS local-shared",
        'COPY [".", "/opt/tfenv/src/thesis"]',
        'COPY ["./my tools", "/opt/tfenv/src/tools"]',
        "COPY --from=local-shared / /opt/tfenv/src/shared",
    ]
    assert '--build-context "local-shared=../shared"' in lines[1]
    assert sum("--no-deps -e /opt/tfenv/src/" in line for line in lines) == len(FOLDERS)


def test_apptainer_copies_the_folders():
    text = exported("apptainer", WITH_FOLDERS)
    assert '%files\n"." /opt/tfenv/src/thesis\n"./my tools" /opt/tfenv/src/tools\n' in text
    assert "--no-deps -e /opt/tfenv/src/shared" in text


@pytest.mark.parametrize("name", ["requirements", "environment", "dockerfile", "apptainer"])
@pytest.mark.parametrize("path", ["a\nb", "$(a)", 'a"b', "a #b"])
def test_a_folder_that_another_tool_would_misread_is_refused(name, path):
    with pytest.raises(BadRequest, match="Cannot export the folder"):
        exported(name, replace(LOCKED, local_packages=(LocalPackage(path, "lab"),)))


@pytest.mark.parametrize("name", ["dockerfile", "apptainer"])
def test_a_container_finds_conda_packages_only_if_some_were_asked_for(name):
    text = exported(name, ON_PIP, asked_conda_packages=("ffmpeg",))
    assert "--prefix /opt/tfenv/env/.tfenv/python " in text
    assert "site-packages/_tfenv_conda.pth" in text
    assert "PATH=/opt/tfenv/env/bin:/opt/tfenv/env/.tfenv/python/bin:$PATH" in text
    assert "{{" not in text  # Apptainer would take it for a template
    assert "_tfenv_conda" not in exported(name, ON_PIP)


@pytest.mark.skipif(sys.platform == "win32" or not LMOD.exists(), reason="needs Lmod")
def test_real_lmod_finds_the_conda_packages(tmp_path):
    prefix = tmp_path / "lab"
    (prefix / ".tfenv/python/share/gdal").mkdir(parents=True)
    (prefix / "bin").mkdir()
    (prefix / "bin" / "python").touch()
    (tmp_path / "modules").mkdir()
    module = exported("lmod", ON_PIP, prefix=str(prefix), asked_conda_packages=("gdal",))
    (tmp_path / "modules" / "lab.lua").write_text(module)
    done = subprocess.run(
        ["bash", "-c", 'eval "$("$0" bash load lab)"; printenv PATH GDAL_DATA PROJ_DATA', LMOD],
        env={"MODULEPATH": str(tmp_path / "modules"), "HOME": str(tmp_path), "PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )
    path = f"{prefix}/bin:{prefix}/.tfenv/python/bin:/usr/bin:/bin"
    assert done.stdout.splitlines() == [path, f"{prefix}/.tfenv/python/share/gdal"], done.stderr
