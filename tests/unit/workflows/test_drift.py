"""An environment is compared with the part of its lock that it should hold."""

import shutil
from pathlib import Path

import pytest

from tests.unit.workflows.toys import publish, write_project
from tfenv.diagnose.locate import owning_environment
from tfenv.diagnose.verify.drift import check_drift, read_drift
from tfenv.network.uv import run_uv

BACKEND = """
import os, zipfile
def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    name = os.path.basename(os.getcwd())
    files = {
        name + ".pth": os.getcwd(),
        name + "-1.0.dist-info/METADATA": "Metadata-Version: 2.1\\nName: %s\\nVersion: 1.0\\n" % name,
        name + "-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        name + "-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(os.path.join(wheel_directory, name + "-1.0-py3-none-any.whl"), "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return name + "-1.0-py3-none-any.whl"
"""


def write_local_package(name):
    folder = Path(name).absolute()
    folder.mkdir()
    (folder / "backend.py").write_text(BACKEND)
    (folder / "pyproject.toml").write_text(
        f'[project]\nname = "{name}"\nversion = "1.0"\n'
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    return folder


@pytest.fixture
def made(registry, create):
    """The project has a local package, the default group, and a group that is not installed."""
    publish(registry, "pytest", "8.0")
    publish(registry, "sphinx", "7.0")
    write_local_package("lab")
    write_project("pandas")
    with Path("tfenv.toml").open("a") as file:
        file.write('editable = ["lab"]\n[groups]\ndev = ["pytest"]\ndocs = ["sphinx"]\n')
    return create()


def findings_of(made):
    return check_drift(read_drift(owning_environment(made.interpreter)), {})


def install_by_hand(made, *words):
    done = run_uv(["pip", "install", "--python", made.interpreter, *words])
    assert done.returncode == 0, done.stderr


def test_only_what_the_environment_should_hold_can_be_missing(made):
    assert findings_of(made) == []

    for name in ("pytest", "lab"):
        shutil.rmtree(next(made.prefix.rglob(f"{name}-*.dist-info")))
    (finding,) = findings_of(made)
    assert finding.evidence.splitlines() == [
        "pytest is missing; the lock has 8.0",
        f"lab is not installed from {Path('lab').resolve()}, as the lock says",
    ]


def test_each_kind_of_extra_package_gets_the_command_that_keeps_it(made):
    tools = write_local_package("tools")
    install_by_hand(made, "tqdm", "sphinx", "--editable", tools)
    record = made.prefix / ".tfenv" / "python" / "conda-meta" / "ffmpeg-7.0-0.json"
    record.parent.mkdir(parents=True)
    record.write_text('{"files": []}')

    (finding,) = findings_of(made)
    assert (finding.severity, finding.evidence) == ("info", "ffmpeg 7.0, sphinx 7.0, tools 1.0, tqdm 4.0")
    group, editable, pip, conda = finding.fix.split("`")[1::2]
    assert (group, pip, conda) == ("tfenv create --group docs", "tfenv add tqdm", "tfenv add --conda ffmpeg")
    assert editable.startswith("tfenv add -e ")
    assert str(tools) in editable
