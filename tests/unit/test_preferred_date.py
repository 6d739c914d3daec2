"""A preferred date is kept in project files and in the cache, and a plan explains it."""

from dataclasses import replace
from datetime import date

import pytest

from tfenv.cache.solved_locks import find_lock_for_plan, remember_lock
from tfenv.host.model import Host
from tfenv.lock.solving.by_date.requirements import find_blamed_names, list_demands
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.project.file import parse_project
from tfenv.project.template import render_project, render_pyproject
from tfenv.request import Request

DAY = date(2019, 3, 31)
REQUEST = Request("1.13", device="cpu", prefer_date=DAY)


def plan_for(request):
    return make_plan(request, Host("linux-64"), load_matrix())


@pytest.mark.parametrize("filename", ["tfenv.toml", "pyproject.toml"])
def test_a_new_project_file_has_the_date(tmp_path, filename):
    path = tmp_path / filename
    text = (
        render_project("old", REQUEST) if filename == "tfenv.toml" else render_pyproject(path, "old", REQUEST)
    )
    assert parse_project(text, path).request.prefer_date == DAY


def test_the_date_is_a_main_reason_and_does_not_hold_tensorflow_back():
    plan = plan_for(REQUEST)
    assert (str(plan.target.tensorflow), plan.prefer_date) == ("1.13.2", DAY)
    assert any("2019-03-31" in reason for reason in plan.main_reasons)


def test_as_of_wins():
    request = replace(REQUEST, as_of=date(2020, 1, 1))
    assert plan_for(request) == plan_for(replace(request, prefer_date=None))


def test_the_cache_keeps_one_lock_for_each_date():
    remember_lock(plan_for(REQUEST), None, "a lock")
    assert find_lock_for_plan(plan_for(REQUEST), None).read_text() == "a lock"
    assert find_lock_for_plan(plan_for(replace(REQUEST, prefer_date=None)), None) is None


def test_the_packages_of_a_conflict_are_read_from_uvs_words():
    explanation = (
        "Because there is no version of astunparse==1.6.3 and gym[atari]==0.21.0 depends on\n"
        "ale-py>=0.7.1,<0.8.dev0, and all versions of lab depend on six, we can conclude that\n"
        "you require numpy{python_full_version < '3.8'}>=1.\n"
        "hint: `other` was filtered. The latest is other==2."
    )
    assert find_blamed_names(explanation) == {"astunparse", "gym", "ale-py", "lab", "six", "numpy"}
    assert list_demands(explanation) == [("ale-py", ">=0.7.1,<0.8.dev0"), ("six", ""), ("numpy", ">=1")]
