"""What the planner chooses."""

import csv
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import DriverProblem, Gpu, Host
from tfenv.matrix import load_matrix
from tfenv.plan.locked_target import review_target
from tfenv.plan.planner import make_plan, make_team_plans, runnable_series
from tfenv.request import Request

LINUX = Host("linux-64", avx=True, glibc=Version("2.35"))
SERIES = ["1.13", "1.14", "1.15", *(f"2.{minor}" for minor in range(23))]
OFFICIAL = Path(__file__).parents[3] / "shared" / "matrix" / "official-tested-configurations.csv"

# tensorflow.org's tested GPU builds: the first and last series of each stack, and the stack.
TESTED = [
    ("1.13", "2.0", "10.0", "7.4"),
    ("2.1", "2.3", "10.1", "7.6"),
    ("2.4", "2.4", "11.0", "8.0"),
    ("2.5", "2.11", "11.2", "8.1"),
    ("2.12", "2.13", "11.8", "8.6"),
    ("2.14", "2.14", "11.8", "8.7"),
    ("2.15", "2.15", "12.2", "8.9"),
    ("2.16", "2.17", "12.3", "8.9"),
    ("2.18", "2.21", "12.5", "9.3"),
]


def plan(tensorflow=None, host=LINUX, **asked):
    """Plan without the warnings about what a release cannot do, which have a test of their own."""
    return make_plan(Request(tensorflow, **asked), host, replace(load_matrix(), limits=()))


@pytest.mark.parametrize(("series", "platform", "device", "subjects"), [
    ("2.16", "linux-64", "cpu", ["TFLiteConverter"]),
    ("2.17", "linux-64", "cpu", []),
    ("2.11", "osx-arm64", "gpu", ["Dense layer with ReLU", "default optimizers"]),
    ("2.12", "osx-arm64", "gpu", ["Dense layer with ReLU"]),
    ("2.11", "osx-arm64", "cpu", []),
])  # fmt: skip
def test_the_plan_warns_of_what_a_release_cannot_do(series, platform, device, subjects):
    warnings = make_plan(Request(series, device=device), Host(platform), load_matrix()).warnings
    assert len(warnings) == len(subjects)
    assert all(subject in warning for subject, warning in zip(subjects, warnings, strict=True))


def with_card(capability, driver="570.86.15", host=LINUX):
    return replace(host, gpus=(Gpu("card", Version(capability)),), driver=driver)


def summary(made):
    target = made.target
    parts = (target.tensorflow, target.python, target.backend, target.device, target.cuda, target.cudnn)
    return " ".join(str(part) for part in parts if part)


def assert_tested_or_explained(made, cuda, cudnn):
    target = made.target
    assert (target.cuda.major, target.cudnn.major) == (Version(cuda).major, Version(cudnn).major)
    if (target.cuda, target.cudnn) != (Version(cuda), Version(cudnn)):
        assert any(f"the tested CUDA {cuda}" in why and f"cuDNN {cudnn}:" in why for why in made.reasons)


@pytest.mark.parametrize("series", ["2.20", "2.21", "2.22"])
def test_a_release_with_no_limit_of_its_own_on_numpy_gets_one_that_it_can_import(series):
    assert "numpy<2.6" in plan(series).caps


def test_the_main_job():
    made = plan("2.8", device="gpu")
    assert summary(made) == "2.8.4 3.10 conda gpu 11.2 8.1"
    assert {"python 3.10.*", "pip", "cudatoolkit 11.2.*", "cudnn 8.1.*"} <= set(made.conda_specs)
    assert made.requirements == ("tensorflow==2.8.4", "nvidia-cuda-nvcc-cu11==11.8.89")
    assert {"numpy<2", "protobuf<3.21"} <= set(made.caps)
    assert made.era == date(2022, 12, 16)


@pytest.mark.parametrize("series", SERIES)
def test_every_series_has_both_devices(series):
    cpu, gpu = plan(series), plan(series, device="gpu")
    assert (cpu.target.device, cpu.target.cuda, cpu.target.distribution) == ("cpu", None, "tensorflow")
    assert gpu.target.tensorflow.release[:2] == Version(series).release
    assert gpu.target.distribution == ("tensorflow-gpu" if series in SERIES[:4] else "tensorflow")
    assert all("==" in line for line in gpu.requirements if line not in ("pip", "tensorboard"))


