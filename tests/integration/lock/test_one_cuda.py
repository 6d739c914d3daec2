"""A lock holds one CUDA generation. The real planner and resolver run against a toy index."""

from pathlib import Path

import pytest
from packaging.version import Version

from tests.fake_registry import serving
from tests.unit.lock.cuda_index import JAX, locked_part, stock_cuda, versions_in
from tests.unit.lock.stack import Heard
from tfenv.errors import BadRequest
from tfenv.host.model import Gpu, Host
from tfenv.lock.model import Lock
from tfenv.lock.storage import read_lock
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.request import Request
from tfenv.workflows.steps.resolved_lock import ResolvedLock, solve_with_more_packages

LINUX = ("--platform", "linux-64")
PYLOCK, CONDA_LOCK = Path("pylock.toml"), Path("conda-lock.yml")


@pytest.fixture(autouse=True)
def cuda_index(registry, monkeypatch):
    stock_cuda(registry)
    monkeypatch.setattr("tfenv.workflows.steps.resolved_lock.current_platform", lambda: "linux-64")


def generations(versions):
    return set(filter(None, map(cuda_generation, versions)))


def assert_target_is_installed(locked):
    versions = {package.name: Version(package.version) for package in locked.packages}
    target = locked.target
    assert generations(versions) == {target.cuda.major}
    assert versions[f"nvidia-cuda-runtime-cu{target.cuda.major}"].release[:2] == target.cuda.release
    assert versions[f"nvidia-cudnn-cu{target.cuda.major}"].release[:2] == target.cudnn.release
    assert "cudnn" not in versions


@pytest.mark.parametrize(
    ("tf", "package", "torch", "path"),
    [
        ("2.22", "torch", "2.10.0", PYLOCK),
        ("2.22", "detector", "2.10.0", PYLOCK),
        ("2.18", "vision==2.7.1", "2.7.1", PYLOCK),
        ("2.8", "detector", "2.0.1", CONDA_LOCK),
    ],
)
def test_pytorch_shares_the_stack_however_it_arrives(cli, tf, package, torch, path):
    Path("tfenv.toml").write_text(f'tf = "{tf}"\nplatforms = ["linux-64"]\npackages = ["{package}"]\n')
    done = cli("lock")
    assert done.returncode == 0, done.stderr
    assert versions_in(path)["torch"] == torch
    assert_target_is_installed(locked_part(path))
    assert (f"Your packages bring PyTorch {torch}" in done.stderr) == (package != "torch")
    assert read_lock(path).request.packages == (package,)
    checked = cli("lock", "--check")
    assert (checked.returncode, checked.stderr) == (0, "")
    assert "is unchanged" in cli("lock").stdout


@pytest.mark.parametrize("package", ["jax[cuda12]", "sampler"])
def test_jax_for_cuda_gets_its_plug_in_and_jaxlib(cli, package):
    assert cli("lock", *LINUX, "--with", package).returncode == 0
    versions = versions_in(PYLOCK)
    assert (versions["jax"], versions["jaxlib"], versions["jax-cuda12-plugin"]) == (JAX, JAX, JAX)
    assert_target_is_installed(locked_part(PYLOCK))


def test_an_old_jax_gets_the_jaxlib_that_it_does_not_require(cli):
    assert cli("lock", *LINUX, "--device", "cpu", "--with", "jax<0.4.30").returncode == 0
    assert versions_in(PYLOCK)["jaxlib"] == "0.4.21"


def test_another_package_steps_back_to_a_release_of_the_same_generation(cli):
    done = cli("lock", *LINUX, "--with", "booster")
    assert versions_in(PYLOCK)["booster"] == "1.0"
    assert "booster 1.0 takes the place of 2.0, so that the lock holds only CUDA 12" in done.stderr


