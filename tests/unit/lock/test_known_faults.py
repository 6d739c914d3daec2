"""Locks that an earlier tfenv wrote: they stay current, tfenv warns, and the command that it prints works."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from tests.unit.lock.cuda_index import earlier_lock, locked_part, stock_cuda, versions_in
from tfenv.cache.solved_locks import remember_lock, remembered_for_request
from tfenv.lock.known_faults import faults_of_lock
from tfenv.lock.storage import read_lock, render_lock, write_lock
from tfenv.plan.model import Plan
from tfenv.request import Request

PYLOCK = Path("pylock.toml")
TORCH_ON_CUDA_13 = {"torch": "2.16.0", "nvidia_cudnn_cu13": "9.28.1.4"}


def request_for(tf, *packages, device="gpu", platform="linux-64"):
    return Request(tf, device=device, backend="pip", platforms=(platform,), packages=packages)


def old_lock(tf, *packages, device="gpu", platform="linux-64", **versions):
    sound = {"wrapt": "2.5.2", "tensorboard": "2.22.0", "gast": "1.0"}
    return earlier_lock(
        request_for(tf, "gast", *packages, device=device, platform=platform), **sound | versions
    )


FAULTY = {
    "cap": (lambda: old_lock("2.18", device="cpu", wrapt="1.17.2"), "It has wrapt 1.17.2."),
    "missing": (lambda: earlier_lock(request_for("2.22", "gast"), gast="1.0"), "It has no tensorboard."),
    "named-cuda": (lambda: old_lock("2.22", "torch", **TORCH_ON_CUDA_13), "CUDA 13 (nvidia-cudnn-cu13)"),
    "brought-cuda": (lambda: old_lock("2.22", "detector", **TORCH_ON_CUDA_13), "CUDA 12 (for TensorFlow)"),
    "named-jax": (lambda: old_lock("2.22", "jax[cuda12]", jax="0.4.21"), "jax 0.4.21 and no jaxlib"),
    "brought-jax": (lambda: old_lock("2.22", "sampler", jax="0.4.21"), "jax 0.4.21 and no jaxlib"),
}


@pytest.fixture
def cuda_index(registry):
    stock_cuda(registry)
    return registry


def printed_command(text):
    return shlex.split(re.search(r"`tfenv (lock[^`]*)`", text)[1].replace("\\", "/"))


def write_project(request):
    keys = {"tf": request.tensorflow, "device": request.device, "backend": "pip"}
    lines = [f'{key} = "{value}"' for key, value in keys.items()]
    lines += [f"platforms = {list(request.platforms)}", f"packages = {list(request.packages)}"]
    Path("tfenv.toml").write_text("\n".join(lines))


@pytest.mark.parametrize(
    ("fault", "in_project"), [*((fault, False) for fault in FAULTY), ("cap", True), ("brought-cuda", True)]
)
def test_a_faulty_lock_is_current_and_the_printed_command_fixes_it(cli, cuda_index, fault, in_project):
    make, words = FAULTY[fault]
    old = make()
    write_lock(old, PYLOCK)
    if in_project:
        write_project(old.request)
    checked = cli("lock", "--check")
    assert (checked.returncode, cuda_index.requests) == (0, []), checked.stderr
    assert words in checked.stderr
    updated = cli(*printed_command(checked.stderr))
    assert (updated.returncode, words in updated.stderr) == (0, True), updated.stderr
    new = read_lock(PYLOCK)
    assert (new.request, faults_of_lock(new)) == (old.request, [])
    assert locked_part(PYLOCK).target.tensorflow == old.platforms[0].target.tensorflow
    assert versions_in(PYLOCK)["gast"] == "1.0"  # 2.0 is on the index, and a pin that fits must stay
    assert ("jax-cuda12-plugin" in versions_in(PYLOCK)) == fault.endswith("jax")
    assert cli("lock", "--check").stderr == ""


@pytest.mark.parametrize(
    ("make", "edit", "packages"),
    [
        (lambda: old_lock("2.13", "detector", **TORCH_ON_CUDA_13), 'set `tf = "2.15"`', ("gast", "detector")),
        (
            lambda: old_lock("2.22", "torch==2.16.0", **TORCH_ON_CUDA_13),
            "replace `torch==2.16.0` with `torch`",
            ("gast", "torch"),
        ),
        (
            lambda: old_lock("2.22", "nvidia-cudnn-cu13", nvidia_cudnn_cu13="9.28.1.4"),
            "remove `nvidia-cudnn-cu13`",
            ("gast",),
        ),
    ],
)
def test_where_the_request_is_refused_today_the_advice_gives_the_nearest(
    cli, cuda_index, make, edit, packages
):
    old = make()
    write_lock(old, PYLOCK)
    write_project(old.request)
    checked = cli("lock", "--check")
    assert (checked.returncode, edit in checked.stderr) == (0, True), checked.stderr
    Path("tfenv.toml").unlink()
    updated = cli(*printed_command(cli("lock", "--check").stderr))
    assert updated.returncode == 0, updated.stderr
    assert (read_lock(PYLOCK).request.packages, faults_of_lock(read_lock(PYLOCK))) == (packages, [])


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: old_lock("2.18"), id="sound"),
        pytest.param(lambda: old_lock("2.12", jax="0.4.14"), id="tensorflows-own-jax"),
        pytest.param(
            lambda: old_lock("2.22", "torch", device="cpu", **TORCH_ON_CUDA_13), id="one-cuda-on-cpu"
        ),
        pytest.param(lambda: earlier_lock(Request("1.15", device="gpu")), id="cuda-10-borrows-ptxas"),
    ],
)
def test_what_only_looks_like_a_fault(make):
    assert faults_of_lock(make()) == []


def test_a_lock_that_does_not_suit_its_own_card_and_driver_names_the_release_that_does(cli):
    old = old_lock("2.22")
    old = replace(old, request=replace(old.request, gpus=("H100",), driver="535.183"))
    write_lock(old, PYLOCK)
    checked = cli("lock", "--check")
    assert checked.returncode == 0, checked.stderr
    assert "--tf 2.16" in " ".join(printed_command(checked.stderr))
    assert faults_of_lock(replace(old, request=replace(old.request, allow_unsupported=True))) == []


def test_a_fault_of_one_platform_names_it():
    linux, windows = old_lock("2.18", wrapt="1.17.2"), old_lock("2.18", device="cpu", platform="win-64")
    (fault,) = faults_of_lock(replace(linux, platforms=(*linux.platforms, *windows.platforms)))
    assert fault.startswith("linux-64: It has wrapt 1.17.2.")


def test_a_teams_own_new_cap_still_makes_the_lock_stale(cli, monkeypatch, tmp_path):
    write_lock(old_lock("2.18", device="cpu"), PYLOCK)
    recipes = tmp_path / "team" / "recipes"
    recipes.mkdir(parents=True)
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(recipes.parent))
    assert cli("lock", "--check").returncode == 0
    (recipes / "caps.toml").write_text(
        '[[cap]]\ntensorflow = ">=2"\nrequirement = "gast<9"\nreason = "Ours."'
    )
    stale = cli("lock", "--check")
    assert (stale.returncode, "caps: gast<9 is new" in stale.stderr) == (1, True)


def test_updating_a_file_takes_no_other_options(cli):
    write_lock(old_lock("2.18"), PYLOCK)
    assert cli("lock", "--lock", PYLOCK, "--tf", "2.19").returncode == 2
    assert cli("lock", "--lock", "absent.toml").returncode == 2


def test_a_lock_that_was_cached_under_other_caps_is_found_offline():
    old = old_lock("2.18", wrapt="1.17.2")
    target = old.platforms[0].target
    remember_lock(Plan(target, (), ()), None, render_lock(old))
    assert read_lock(remembered_for_request(old.request, target)) == old
    assert remembered_for_request(replace(old.request, packages=("pandas",)), target) is None
    assert remembered_for_request(old.request, replace(target, device="cpu")) is None