@pytest.mark.parametrize(("first", "last", "cuda", "cudnn"), TESTED)
def test_each_stack_is_the_tested_one_or_says_why_not(first, last, cuda, cudnn):
    for series in SERIES[SERIES.index(first) : SERIES.index(last) + 1]:
        assert_tested_or_explained(plan(series, device="gpu"), cuda, cudnn)
        if Version(series) <= Version("2.10"):
            assert_tested_or_explained(plan(series, device="gpu", platforms=("win-64",)), cuda, cudnn)


@pytest.mark.skipif(not OFFICIAL.exists(), reason="the official table is not beside the checkout")
def test_each_gpu_row_of_the_official_table():
    rows = csv.DictReader(OFFICIAL.read_text(encoding="utf-8").splitlines())
    rows = [row for row in rows if row["device"] == "gpu" and Version(row["tf"]) >= Version("1.13")]
    assert len(rows) == 39
    for row in rows:
        version = row["tf"].replace("1.13.0", "1.13.1")  # 1.13.0 was never published
        made = plan(version, device="gpu", platforms=({"linux": "linux-64", "windows": "win-64"}[row["os"]],))
        assert_tested_or_explained(made, row["cuda"], row["cudnn"])
        assert str(made.target.python) == row["python_max"]


@pytest.mark.parametrize(
    ("tensorflow", "asked", "expected"),
    [
        ("2.10", {}, "2.10.1 3.10 conda cpu"),
        ("2.1", {}, "2.1.4 3.7 conda cpu"),
        ("2.8.0", {}, "2.8.0 3.10 conda cpu"),
        ("==2.8", {}, "2.8.0 3.10 conda cpu"),
        (" 2.8.x ", {}, "2.8.4 3.10 conda cpu"),
        ("1", {}, "1.15.5 3.7 conda cpu"),
        (">=2.9,<2.12", {}, "2.11.1 3.10 conda cpu"),
        ("~=2.4.0", {}, "2.4.4 3.8 conda cpu"),
        ("latest", {}, "2.22.0 3.14 pip cpu"),
        ("latest", {"platforms": ("osx-64",)}, "2.16.2 3.12 pip cpu"),
        ("2.5", {"python": "3.6"}, "2.5.2 3.6 conda cpu"),
        ("2.11", {"python": "3.7"}, "2.11.0 3.7 conda cpu"),
        ("2.8", {"python": ">=3.8.1,<3.9"}, "2.8.4 3.8 conda cpu"),
        (None, {"python": "3.8"}, "2.13.1 3.8 conda cpu"),
        (None, {"as_of": date(2022, 3, 1)}, "2.8.0 3.10 conda cpu"),
        (None, {"glibc": "2.17"}, "2.20.0 3.13 pip cpu"),
        ("2.8", {"device": "gpu", "backend": "pip"}, "2.8.4 3.10 pip gpu 11.8 8.6"),
        ("2.18", {"device": "gpu", "backend": "conda"}, "2.18.1 3.12 conda gpu 12.6 9.10"),
        ("2.8", {"gpus": ("RTX 3060",), "platforms": ("win-64",)}, "2.8.4 3.10 pip gpu 11.8 8.9"),
        ("2.8", {"gpus": ("K80",), "platforms": ("win-64",)}, "2.8.4 3.10 conda gpu 11.2 8.1"),
        (None, {"gpus": ("RTX 3060",), "platforms": ("win-64",)}, "2.10.1 3.10 pip gpu 11.8 8.9"),
        (None, {"gpus": ("RTX 3060",), "platforms": ("wsl2",)}, "2.22.0 3.14 pip gpu 12.5 9.10"),
        ("2.8", {"gpus": ("rtx4090",)}, "2.8.4 3.10 conda gpu 11.8 8.9"),
        ("2.16", {"platforms": ("osx-arm64",)}, "2.16.2 3.11 pip gpu"),
        ("2.20", {"platforms": ("osx-arm64",)}, "2.20.0 3.13 pip cpu"),
        ("2.11", {"platforms": ("linux-aarch64",)}, "2.11.0 3.10 conda cpu"),
        (None, {"gpus": ("12.0",)}, "2.22.0 3.14 pip gpu 12.9 9.10"),
    ],
)
def test_the_choice(tensorflow, asked, expected):
    assert summary(plan(tensorflow, **asked)) == expected


