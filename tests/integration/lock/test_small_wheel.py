"""A lock for the CPU names `tensorflow-cpu` for tfenv, and keeps `tensorflow` for every other tool."""

from dataclasses import replace

import pytest

from tests.fake_registry import serving
from tests.unit.lock.stack import Heard, by_name, locked, plan_for

WITH_SMALL_WHEEL = {"small_wheel_reason": "It is smaller."}


def small_wheel_of(lock):
    return lock.platforms[0].small_wheel


@pytest.fixture
def both_wheels(registry):
    registry.wheel("tensorflow-cpu", "2.8.4", "numpy>=1.20", "gast", "setuptools", "certifi")


@pytest.mark.parametrize("backend", ["pip", "conda"])
def test_the_list_of_packages_keeps_the_large_wheel(both_wheels, backend):
    lock = locked(backend=backend, **WITH_SMALL_WHEEL)
    assert small_wheel_of(lock).filename == "tensorflow_cpu-2.8.4-py3-none-any.whl"
    assert {"tensorflow", "tensorflow-cpu"} & by_name(lock).keys() == {"tensorflow"}
    fetched = {package.name for package in lock.platforms[0].packages_to_fetch}
    assert fetched == by_name(lock).keys() - {"tensorflow"} | {"tensorflow-cpu"}


def test_an_earlier_lock_keeps_its_wheel_until_tensorflow_is_upgraded(both_wheels):
    earlier = locked()
    assert small_wheel_of(locked("pandas", previous=earlier, **WITH_SMALL_WHEEL)) is None
    upgraded = locked(previous=earlier, upgrade=["tensorflow"], **WITH_SMALL_WHEEL)
    assert small_wheel_of(upgraded).name == "tensorflow-cpu"

    gpu_target = replace(plan_for().target, device="gpu")
    for_gpu = locked(previous=upgraded, target=gpu_target)
    assert small_wheel_of(for_gpu) is None
    assert small_wheel_of(locked(previous=for_gpu, **WITH_SMALL_WHEEL)) == small_wheel_of(upgraded)


def test_a_package_that_brings_addons_brings_the_large_wheel(both_wheels, registry):
    registry.wheel("tensorflow-addons", "0.16.1")
    registry.wheel("models", "1.0", "tensorflow-addons")
    heard = Heard()
    lock = locked("models", previous=locked(**WITH_SMALL_WHEEL), progress=heard, **WITH_SMALL_WHEEL)
    assert small_wheel_of(lock) is None
    assert "parts of tensorflow-addons do not load" in heard.lines[-1]


@pytest.mark.parametrize("flaw", ["absent", "needs-more", "other-index"])
def test_the_large_wheel_stays_if_the_small_one_cannot_replace_it(registry, monkeypatch, flaw):
    heard = Heard()
    with serving() as other_index:
        if flaw == "needs-more":
            registry.wheel("tensorflow-cpu", "2.8.4", "pandas")
        if flaw == "other-index":
            other_index.wheel("tensorflow-cpu", "2.8.4")
            monkeypatch.setenv("PIP_EXTRA_INDEX_URL", other_index.index)
        lock = locked(progress=heard, **WITH_SMALL_WHEEL)
    assert small_wheel_of(lock) is None
    assert heard.lines[-1].endswith("So linux-64 gets the larger wheel.")


@pytest.mark.parametrize("tag", ["1-py3-none-any", "py3-none-linux_x86_64"])
def test_a_teams_own_build_stays(both_wheels, registry, tag):
    del registry.pages["tensorflow"]
    registry.wheel("tensorflow", "2.8.4", tag=tag)
    heard = Heard()
    assert small_wheel_of(locked(progress=heard, **WITH_SMALL_WHEEL)) is None
    assert "own build" in heard.lines[-1]


@pytest.mark.extended
def test_a_failure_of_the_index_is_reported_as_one(both_wheels, registry, monkeypatch):
    answer = registry.answer

    def fail_on_small_wheel(address, login):
        return (503, "text/plain", b"") if "tensorflow-cpu" in address else answer(address, login)

    monkeypatch.setattr(registry, "answer", fail_on_small_wheel)
    heard = Heard()
    assert small_wheel_of(locked(progress=heard, **WITH_SMALL_WHEEL)) is None
    assert "busy or down" in heard.lines[-1]
