"""The plan chooses the small wheel from the matrix, and both lock formats store it."""

from dataclasses import replace

import pytest
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.lock.model import Lock, Package, PlatformLock
from tfenv.lock.storage import lock_name, read_lock, render_lock
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.request import Request
from tfenv.target import Target


@pytest.mark.parametrize(
    ("tensorflow", "platform", "device", "is_small"),
    [
        pytest.param("2.8", "linux-64", "cpu", True, id="linux"),
        pytest.param("2.8", "win-64", "cpu", True, id="windows"),
        pytest.param("2.8", "linux-64", "gpu", False, id="gpu"),
        pytest.param("2.8", "osx-64", "cpu", False, id="same-size"),
        pytest.param("2.10", "win-64", "cpu", False, id="only-a-shell"),
        pytest.param("1.15.5", "linux-64", "cpu", False, id="already-small"),
    ],
)
def test_the_plan_says_when_it_takes_the_small_wheel(tensorflow, platform, device, is_small):
    plan = make_plan(Request(tensorflow, device=device, platforms=(platform,)), Host(platform), load_matrix())
    assert any("tensorflow-cpu" in reason for reason in plan.reasons) == is_small
    assert bool(plan.small_wheel_reason) == is_small
    assert plan.target.distribution == "tensorflow"


@pytest.mark.parametrize("name", ["tensorflow_addons", "tfa-nightly"])
def test_the_plan_keeps_the_large_wheel_for_addons(name):
    request = Request("2.8", device="cpu", platforms=("linux-64",), packages=(name,))
    plan = make_plan(request, Host("linux-64"), load_matrix())
    assert not plan.small_wheel_reason
    assert any(reason.startswith("tfenv takes the larger wheel") for reason in plan.reasons)


def make_lock(backend):
    def wheel(name, digit):
        url = f"https://example.org/{name.replace('-', '_')}-2.8.4-py3-none-any.whl"
        return Package("wheel", name, "2.8.4", url, digit * 64, size=100, index="https://example.org/simple")

    target = Target(Version("2.8.4"), "tensorflow", Version("3.10"), "cpu", backend, "linux-64")
    part = PlatformLock(target, (wheel("tensorflow", "a"),), small_wheel=wheel("tensorflow-cpu", "b"))
    return Lock(Request("2.8"), (part,))


@pytest.mark.parametrize("backend", ["pip", "conda"])
def test_a_lock_file_keeps_the_small_wheel(tmp_path, backend):
    lock, path = make_lock(backend), tmp_path / lock_name(backend)
    path.write_text(render_lock(lock))
    assert read_lock(path) == lock

    without = replace(lock, platforms=(replace(lock.platforms[0], small_wheel=None),))
    assert "small-wheel" not in render_lock(without)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        pytest.param("tensorflow_cpu-2.8.4", "tensorflow_cpu-2.9.0", "not a file of", id="other-version"),
        pytest.param("tensorflow_cpu-2.8.4", "six-2.8.4", "not a file of", id="other-package"),
        pytest.param("b" * 64, "b", "64 hexadecimal digits", id="short-hash"),
        pytest.param('device = "cpu"', 'device = "gpu"', "for the CPU", id="gpu"),
    ],
)
def test_a_small_wheel_that_does_not_match_the_lock_is_refused(tmp_path, old, new, reason):
    path = tmp_path / "pylock.toml"
    path.write_text(render_lock(make_lock("pip")).replace(old, new))
    with pytest.raises(BadRequest) as refusal:
        read_lock(path)
    assert reason in f"{refusal.value} {refusal.value.context}"
