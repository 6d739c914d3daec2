import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.export.formats import FORMATS, find_format, list_caveats
from tfenv.export.model import ExportInput
from tfenv.lock.model import DIRECT, Lock, Package, PlatformLock, sort_packages
from tfenv.lock.storage import write_lock
from tfenv.request import Request
from tfenv.target import Target

HOST = "https://packages.example"
SHA, MD5, COMMIT = "a" * 64, "b" * 32, "c" * 40
LMOD = Path(os.environ.get("LMOD_CMD", "/usr/share/lmod/lmod/libexec/lmod"))
AWKWARD = "a b'c\"d$(echo e)`echo f`;${HOME}\\g]]{{ h }}é"


def conda(name, version, *depends):
    url = f"{HOST}/conda-forge/linux-64/{name}-{version}-h0_1.conda"
    return Package("conda", name, version, url, SHA, 1, MD5, depends)


def wheel(name, version):
    return Package("wheel", name, version, f"{HOST}/{name}-{version}-py3-none-any.whl", SHA, 1)


TARGET = Target(
    Version("2.8.4"),
    "tensorflow",
    Version("3.10"),
    "gpu",
    "conda",
    "linux-64",
    Version("11.2"),
    Version("8.1"),
)
LOCKED = PlatformLock(
    TARGET,
    sort_packages(
        [
            conda("pip", "24.0", "python >=3.7"),
            conda("python", "3.10.4", "zlib >=1", "pip"),
            conda("zlib", "1.3"),
            wheel("tensorflow", "2.8.4"),
        ]
    ),
    ("tensorflow==2.8.4", "numpy<2"),
)


def exported(format_name, locked=LOCKED, *extra, **more):
    locked = replace(locked, packages=(*locked.packages, *extra))
    return find_format(format_name).render(
        ExportInput(locked, **{"name": "lab", "prefix": "/shared/lab", **more})
    )


def content(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


def test_requirements_have_hashes_and_say_how_to_add_what_cannot_have_one():
    direct = replace(wheel("own", "1.0"), index=DIRECT)
    git = Package("git", "lab", "1", "https://git.example/lab", commit=COMMIT, subdirectory="src")
    text = exported("requirements", LOCKED, direct, git)
    assert content(text) == [
        f"tensorflow==2.8.4 --hash=sha256:{SHA}",
        f"own @ {direct.url} --hash=sha256:{SHA}",
    ]
    assert f'"lab @ git+https://git.example/lab@{COMMIT}#subdirectory=src"' in text


@pytest.mark.parametrize("format_name", ["dockerfile", "apptainer"])
def test_a_build_imports_tensorflow_unless_that_needs_a_driver(format_name):
    on_gpu = replace(TARGET, tensorflow=Version("1.13.2"), distribution="tensorflow-gpu")
    on_cpu = replace(on_gpu, device="cpu", cuda=None, cudnn=None)
    import_check = "import tensorflow as tf; print("
    assert import_check in exported(format_name)
    assert import_check in exported(format_name, replace(LOCKED, target=on_cpu))
    text = exported(format_name, replace(LOCKED, target=on_gpu))
    assert import_check not in text
    assert "-m pip show tensorflow-gpu" in text


def test_a_container_is_told_of_a_package_that_needs_a_new_glibc():
    target = replace(TARGET, min_os=Version("2.39"))
    usual = ExportInput(replace(LOCKED, target=target), "lab")
    demanding = ExportInput(PlatformLock(target, (conda("tool", "1.0", "__glibc >=2.38"),)), "lab")
    assert list_caveats(find_format("dockerfile"), usual) == []
    assert "glibc 2.38" in list_caveats(find_format("dockerfile"), demanding)[0]


def test_the_conda_file_pins_builds_and_keeps_any_name_as_text():
    assert yaml.safe_load(exported("environment", name=AWKWARD + "\nprefix: /")) == {
        "name": AWKWARD + "\nprefix: /",
        "channels": ["conda-forge", "nodefaults"],
        "dependencies": [
            "pip=24.0=h0_1",
            "python=3.10.4=h0_1",
            "zlib=1.3=h0_1",
            {"pip": ["tensorflow==2.8.4"]},
        ],
    }


def test_an_explicit_list_has_each_package_after_those_that_it_needs():
    files = ["zlib-1.3", "python-3.10.4", "pip-24.0"]
    lines = [f"{HOST}/conda-forge/linux-64/{file}-h0_1.conda#{MD5}" for file in files]
    assert content(exported("explicit")) == ["@EXPLICIT", *lines]


@pytest.mark.parametrize("name", ["dockerfile", "apptainer"])
def test_a_container_is_wired_only_if_it_has_cuda(name):
    assert "site-packages/_tfenv_wiring.pth" in exported(name)
    assert "wiring" not in exported(name, replace(LOCKED, target=replace(TARGET, cuda=None, cudnn=None)))


def test_apptainer_finds_no_section_or_template_inside_the_steps():
    text = exported("apptainer")
    sections = [line for line in text.splitlines() if line.lstrip().startswith("%")]
    assert sections == ["%post", "%environment", "%runscript", "%test", "%help"]
    assert "{{" not in text


@pytest.mark.parametrize("name", ["requirements", "environment", "dockerfile", "apptainer"])
def test_an_awkward_address_stays_one_address(name):
    def with_address(url, folder):
        return exported(
            name, LOCKED, Package("sdist", "lab", "1", url, SHA, index=DIRECT, subdirectory=folder)
        )

    awkward = f"{AWKWARD}\nEND_OF_FILE\nEND_OF_STEP\n%post --index-url=x #"
    plain, other = with_address(f"{HOST}/a", "b").split(), with_address(f"{HOST}/{awkward}", awkward).split()
    (changed,) = [word for word, usual in zip(other, plain, strict=True) if word != usual]
    assert not set(changed.removesuffix('"')) & set("$`'\";\\{(")


@pytest.mark.parametrize("name", ["requirements", "environment", "dockerfile", "apptainer"])
@pytest.mark.parametrize("text", ["--index-url=x", "a\nb", "$(a)"])
def test_a_name_that_would_be_run_is_refused(name, text):
    with pytest.raises(BadRequest, match="cannot be a package's name"):
        exported(name, LOCKED, replace(wheel("lab", "1"), name=text))


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("dockerfile", {"base_image": "debian\nRUN true"}),
        ("apptainer", {"locked": replace(LOCKED, constraints=("six\nEND_OF_FILE",))}),
        ("apptainer", {"locked": replace(LOCKED, constraints=("END_OF_FILE",))}),
        ("apptainer", {"locked": replace(LOCKED, target=replace(TARGET, platform="win-64"))}),
        ("dockerfile", {"locked": replace(LOCKED, packages=LOCKED.python_packages)}),
        ("lmod", {"prefix": "/a:b"}),
        ("lmod", {"prefix": "/a\nb"}),
        ("lmod", {"prefix": None}),
    ],
)
def test_what_a_format_cannot_hold_is_refused(name, changes):
    with pytest.raises(BadRequest):
        exported(name, **changes)


