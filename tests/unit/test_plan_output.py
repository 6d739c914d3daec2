"""The whole output of `plan` and `matrix`, so that a change of wording gets reviewed.

To accept new wording, run this file with UPDATE_SNAPSHOTS=1 and read the diff.
"""

import json
import shlex
from dataclasses import replace

import pytest
from packaging.version import Version

from tests.unit.screens import check_snapshot
from tfenv.host.model import DriverProblem, Gpu, Host

LINUX = Host("linux-64", avx=True, glibc=Version("2.35"))
TWO_CARDS = replace(
    LINUX,
    gpus=(
        Gpu("NVIDIA GeForce GTX 970", Version("5.2"), uuid="GPU-10111213-1415-1617-1819-1a1b1c1d1e1f"),
        Gpu("NVIDIA GeForce RTX 3090", Version("8.6"), uuid="GPU-20212223-2425-2627-2829-2a2b2c2d2e2f"),
    ),
    driver="570.86.15",
)
HOSTS = {
    "two cards": TWO_CARDS,
    "two cards, one hidden": replace(TWO_CARDS, visible_devices="0"),
    "no card": LINUX,
    "RTX 3060": replace(LINUX, gpus=(Gpu("NVIDIA GeForce RTX 3060", Version("8.6")),), driver="570.86.15"),
    "no driver": replace(
        LINUX, gpus=(Gpu("TU104GL [Tesla T4]"),), driver_problem=DriverProblem("driver-missing", "no libcuda")
    ),
    "no AVX": replace(LINUX, avx=False),
    "Alpine": replace(LINUX, glibc=None, musl=True),
    "CentOS 7": replace(LINUX, glibc=Version("2.17")),
    "macOS 11": Host("osx-arm64", macos=Version("11.7")),
}

PLANS = [
    ("no card", "plan --tf 2.8"),
    ("RTX 3060", "plan --tf 2.8"),
    ("RTX 3060", "plan --driver 470.82"),
    ("no driver", "plan --tf 1.15"),
    ("no card", "plan --tf 1.13 --device gpu"),
    ("no card", "plan --tf 2.10 --platform win-64 --gpu 'RTX 3060'"),
    ("no card", "plan --tf 2.15 --platform wsl2 --gpu H100"),
    ("no card", "plan --tf 2.4 --gpu 'RTX 4090'"),
    ("no card", "plan --tf 2.12 --platform osx-arm64"),
    ("no card", "plan --tf 2.18 --with tensorflow-hub"),
    ("no card", "plan --gpu 'RTX 5090'"),
    ("no card", "plan --gpu H100 --driver 535.183.01"),
    ("no card", "plan --tf 2.8 --gpu '2x H100'"),
    ("no card", "plan --tf 1.15 --gpu 940MX"),
    ("no card", "plan --platform linux-aarch64 --gpu 'Jetson Orin'"),
    ("two cards", "plan"),
    ("two cards, one hidden", "plan"),
    ("RTX 3060", "matrix --driver 470.82"),
]

REFUSALS = [
    ("no card", "plan --tf 9.9"),
    ("no card", "plan --tf banana"),
    ("no card", "plan --tf 1.12"),
    ("no card", "plan --tf 2.8.9"),
    ("no card", "plan --tf 2.8 --as-of 2021-01-01"),
    ("no card", "plan --tf 2.8 --python 3.12"),
    ("no card", "plan --tf 1.14 --python 2.7"),
    ("no card", "plan --python snake"),
    ("no card", "plan --tf 2.3 --device gpu --backend pip"),
    ("no card", "plan --tf 2.12 --platform win-64 --device gpu"),
    ("no card", "plan --tf 2.18 --platform osx-64"),
    ("no card", "plan --tf 2.18 --platform linux-aarch64 --device gpu"),
    ("no card", "plan --platform amiga"),
    ("no card", "plan --gpu 'Radeon RX 6800'"),
    ("no card", "plan --driver 12.2"),
    ("RTX 3060", "plan --tf 2.18 --driver 470.82"),
    ("RTX 3060", "plan --tf 1.15"),
    ("no card", "plan --tf 2.18 --gpu 'GTX 970'"),
    ("no card", "plan --tf 2.13 --gpu K80"),
    ("no card", "plan --tf 2.8 --gpu K80 --driver 535"),
    ("no card", "plan --tf 2.8 --gpu 'GTX 680' --gpu 'RTX 3060'"),
    ("no card", "plan --tf 2.19 --gpu 'RTX 5090'"),
    ("no card", "plan --platform win-64 --gpu 'RTX 5090'"),
    ("no card", "plan --tf 2.22 --gpu H100 --driver 535.183.01"),
    ("two cards", "plan --tf 2.22"),
    ("no card", "plan --gpu 'RTX 6000'"),
    ("no card", "plan --gpu 'Apple M4'"),
    ("no card", "plan --gpu Z900"),
    ("no AVX", "plan --tf 2.8"),
    ("Alpine", "plan --tf 2.8"),
    ("CentOS 7", "plan --tf 2.22"),
    ("macOS 11", "plan --tf 2.15"),
    ("no card", "plan --tf 2.18 --with tensorflow-addons"),
    ("no card", "plan --tf 2.15 --platform win-64 --with tensorflow-text"),
    ("no card", "plan --tf 2.8 --with 'numpy>=2'"),
    ("no card", "plan --tf 2.8 --with tensorflow-gpu"),
    ("no card", "plan --with 'pandas scipy'"),
]


@pytest.fixture
def run_on(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(host, line):
        for workflow in ("plan", "releases"):
            monkeypatch.setattr(f"tfenv.workflows.{workflow}.detect_host", lambda *_, **__: HOSTS[host])
        return cli(*shlex.split(line))

    return run


@pytest.mark.parametrize(("name", "cases", "code"), [("plans", PLANS, 0), ("plan_refusals", REFUSALS, 2)])
def test_the_snapshot_of_the_wording(run_on, name, cases, code):
    parts = []
    for host, line in cases:
        done = run_on(host, line)
        assert done.returncode == code, (line, done.stderr)
        assert not (done.stdout if code else done.stderr)
        parts.append(f"[{host}] $ tfenv {line}\n{done.stdout}{done.stderr}")
    check_snapshot(name, "\n".join(parts))


def test_the_plan_as_json(run_on):
    answer = json.loads(run_on("RTX 3060", "plan --tf 2.10 --json").stdout)
    versions = {"tensorflow": "2.10.1", "python": "3.10", "cuda": "11.2", "cudnn": "8.1"}
    rest = {"device": "gpu", "backend": "conda", "platform": "linux-64", "warnings": []}
    assert {**versions, **rest}.items() <= answer.items()
    assert answer["reasons"]
    assert json.loads(run_on("no card", "plan --json").stdout)["cuda"] is None


def test_the_matrix_as_json(run_on):
    rows = {row["series"]: row for row in json.loads(run_on("RTX 3060", "matrix --json").stdout)["releases"]}
    assert (rows["2.4"]["runs"], rows["2.4"]["device"], rows["2.4"]["obstacle"]) == (True, "gpu", None)
    assert (rows["2.3"]["runs"], rows["2.3"]["device"]) == (False, "cpu")
