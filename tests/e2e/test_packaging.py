"""tfenv as users install it: outside the checkout, with its data inside the package."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

CHECKOUT = Path(__file__).parents[2]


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
    expected = {f"tfenv/{path.relative_to(CHECKOUT).as_posix()}" for path in data}
    assert expected <= set(zipfile.ZipFile(wheel).namelist())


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