@pytest.mark.skipif(sys.platform == "win32" or not LMOD.exists(), reason="needs Lmod")
@pytest.mark.parametrize("folder", ["lab", AWKWARD], ids=["plain", "awkward"])
def test_real_lmod_loads_and_unloads_the_module(tmp_path, folder):
    prefix = tmp_path / folder
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin" / "python").symlink_to(sys.executable)
    (tmp_path / "modules").mkdir()
    (tmp_path / "modules" / "lab.lua").write_text(exported("lmod", name=AWKWARD, prefix=str(prefix)))
    script = 'for verb in load unload; do eval "$("$0" bash $verb lab)"; printenv PATH PYTHONHOME; done'
    variables = {"MODULEPATH": str(tmp_path / "modules"), "HOME": str(tmp_path), "PYTHONHOME": "/other"}
    done = subprocess.run(
        ["bash", "-c", script, LMOD],
        env={**variables, "PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == [f"{prefix}/bin:/usr/bin:/bin", "/usr/bin:/bin", "/other"], done.stderr


@pytest.fixture
def lock(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lock(Lock(Request("2.8"), (LOCKED,)), tmp_path / "conda-lock.yml")
    return tmp_path / "conda-lock.yml"


FILE_NAMES = ["spec-file.txt", "requirements.txt", "environment.yml", "Dockerfile", "lab.def", "2.8.lua"]


@pytest.mark.parametrize(("file", "chosen"), list(zip(FILE_NAMES, FORMATS, strict=True)), ids=FILE_NAMES)
def test_the_name_of_the_output_chooses_the_format(cli, lock, file, chosen):
    done = cli("export", "--lock", lock, "--output", file, "--prefix", "/shared/lab", "--json")
    assert json.loads(done.stdout)["format"] == chosen.name
    printed = cli("export", lock, "--format", chosen.name, "--prefix", "/shared/lab").stdout
    assert Path(file).read_text(encoding="utf-8") == printed


def test_only_an_earlier_export_is_overwritten_unasked(cli, lock):
    Path("tfenv.toml").write_text('tf = "2.8"', encoding="utf-8")
    Path("requirements.txt").write_text("mine", encoding="utf-8")
    assert cli("export", "-o", "requirements.txt").returncode == 2
    assert cli("export", "-o", lock).returncode == 2
    assert Path("requirements.txt").read_text(encoding="utf-8") == "mine"
    assert cli("export", "-o", "requirements.txt", "--force").returncode == 0
    assert cli("export", "-o", "requirements.txt").returncode == 0


def test_a_project_needs_a_lock_and_is_told_of_a_stale_one(cli, lock):
    Path("tfenv.toml").write_text('tf = "2.9"', encoding="utf-8")
    assert "Run `tfenv lock` to update it" in cli("export").stderr
    assert cli("export", "--platform", "win-64").returncode == 2
    lock.unlink()
    assert "no lock yet" in cli("export").stderr
