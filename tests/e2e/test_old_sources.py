"""Real source packages that today's build tools refuse are locked, built and used."""

import subprocess
import sys

import pytest

from tfenv.platforms import interpreter_in

pytestmark = [
    pytest.mark.extended,
    pytest.mark.skipif(sys.platform != "linux", reason="other systems lack these releases"),
]

PLAY = "import gym; world = gym.make('CartPole-v1'); world.seed(1); world.reset(); world.step(0)"
MEASURE = (
    "import numpy; from pycocotools import mask;"
    "assert mask.area(mask.encode(numpy.ones((2, 3), 'uint8', order='F'))) == 6"
)


@pytest.mark.parametrize(
    ("series", "packages", "code"),
    [
        ("2.6", ["gym==0.21.0"], PLAY),  # it requires `opencv-python>=3.`, and needs an old setuptools
        ("1.15", ["gym==0.18.0", "pycocotools==2.0.0"], f"{PLAY}; {MEASURE}"),  # undeclared Cython and NumPy
    ],
)
def test_old_source_packages_work(create, series, packages, code):
    options = [f"--with={package}" for package in packages]
    python = interpreter_in(create("--tf", series, "--device", "cpu", *options))
    subprocess.run([python, "-c", code], check=True)
    checked = subprocess.run([python, "-m", "pip", "check"], capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, ""), checked.stdout
