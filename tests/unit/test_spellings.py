"""The common spellings of a version or a platform mean the same, and a hint stays near what was typed."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from tests.unit.lock.cuda_index import old_lock
from tfenv import api
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.lock.staleness import describe_staleness
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.request import Request
from tfenv.util.spellings import standard_platform, standard_python, standard_request, standard_tensorflow

TENSORFLOW = {
    "2.8": [
        "tf2.8",
        "TF 2.8",
        "tf-2.8",
        "tf28",
        "tensorflow 2.8",
        "tensorflow=2.8",
        "v2.8",
        "2,8",
        "2.8.x",
        "==2.8.*",
    ],
    "2.10": ["tf210", "2,10", "TensorFlow 2.10", "tensorflow==2.10.*"],
    "2.8.0": ["tensorflow==2.8", "==2.8", "tensorflow == 2.8.0", "v2.8.0", "2,8,0"],  # as pip reads `==`
    "2": ["tf2", "2.x"],
    ">=2.9,<2.12": ["tensorflow>=2.9,<2.12", ">= 2.9, < 2.12"],
    "latest": [" Latest ", "tf-latest"],
}
PYTHON = {
    "3.9": ["py39", "py3.9", "python3.9", "Python 3.9", "python==3.9", "cp39", "39", "3,9", "3.9.*"],
    "3.10": ["cp310", "310", "3,10", "cpython@3.10", "py3_10"],
    "3.7": ["cp37m"],
    "3.9.7": ["python=3.9.7", "==3.9.7"],
    ">=3.9": ["python >= 3.9"],
}
PLATFORMS = {
    "win-64": ["win64", "Windows", "Windows 11", "win_amd64", "windows-x64", "x86_64-pc-windows-msvc"],
    "linux-64": ["linux64", "Ubuntu", "linux/amd64", "linux_x86_64", "x86_64-unknown-linux-gnu"],
    "linux-aarch64": ["linux-arm64", "linux/arm64"],
    "osx-arm64": ["macos", "Mac", "osx", "macos-arm64", "Apple Silicon", "mac m1", "aarch64-apple-darwin"],
    "osx-64": ["osx64", "Intel Mac", "macos-x86_64"],
    "wsl2": ["WSL", "WSL 2"],
}


def plan(**fields):
    return make_plan(Request(**fields), Host("linux-64"), load_matrix())


@pytest.mark.parametrize(
    ("respell", "table"),
    [(standard_tensorflow, TENSORFLOW), (standard_python, PYTHON), (standard_platform, PLATFORMS)],
)
def test_each_spelling_gives_the_standard_one(respell, table):
    expected = {text: standard for standard, texts in table.items() for text in (standard, *texts)}
    assert {text: respell(text) for text in expected} == expected


@pytest.mark.parametrize(
    "text", ["", "banana", "tf", "2.8 2.9", "==2", "win32", "win-arm64", "linux-x86", "\uff12.8"]
)
def test_what_cannot_be_read_stays_as_it_was_typed(text):
    assert standard_tensorflow(text) == standard_python(text) == standard_platform(text) == text


def test_the_plan_does_not_depend_on_the_spelling():
    typed = plan(
        tensorflow="tf2.8", python="python=3.9.7", platforms=("linux64",), glibc="2,17", driver="470,82"
    )
    assert typed == plan(
        tensorflow="2.8", python="3.9.7", platforms=("linux-64",), glibc="2.17", driver="470.82"
    )
    assert "python 3.9.7.*" in typed.conda_specs


def test_a_lock_stays_current_in_another_spelling():
    recorded = Request("v2.18", python="3.12", device="cpu", platforms=("linux",))
    lock = replace(old_lock("2.18", device="cpu"), request=recorded)
    respelled = Request("tf2,18", python="py312", device="cpu", platforms=("linux64",))
    assert describe_staleness(lock, respelled) == describe_staleness(lock, standard_request(recorded)) == []
    assert describe_staleness(lock, replace(respelled, python="py311")) != []


def test_flags_the_projects_file_and_the_api_read_the_spellings(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    wanted = {"tensorflow": "2.8.4", "python": "3.9", "platform": "win-64"}
    flags = ["--tf", "tf2.8", "--python", "py39", "--platform", "win64"]
    assert wanted.items() <= json.loads(cli("plan", *flags, "--json").stdout).items()
    assert wanted.items() <= api.plan(Request("2,8", "cp39", platforms=("windows",))).as_json().items()

    assert cli("init", *flags).returncode == 0
    written = Path("tfenv.toml").read_text(encoding="utf-8")
    assert all(line in written for line in ('tf = "2.8"', 'python = "3.9"', 'platforms = ["win-64"]'))
    Path("tfenv.toml").write_text('tf = "v2.8"\npython = 39\nplatforms = ["Win64"]\n', encoding="utf-8")
    assert wanted.items() <= json.loads(cli("plan", "--json").stdout).items()


@pytest.mark.parametrize(
    ("fields", "suggestion"),
    [
        ({"tensorflow": "2.8", "python": "3.1"}, "--python 3.10"),
        ({"python": "3.1"}, "--python 3.10"),
        ({"tensorflow": "2.3", "python": "3.1"}, "--python 3.8"),
        ({"tensorflow": "2.8", "python": "3.90"}, "--python 3.9"),
        ({"tensorflow": "2.8", "python": "3.5"}, "--python 3.7"),
        ({"python": "pyhton3.11"}, "--python 3.11"),
        ({"tensorflow": "tensorflw 2.8"}, "--tf 2.8"),
        ({"tensorflow": "tensorflow-gpu==2.4.1"}, "--tf 2.4"),
        ({"tensorflow": "tensorflw210"}, "--tf 2.10"),
        ({"tensorflow": "2..8"}, "--tf 2.8"),
        ({"tensorflow": "2.80"}, "--tf 2.8"),
        ({"tensorflow": "tensorflow==2.16"}, "--tf 2.16"),  # there is no 2.16.0
        ({"tensorflow": "1.4"}, "--tf 1.13"),
        ({"tensorflow": "banana"}, "--tf 2.22"),
        ({"platforms": ("windoze",)}, "--platform win-64"),
        ({"platforms": ("win32",)}, "--platform win-64"),
        ({"platforms": ("mac-os-arn64",)}, "--platform osx-arm64"),
    ],
)
def test_a_hint_stays_near_what_was_typed(fields, suggestion):
    with pytest.raises(BadRequest) as refusal:
        plan(**fields)
    assert refusal.value.hint.split("`")[1] == suggestion