@pytest.mark.parametrize(
    ("capability", "driver", "newest"),
    [
        ("8.6", "570.86.15", "2.22.0"),
        ("8.6", "525.60.13", "2.22.0"),
        ("8.6", "525.60.11", "2.14.1"),
        ("8.6", "470.82", "2.14.1"),
        ("7.5", "440.33", "2.3.4"),
        ("6.1", "410.48", "2.0.4"),
        ("6.1", "570.86.15", "2.22.0"),
        ("5.2", "570.86.15", "2.16.2"),
        ("3.7", "470.82", "2.11.1"),
    ],
)
def test_no_version_means_the_newest_that_runs(capability, driver, newest):
    host = with_card(capability, driver)
    target = plan(host=host).target
    assert (str(target.tensorflow), target.device) == (newest, "gpu")
    assert runnable_series(host, load_matrix())[-1].release == target.tensorflow.release[:2]


def test_wsl2_is_judged_by_the_windows_drivers_numbers():
    assert plan(host=with_card("8.6", "526.98")).target.cuda.major == 12
    assert plan(host=with_card("8.6", "526.98", replace(LINUX, wsl=True))).target.cuda.major == 11


def test_a_driver_known_only_by_its_cuda_counts():
    host = replace(with_card("8.6", None), driver_cuda=Version("11.4"))
    assert str(plan(host=host).target.tensorflow) == "2.14.1"


def test_ptx_needs_a_driver_that_reads_its_version():
    assert "many minutes" in plan("2.15", with_card("9.0", "530.30.02")).warnings[0]
    with pytest.raises(BadRequest, match=r"530\.30\.02"):
        plan("2.15", with_card("9.0", "525.60.13"))
    assert "slightly newer CUDA" in plan("2.15", with_card("8.6", "530.30")).warnings[0]


def test_an_old_driver_gets_no_ptxas_that_it_could_not_load():
    made = plan("2.3", with_card("7.5", "440.33"))
    assert made.requirements == ("tensorflow==2.3.4",)
    assert "cannot install ptxas" in made.warnings[-1]


def test_a_card_with_no_driver_is_planned_for_by_its_name_and_loudly():
    problem = DriverProblem("driver-missing", "libcuda.so.1 was not found")
    made = plan(host=replace(LINUX, gpus=(Gpu("NVIDIA GeForce GTX 970"),), driver_problem=problem))
    assert summary(made) == "2.16.2 3.12 pip gpu 12.3 8.9"
    assert "DRIVER IS NOT WORKING" in made.warnings[0]


def test_another_platform_ignores_this_machine():
    host = replace(with_card("3.0", "390.1"), avx=False)
    assert summary(plan("2.8", host, platforms=("win-64",))) == "2.8.4 3.10 pip cpu"


@pytest.mark.parametrize(
    ("found", "asked", "expected"), [("2.35", None, "2.35"), ("2.17", None, "2.17"), ("2.35", "2.31", "2.31")]
)
def test_the_glibc_that_packages_are_chosen_for(found, asked, expected):
    assert str(plan("2.8", replace(LINUX, glibc=Version(found)), glibc=asked).target.min_os) == expected


def test_an_exact_python_is_kept():
    assert plan("2.8", python="3.9.13").conda_specs[0] == "python 3.9.13.*"


