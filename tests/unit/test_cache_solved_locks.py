"""A lock that is kept for `--offline` answers only a request for the same packages."""

import os
from dataclasses import replace

import pytest
from packaging.version import Version

from tests.unit.test_export import LOCKED
from tfenv.cache.solved_locks import find_lock_for_plan, find_lock_for_request, remember_lock
from tfenv.lock.model import Lock, Package
from tfenv.lock.storage import read_lock, render_lock
from tfenv.plan.model import Plan
from tfenv.request import Group, LocalPackage, Request

PLAN = Plan(LOCKED.target, (), ())
REQUEST = Request("2.8")


@pytest.mark.parametrize(
    "more",
    [
        {"conda_packages": ("ffmpeg",)},
        {"groups": (Group("dev", ("pytest",)),)},
        {"local_packages": (LocalPackage(".", "lab"),)},
    ],
)
def test_a_lock_from_an_earlier_tfenv_answers_only_the_plain_request(more):
    remember_lock(PLAN, None, render_lock(Lock(REQUEST, (LOCKED,))))
    assert find_lock_for_plan(PLAN, None, request=REQUEST)
    assert find_lock_for_request(REQUEST, LOCKED.target)
    assert find_lock_for_plan(PLAN, None, request=replace(REQUEST, **more)) is None
    assert find_lock_for_request(replace(REQUEST, **more), LOCKED.target) is None


def test_a_lock_for_a_newer_glibc_does_not_replace_the_one_for_older_machines():
    plans = {}
    for age, minor in enumerate((28, 36)):
        target = replace(LOCKED.target, min_os=Version(f"2.{minor}"))
        url = f"https://example.org/fast-1.0-py3-none-manylinux_2_{minor}_x86_64.whl"
        packages = (*LOCKED.packages, Package("wheel", "fast", "1.0", url, "a" * 64))
        plans[minor] = plan = Plan(target, (), ())
        remember_lock(
            plan, None, render_lock(Lock(REQUEST, (replace(LOCKED, target=target, packages=packages),)))
        )
        os.utime(find_lock_for_plan(plan, None), (age, age))

    for plan in plans.values():
        for path in (find_lock_for_plan(plan, None), find_lock_for_request(REQUEST, plan.target)):
            assert read_lock(path).platforms[0].target == plan.target
