"""The command that tfenv prints for a faulty lock fixes it. The real solvers run against a toy index."""

import re
import shlex
from pathlib import Path

import pytest

from tests.unit.lock.cuda_index import (
    TORCH_ON_CUDA_13,
    earlier_lock,
    locked_part,
    old_lock,
    request_for,
    stock_cuda,
    versions_in,
)
from tfenv.lock.known_faults import faults_of_lock
from tfenv.lock.storage import read_lock, write_lock

PYLOCK = Path("pylock.toml")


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