@pytest.mark.parametrize(
    ("series", "added", "expected", "python"),
    [
        ("2.8", "tensorflow_probability", ("tensorflow-probability==0.16.*",), "3.10"),
        ("2.18", "tensorflow-probability[tf]",
         ("tensorflow-probability[tf]==0.25.*", "tf-keras==2.18.*"), "3.12"),
        ("2.16", "tensorflow-text", ("tensorflow-text==2.16.*",), "3.11"),
        ("2.22", "tensorflow-hub", ("tensorflow-hub==0.16.*", "tf-keras==2.22.*", "setuptools"), "3.14"),
        ("2.8", "tensorflow-addons>=0.1", ("tensorflow-addons==0.16.*,>=0.1",), "3.10"),
        ("2.8", "pandas>=1.3", ("pandas>=1.3",), "3.10"),
        ("2.8", "git+https://code.example/a.git", ("git+https://code.example/a.git",), "3.10"),
    ],
)  # fmt: skip
def test_companions_follow_tensorflow(series, added, expected, python):
    made = plan(series, packages=(added,))
    assert (made.packages, str(made.target.python), made.warnings) == (expected, python, ())


def test_a_companion_that_has_ended_holds_the_default_back():
    assert str(plan(packages=("tensorflow-addons",)).target.tensorflow) == "2.15.1"


def test_the_users_own_version_of_a_companion_wins_with_a_warning():
    made = plan("2.8", packages=("tensorflow-probability==0.14.1",))
    assert made.packages == ("tensorflow-probability==0.14.1",)
    assert "==0.16.*" in made.warnings[0]


@pytest.mark.parametrize(
    ("tensorflow", "platforms", "expected"),
    [
        ("2.8", (), ["2.8.4 3.10 conda gpu 11.2 8.1"]),
        ("2.15", ("linux-64", "win-64"), ["2.15.1 3.11 pip gpu 12.2 8.9", "2.15.1 3.11 pip cpu"]),
        ("2.8", ("linux-64", "osx-arm64"), ["2.8.0 3.9 conda gpu 11.2 8.1", "2.8.0 3.9 conda gpu"]),
        (None, ("linux-64", "win-64"), ["2.10.1 3.10 conda gpu 11.2 8.1", "2.10.1 3.10 pip gpu 11.8 8.9"]),
        ("latest", ("linux-64", "wsl2"), ["2.22.0 3.14 pip gpu 12.5 9.10"]),
    ],
)
def test_a_teams_plans(tensorflow, platforms, expected):
    plans = make_team_plans(Request(tensorflow, platforms=platforms), load_matrix(), "linux-64")
    assert [summary(made) for made in plans] == expected
    assert all("gets the CPU" in made.warnings[-1] for made in plans if made.target.device == "cpu")


def test_a_lock_for_one_platform_does_not_drop_the_gpu_in_silence():
    with pytest.raises(BadRequest, match="no GPU build"):
        make_team_plans(Request("2.15", device="gpu", platforms=("win-64",)), load_matrix(), "linux-64")


def test_a_lock_is_checked_against_the_machine():
    target, matrix = plan("2.18", device="gpu").target, load_matrix()
    assert review_target(target, with_card("8.6"), matrix) == ()
    with pytest.raises(BadRequest, match=r"525\.60\.13") as refusal:
        review_target(target, with_card("8.6", "470.82"), matrix)
    assert "`tfenv create --tf 2.14`" in refusal.value.hint
    assert "470.82" in review_target(target, with_card("8.6", "470.82"), matrix, allow_unsupported=True)[0]
    with pytest.raises(BadRequest, match=r"glibc 2\.35") as refusal:
        review_target(target, replace(LINUX, glibc=Version("2.17")), matrix)
    assert "--tf 2.18" in refusal.value.hint


@pytest.mark.parametrize(
    ("flag", "typed", "advice"),
    [
        ("--with", "pandas=2.0", "`pandas==2.0.*`"),
        ("--with", "pandas 2.0.3", "`pandas==2.0.3`"),
        ("--with", "python=3.10", "`--python 3.10`"),
        ("--tf", "2.155", "--tf 2.15"),
    ],
)
def test_a_hint_stays_near_a_common_slip(cli, flag, typed, advice):
    done = cli("plan", "--device", "cpu", "--platform", "linux-64", flag, typed)
    assert done.returncode == 2
    assert advice in done.stderr
