"""In a project for the GPU, `tfenv create --device cpu` takes the lock's versions and leaves CUDA out."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.unit.workflows.toys import LOCK, PYTHON, TENSORFLOW, contents, publish, write_project
from tfenv.host.model import Host
from tfenv.lock.model import Lock, Package, PlatformLock
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.request import Group, Request
from tfenv.workflows.steps import choose_source, cpu_form
from tfenv.workflows.steps.cpu_form import describe_cpu_choice, make_cpu_request, plan_cpu_form

ON_LINUX = 'platforms = ["linux-64"]\n'

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the project lists only Linux")


def plan_for_gpu(request):
    return make_plan(replace(request, device="gpu"), Host(request.platforms[0]), load_matrix())


@pytest.fixture
def gpu_project(registry, solved_locks, tfenv):
    """The working folder is a locked project for Linux with a GPU. A newer pandas has come out since."""
    request = Request(tensorflow=TENSORFLOW, python=PYTHON, backend="pip", platforms=("linux-64",))
    for line in plan_for_gpu(request).requirements:
        if line.startswith("nvidia-"):
            registry.wheel(*line.split("=="))
    write_project("pandas", device="gpu", more=ON_LINUX)
    if "gpu" not in solved_locks:
        tfenv("lock")
        solved_locks["gpu"] = LOCK.read_bytes()
    LOCK.write_bytes(solved_locks["gpu"])
    publish(registry, "pandas", "2.3.0")
    return Path("tfenv.toml")


def test_it_has_the_locked_versions_and_serves_the_project(gpu_project, registry, create, tfenv):
    before = contents(gpu_project, LOCK)

    made = create("--device", "cpu")

    assert (made.name, made.version_of("pandas")) == ("tf2.22-cpu", "2.2.0")
    assert "nvidia" not in made.lockfile.read_text()
    assert contents(gpu_project, LOCK) == before
    registry.requests.clear()
    assert not create("--device", "cpu").installed
    assert create("--device", "cpu", "--force", "--offline").version_of("pandas") == "2.2.0"
    assert registry.requests == []

    tfenv("add", "tqdm")
    assert made.version_of("tqdm") == "4.0"
    assert ("nvidia" in LOCK.read_text(), "nvidia" in made.lockfile.read_text()) == (True, False)
    assert tfenv("info")["up_to_date"]
    write_project("pandas", device="gpu", more=ON_LINUX)
    assert tfenv("info")["warning"].endswith("Run `tfenv create --device cpu`.")


@linux_only
def test_an_earlier_releases_environment_is_taken_over_by_one_project(
    gpu_project, create, tfenv, monkeypatch
):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(choose_source, "asks_for_cpu_form", lambda *_: False)
        earlier = create("--device", "cpu")
    assert tfenv("list")["environments"][0]["project"] is None

    assert not create("--device", "cpu").installed
    assert (tfenv("info")["name"], tfenv("info")["up_to_date"]) == (earlier.name, True)

    Path("other").mkdir()
    for path in (gpu_project, LOCK):
        shutil.copy(path, "other")
    monkeypatch.chdir("other")
    assert create("--device", "cpu").name.startswith("tf2.22-cpu-")


@linux_only
def test_an_earlier_environment_with_other_versions_stays_if_it_is_named(gpu_project, cli, monkeypatch):
    command = ("create", "--device", "cpu", "--name", "laptop", "--no-verify")
    LOCK.rename("waiting")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(choose_source, "asks_for_cpu_form", lambda *_: False)
        cli(*command)
    Path("waiting").rename(LOCK)

    again = cli(*command)

    assert again.returncode == 0, again.stderr
    assert "laptop has other versions than the project's lock" in again.stderr


@linux_only
def test_a_plain_create_names_the_choice_and_stays_beside_the_cpu_form(
    gpu_project, create, cli, tfenv, monkeypatch
):
    monkeypatch.setattr("tfenv.workflows.create.detect_host", lambda *_, **__: Host("linux-64"))
    monkeypatch.setattr("tfenv.workflows.steps.building.wire", lambda *_, **__: None)  # the wheels are empty

    done = cli("create", "--no-verify")
    assert done.returncode == 0, done.stderr
    assert done.stderr.index("`tfenv create --device cpu`") < done.stderr.index("packages: ")

    refused = cli("create", "--device", "cpu", "--name", "study", "--no-verify")
    assert "study exists, and is not what you asked for" in refused.stderr
    create("--device", "cpu")
    assert [one["device"] for one in tfenv("list")["environments"]] == ["gpu", "cpu"]
    assert tfenv("info")["name"] == "study"


@pytest.mark.parametrize(
    ("tensorflow", "platform", "only_for_gpu"),
    [
        ("1.13", "linux-64", "tensorflow-gpu"),
        ("2.0", "win-64", "cudnn"),
        ("2.15", "osx-arm64", "tensorflow-metal"),
    ],
)
def test_the_plan_keeps_the_versions_and_drops_what_is_for_the_gpu(
    tensorflow, platform, only_for_gpu, monkeypatch
):
    monkeypatch.setattr(cpu_form, "current_platform", lambda: platform)
    request = Request(tensorflow=tensorflow, platforms=(platform,))
    gpu = plan_for_gpu(request)

    cpu = plan_cpu_form(Lock(request, (PlatformLock(gpu.target, ()),)), Host(platform))

    assert only_for_gpu in " ".join(gpu.requirements + gpu.conda_specs)
    assert only_for_gpu not in " ".join(cpu.requirements + cpu.conda_specs)
    assert (cpu.target.tensorflow, cpu.target.python) == (gpu.target.tensorflow, gpu.target.python)


def test_the_request_loses_packages_and_extras_that_bring_cuda():
    lines = ("jax[cuda12]>=0.4", "cupy-cuda12x", "dask[array, cuda]", "torch")
    cpu = make_cpu_request(Request(packages=lines, groups=(Group("dev", ("nvidia-dali-cuda120", "ruff")),)))
    assert (cpu.packages, cpu.groups) == (("jax>=0.4", "dask[array]", "torch"), (Group("dev", ("ruff",)),))


@pytest.mark.parametrize(
    ("other_wheel", "ending"), [("pandas", "about 700 MB smaller."), ("torch", "files anyway.")]
)
def test_the_saving_counts_only_what_the_cpu_form_leaves_out(other_wheel, ending):
    target = plan_for_gpu(Request(tensorflow="2.15", platforms=("linux-64",))).target
    wheels = [
        Package("wheel", name, "1", "", size=700_000_000) for name in ("nvidia-cudnn-cu12", other_wheel)
    ]
    assert describe_cpu_choice(PlatformLock(target, tuple(wheels))).endswith(ending)
