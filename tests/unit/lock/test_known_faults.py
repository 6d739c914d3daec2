"""A lock that an earlier tfenv wrote stays current, and tfenv names its faults. No solver runs here."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from tests.unit.lock.cuda_index import (
    TORCH_ON_CUDA_13,
    earlier_lock,
    old_lock,
)
from tfenv.cache.solved_locks import find_lock_for_request, remember_lock
from tfenv.lock.known_faults import faults_of_lock
from tfenv.lock.storage import read_lock, render_lock, write_lock
from tfenv.plan.model import Plan
from tfenv.request import Request

PYLOCK = Path("pylock.toml")


def printed_command(text):
    return shlex.split(re.search(r"`tfenv (lock[^`]*)`", text)[1].replace("\\", "/"))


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
    assert (stale.returncode, "the version limit gast<9 is new" in stale.stderr) == (1, True)


def test_updating_a_file_takes_no_other_options(cli):
    write_lock(old_lock("2.18"), PYLOCK)
    assert cli("lock", "--lock", PYLOCK, "--tf", "2.19").returncode == 2
    assert cli("lock", "--lock", "absent.toml").returncode == 2


def test_a_lock_that_was_cached_under_other_caps_is_found_offline():
    old = old_lock("2.18", wrapt="1.17.2")
    target = old.platforms[0].target
    remember_lock(Plan(target, (), ()), None, render_lock(old))
    assert read_lock(find_lock_for_request(old.request, target)) == old
    assert find_lock_for_request(replace(old.request, packages=("pandas",)), target) is None
    assert find_lock_for_request(old.request, replace(target, device="cpu")) is None