@pytest.mark.parametrize(
    ("tf", "package", "reason", "hint"),
    [
        ("2.22", "booster>=2", "nvidia-nccl-cu13, which is not for CUDA 12", "booster 1.0"),
        ("2.22", "vision==2.16.0", "PyTorch 2.11.0 needs CUDA 13", "vision 2.10.0"),
        ("2.13", "detector", "needs cuDNN 8.5, but TensorFlow 2.13 needs cuDNN 8.6", "`--tf 2.15`"),
    ],
)
def test_a_dependency_that_cannot_share_is_refused_with_the_reason(cli, tf, package, reason, hint):
    refused = cli("lock", *LINUX, "--tf", tf, "--format", "pip", "--with", package)
    assert (refused.returncode, PYLOCK.exists()) == (2, False)
    assert reason in refused.stderr
    assert hint in refused.stderr.partition("hint:")[2]


def test_an_old_projects_pins_give_way(cli):
    Path("requirements.txt").write_text(
        "tensorflow==2.22.0\ntorch==2.16.0\nvision==2.16.0\nnvidia-cudnn-cu13\n"
    )
    done = cli("lock", *LINUX, "--from", "requirements.txt")
    assert "needs another CUDA than TensorFlow 2.22.0" in done.stderr
    assert versions_in(PYLOCK)["vision"] == "2.10.0"
    assert_target_is_installed(locked_part(PYLOCK))


def test_a_cpu_lock_says_how_much_cuda_comes_and_how_to_avoid_it(cli, registry):
    done = cli("lock", *LINUX, "--device", "cpu", "--with", "detector")
    cuda = sum(one.size for one in locked_part(PYLOCK).packages if one.name.startswith("nvidia-"))
    assert f"{cuda / 1000:.0f} kB of CUDA comes with torch" in done.stderr
    assert "PIP_EXTRA_INDEX_URL" in done.stderr


def test_the_advice_to_use_pytorchs_cpu_index_works(cli, monkeypatch):
    words = ("lock", *LINUX, "--device", "cpu", "--with", "torch")
    assert cli(*words).returncode == 0
    with serving() as cpu_index:
        cpu_index.wheel("torch", "2.16.0+cpu")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", cpu_index.index)
        done = cli(*words, "--upgrade", "torch")
    assert (generations(versions_in(PYLOCK)), "of CUDA" in done.stderr) == (set(), False)


def test_a_cpu_lock_holds_one_generation_too(cli):
    assert cli("lock", *LINUX, "--device", "cpu", "--with", "torch", "--with", "jax[cuda12]").returncode == 0
    versions = versions_in(PYLOCK)
    assert (versions["torch"], versions["jax"], generations(versions)) == ("2.10.0", JAX, {12})


def added(cli, lines, *options, host=None):
    """What `add` makes of an environment that was locked with these options."""
    assert cli("lock", *LINUX, *options).returncode == 0
    kept = ResolvedLock.from_file(PYLOCK if PYLOCK.exists() else CONDA_LOCK)
    return kept.platform_lock, solve_with_more_packages(kept, lines, Heard(), host)


@pytest.mark.parametrize(("tf", "package"), [("2.22", "torch"), ("2.8", "detector")])
def test_adding_pytorch_moves_the_stack_and_adding_more_keeps_it(cli, tf, package):
    before, after = added(cli, [package], "--tf", tf)
    assert after.platform_lock.target.cuda != before.target.cuda
    assert_target_is_installed(after.platform_lock)
    more = solve_with_more_packages(after, ["gast"], Heard()).platform_lock
    assert more.target == after.platform_lock.target
    assert set(after.platform_lock.packages) <= set(more.packages)


def test_adding_pytorch_keeps_the_ptxas_that_the_card_needs(cli):
    before, after = added(cli, ["gast"], "--gpu", "12.0")
    unnamed = ResolvedLock.from_lock(Lock(Request(), after.lock.platforms))
    versions = {
        one.name: one.version
        for one in solve_with_more_packages(unnamed, ["torch"], Heard()).platform_lock.packages
    }
    assert (str(before.target.cuda), versions["nvidia-cuda-nvcc-cu12"]) == ("12.9", "12.9.86")


def test_adding_pytorch_is_refused_if_its_stack_does_not_suit_the_card(cli):
    hopper = Host("linux-64", gpus=(Gpu("H100", Version("9.0")),))
    with pytest.raises(BadRequest, match="H100"):
        added(cli, ["torch"], "--tf", "2.8", "--format", "pip", host=hopper)
