"""tfenv as users install it: outside the checkout, with its data inside the package."""

import json
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tomli
from uv import find_uv_bin

CHECKOUT = Path(__file__).parents[2]
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
SYSTEMS = ("x86_64-pc-windows-msvc", "x86_64-apple-darwin", "aarch64-apple-darwin", "x86_64-manylinux_2_17")


def uv(*words, env=None):
    subprocess.run([find_uv_bin(), *words, "--system-certs", "--python", sys.executable], env=env, check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source archive, which must so hold everything too."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", CHECKOUT, "--out-dir", folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_matrix_and_recipe(wheel):
    data = [path for folder in ("matrices", "recipes") for path in (CHECKOUT / folder).glob("*.toml")]
    assert data
    data += (CHECKOUT / "matrices" / "names").iterdir()
    expected = {f"tfenv/{path.relative_to(CHECKOUT).as_posix()}" for path in data}
    assert expected <= set(zipfile.ZipFile(wheel).namelist())


@pytest.fixture(scope="module")
def resolve(tmp_path_factory):
    """Resolve requirements for another Python and system. The runs share one cache."""
    cache = tmp_path_factory.mktemp("uv-cache")

    def run(requirements, python, system, *options):
        command = [find_uv_bin(), "pip", "compile", "-", "--system-certs", "--no-header", "--no-annotate"]
        command += [f"--cache-dir={cache}", f"--python={sys.executable}", "--no-python-downloads"]
        command += [f"--python-version={python}", f"--python-platform={system}"]
        return subprocess.run(
            [*command, *options], input="\n".join(requirements), capture_output=True, text=True
        )

    return run


def install_problem(resolve, requirements, python, system):
    """Say why an install would need a compiler, or return None."""
    wheels_only = resolve(requirements, python, system, "--only-binary=:all:")
    if wheels_only.returncode:
        return wheels_only.stderr
    # Left to itself, pip builds the newest release from source, even where an older one has a wheel.
    newest = resolve(requirements, python, system)
    assert newest.returncode == 0, newest.stderr
    if from_source := set(newest.stdout.split()) - set(wheels_only.stdout.split()):
        return f"pip would build {', '.join(sorted(from_source))}"
    return None


@pytest.mark.extended
def test_tfenv_installs_from_wheels_alone(resolve):
    dependencies = tomli.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    with ThreadPoolExecutor(5) as pool:
        checks = {
            (python, system): pool.submit(install_problem, resolve, dependencies, python, system)
            for system in SYSTEMS
            for python in PYTHONS
        }
    assert {target: check.result() for target, check in checks.items() if check.result()} == {}


@pytest.mark.parametrize(
    ("python", "system", "problem"),
    [
        ("3.14", "x86_64-pc-windows-msvc", "no usable wheels"),
        ("3.12", "x86_64-manylinux_2_17", "pip would build indexed-bzip2==1.7.0"),
    ],
)
def test_a_dependency_that_needs_a_compiler_is_noticed(resolve, python, system, problem):
    assert problem in install_problem(resolve, ["indexed-bzip2>=1.6,<=1.7.0"], python, system)


@pytest.mark.extended
@pytest.mark.parametrize("installer", ["pipx", "uv"])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_tfenv_runs_the_main_job(wheel, tfenv_variables, tmp_path, installer, source):
    package = wheel if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    folders = {"PIPX_HOME": "tools", "PIPX_BIN_DIR": "bin", "UV_TOOL_DIR": "tools", "UV_TOOL_BIN_DIR": "bin"}
    variables = tfenv_variables | {name: str(tmp_path / part) for name, part in folders.items()}
    variables["TFENV_HOME"] = str(tmp_path / "home")
    if installer == "uv":
        uv("tool", "install", package, env=variables)
    else:
        pipx = [sys.executable, "-m", "pipx", "install", package]
        subprocess.run(pipx, env=variables, check=True, cwd=tmp_path)
    words = [tmp_path / "bin" / "tfenv", "create", "--tf", "2.8", "--json"]
    done = subprocess.run(words, env=variables, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["report"]["verdict"] == "cpu-trained"
