"""A lock that is kept for `--offline` answers only a request for the same packages."""

from dataclasses import replace

import pytest

from tests.unit.test_export import LOCKED
from tfenv.cache.solved_locks import find_lock_for_plan, find_lock_for_request, remember_lock
from tfenv.lock.model import Lock
from tfenv.lock.storage import render_lock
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
